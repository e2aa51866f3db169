"""Choosing settings on validation data, one at a time."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

import numpy as np

from shiftpair_golden.arrays import Integers

Setting = TypeVar("Setting")
FEWEST_ROWS = 10
_FOLDS = 5
_ENOUGH_VALIDATION = 1_000
_MOST_VALIDATION = 20_000


def batch_for(rows: int, epochs: int | None) -> int:
    """Few epochs over few rows take small batches, to make enough steps."""
    usual = int(np.clip(rows // 200, 128, 512))
    return int(np.clip(epochs * rows // 400, 16, usual)) if epochs else usual


def validation_folds(count: int, rng: np.random.Generator) -> list[tuple[Integers, Integers]]:
    """Rows to train on and rows to judge by. Few rows are judged in turn, to steady the verdict."""
    order = rng.permutation(count)
    size = int(
        np.clip(count // _FOLDS, 1, max(_ENOUGH_VALIDATION, min(count // 10, _MOST_VALIDATION)))
    )
    starts = range(0, size * int(np.clip(_ENOUGH_VALIDATION // size, 1, min(3, count))), size)
    return [(np.delete(order, slice(at, at + size)), order[at : at + size]) for at in starts]


class Climb(Generic[Setting]):
    """Keeps the `best` setting so far. `loss` trains with a setting, and judges it."""

    def __init__(self, start: Setting, loss: Callable[[Setting], float]) -> None:
        self.best, self._loss = start, loss
        self._least = loss(start)

    def along(self, settings: Iterable[Setting], gain: float = 0) -> bool:
        """Take each in turn while it lowers the loss by `gain` of itself. Says if one was taken."""
        taken = False
        for setting in settings:
            loss = self._loss(setting)
            if not loss < self._least * (1 - gain):
                break
            self.best, self._least, taken = setting, loss, True
        return taken

    def either_way(self, scaled: Callable[[Setting, float], Setting]) -> None:
        """Scale a setting up by threes or, if that does not help, down."""
        start = self.best
        if not self.along((scaled(start, 3.0**n) for n in (1, 2, 3)), gain=0.003):
            self.along(scaled(start, 3.0**-n) for n in (1, 2, 3))
