"""The terms in which the corner search counts what it has covered."""

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_golden.model.activations import Activation, ChannelComparators, Comparators, Table

Events = tuple[Integers, int]
"""(samples, any) bins that were hit, and the count of bins, which also stands for no hit."""


def by_column(values: Integers, count: int) -> Events:
    """`count` bins for each place along the last axis."""
    columns = values.shape[-1]
    return (values + count * np.arange(columns)).reshape(len(values), -1), count * columns


def thresholds_of(activation: Activation) -> Integers:
    """(channels, or 1 for all, steps): the sums at which an activation changes, rising.

    The near-best rule has no fixed ones.
    """
    if isinstance(activation, ChannelComparators):
        return activation.thresholds.astype(np.int64)
    if isinstance(activation, Comparators):
        return np.unique(activation.thresholds)[None]
    if isinstance(activation, Table):
        places = activation.first + 1 + np.flatnonzero(np.diff(activation.entries))
        return places[None, np.abs(places) < 1 << 62 - activation.shift] << activation.shift
    return np.empty((1, 0), np.int64)
