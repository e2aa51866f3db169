"""The search that recipes for users' data share: weight decay, then size, then length of run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from shiftpair_golden.arrays import Integers
from shiftpair_golden.errors import require
from shiftpair_golden.progress import Progress
from shiftpair_golden.training.search import FEWEST_ROWS, Climb

Size = TypeVar("Size")


@dataclass(frozen=True)
class Trial(Generic[Size]):
    size: Size
    decay: float
    steps: int

    def task(self, size: str) -> str:
        return f"Trying {size}, decay {self.decay:.2g}, {self.steps:,} steps"


class Search(Climb[Trial[Size]]):
    """Each method varies one setting of the best trial. A change must lower the loss by `gain`."""

    def decays(self) -> None:
        self.either_way(lambda trial, factor: replace(trial, decay=trial.decay * factor))

    def sizes(self, sizes: Iterable[Size], gain: float) -> bool:
        return self.along((replace(self.best, size=each) for each in sizes), gain)

    def longer_runs(self, most_steps: int, gain: float) -> None:
        doubled = [self.best.steps << n for n in range(1, most_steps.bit_length())]
        self.along((replace(self.best, steps=each) for each in doubled if each <= most_steps), gain)


def check_rows(count: int) -> None:
    require(count >= FEWEST_ROWS, f"training takes {FEWEST_ROWS} rows or more, not {count}")


def steps_in(epochs: int, rows: int, batch: int) -> int:
    return -(-epochs * rows // batch)


def epochs_in(steps: int, rows: int, batch: int) -> int:
    return max(1, round(steps / steps_in(1, rows, batch)))


def in_turn(
    folds: Sequence[tuple[Integers, Integers]], progress: Progress
) -> Iterator[tuple[Integers, Integers, Progress]]:
    """Each fold with its share of `progress`, so that a trial shows as one task."""
    for number, (used, judged) in enumerate(folds):

        def share(task: str, done: int, total: int, before: int = number) -> None:
            progress(task, before * total + done, len(folds) * total)

        yield used, judged, share
