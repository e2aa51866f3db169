"""The cells of the chosen columns as numbers, with each row's time and group."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.tables.cells import Missing, as_texts, label_key
from shiftpair_golden.data.tables.clock import Clock
from shiftpair_golden.data.tables.columns import holds_words
from shiftpair_golden.data.tables.dates import seconds
from shiftpair_golden.data.tables.numbers import NumberReader
from shiftpair_golden.data.tables.schema import Readers, splitting_places
from shiftpair_golden.data.tables.sheet import Parsing, Sheet
from shiftpair_golden.errors import InputError, require

_TYPING_ROWS = 2_000  # rows that decide whether a time is a number


def filled_chunks(sheet: Sheet, parsing: Parsing) -> Iterator[pd.DataFrame]:
    chunks = (chunk for chunk in sheet.chunks(parsing) if len(chunk))
    first = next(chunks, None)
    if first is None:
        raise InputError(f"{sheet.name} has no rows under its header")
    return chain([first], chunks)


def chunk_values(
    sheet: Sheet, readers: Readers, request: Request, *, every_row: bool = False
) -> Iterator[tuple[pd.DataFrame, Floats]]:
    """Each chunk, with its values. Those that are missing are NaN."""
    places = [place for place, words in readers.items() if words is None]
    numbers = NumberReader(sheet, places, request.decimal)
    missing = {place: Missing(sheet, place, request.missing) for place in readers}
    # Until the decimal mark is known to be a point, only their text says what the numbers mean.
    parsing = Parsing(lambda: places if numbers.reads_points else (), every_row=every_row)
    for chunk in filled_chunks(sheet, parsing):
        values = np.empty((len(chunk), len(readers)), order="F")
        for number, (place, words) in enumerate(readers.items()):
            cells, name = chunk.iloc[:, place], sheet.header[place]
            values[:, number] = (
                words(cells, missing[place]) if words else numbers(cells, name, missing[place])
            )
        yield chunk, values


def check_complete(
    sheet: Sheet, chunk: pd.DataFrame, places: Sequence[int], absent: Array, remedy: str
) -> None:
    if absent.any():
        row, number = map(int, np.argwhere(absent)[0])
        if chunk.index[row] in sheet.short_rows:
            raise InputError(
                f"{sheet.name}, row {chunk.index[row]} has fewer cells than the header's "
                f"{len(sheet.header)}, or than the other rows. Add those that it lacks, even if "
                f"empty, or {remedy}"
            )
        text = str(chunk.iloc[row, places[number]]).strip()
        message = f"the value is missing{f' ({text!r})' if text else ''}. Fill it in, or {remedy}"
        raise sheet.fault(chunk.index[row], sheet.header[places[number]], message)


def absent_cells(sheet: Sheet, chunk: pd.DataFrame, values: Floats, request: Request) -> Array:
    """Among the values, and then among the columns of time and group."""
    places = splitting_places(sheet, request)
    gaps = [Missing(sheet, p, request.missing).cells(chunk.iloc[:, p]) for p in places]
    return np.column_stack([np.isnan(values), *gaps])


def complete_values(
    sheet: Sheet, readers: Readers, request: Request, targets: int
) -> tuple[Floats, Integers, Array, dict[str, Any]]:
    """The complete rows' values, numbers and whether they have labels, and a `Dataset`'s fields.

    Only a recording has rows with no label. They get another row's, so that checks need not care.
    """
    splitting, of_targets = (
        splitting_places(sheet, request),
        slice(len(readers) - targets, len(readers)),
    )
    parts, texts, kept = [], [], []
    for chunk, values in chunk_values(sheet, readers, request):
        absent = absent_cells(sheet, chunk, values, request)
        absent[:, of_targets] &= not request.is_recording
        if not request.drop_incomplete:
            check_complete(sheet, chunk, [*readers, *splitting], absent, "give --drop-incomplete")
        kept.append(complete := ~absent.any(axis=1))
        parts.append(values if complete.all() else np.asfortranarray(values[complete]))
        texts.append(chunk.iloc[:, splitting][complete])
    cells, values, complete = pd.concat(texts), np.concatenate(parts), np.concatenate(kept)
    require(
        len(cells), f"every row of {sheet.name} lacks a value. Leave out a column with --ignore"
    )
    labelled = ~np.isnan(values[:, of_targets]).any(axis=1)
    require(labelled.any(), f"no row of {sheet.name} has a label")
    values[~labelled, of_targets] = values[labelled.argmax(), of_targets]
    lines, about = cells.index.to_numpy(), time_and_group(sheet, cells, request)
    if request.is_recording:
        clock, rows = Clock(sheet, request), np.flatnonzero(complete)
        ages = clock.ages(rows, lines, about.pop("time", None), about.get("group"))
        about |= {"window": request.sliding_with(period=clock.period), "row": rows, "age": ages}
    return values, lines, labelled, about | {"dropped": len(complete) - len(cells)}


def time_and_group(sheet: Sheet, cells: pd.DataFrame, request: Request) -> dict[str, Any]:
    about: dict[str, Any] = {}
    if request.time:
        about["time"] = _times(sheet, cells.iloc[:, 0], sheet.position(request.time), request)
    if request.group:
        positions, names = as_texts(cells.iloc[:, -1])
        about["group"] = np.array(list(map(label_key, names)))[positions]
    return about


def _times(sheet: Sheet, cells: pd.Series[Any], place: int, request: Request) -> Floats:
    name = sheet.header[place]
    if holds_words(cells[:_TYPING_ROWS]):
        return seconds(sheet, cells, name)
    return NumberReader(sheet, [place], request.decimal)(cells, name, Missing(sheet, place, ()))
