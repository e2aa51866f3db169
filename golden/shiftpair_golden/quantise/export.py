"""From a float network and its codebooks to integer layers."""

import math
from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.errors import require
from shiftpair_golden.model import activations as integer
from shiftpair_golden.model.activations import ChannelComparators, Comparators, Table
from shiftpair_golden.model.integer_model import MAX_SHIFT, Layer
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nn.activations import Activation, Curve, Thresholds, code_step, codes_of
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.nn.network import Network
from shiftpair_golden.nn.sigmoid import level_boundaries

_CURVE_ENTRIES = 1024


def integer_layers(
    network: Network, codebooks: Sequence[Codebook], hidden_bits: int
) -> tuple[tuple[Layer, ...], float]:
    """Round each weight to its nearest shift pair, and restate the rest in integers.

    Also gives what one count of the last sums is worth.
    """
    require(not any(layer.norm for layer in network.layers), "fold the batch norms before export")
    steps, layers = network.steps(hidden_bits), []
    # The scale of hidden codes ends here, not in weights.
    units = [
        math.ldexp(steps[place.source], codebook.lowest)
        for place, codebook in zip(network.geometries, codebooks, strict=True)
    ]
    extras = _extra_shifts(network, steps, units)
    for layer, codebook, fine, extra in zip(network.layers, codebooks, units, extras, strict=True):
        unit, shifts = math.ldexp(fine, extra), layer.channel_shifts
        if extra:
            shifts = np.full(layer.units, extra) + (0 if shifts is None else shifts)
        bias = layer.plain_bias(layer.rounded_weights(codebook).astype(np.float64))
        activation: integer.Activation | None = None
        if isinstance(layer.activation, Thresholds):
            activation, bias = _comparators(layer.activation, bias, unit)
        elif isinstance(layer.activation, Curve):
            activation = _sampled(layer.activation, hidden_bits, unit)
        elif layer.activation:
            activation, lift = _table(layer.activation, layer.bits or hidden_bits, unit)
            bias = bias + lift
        layers.append(
            Layer(
                codebook=codebook,
                weight_codes=codebook.nearest(layer.scaled_weights),
                bias=np.rint(bias * layer.channel_scales / fine).astype(np.int64),
                activation=activation,
                channel_shifts=shifts,
                residual_shift=_residual_shift(layer, steps, unit),
                **layer.connections,
            )
        )
    return tuple(layers), unit


def _residual_shift(layer: FloatLayer, steps: Sequence[float], unit: float) -> int:
    if layer.residual is None:
        return 0
    counts = layer.residual_gain * steps[layer.residual] / unit
    fraction, exponent = math.frexp(counts)
    require(
        fraction == 0.5 and exponent > 0,
        f"a residual's code must be 1, 2, 4 or more counts of the sum, not {counts:g}",
    )
    return exponent - 1


def _extra_shifts(network: Network, steps: Sequence[float], units: Sequence[float]) -> list[int]:
    """A core that shifts each channel anyway can give all linear activations one table's shift."""
    extras = [0] * len(units)
    if all(layer.channel_shifts is None for layer in network.layers):
        return extras
    own, room = {}, {}
    for number, layer in enumerate(network.layers):
        if layer.activation in ("relu", "clipped"):
            own[number] = max(0, math.floor(math.log2(steps[number + 1] / units[number])))
            room[number] = MAX_SHIFT - round(math.log2(np.max(layer.channel_scales)))
            if layer.residual is not None:
                room[number] = min(room[number], _residual_shift(layer, steps, units[number]))
    common = max([min(own.values(), default=0), *(own[number] - room[number] for number in own)])
    return [max(0, own.get(number, 0) - common) for number in range(len(units))]


def _table(activation: Activation, bits: int, unit: float) -> tuple[Table, float]:
    """The table, and what to add to the biases so that its steps fall in the right places.

    A ReLU's steps are equal, so half a step makes them the edges of the entries. A sigmoid's
    entries lie about 1/8 apart in the float sum, and closer for codes of over 5 bits.
    """
    step, codes = code_step(activation, bits), codes_of(activation, bits)
    if activation == "sigmoid":
        lift, spacing, edges = 0.0, 2.0 ** -max(3, bits - 2), level_boundaries(1 << bits)
    else:
        lift, spacing, edges = step / 2, step, np.array(codes[1:]) * step
    shift = max(0, math.floor(math.log2(spacing / unit)))
    steps_up = np.rint(np.ceil(edges / unit) / (1 << shift)).astype(int)
    indices = np.arange(steps_up[0] - 1, steps_up[-1] + 1)
    entries = np.searchsorted(steps_up, indices, side="right") + codes[0]
    return Table(shift=shift, first=int(indices[0]), entries=tuple(entries.tolist())), lift


def _sampled(curve: Curve, bits: int, unit: float) -> Table:
    """Each entry is the code at the middle of its sums."""
    step, codes = code_step(curve, bits), codes_of(curve, bits)

    def coded(sums: Floats) -> Integers:
        nearest: Floats = np.rint(curve(sums)[0] / step)
        return nearest.clip(codes[0], codes[-1]).astype(np.int64)

    moving = np.flatnonzero(np.diff(coded(curve.knots)))
    low, high = curve.knots[[moving[0], moving[-1] + 1] if len(moving) else [0, 1]] / unit
    shift = max(0, math.ceil(math.log2((high - low) / (_CURVE_ENTRIES - 4))))
    indices = np.arange((math.floor(low) >> shift) - 1, (math.ceil(high) >> shift) + 2)
    entries = coded(((indices + 0.5) * (1 << shift) - 0.5) * unit)
    return Table(shift=shift, first=int(indices[0]), entries=tuple(entries.tolist()))


def _comparators(rule: Thresholds, bias: Floats, unit: float) -> tuple[integer.Activation, Floats]:
    """Also gives the bias that puts each channel's first threshold at 0. They may then be alike."""
    counts = np.ceil((rule.thresholds - bias[:, None]) / unit).astype(np.int64)
    table, bias = counts - counts[:, :1], -counts[:, 0] * unit
    if not rule.first and (table == table[0]).all():
        return Comparators(thresholds=tuple(table[0].tolist())), bias
    return ChannelComparators(thresholds=table, first=rule.first), bias
