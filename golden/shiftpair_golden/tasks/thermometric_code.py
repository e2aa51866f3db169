"""Section 3.2: the recursive thermometric code, where output j is f_j = P(z > v_j | z > v_j-1)."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from shiftpair_golden.archive import Frozen, StoredFloats
from shiftpair_golden.arrays import Bits, Floats, Integers
from shiftpair_golden.errors import require
from shiftpair_golden.model.layout import Layout


class ThermometricCode(Frozen):
    """The rising levels v_1..v_n+1 of each quantity. They need not be equally spaced."""

    levels: tuple[StoredFloats, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for levels in self.levels:
            rising = levels.ndim == 1 and len(levels) >= 2 and (np.diff(levels) > 0).all()
            require(rising, f"a quantity needs two or more rising levels, not {levels}")
        return self

    @cached_property
    def layout(self) -> Layout:
        return Layout([len(levels) - 1 for levels in self.levels])

    def nearest(self, values: Floats) -> Integers:
        """(samples, quantities): the index of the nearest level. A tie goes up."""
        columns = [
            np.searchsorted((levels[1:] + levels[:-1]) / 2, column, side="right")
            for levels, column in zip(self.levels, values.T, strict=True)
        ]
        return np.stack(columns, axis=1)

    def values(self, indices: Integers) -> Floats:
        """(samples, quantities): the levels that `indices` name."""
        return np.stack([v[i] for v, i in zip(self.levels, indices.T, strict=True)], axis=1)

    def targets(self, indices: Integers) -> tuple[Bits, Bits]:
        """The table of section 3.2: (samples, outputs) targets, and where they are cared about."""
        reached = indices[:, self.layout.owner]
        return reached > self.layout.rank, reached >= self.layout.rank

    def mean(self, outputs: Floats) -> Floats:
        """Eq. (4): (samples, quantities) from (samples, outputs)."""
        mean: Floats = self._moment(outputs, 1) + np.array([levels[0] for levels in self.levels])
        return mean

    def variance(self, outputs: Floats) -> Floats:
        """Eq. (5), taken about v_1, where less cancels."""
        return np.maximum(self._moment(outputs, 2) - self._moment(outputs, 1) ** 2, 0)

    def _moment(self, outputs: Floats, power: int) -> Floats:
        steps = np.concatenate([np.diff((levels - levels[0]) ** power) for levels in self.levels])
        return nested_sum(self.layout, outputs, steps)[0]


def nested_sum(layout: Layout, outputs: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """f_1 (d_1 + f_2 (d_2 + ...)) for each quantity, and the bracket that each f_j multiplies."""
    dtype = np.result_type(outputs, steps)
    totals = np.zeros((len(layout.sizes), len(outputs)), dtype)
    brackets = np.empty(outputs.T.shape, dtype)
    if len(layout.sizes) == 1:
        # The same arithmetic with no gathering of columns, which would take most of the time.
        for row, output, step in zip(brackets[::-1], outputs.T[::-1], steps[::-1], strict=True):
            np.multiply(output, np.add(totals[0], step, out=row), out=totals[0])
        return totals.T, brackets.T
    for columns, quantities in reversed(layout.ranks):
        brackets[columns] = bracket = totals[quantities] + steps[columns, None]
        totals[quantities] = outputs.T[columns] * bracket
    return totals.T, brackets.T
