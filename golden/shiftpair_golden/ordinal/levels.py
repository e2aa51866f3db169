"""Cutting real quantities into levels (sections 3.3 and 4.2)."""

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.errors import InputError
from shiftpair_golden.tasks.thermometric_code import ThermometricCode

MIN_LEVELS = 2


def share_levels(importance: Floats, total: int, most: int = 256) -> Integers:
    """Share `total` levels in proportion to `importance` (Webster's method), 2 to `most` each."""
    counts = np.full(len(importance), MIN_LEVELS)
    if not counts.sum() <= total <= most * len(counts):
        raise InputError(f"{len(counts)} quantities of 2 to {most} levels cannot share {total}")
    for _ in range(total - counts.sum()):
        counts[np.argmax(np.where(counts < most, importance / (counts + 0.5), -1))] += 1
    return counts


def equal_cells(low: Floats, high: Floats, counts: Integers) -> ThermometricCode:
    """Cut each range into equal cells, with a level at the centre of each."""
    return ThermometricCode(
        levels=tuple(
            float(start) + float(end - start) * (np.arange(count) + 0.5) / count
            for start, end, count in zip(low, high, counts, strict=True)
        )
    )
