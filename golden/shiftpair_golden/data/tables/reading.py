"""From a sheet to rows of numbers: first to train on, and later by the columns of a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftpair_golden.arrays import Floats
from shiftpair_golden.data.dataset import Column, Dataset
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.tables.clock import Clock, with_clock
from shiftpair_golden.data.tables.questions import ask
from shiftpair_golden.data.tables.schema import (
    check_no_quantity,
    input_readers,
    places_of,
    present_cells,
    readers_like,
    sort_words,
    splitting_places,
    target_reader,
)
from shiftpair_golden.data.tables.sheet import Parsing, Sheet
from shiftpair_golden.data.tables.values import (
    absent_cells,
    check_complete,
    chunk_values,
    complete_values,
    filled_chunks,
    time_and_group,
)
from shiftpair_golden.errors import listed, require

_SAMPLE_ROWS = 2_000  # rows that decide what a column holds
_NO_OPTIONS = Request()


def infer_rows(sheet: Sheet, request: Request, *, asking: bool = False) -> Dataset:
    """All of a sheet, with each column's type, and its categories, worked out from its cells.

    `asking` stops at doubtful columns and values, which are otherwise taken as they stand.
    """
    sheet.check_size(recording=request.is_recording)
    request = with_clock(sheet, request) if request.is_recording else request
    named = request.target_names(sheet.name, sheet.header)
    targets = {sheet.position(name): name for name in named}
    require(len(targets) == len(named), f"--target names a column twice: {listed(named)}")
    # Rows from all over a chunk, since files are often sorted.
    first = next(filled_chunks(sheet, Parsing(sample_rows=_SAMPLE_ROWS)))
    sample = first.iloc[:: max(1, len(first) // _SAMPLE_ROWS)]

    readers, left_out = input_readers(sheet, sample, request, set(targets))
    inputs = len(readers)
    for place, name in targets.items():
        cells = present_cells(sheet, sample, place, request)
        if asking and place not in places_of(sheet, request.categorical):
            check_no_quantity(sheet, name, cells, request)
        readers[place] = target_reader(sheet, name, cells, request)
    values, lines, labelled, about = complete_values(sheet, readers, request, len(targets))
    columns = [
        Column(name=sheet.header[place], categories=sort_words(reader, values[:, number]))
        for number, (place, reader) in enumerate(readers.items())
    ]
    for number, column in enumerate(columns):
        if np.ptp(values[:, number]):
            continue
        if number >= inputs:
            value = values[0, number]
            only = column.categories[int(value)] if column.categories else f"{value:g}"
            message = f"it and every later row hold {only!r}. A target needs two levels or more"
            raise sheet.fault(lines[0], column.name, message)
        if request.targets_are not in ("either", "normal") and not sheet.array_shape:
            left_out[column.name] = "it never changes"
    if sheet.array_shape and sheet.array_shape.size == inputs:
        about["array_shape"] = sheet.array_shape
    rows = _rows(columns[:inputs], columns[inputs:], values, left_out=left_out, **about)
    if asking:
        ask(sheet, rows, lines, request, of_inputs=not request.imported)
    rows.truth[~labelled] = np.nan
    return rows


def all_rows_like(sheet: Sheet, like: Dataset, request: Request) -> Dataset:
    """All of a sheet, in the columns of `like`. Test data may lack the time and group columns."""
    sheet.check_size(recording=request.is_recording)
    if request.is_recording:
        request = _clock_beside(sheet, like.columns, request)
    elif request.like is None:
        request = request.model_copy(update={"time": None, "group": None})
    readers = readers_like(sheet, like.columns + like.targets)
    values, lines, labelled, about = complete_values(sheet, readers, request, len(like.targets))
    rows = _rows(like.columns, like.targets, values, left_out=like.left_out, **about)
    ask(sheet, rows, lines, request, of_inputs=False)
    rows.truth[~labelled] = np.nan
    return rows


def rows_like(
    sheet: Sheet,
    columns: Sequence[Column],
    targets: Sequence[Column] = (),
    request: Request = _NO_OPTIONS,
) -> Iterator[Dataset]:
    """Every row, a chunk at a time, with the columns found by name and held to their categories."""
    readers = readers_like(sheet, [*columns, *targets])
    for chunk, values in chunk_values(sheet, readers, request, every_row=True):
        check_complete(sheet, chunk, list(readers), np.isnan(values), "remove the row")
        yield _rows(columns, targets, values)


def instants_like(sheet: Sheet, columns: Sequence[Column], request: Request) -> Iterator[Dataset]:
    """The same for a recording."""
    request, readers = _clock_beside(sheet, columns, request), readers_like(sheet, columns)
    splitting, clock, done = splitting_places(sheet, request), Clock(sheet, request), 0
    for chunk, values in chunk_values(sheet, readers, request, every_row=True):
        absent = absent_cells(sheet, chunk, values, request)
        check_complete(sheet, chunk, [*readers, *splitting], absent, "remove the row")
        rows, done = np.arange(done, done + len(chunk)), done + len(chunk)
        about = time_and_group(sheet, chunk.iloc[:, splitting], request)
        ages = clock.ages(rows, chunk.index.to_numpy(), about.get("time"), about.get("group"))
        yield _rows(columns, (), values, window=request.sliding, row=rows, age=ages)


def _clock_beside(sheet: Sheet, columns: Sequence[Column], request: Request) -> Request:
    return with_clock(
        sheet, request.model_copy(update={"keep": tuple(each.name for each in columns)})
    )


def labels_as_targets(
    name: str, labels: Any, request: Request, like: Sequence[Column] | None
) -> tuple[tuple[Column, ...], Floats]:
    """The labels of images, read as the one column of a table would be."""
    sheet = Sheet.of(name, pd.DataFrame({"label": labels}))
    if like is not None:
        return tuple(like), np.concatenate([part.truth for part in rows_like(sheet, (), like)])
    rows = infer_rows(sheet, request.model_copy(update={"target": ("label",)}))
    return rows.targets, rows.truth


def _rows(
    columns: Sequence[Column], targets: Sequence[Column], values: Floats, **more: Any
) -> Dataset:
    inputs, truth = np.hsplit(values, [len(columns)])
    return Dataset(
        columns=tuple(columns), values=inputs, targets=tuple(targets), truth=truth, **more
    )
