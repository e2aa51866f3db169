"""What is hard to reach in the layers: in their activations, their lists and their windows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.model.connections import Geometry, TensorShape
from shiftpair_golden.model.evaluate import activate
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_sim.stimulus.coverage import Events, by_column, thresholds_of
from shiftpair_sim.stimulus.gradients import tap_positions
from shiftpair_sim.stimulus.steering import Target

_TRIES = 8


def borders(shape: TensorShape) -> Array:
    """(5, values) masks: the top, bottom, left and right of a map, and all that lies within."""
    row, column, _ = np.indices(shape).reshape(3, -1)
    sides = np.array([row == 0, row == shape.rows - 1, column == 0, column == shape.columns - 1])
    return np.vstack([sides, ~sides.any(axis=0)])


def layer_targets(model: IntegerModel, most: int, rng: np.random.Generator) -> list[Target]:
    """Hidden tensors all above 0, all at 0 and all below, in about `most` samples.

    Those give full lists and empty ones, and a maximum that padding must not win.
    """
    bands = [
        (number, *band)
        for number, layer in enumerate(model.layers[:-1])
        for band in _bands(layer, model.tensors[number + 1].positions)
    ]
    tries = min(_TRIES, max(1, most // max(1, len(bands))))
    return [
        Target(number, tries, partial(np.clip, a_min=low, a_max=high))
        for number, low, high in (bands[n] for n in rng.permutation(len(bands))[:most])
    ]


def _bands(layer: Layer, positions: int) -> Iterator[tuple[Array, Array]]:
    """Each output's least and greatest sum, for codes of one sign. Steps are taken to rise."""
    assert layer.activation
    if not (steps := thresholds_of(layer.activation)).size:
        return
    steps = np.broadcast_to(steps, (layer.units, steps.shape[1])).T
    above = activate(layer.activation, np.ascontiguousarray(steps))
    rise, fall = (steps[(above >= code).argmax(axis=0), range(layer.units)] for code in (1, 0))
    shifts = 0 if layer.channel_shifts is None else layer.channel_shifts
    beyond, far = (layer.weights * 0.5**shifts).std(), np.full(layer.units, np.inf)
    bands = [(rise + beyond, far), (-far, rise - 1 - beyond)]
    if layer.codes[0] < 0:
        bands[1:] = [(fall, rise - 1), (-far, fall - 1 - beyond)]
    for low, high in bands:
        yield np.tile(low, positions), np.tile(high, positions)


def activation_events(layer: Layer, sums: Integers, codes: Integers) -> Iterator[Events]:
    """Each channel's codes, each length of a list, and sums on both sides of each step."""
    assert layer.activation
    by_channel = codes.reshape(len(codes), -1, layer.units)
    yield by_column(by_channel.astype(np.int32) - layer.codes[0], len(layer.codes))
    yield np.count_nonzero(by_channel, axis=2), layer.units + 1
    steps = thresholds_of(layer.activation)
    for channel, own in enumerate(steps if steps.size else []):
        met, edges = sums[:, channel :: len(steps)], np.unique([own - 1, own])
        place = np.searchsorted(edges, met).clip(max=len(edges) - 1)
        yield np.where(edges[place] == met, place, len(edges)), len(edges)


def window_events(layer: Layer, place: Geometry, source: Array) -> Iterator[Events]:
    """How many inputs of a window are not 0, and which tap holds a maximum of which sign."""
    taps, pixels = tap_positions(place), source.reshape(len(source), -1, place.input.channels)
    filled = np.pad(np.count_nonzero(pixels, axis=2), ((0, 0), (0, 1)))
    yield filled[:, taps].sum(axis=2), place.window.taps * place.input.channels + 1
    if layer.operation == "max pool":
        seen = np.where(
            taps[..., None] < 0, np.iinfo(np.int32).min, pixels.astype(np.int32)[:, taps]
        )
        padded = (taps < 0).any(axis=1, keepdims=True)
        kinds = (seen.argmax(axis=2) * 2 + padded) * 3 + np.sign(seen.max(axis=2)) + 1
        yield kinds.reshape(len(source), -1), 6 * place.window.taps
