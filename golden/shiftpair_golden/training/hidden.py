"""The curves of hidden units, and how each is cut into codes of a few bits."""

from typing import Literal, get_args

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.errors import choose, require
from shiftpair_golden.training.sigmoid import level_boundaries, on_levels, sigmoid

Curve = Literal["sigmoid", "relu"]
CEILING = 4.0
"""Where a ReLU is clipped. As a power of two, it makes a unit's code a plain shift of its sum."""


def curve_named(name: str) -> Curve:
    curves: dict[str, Curve] = {curve: curve for curve in get_args(Curve)}
    return choose("activation", name, curves)


def check_hidden_bits(bits: int) -> None:
    require(1 <= bits <= 8, f"hidden codes have 1 to 8 bits, not {bits}")


def code_step(curve: Curve, bits: int) -> float:
    """What one count of a hidden code stands for."""
    return 1 / ((1 << bits) - 1) if curve == "sigmoid" else CEILING / (1 << bits)


def code_boundaries(curve: Curve, bits: int) -> Floats:
    """The sums at which the code steps up."""
    if curve == "sigmoid":
        return level_boundaries(1 << bits)
    return (np.arange((1 << bits) - 1) + 0.5) * code_step(curve, bits)


def respond(curve: Curve, sums: Floats, bits: int | None) -> tuple[Floats, Array]:
    """The units' values, rounded to codes if `bits` is given, and the smooth curve's slopes."""
    if curve == "sigmoid":
        smooth = sigmoid(sums)
        return on_levels(smooth, bits and 1 << bits), smooth * (1 - smooth)
    step = code_step(curve, bits) if bits else 0
    values = sums.clip(0, CEILING - step)
    slopes = values == sums
    if step:
        values *= 1 / step
        np.rint(values, out=values)
        values *= step
    return values, slopes
