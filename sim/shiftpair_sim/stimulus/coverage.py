"""The terms in which the corner search counts what it has covered."""

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_golden.model.activations import Activation, Comparators, Table

Events = tuple[Integers, int]
"""(samples, any) bins that were hit, and the count of bins, which also stands for no hit."""


def by_column(values: Integers, count: int) -> Events:
    """`count` bins for each column."""
    return values + count * np.arange(values.shape[1]), count * values.shape[1]


def steps_of(activation: Activation) -> Integers:
    """The sums at which an activation changes, rising. The near-best rule has no fixed ones."""
    if isinstance(activation, Comparators):
        return np.unique(activation.thresholds)
    if isinstance(activation, Table):
        places = activation.first + 1 + np.flatnonzero(np.diff(activation.entries))
        return places[np.abs(places) < 1 << 62 - activation.shift] << activation.shift
    return np.empty(0, np.int64)
