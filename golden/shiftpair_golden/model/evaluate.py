"""Exact evaluation of an integer model, on BLAS.

A floating-point product of integer matrices is exact while no partial sum outgrows the mantissa.
The model's own bound picks the type. Arrays are (samples, units), in column order.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shiftpair_golden.arrays import Array, Fields, Integers
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.activations import Activation, NearBest, Table
from shiftpair_golden.model.evaluate_heads import head_evaluator
from shiftpair_golden.model.integer_model import IntegerModel

_CHUNK = 1024  # samples whose intermediate values stay in the processor's cache


@dataclass(frozen=True)
class Trace:
    """Every intermediate value: each layer's (samples, units) sums and codes, then the result.

    A last layer with no activation has no entry in `codes`.
    """

    sums: list[Integers]
    codes: list[Integers]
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
        index = np.subtract(sums >> activation.shift, activation.first, dtype=np.int64)
        entries: Integers = np.array(activation.entries, np.uint8).take(index.T, mode="clip")
        return entries.T
    codes = np.zeros_like(sums, np.uint8)
    for threshold in activation.thresholds:
        codes += (sums >= threshold).view(np.uint8)
    return codes


class _Evaluator:
    def __init__(self, model: IntegerModel) -> None:
        self._layers: list[tuple[Array, Array, Activation | None]] = []
        for layer, magnitude in zip(model.layers, model.magnitudes, strict=True):
            real, whole = (np.float32, np.int32) if magnitude < 1 << 24 else (np.float64, np.int64)
            weights, bias = layer.weights.T.astype(real), layer.bias.astype(whole)
            self._layers.append((weights, bias, layer.activation))
        self._head = head_evaluator(model.head)

    def __call__(self, inputs: Array) -> Trace:
        all_sums, all_codes = [], [inputs]
        for weights, bias, activation in self._layers:
            sums = (weights @ all_codes[-1].T.astype(weights.dtype)).T.astype(bias.dtype)
            sums += bias
            all_sums.append(sums)
            if activation:
                all_codes.append(activate(activation, sums))
        return Trace(all_sums, all_codes[1:], self._head(all_sums, all_codes[1:]))


def _check_inputs(model: IntegerModel, inputs: Array) -> None:
    if inputs.ndim != 2 or inputs.shape[1] != model.input.size:
        raise InputError(f"expected (samples, {model.input.size}) inputs, got shape {inputs.shape}")
    if inputs.dtype.kind not in "biu":
        raise InputError(f"inputs must be integer codes, not {inputs.dtype}")
    codes = model.input.codes
    for value in (int(inputs.min(initial=0)), int(inputs.max(initial=0))):
        if value not in codes:
            raise InputError(f"the input {value} is outside {codes[0]} to {codes[-1]}")
