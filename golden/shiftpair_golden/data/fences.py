"""The input format of a density: thermometer bits between two fences, far outside the data."""

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.formats import capped_repeats, format_of, is_heavy_tailed
from shiftpair_golden.data.limits import MAX_INPUTS
from shiftpair_golden.model.input_format import InputFormat, OneHot, Thermometer

_FENCE, _NEAR, _MARGIN = 0.5, 0.15, 0.02  # beyond the extremes, as shares of the range
_USUAL_BITS, _MIN_THRESHOLDS, _MAX_THRESHOLDS = 384, 12, 128
_STEADY, _MIN_STEADY = 1e-4, 1e-9  # the range of a column that never changes: of its size; at least


def fenced_format(rows: Dataset) -> InputFormat:
    """Its size follows from the columns alone, so another machine's data gives the same.

    Steps are equal, since quantiles would put a value far out in the same bin as the tail.
    """
    length = rows.repeats
    numbers = length * max(1, sum(not column.categories for column in rows.columns))
    count = int(np.clip(_USUAL_BITS // numbers, _MIN_THRESHOLDS, _MAX_THRESHOLDS))
    spare = MAX_INPUTS - length * sum(len(column.categories) for column in rows.columns)
    count = max(2, min(count, spare // numbers - 4))
    rules = [
        OneHot(name=column.name, categories=column.categories, hot=1)
        if column.categories
        else _thermometer(column.name, values.astype(float, copy=False), count)
        for column, values in zip(rows.columns, rows.by_column.T, strict=True)
    ]
    return format_of(rows, rules, 1, signed=False)


def fence_inputs(form: InputFormat) -> tuple[Integers, Integers]:
    """The inputs that are 0 only far below the training data, and those that are 1 far above."""
    rules = form.columns * form.repeats
    sizes = np.array([rule.size for rule in rules])
    fenced = [isinstance(rule, Thermometer) for rule in rules]
    ends = np.cumsum(sizes)
    return (ends - sizes)[fenced], ends[fenced] - 1


def fences_crossed(known: Dataset, fresh: Dataset) -> Array:
    """For each `fresh` row, how many of its values lie beyond the fences of the `known` rows."""
    low, high = _beyond(known.by_column, _FENCE)
    numbers = [not column.categories for column in known.columns]
    crossed = ((fresh.by_column < low) | (fresh.by_column >= high))[:, numbers]
    return np.asarray(crossed.reshape(len(fresh), -1).sum(axis=1))


def _beyond(values: Floats, share: float) -> tuple[Floats, Floats]:
    low, high = values.min(axis=0), values.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(_STEADY * np.abs(low), _MIN_STEADY))
    # Rounding may swallow a tiny share, and a value on a threshold reaches it.
    return low - share * span, np.maximum(high + share * span, np.nextafter(high, np.inf))


def _thermometer(name: str, values: Floats, count: int) -> Thermometer:
    inner: Floats = np.empty(0)
    if np.ptp(values) and is_heavy_tailed(values):
        # Equal steps alone would leave nearly all of the rows in one bin.
        low, high = np.quantile(capped_repeats(values), [0.02, 0.98])
        inner = np.linspace(low, high, count // 3)
    first, last = _beyond(values, _MARGIN)
    steps = np.linspace(first, last, count - len(inner))
    thresholds = np.sort([*_beyond(values, _FENCE), *_beyond(values, _NEAR), *steps, *inner])
    span = float(values.min()), float(values.max())
    return Thermometer(name=name, thresholds=thresholds.tolist(), span=span)
