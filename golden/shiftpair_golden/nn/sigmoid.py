"""The logistic function and its quantiser, shared by training and export."""

import numpy as np

from shiftpair_golden.arrays import Floats


def sigmoid(sums: Floats) -> Floats:
    # tanh neither overflows nor yields the denormal numbers that slow a processor down.
    values: Floats = np.tanh(sums * 0.5)
    values *= 0.5
    values += 0.5
    return values


def logit(values: Floats) -> Floats:
    sums: Floats = np.log(values / (1 - values))
    return sums


def on_levels(values: Floats, levels: int | None) -> Floats:
    """Round values in 0..1 to the nearest of `levels` equal levels. None leaves them alone."""
    if levels is None:
        return values
    rounded: Floats = np.rint(values * (levels - 1))
    rounded *= 1 / (levels - 1)
    return rounded


def level_boundaries(levels: int) -> Floats:
    """The sums at which `on_levels(sigmoid(sum), levels)` steps up."""
    return logit((np.arange(levels - 1) + 0.5) / (levels - 1))
