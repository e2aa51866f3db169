"""Finding a table's header among its first rows."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from shiftpair_golden.data.tables.sheet import name_key
from shiftpair_golden.errors import InputError, listed


def names_any(row: Sequence[str], wanted: Sequence[str]) -> bool:
    return not set(map(name_key, wanted)).isdisjoint(map(name_key, row))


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
