"""The activation functions of hidden units, and how each is cut into codes of a few bits."""

from typing import Literal

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.nn.sigmoid import level_boundaries, on_levels, sigmoid

Activation = Literal["sigmoid", "relu", "unclipped relu"]
"""An unclipped ReLU has no codes. It is scaled and clipped before its network is quantised."""
CEILING = 4.0
"""Where a ReLU is clipped. As a power of two, it makes a unit's code a plain shift of its sum."""


def code_step(activation: Activation, bits: int) -> float:
    """What one count of a hidden code stands for."""
    assert activation != "unclipped relu"
    return 1 / ((1 << bits) - 1) if activation == "sigmoid" else CEILING / (1 << bits)


def code_boundaries(activation: Activation, bits: int) -> Floats:
    """The sums at which the code steps up."""
    if activation == "sigmoid":
        return level_boundaries(1 << bits)
    return (np.arange((1 << bits) - 1) + 0.5) * code_step(activation, bits)


def activate(activation: Activation, sums: Floats, bits: int | None) -> tuple[Floats, Array]:
    """The units' values, rounded to codes if `bits` is given, and the smooth function's slopes."""
    if activation == "sigmoid":
        smooth = sigmoid(sums)
        return on_levels(smooth, bits and 1 << bits), smooth * (1 - smooth)
    step = code_step(activation, bits) if bits else 0
    if activation == "unclipped relu":
        return np.maximum(sums, 0), sums > 0
    values = sums.clip(0, CEILING - step)
    slopes = values == sums
    if step:
        values *= 1 / step
        np.rint(values, out=values)
        values *= step
    return values, slopes
