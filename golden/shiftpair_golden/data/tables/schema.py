"""Which columns of a sheet are read, and whether each holds numbers or words."""

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftpair_golden.arrays import Floats
from shiftpair_golden.data.dataset import Column
from shiftpair_golden.data.request import Request, columns_in
from shiftpair_golden.data.tables.cells import Missing, Vocabulary, as_texts, in_order
from shiftpair_golden.data.tables.columns import holds_quantity, holds_words, why_no_input
from shiftpair_golden.data.tables.numbers import looks_numeric
from shiftpair_golden.data.tables.sheet import Sheet
from shiftpair_golden.errors import InputError, listed, require

Readers = dict[int, Vocabulary | None]
"""By each column's place in the sheet: its words, or None for numbers. Targets come last."""


def places_of(sheet: Sheet, names: Sequence[str]) -> set[int]:
    return set(map(sheet.position, columns_in(names, sheet.header)))


def splitting_places(sheet: Sheet, request: Request) -> list[int]:
    """Of the columns of time and group."""
    return [sheet.position(name) for name in (request.time, request.group) if name]


def present_cells(
    sheet: Sheet, chunk: pd.DataFrame, place: int, request: Request
) -> pd.Series[Any]:
    cells = chunk.iloc[:, place]
    if cells.dtype.kind in "biuf":
        return cells.dropna()
    present: pd.Series[Any] = cells[~Missing(sheet, place, request.missing).cells(cells)]
    return present


def input_readers(
    sheet: Sheet, sample: pd.DataFrame, request: Request, targets: set[int]
) -> tuple[Readers, dict[str, str]]:
    """A reader for each input, in the file's order, and the reason for each column that is none."""
    skipped = targets | {*splitting_places(sheet, request)} | places_of(sheet, request.ignore)
    categorical, kept = places_of(sheet, request.categorical), places_of(sheet, request.keep)
    for place in kept & skipped:
        raise InputError(
            f"--keep makes {sheet.header[place]!r} an input, and it is also the target, the time "
            "or the group, or is named in --ignore. Give it one role"
        )
    # No part of an array is a counter or a time.
    kept |= set(range(sheet.array_shape.size if sheet.array_shape else 0))
    readers: Readers = {}
    left_out: dict[str, str] = {}
    for place, name in enumerate(sheet.header):
        if place in skipped:
            continue
        cells = present_cells(sheet, sample, place, request)
        words = holds_words(cells)
        if not name:
            require(cells.empty or not place, f"{sheet.name}: column {place + 1} has no name")
            left_out |= {} if cells.empty else {"column 1": "it has no name"}
        elif place not in categorical | kept and (reason := why_no_input(name, cells, words=words)):
            left_out[name] = reason
        else:
            words |= place in categorical
            readers[sheet.position(name)] = Vocabulary(sheet, name) if words else None
    return readers, left_out


def check_no_quantity(sheet: Sheet, name: str, cells: pd.Series[Any], request: Request) -> None:
    if request.targets_are == "classes" and holds_quantity(cells):
        raise InputError(
            f"{sheet.name}: the target {name!r} has {cells.nunique():,} different numbers in "
            f"{len(cells):,} rows, so it looks like a quantity. Train the kind 'ordinal' for that. "
            f"If they are classes, give --categorical {shlex.quote(name)}"
        )


def target_reader(
    sheet: Sheet, name: str, cells: pd.Series[Any], request: Request
) -> Vocabulary | None:
    words, levels = holds_words(cells), request.words(name)
    if levels or request.targets_are == "classes" or (words and request.targets_are == "either"):
        return Vocabulary(sheet, name, levels)
    if words:
        positions, texts = as_texts(cells)
        row = cells.index[int((~looks_numeric(texts))[positions].argmax())]
        raise sheet.fault(
            row,
            name,
            f"words have no order of their own. List {listed(texts)} from the lowest to the "
            "highest, as in --levels low,medium,high, or train a classifier if they have none",
        )
    return None


def readers_like(sheet: Sheet, columns: Sequence[Column]) -> Readers:
    readers = {
        sheet.position(each.name): Vocabulary(sheet, each.name, each.categories)
        if each.categories
        else None
        for each in columns
    }
    if len(readers) < len(columns):
        raise InputError(f"{sheet.name} lacks a column that differs from another by case alone")
    return readers


def sort_words(reader: Vocabulary | None, positions: Floats) -> tuple[str, ...]:
    """The learned words that occur, in order. `positions` are changed to match."""
    if reader is None or reader.closed:
        return tuple(reader.words) if reader else ()
    used, places = np.unique(positions.astype(np.intp), return_inverse=True)
    words = in_order(reader.words[number] for number in used)
    positions[:] = np.array([words.index(reader.words[number]) for number in used])[places]
    return tuple(words)
