"""Exact evaluation of an integer model. Arrays are (samples, units), in column order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shiftpair_golden.arrays import Array, Fields, Integers
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.activations import Activation, NearBest, Table
from shiftpair_golden.model.evaluate_heads import head_evaluator
from shiftpair_golden.model.exact_sums import exact_sums
from shiftpair_golden.model.integer_model import IntegerModel

_CHUNK = 1024  # samples whose intermediate values stay in the processor's cache
_FEW_STEPS = 7  # comparisons that together cost less than one look-up


@dataclass(frozen=True)
class Trace:
    """Each layer's (samples, units) sums and activations, then the result.

    A last layer with no activation has no entry in `activations`.
    """

    sums: list[Integers]
    activations: list[Integers]
    fields: Fields


def evaluate(model: IntegerModel, inputs: Array) -> Fields:
    """The result for (samples, inputs) integer codes."""
    chunks = [traced.fields for traced in traces(model, inputs)]
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def trace(model: IntegerModel, inputs: Array) -> Trace:
    """Like `evaluate`, keeping all that lies between."""
    _check_inputs(model, inputs)
    return _Evaluator(model)(inputs)


def traces(model: IntegerModel, inputs: Array) -> Iterator[Trace]:
    """Like `trace`, a chunk of samples at a time."""
    _check_inputs(model, inputs)
    run = _Evaluator(model)
    return (run(inputs[start : start + _CHUNK]) for start in range(0, len(inputs) or 1, _CHUNK))


def activate(activation: Activation, sums: Integers) -> Integers:
    """The codes for (samples, units) sums."""
    if isinstance(activation, NearBest):
        lead = np.subtract(sums.max(axis=1, keepdims=True), sums)
        return np.asarray(lead <= activation.gap).view(np.uint8)
    if isinstance(activation, Table):
        return _looked_up(activation, sums)
    return _count_reached(activation.thresholds, sums)


def _looked_up(table: Table, sums: Integers) -> Integers:
    entries = np.array(table.entries, np.uint8)
    if not entries[0] and entries[-1] <= _FEW_STEPS and (entries[1:] >= entries[:-1]).all():
        steps = np.searchsorted(entries, range(1, entries[-1] + 1)).tolist()
        return _count_reached([table.first + step << table.shift for step in steps], sums)
    index = np.subtract(sums >> table.shift, table.first, dtype=np.int64)
    codes: Integers = entries.take(index.T, mode="clip")
    return codes.T


def _count_reached(thresholds: Sequence[int], sums: Integers) -> Integers:
    codes = np.zeros_like(sums, np.uint8)
    for threshold in thresholds:
        codes += (sums >= threshold).view(np.uint8)
    return codes


class _Evaluator:
    def __init__(self, model: IntegerModel) -> None:
        bounded = zip(model.layers, model.input_ranges, model.magnitudes, strict=True)
        self._layers = [
            (exact_sums(layer, inputs, magnitude), layer.activation)
            for layer, inputs, magnitude in bounded
        ]
        self._head = head_evaluator(model.head)

    def __call__(self, inputs: Array) -> Trace:
        all_sums, all_activations = [], [inputs]
        for sums_of, activation in self._layers:
            sums = sums_of(all_activations[-1])
            all_sums.append(sums)
            if activation:
                all_activations.append(activate(activation, sums))
        return Trace(all_sums, all_activations[1:], self._head(all_sums, all_activations[1:]))


def _check_inputs(model: IntegerModel, inputs: Array) -> None:
    if inputs.ndim != 2 or inputs.shape[1] != model.input.size:
        raise InputError(f"expected (samples, {model.input.size}) inputs, got shape {inputs.shape}")
    if inputs.dtype.kind not in "biu":
        raise InputError(f"inputs must be integer codes, not {inputs.dtype}")
    codes = model.input.codes
    for value in (int(inputs.min(initial=0)), int(inputs.max(initial=0))):
        if value not in codes:
            raise InputError(f"the input {value} is outside {codes[0]} to {codes[-1]}")
