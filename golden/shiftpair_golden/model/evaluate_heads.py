"""Exact evaluation of the heads, from every layer's (samples, units) sums and codes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Fields, Integers
from shiftpair_golden.model.heads import (
    AnomalyHead,
    ClassHead,
    ClassValueHead,
    DecisionHead,
    Head,
    ThermometricHead,
)
from shiftpair_golden.model.layout import Layout

HeadEvaluator = Callable[[list[Integers], list[Integers]], Fields]


class Decoder:
    """Eq. (4) and (5) on the last layer's codes, for all quantities at once.

    Quantities are taken longest first. Those that have a j-th output are then the leading rows of
    each array, and a step of the recursion works on them in place.
    """

    def __init__(self, head: ThermometricHead) -> None:
        self._head, layout = head, Layout(head.sizes)
        levels = [np.array(quantity.levels) for quantity in head.quantities]
        largest = 2 * max(int(np.abs(each).max()) for each in levels)
        narrow = largest << head.fraction_bits + head.probability_bits < 1 << 31
        self._type = np.int32 if narrow and head.variance_bits is None else np.int64

        def fixed_point(values: list[Integers]) -> Integers:
            return np.asarray(np.concatenate(values)[:, None] << head.fraction_bits, self._type)

        order = np.argsort(-layout.sizes, kind="stable")
        self._rows = np.argsort(order)
        self._first = fixed_point([each[:1] for each in levels])[order]
        steps = fixed_point([np.diff(each) for each in levels])
        midpoints = fixed_point([each[1:] + each[:-1] for each in levels]) + 1 >> 1
        ranks = [layout.starts[order[: len(own)]] + j for j, (own, _) in enumerate(layout.ranks)]
        self._steps = [(outputs, steps[outputs]) for outputs in reversed(ranks)]
        self._midpoints = [midpoints[outputs] for outputs in ranks]

    def __call__(self, all_sums: list[Integers], all_activations: list[Integers]) -> Fields:
        codes, head = all_activations[-1].T, self._head
        mean = np.zeros((len(self._first), codes.shape[1]), self._type)
        moments = None if head.variance_bits is None else np.zeros((2, *mean.shape), np.int64)
        for outputs, steps in self._steps:
            code, inner = codes[outputs], mean[: len(outputs)]
            if moments is not None:
                self._step_moments(moments[:, : len(outputs)], code, inner, steps)
            inner += steps
            inner *= code
            inner >>= head.probability_bits
        mean += self._first
        level = np.zeros(mean.shape, np.uint8)
        for midpoints in self._midpoints:
            level[: len(midpoints)] += (mean[: len(midpoints)] >= midpoints).view(np.uint8)
        fields: Fields = {"mean": mean[self._rows].T, "level": level[self._rows].T}
        if moments is not None:
            never = np.iinfo(np.int64).max
            limits = [each.reject_above for each in head.quantities]
            fields["variance"] = variance = (moments[0] - moments[1])[self._rows].T
            rejected = variance > [never if limit is None else limit for limit in limits]
            fields["reject"] = rejected.view(np.uint8)
        return fields

    def _step_moments(
        self, moments: Integers, code: Integers, inner: Integers, steps: Integers
    ) -> None:
        """`moments` holds S and Q, and `inner` holds M, as `ThermometricHead` names them."""
        head = self._head
        assert head.variance_bits is not None
        growth = (steps >> head.fraction_bits) * (2 * inner + steps)
        moments += growth << head.variance_bits - head.fraction_bits
        moments *= code
        moments[1] *= code
        moments[0] >>= head.probability_bits
        moments[1] >>= 2 * head.probability_bits


def _margin_fields(by_class: Integers, head: ClassHead | DecisionHead) -> Fields:
    if not head.margin:
        return {}
    second, best = np.sort(by_class, axis=1)[:, -2:].T.astype(np.int64)
    margin = (best - second)[:, None]
    return {"margin": margin, "reject": (margin < head.reject_below).view(np.uint8)}


def _classify(head: ClassHead, all_sums: list[Integers], all_activations: list[Integers]) -> Fields:
    winner = all_sums[-1].argmax(axis=1, keepdims=True)
    return {"class": winner} | _margin_fields(all_sums[-1], head)


def _classify_beside_values(
    head: ClassValueHead, all_sums: list[Integers], all_activations: list[Integers]
) -> Fields:
    scores, values = np.hsplit(all_sums[-1], [len(head.labels)])
    return _classify(head.class_head, [scores], all_activations) | {"value": values}


def _watch(head: AnomalyHead, all_sums: list[Integers], all_activations: list[Integers]) -> Fields:
    score = all_sums[-1].min(axis=1, keepdims=True).astype(np.int64)
    return {"score": score, "alarm": (score > head.alarm_above).view(np.uint8)}


class Decider:
    """The best component, its lead over the other classes, and the class."""

    def __init__(self, head: DecisionHead) -> None:
        self._head, self._classes = head, np.array(head.classes)

    def __call__(self, all_sums: list[Integers], all_activations: list[Integers]) -> Fields:
        scores, labels = all_sums[0], range(len(self._head.labels))
        by_class = np.stack([scores[:, self._classes == label].max(axis=1) for label in labels], 1)
        winner = scores.argmax(axis=1, keepdims=True)
        votes = all_sums[-1].argmax(axis=1, keepdims=True) if len(all_sums) > 1 else None
        fields = {"class": self._classes[winner] if votes is None else votes, "component": winner}
        fields |= _margin_fields(by_class, self._head)
        if self._head.features:
            fields["features"] = np.packbits(all_activations[0], axis=1, bitorder="little")
        return fields


_EVALUATORS: dict[str, Callable[[Any], HeadEvaluator]] = {
    "thermometric": Decoder,
    "decision": Decider,
    "class": lambda head: partial(_classify, head),
    "value": lambda head: lambda all_sums, all_activations: {"value": all_sums[-1]},
    "class and values": lambda head: partial(_classify_beside_values, head),
    "anomaly": lambda head: partial(_watch, head),
}


def head_evaluator(head: Head) -> HeadEvaluator:
    return _EVALUATORS[head.kind](head)
