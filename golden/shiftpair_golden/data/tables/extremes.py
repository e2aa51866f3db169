"""Values that cannot belong with the rest of their column: sentinels and outliers."""

import numpy as np

from shiftpair_golden.arrays import Floats, Integers

_NINES = [round(10.0**digits - last, 2) for digits in range(2, 13) for last in (1, 0.1, 0.01)]
_SENTINELS = np.array(
    [*_NINES, *np.negative(_NINES), 2**15 - 1, -(2**15), 2**16 - 1, 2**31 - 1, -(2**31), 2**32 - 1]
)
_MIN_VALUES = 10  # fewer different ones show no shape for a value to break
_TAIL_VALUES = 20
# How many times as far out as the next value an outlier lies. An input's codes adapt to a
# lone one, but a target's mean is pulled along.
_OUTLIER_RATIO, _LONE_INPUT_RATIO = 10, 100


def extremes(distinct: Floats, counts: Integers, *, target: bool) -> Floats:
    """Those among a column's sorted `distinct` values, of which each occurs `counts` times."""
    if counts.sum() < _MIN_VALUES:
        return distinct[:0]
    # Zero is a reading like no other: a machine at rest, a dry day.
    values, repeated = distinct[distinct != 0], counts[distinct != 0] > 2
    min_ratios = np.where(repeated | target, _OUTLIER_RATIO, _LONE_INPUT_RATIO)
    outliers = _outliers(values, min_ratios) if len(values) > _MIN_VALUES else values[:0]
    return np.concatenate([_sentinels(distinct, counts), outliers])


def _sentinels(distinct: Floats, counts: Integers) -> Floats:
    """The usual codes for no value, where they lie apart from all else."""
    coded = np.isin(distinct, _SENTINELS)
    codes, rest = distinct[coded], distinct[~coded]
    if len(rest) < 2:
        return distinct[:0]
    gaps = np.maximum(rest[0] - codes, codes - rest[-1]) / (rest[-1] - rest[0])
    piled_up = (counts[coded] > 2) & (np.abs(codes) > 100) & (len(rest) >= _MIN_VALUES)
    found: Floats = codes[(gaps > np.where(piled_up, 0.1, 2)) | ((codes < 0) & (rest[0] >= 0))]
    return found


def _outliers(values: Floats, min_ratios: Integers) -> Floats:
    """The few outermost values, if the gap to them is too wide even for this column's tail.

    In a Pareto tail, the n-th widest distance over the next one has a logarithm whose mean is the
    tail's index over n. Hill's estimate of that index comes from the values further in.
    """
    limit = max(3, len(values) // 50)
    distances = np.abs(values - values[len(values) // 2])
    count = min(limit + _TAIL_VALUES + 1, len(values) - 2)
    outer = np.argpartition(-distances, count)[:count]
    outer = outer[np.argsort(-distances[outer])]
    gaps = -np.diff(np.log(distances[outer]))
    scaled = gaps * np.arange(1, count)
    for last in np.flatnonzero(gaps[:limit] > np.log(min_ratios[outer[:limit]]))[::-1]:
        if scaled[last] > 10 * scaled[last + 1 :][:_TAIL_VALUES].mean():
            found: Floats = values[outer[: last + 1]]
            return found
    return values[:0]
