"""Exact evaluation of the heads, from every layer's (samples, units) sums and codes."""

import numpy as np

from shiftpair_golden.arrays import Fields, Integers
from shiftpair_golden.model.heads import DecisionHead, ThermometricHead
from shiftpair_golden.ordinal.layout import Layout


class Decoder:
    """Eq. (4) on the last layer's codes, for all quantities at once."""

    def __init__(self, head: ThermometricHead) -> None:
        self._head, self._layout = head, Layout(head.sizes)
        levels = [np.array(quantity.levels) for quantity in head.quantities]
        largest = 2 * max(int(np.abs(each).max()) for each in levels)
        narrow = largest << head.fraction_bits + head.probability_bits < 1 << 31
        self._type = np.int32 if narrow else np.int64

        def fixed_point(values: list[Integers]) -> Integers:
            return np.asarray(np.concatenate(values)[:, None] << head.fraction_bits, self._type)

        self._first = fixed_point([each[:1] for each in levels])
        self._steps = fixed_point([np.diff(each) for each in levels])
        self._midpoints = fixed_point([each[1:] + each[:-1] for each in levels]) + 1 >> 1

    def __call__(self, all_sums: list[Integers], all_codes: list[Integers]) -> Fields:
        codes = all_codes[-1].T
        mean = np.zeros((len(self._first), codes.shape[1]), self._type)
        for outputs, quantities in reversed(self._layout.ranks):
            bracket = mean[quantities] + self._steps[outputs]
            mean[quantities] = (codes[outputs] * bracket) >> self._head.probability_bits
        mean += self._first
        level = np.zeros(mean.shape, np.uint8)
        for outputs, quantities in self._layout.ranks:
            level[quantities] += (mean[quantities] >= self._midpoints[outputs]).view(np.uint8)
        return {"mean": mean.T, "level": level.T}


class Decider:
    """The best component, its lead over the other classes, and the class."""

    def __init__(self, head: DecisionHead) -> None:
        self._head, self._classes = head, np.array(head.classes)

    def __call__(self, all_sums: list[Integers], all_codes: list[Integers]) -> Fields:
        scores, labels = all_sums[0], range(len(self._head.labels))
        by_class = np.stack([scores[:, self._classes == label].max(axis=1) for label in labels], 1)
        second, best = np.sort(by_class, axis=1)[:, -2:].T.astype(np.int64)
        winner = scores.argmax(axis=1)
        columns = {
            "class": all_sums[-1].argmax(axis=1) if len(all_sums) > 1 else self._classes[winner],
            "component": winner,
            "margin": best - second,
            "reject": (best - second < self._head.reject_below).view(np.uint8),
        }
        fields: Fields = {name: column[:, None] for name, column in columns.items()}
        if self._head.features:
            fields["features"] = np.packbits(all_codes[0], axis=1, bitorder="little")
        return fields
