"""Fits a float chain to integer codes: the inputs' scales, then each hidden unit's."""

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import RASTER, Dataset
from shiftpair_golden.data.formats import format_of, scaled_format
from shiftpair_golden.importing.chain import Affine, Chain, unclipped
from shiftpair_golden.model.input_format import InputFormat, Scaled
from shiftpair_golden.model.shift_pairs import DEFAULT_WINDOW, WINDOW_BY_BITS
from shiftpair_golden.nn.activations import CEILING
from shiftpair_golden.nn.layers import Dense
from shiftpair_golden.nn.network import Network

_HEADROOM = 0.1  # of a column's range, for values beyond those seen
_INPUT_NOISE = 0.004  # of the outputs' deviation
_EXPONENTS_OF_A_WEIGHT = 5  # from its first term down to the last that is worth having
_CLIPS = (1.2, 1.0, 0.8, 0.6, 0.45, 0.3)  # of a unit's greatest value


def on_codes(
    chain: Chain, rows: Dataset, typical: Dataset, bits: int | None, weight_bits: int
) -> tuple[InputFormat, Chain]:
    """An input format, and the chain that takes its codes.

    With no `bits`, codes get the fewest of 8, 12 and 16 that leave the outputs almost as they are.
    """
    if rows.encoding == "raster":
        return RASTER, chain
    if rows.picture:
        form = scaled_format(rows, bits or 8)
        rule = form.columns[0]
        assert isinstance(rule, Scaled)
        step = np.full(form.size, rule.knots[1] / rule.codes[1])
        return form, chain.after(Affine(step, np.zeros(form.size)))
    exact = chain(typical.values)
    for width in [bits] if bits else [8, 12, 16]:
        form, coded = _linear_format(chain, rows, width, weight_bits)
        if (coded(typical.inputs(form)) - exact).std() <= _INPUT_NOISE * exact.std(axis=0).mean():
            break
    return form, coded


def _linear_format(
    chain: Chain, rows: Dataset, bits: int, weight_bits: int
) -> tuple[InputFormat, Chain]:
    low, high = rows.values.min(axis=0), rows.values.max(axis=0)
    varying, top = np.flatnonzero(high > low), (1 << bits - 1) - 1
    # A floor that most samples lie on keeps the code 0, which is exact and costs no cycle.
    floored = (rows.values == low).mean(axis=0) > 0.5
    zero, reach = np.where(floored, low, (low + high) / 2), (high - low) / np.where(floored, 1, 2)
    reach *= 1 + 2 * _HEADROOM
    # One heavy-tailed column must not leave the others' weights at the bottom of the window.
    pull = np.abs(chain.maps[0].matrix).max(axis=1) * reach
    room = 2 ** (WINDOW_BY_BITS.get(weight_bits, DEFAULT_WINDOW) - _EXPONENTS_OF_A_WEIGHT)
    widening = np.clip(pull.max() / room / np.maximum(pull, 1e-300), 1, max(1, top / 16))
    reach *= widening
    rules = [
        Scaled(
            name=rows.columns[n].name,
            knots=(zero[n] - reach[n], zero[n] + reach[n]),
            codes=(-top, top),
        )
        for n in varying
    ]
    form = format_of(rows, rules, bits, signed=True)
    return form, chain.after(Affine(np.diag(reach / top)[varying], zero))


def stretched(form: InputFormat, gains: Floats) -> InputFormat:
    """The table's format in which each code is worth `gains` times as much."""
    rules = []
    for rule, gain in zip(form.columns, gains, strict=True):
        assert isinstance(rule, Scaled)
        zero = np.mean(rule.knots)
        knots = zero + (np.array(rule.knots) - zero) * gain
        rules.append(rule.model_copy(update={"knots": tuple(knots.tolist())}))
    return form.model_copy(update={"columns": tuple(rules)})


def fitted_network(chain: Chain, codes: Array, input_scale: float, hidden_bits: int) -> Network:
    """The same function on typical input `codes`, with each ReLU scaled to fill its own codes."""
    feeds, carried = codes * input_scale, np.full(codes.shape[1], 1 / input_scale)
    layers = []
    for affine, curve in [*chain.hidden, (chain.last, None)]:
        weights, centre = affine.matrix * carried[:, None], feeds.mean(axis=0)
        # An input that never moves on the data should not claim the top of the window.
        idle = np.ptp(feeds, axis=0) == 0
        bias = affine.bias + centre @ weights
        if not idle.all():
            limit = np.abs(weights[~idle]).max()
            weights[idle] = weights[idle].clip(-limit, limit)
        gain: Floats = np.ones(len(bias))
        if curve:
            values = unclipped(curve, (feeds - centre) @ weights + bias)
            gain = _gains(values, weights, hidden_bits) if curve == "relu" else gain
            feeds = np.minimum(values * gain, CEILING)
        arrays = {"weights": weights * gain, "bias": bias * gain, "centre": centre}
        arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
        layers.append(Dense(**arrays, activation=curve))
        carried = 1 / gain
    return Network(layers=tuple(layers), input_scale=input_scale)


def _gains(values: Floats, weights: Floats, bits: int) -> Floats:
    """Each unit is clipped where that and its rounding together cost the least squared error."""
    top, greatest = (1 << bits) - 1, np.maximum(values.max(axis=0), 1e-30)
    steps = np.outer(_CLIPS, greatest / top)
    costs = [np.square(np.rint(values / s).clip(0, top) * s - values).sum(axis=0) for s in steps]
    gains = CEILING / (1 << bits) / np.choose(np.argmin(costs, axis=0), steps)
    # A unit that barely fires would get huge weights, and push the others out of the window.
    sizes, alive = np.maximum(np.abs(weights).max(axis=0), 1e-30), values.max(axis=0) > 0
    if not alive.any():
        return np.ones(len(gains))
    usual = np.median((gains * sizes)[alive])
    limited: Floats = np.minimum(
        gains, np.where(alive, 1.5 * usual / sizes, np.median(gains[alive]))
    )
    return limited
