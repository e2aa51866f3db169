"""How long work reports on itself without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the steps done, and the steps in all."""


def silent(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
