"""Whether a file's rows follow from one another, so that a random split would flatter a model."""

from collections.abc import Iterator

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, require

_MIN_ROWS, _PAIRS, _MAX_COLUMNS = 50, 5_000, 64
_ALIKE = 0.6  # the distance between neighbours over that between far rows: a correlation of 0.64
_OPPOSED = 1.3  # the same for a correlation of -0.7, which a fast oscillation gives
_LAGS = (1, 2, 3)
_LONG_RUNS = 0.25  # the changes of class, over those that a random order gives


def with_order(data: Dataset, stated: str | None = None, *, must_know: bool = False) -> Dataset:
    """`data`, with the order of its rows as `--split` states it, or else as it is found."""
    if data.time is not None or data.group is not None:
        require(stated is None, "--time and --group decide the split, so --split does not apply")
        return data
    if stated == "random":
        return data.model_copy(update={"order": "independent"})
    recording = stated == "ordered" or is_recording(data, must_know=must_know)
    return data.model_copy(update={"order": "recording"}) if recording else data


def is_recording(data: Dataset, *, must_know: bool = False) -> bool:
    """Classes come in long runs, or a third of the columns change little from row to row.

    Sorting a file makes neighbours alike too, so there they must be more alike than rows a little
    further apart. If they are, it may be a grid or a calibration table, which `must_know` refuses.
    """
    if len(data) < _MIN_ROWS:
        return False
    columns = [each for each in _columns(data) if np.ptp(each[1])]
    blocks = [
        values for _, values, words in columns if words and _runs(values) == len(np.unique(values))
    ]
    sorted_by = [name for name, values, words in columns if not words and _is_sorted(values)]
    if data.targets and data.targets[0].categories and not sorted_by:
        shares = np.unique(data.truth[:, 0], return_counts=True)[1] / len(data)
        changes = (len(data) - 1) * (1 - np.square(shares).sum())
        if len(shares) < _runs(data.truth[:, 0]) < _LONG_RUNS * changes and not blocks:
            return True
    rng = np.random.default_rng(0)
    far = 5 + len(data) // 50 if sorted_by or blocks else None
    starts = rng.permutation(len(data) - (far or max(_LAGS)))[:_PAIRS]
    others = starts + far if far else rng.integers(len(data), size=len(starts))
    within = np.all([starts >= 0, *(block[starts] == block[others] for block in blocks)], axis=0)
    alike = [
        _neighbours_alike(values, starts[within], others[within], opposed=not sorted_by)
        for name, values, words in columns
        if not words and name not in sorted_by and within.sum() >= _MIN_ROWS // 2
    ]
    if not alike or np.mean(alike) < 1 / 3:
        return False
    if sorted_by and must_know:
        raise InputError(
            f"the rows are sorted by {sorted_by[0]!r}, and each is much like the next. If they are "
            "a recording, give --time COLUMN or --split ordered. If they are independent, as in a "
            "grid or a calibration table, give --split random"
        )
    return not sorted_by


def _columns(data: Dataset) -> Iterator[tuple[str, Array, bool]]:
    """The name and values of the targets and of some inputs, and whether they are words."""
    for place in range(0, data.values.shape[1], 1 + data.values.shape[1] // _MAX_COLUMNS):
        column = data.columns[place] if data.columns else None
        values = data.values[:, place].astype(float)
        yield (column.name, values, bool(column.categories)) if column else ("", values, False)
    for column, values in zip(data.targets, data.truth.T, strict=True):
        yield column.name, values, bool(column.categories) or data.encoding != "table"


def _runs(values: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(values)))


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _neighbours_alike(values: Array, starts: Integers, others: Integers, *, opposed: bool) -> bool:
    """Whether rows are nearer to their neighbours than to the `others`, or perhaps `opposed`."""
    usual = np.abs(values[others] - values[starts]).mean()
    near = np.array([np.abs(values[starts + lag] - values[starts]).mean() for lag in _LAGS])
    luck = 2 / np.sqrt(len(starts))
    swings = opposed and near.max() > (_OPPOSED + luck) * usual
    return bool(near.min() < (_ALIKE - luck) * usual or swings)
