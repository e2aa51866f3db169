"""Progress on standard error: bars on a terminal, and plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from shiftpair_golden.progress import Progress


@contextmanager
def progress_bars(console: Console) -> Iterator[Progress]:
    bars = rich.Progress(
        rich.SpinnerColumn(finished_text="[green]✓"),
        rich.TextColumn("{task.description}"),
        rich.BarColumn(bar_width=24),
        rich.TaskProgressColumn(),
        rich.TimeElapsedColumn(),
        console=console,
        disable=not console.is_terminal,
    )
    running: dict[str, tuple[rich.TaskID, float]] = {}

    def show(task: str, done: int, total: int) -> None:
        if task not in running:
            running[task] = bars.add_task(task, total=None), time.monotonic()
            if bars.disable:
                console.print(f"{task} ...", end="")
        bar, started = running[task]
        # A task of one step has nothing to measure, so its bar pulses until it is done.
        bars.update(bar, completed=done, total=total if total > 1 or done else None)
        if done == total:
            del running[task]
            if bars.disable:
                console.print(f" {time.monotonic() - started:.1f} s")

    if not bars.disable:
        bars.start()
    try:
        yield show
    finally:
        if not bars.disable:
            bars.stop()
        elif running:
            console.print()
