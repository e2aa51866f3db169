"""A table whose header has been found, and whose cells are still as the file had them."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shiftpair_golden.data.limits import check_size
from shiftpair_golden.errors import InputError, listed

_CHUNK_CELLS = 2_000_000

Numeric = Callable[[], Collection[int]]
"""The columns whose cells a reader may, from now on, give as numbers in place of their text."""


def folded(text: str) -> str:
    """What two spellings of one word share. A lone letter keeps its case: A is not a."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return text.casefold() if len(text) > 1 else text


@dataclass(frozen=True)
class Sheet:
    """`chunks` gives the rows in order, indexed by the numbers that a user would see.

    `name` stands for the table in messages. `rows` may count blank ones too. A cell is text,
    unless the file itself keeps it as a number.
    """

    name: str
    header: list[str]
    chunks: Callable[[Numeric | None], Iterator[pd.DataFrame]]
    rows: int
    separator: str = ","

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, first_row: int = 1) -> Self:
        numbered = frame.set_axis(range(first_row, first_row + len(frame)))
        step = max(1, _CHUNK_CELLS // max(1, frame.shape[1]))

        def chunks(_: Numeric | None) -> Iterator[pd.DataFrame]:
            return (numbered.iloc[start : start + step] for start in range(0, len(frame), step))

        return cls(name, [str(column).strip() for column in frame.columns], chunks, len(frame))

    def check_size(self) -> None:
        check_size(self.name, self.rows, len(self.header))

    def position(self, column: str) -> int:
        """Where a column is. Letter case counts only where two names differ by nothing else."""
        found = [n for n, name in enumerate(self.header) if name == column] or [
            n for n, name in enumerate(self.header) if _same_name(name, column)
        ]
        if not found:
            named = listed(filter(None, self.header))
            raise InputError(f"{self.name} has no column {column!r}. Its columns are {named}")
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {column!r}. Rename one")
        return found[0]

    def fault(self, row: object, column: str, message: str) -> InputError:
        return InputError(f"{self.name}, row {row}, column {column!r}: {message}")


def _same_name(one: str, other: str) -> bool:
    return folded(one).lower() == folded(other).lower()


def names_any(row: Sequence[str], wanted: Sequence[str]) -> bool:
    return bool({folded(cell).lower() for cell in row} & {folded(name).lower() for name in wanted})


def find_header(
    name: str, rows: Sequence[Sequence[str]], wanted: Sequence[str]
) -> tuple[int, list[str]]:
    """The position and the names of the header, among a file's first rows.

    It is the first full row that has a `wanted` name, or else just the first full row. Titles and
    comments above it fill fewer cells than the data does.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    counts = Counter(count for count in filled if count)
    if not counts:
        raise InputError(f"{name} is empty")
    usual = max(counts, key=lambda count: (counts[count], count))
    # pandas writes its index under no name, and NumPy writes its header as a comment.
    full = {
        number: [row[0].strip().removeprefix("# ").strip(), *(cell.strip() for cell in row[1:])]
        for number, row in enumerate(rows)
        if filled[number] >= max(1, usual - (not row or not row[0].strip()))
    }
    plain = [number for number in full if not rows[number][0].startswith("#")] or list(full)
    named = [number for number in [*plain, *full] if names_any(full[number], wanted)]
    number = (named or plain)[0]
    below = [row for later, row in full.items() if later > number]
    if not named and _is_data(full[number], below):
        raise InputError(
            f"{name} has no header: it starts with the values {listed(full[number], 5)}. "
            "Put a row of column names above them"
        )
    return number, full[number]


def _is_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It has numbers just where the next row has or, among words, ones that come again."""

    def numeric(cells: Sequence[str]) -> list[bool]:
        plain = pd.Series(cells, dtype=object).str.replace(",", ".")
        return pd.to_numeric(plain, errors="coerce").notna().tolist()

    if any(numeric(row)):
        return all(numeric(row)) or any(numeric(row) == numeric(each) for each in below[:1])
    again = [any(each[n : n + 1] == [cell] for each in below) for n, cell in enumerate(row)]
    return all(again) and list(row) not in below


def without_blank_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows of text that are empty, or hold a comment alone. With numbers, none can be."""
    if any(dtype.kind in "iuf" for dtype in cells.dtypes):
        return cells
    starts = [str(start).strip() for start in cells.iloc[:, 0].to_numpy()]
    if cells.shape[1] == 1:
        # In a lone column, an empty cell above the last value is a missing value.
        end = max((number + 1 for number, start in enumerate(starts) if start), default=0)
        return cells.iloc[[n for n in range(end) if starts[n].partition(" ")[0] != "#"]]
    suspects = cells[np.array([not start or start[0] == "#" for start in starts], bool)]
    blank = [row for row, _, *rest in suspects.itertuples() if not "".join(map(str, rest)).strip()]
    return cells.drop(index=blank) if blank else cells
