"""Restating a network whose weights are shift pairs already, so that the export changes nothing."""

from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.model.shift_pairs import MAX_WINDOW, Codebook, power_codebook, window_codebook
from shiftpair_golden.nn.activations import code_step
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.nn.network import Network
from shiftpair_golden.training.area.cost import terms_in


def lowered(
    layers: Sequence[FloatLayer], centre: Floats, input_scale: float
) -> tuple[Network, tuple[Codebook, ...]]:
    """The `layers` took inputs less their `centre`. Each bias becomes whole counts of its sum."""
    steps = [code_step("relu", layer.bits) for layer in layers if layer.bits]
    units, weights = [input_scale, *steps], [layer.weights.astype(float) for layer in layers]
    # A count of the sum must be no more than a step of the code.
    limits = [*(step / unit for step, unit in zip(steps, units, strict=False)), None]
    books = codebooks_for(weights, list(map(_lowest, weights, limits, strict=True)))
    found = []
    for layer, own, book, unit, half in zip(
        layers, weights, books, units, [*steps, 0], strict=True
    ):
        bias = layer.bias - (centre @ book.round(own) if layer is layers[0] else 0.0)
        count = np.ldexp(unit, book.lowest)
        if half := half / 2:
            bias = np.floor((bias + half) / count) * count - half
        else:
            bias = np.rint(bias / count) * count
        found.append(FloatLayer.plain(book.round(own), bias, layer.activation, bits=layer.bits))
    return Network(layers=tuple(found), input_scale=input_scale), books


def _exponents(weights: Floats) -> tuple[Floats, Floats]:
    """Of each non-zero weight's smaller and larger term."""
    sizes = np.abs(weights[weights != 0])
    larger = np.ceil(np.log2(sizes / 1.5))
    rest = np.abs(sizes - np.exp2(larger))
    return np.log2(np.where(rest > 0, rest, sizes)), larger


def _lowest(weights: Floats, most: float | None = None) -> int:
    """With no `most`, it is half of the least term, so that a bias can lie between two sums."""
    smaller, larger = _exponents(weights)
    lowest = smaller.min(initial=np.log2(most)) if most else min(smaller, default=1) - 1
    return int(max(lowest, larger.max(initial=lowest) - MAX_WINDOW + 1))


def codebooks_for(weights: Sequence[Floats], lowests: Sequence[int] = ()) -> tuple[Codebook, ...]:
    """All layers get windows of one size, so that a folded core decodes them alike."""
    lowests = lowests or list(map(_lowest, weights))
    size = max(
        int(_exponents(each)[1].max(initial=lowest)) - lowest + 1
        for each, lowest in zip(weights, lowests, strict=True)
    )
    pairs = any(terms_in(each).max() > 1 for each in weights)
    return tuple((window_codebook if pairs else power_codebook)(each, size) for each in lowests)
