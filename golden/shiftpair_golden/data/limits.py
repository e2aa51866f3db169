"""The most that a training run takes. Each is checked before the work that it would make long."""

from shiftpair_golden.errors import require

MOST_ROWS = 2_000_000
MOST_INPUTS = 4_096
MOST_CELLS = 100_000_000
MOST_CATEGORIES = 256
MOST_BYTES = 1 << 30


def check_size(name: str, rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_INPUTS + MOST_CATEGORIES, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        require(count <= most, f"{name} has {count:,} {what}, and training takes up to {most:,}")


def check_inputs(count: int) -> None:
    require(
        count <= MOST_INPUTS,
        f"the columns make {count:,} inputs, and a model takes up to {MOST_INPUTS:,}. "
        "Leave some out with --ignore",
    )
