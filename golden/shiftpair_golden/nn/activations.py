"""The activation functions of hidden units, and how each is cut into codes of a few bits."""

from collections.abc import Callable, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field

from shiftpair_golden.archive import Frozen, StoredFloats
from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.model.input_format import values_in
from shiftpair_golden.nn.sigmoid import on_levels, sigmoid

CEILING = 4.0
"""Where a unit is clipped. As a power of two, it makes the unit's code a plain shift of its sum."""

_KNOTS = np.sinh(np.linspace(-16, 16, (1 << 14) + 1))  # 0.002 apart near 0, and out to 4 million
_HUGE = 1e30
_TIE = 1e-9  # of a step


class Curve(Frozen):
    """Any function, as straight lines through (`knots`, `values`), and level beyond them."""

    knots: StoredFloats
    values: StoredFloats

    @classmethod
    def of(cls, function: Callable[[Floats], Floats], corners: Sequence[float] = ()) -> Self:
        """`corners` are where its slope jumps. It counts as 0 where it is not defined."""
        knots = np.union1d(_KNOTS, np.array(corners, float))
        with np.errstate(all="ignore"):
            return cls(knots=knots, values=np.nan_to_num(function(knots)).clip(-_HUGE, _HUGE))

    def __call__(self, sums: Floats) -> tuple[Floats, Floats]:
        """Its values and its slopes."""
        slopes = np.pad(np.diff(self.values) / np.diff(self.knots), 1).astype(sums.dtype)
        values = np.interp(sums.T, self.knots, self.values).T.astype(sums.dtype)
        return values, slopes[np.searchsorted(self.knots, sums.T)].T


class Thresholds(Frozen):
    """`step * (first + count)`, where a sum reaches `count` of its own channel's `thresholds`.

    They are a table of (channels, steps). These are codes already, whatever bits the others have.
    """

    thresholds: StoredFloats
    first: int = Field(le=0)
    step: float = Field(gt=0)

    @classmethod
    def uniform(cls, channels: int, step: float, lowest: int, highest: int) -> Self:
        """The nearest of the codes from `lowest` to `highest`. A tie goes to the even one."""
        codes = np.arange(lowest + 1, highest + 1)
        halves = codes - 0.5 + _TIE * np.where(codes % 2, 1, -1)
        return cls(thresholds=np.tile(halves * step, (channels, 1)), first=lowest, step=step)

    def __call__(self, sums: Floats) -> tuple[Floats, Array]:
        """Its values, and slopes of 1 between the first threshold and the last."""
        channels = zip(self.thresholds, sums.T, strict=True)
        counts = np.array([np.searchsorted(row, own, side="right") for row, own in channels]).T
        inside = (counts > 0) & (counts < self.thresholds.shape[1])
        return ((counts + self.first) * self.step).astype(sums.dtype), inside


Activation = Literal["sigmoid", "relu", "clipped", "unclipped relu"] | Curve | Thresholds
"""A ReLU runs from 0 to the ceiling, and "clipped" is the identity within it on both sides.
An unclipped ReLU has no codes. It is scaled and clipped before its network is quantised."""


def codes_of(activation: Activation, bits: int) -> range:
    if isinstance(activation, Thresholds):
        return range(activation.first, activation.first + activation.thresholds.shape[1] + 1)
    signed = (
        activation.values.min() < 0 if isinstance(activation, Curve) else activation == "clipped"
    )
    return values_in(bits, bool(signed))


def code_step(activation: Activation, bits: int) -> float:
    """What one count of a hidden code stands for."""
    assert activation != "unclipped relu"
    if isinstance(activation, Thresholds):
        return activation.step
    codes = codes_of(activation, bits)
    return 1 / codes[-1] if activation == "sigmoid" else CEILING / codes.stop


def activate(activation: Activation, sums: Floats, bits: int | None) -> tuple[Floats, Array]:
    """The units' values, rounded to codes if `bits` is given, and the smooth function's slopes."""
    if activation == "sigmoid":
        smooth = sigmoid(sums)
        return on_levels(smooth, bits and 1 << bits), smooth * (1 - smooth)
    if activation == "unclipped relu":
        return np.maximum(sums, 0), sums > 0
    slopes: Array
    if isinstance(activation, str):
        signed = activation == "clipped"
        step = CEILING / (1 << bits - signed) if bits else 0
        values = sums.clip(-CEILING if signed else 0, CEILING - step)
        slopes = values == sums
    elif isinstance(activation, Curve):
        (values, slopes), step = activation(sums), code_step(activation, bits) if bits else 0
        values = values.clip(-CEILING, CEILING - step) if step else values
    else:
        return activation(sums)
    if step:
        values *= 1 / step
        np.rint(values, out=values)
        values *= step
    return values, slopes
