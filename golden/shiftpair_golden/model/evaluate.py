"""Exact evaluation of an integer model, on BLAS.

A floating-point product of integer matrices is exact while no partial sum outgrows the mantissa.
The model's own bound picks the type. Arrays here are (units, samples), so that a unit is a row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.activations import Activation, Table
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.ordinal.layout import Layout

Fields = dict[str, Integers]
"""A result: (samples, count) integers by the name of the field."""

_CHUNK = 1024  # samples whose intermediate values stay in the processor's cache


@dataclass(frozen=True)
class Trace:
    """Every intermediate value: each layer's (samples, units) sums and codes, then the result."""

    sums: list[Integers]
    codes: list[Integers]
    fields: Fields


def evaluate(model: IntegerModel, inputs: Array) -> Fields:
    """The result for (samples, inputs) integer codes."""
    run = _Evaluator(model)
    _check_inputs(model, inputs)
    starts = range(0, max(len(inputs), 1), _CHUNK)
    chunks = [run(inputs[start : start + _CHUNK]).fields for start in starts]
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def trace(model: IntegerModel, inputs: Array) -> Trace:
    """Like `evaluate`, keeping all that lies between."""
    _check_inputs(model, inputs)
    return _Evaluator(model)(inputs)


def activate(activation: Activation, sums: Integers) -> Integers:
    """The codes for integer sums of any shape."""
    if isinstance(activation, Table):
        index = np.subtract(sums >> activation.shift, activation.first, dtype=np.int64)
        entries: Integers = np.array(activation.entries, np.uint8).take(index, mode="clip")
        return entries
    codes = np.zeros(sums.shape, np.uint8)
    for threshold in activation.thresholds:
        codes += (sums >= threshold).view(np.uint8)
    return codes


def decode(head: ThermometricHead, codes: Integers) -> Fields:
    """The head's result for the last layer's (samples, outputs) codes."""
    return _Decoder(head)(codes.T)


class _Evaluator:
    def __init__(self, model: IntegerModel) -> None:
        self._layers: list[tuple[Array, Array, Any, Activation]] = []
        for layer, magnitude in zip(model.layers, model.magnitudes, strict=True):
            real, whole = (np.float32, np.int32) if magnitude < 1 << 24 else (np.float64, np.int64)
            weights, bias = layer.weights.T.astype(real), layer.bias[:, None].astype(whole)
            self._layers.append((weights, bias, whole, layer.activation))
        self._head = _Decoder(model.head)

    def __call__(self, inputs: Array) -> Trace:
        all_sums, all_codes = [], []
        codes = inputs.T
        for weights, bias, whole, activation in self._layers:
            sums = (weights @ codes.astype(weights.dtype)).astype(whole)
            sums += bias
            codes = activate(activation, sums)
            all_sums.append(sums.T)
            all_codes.append(codes.T)
        return Trace(all_sums, all_codes, self._head(codes))


class _Decoder:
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

    def __call__(self, codes: Integers) -> Fields:
        mean = np.zeros((len(self._first), codes.shape[1]), self._type)
        for outputs, quantities in reversed(self._layout.ranks):
            bracket = mean[quantities] + self._steps[outputs]
            mean[quantities] = (codes[outputs] * bracket) >> self._head.probability_bits
        mean += self._first
        level = np.zeros(mean.shape, np.uint8)
        for outputs, quantities in self._layout.ranks:
            level[quantities] += (mean[quantities] >= self._midpoints[outputs]).view(np.uint8)
        return {"mean": mean.T, "level": level.T}


def _check_inputs(model: IntegerModel, inputs: Array) -> None:
    if inputs.ndim != 2 or inputs.shape[1] != model.input.size:
        raise InputError(f"expected (samples, {model.input.size}) inputs, got shape {inputs.shape}")
    if inputs.dtype.kind not in "biu":
        raise InputError(f"inputs must be integer codes, not {inputs.dtype}")
    codes = model.input.codes
    for value in (int(inputs.min(initial=0)), int(inputs.max(initial=0))):
        if value not in codes:
            raise InputError(f"the input {value} is outside {codes[0]} to {codes[-1]}")
