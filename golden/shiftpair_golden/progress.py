"""How long work reports on itself without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the steps done, and the steps in all."""


def silent(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


@contextmanager
def single_step(progress: Progress, task: str) -> Iterator[None]:
    """Report the block as a task whose steps cannot be counted."""
    progress(task, 0, 1)
    yield
    progress(task, 1, 1)
