"""From a sheet to rows of numbers: first to train on, and later by the columns of a model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from shiftpair_golden.arrays import Floats
from shiftpair_golden.data.request import Request, columns_in
from shiftpair_golden.data.rows import Column, Rows
from shiftpair_golden.errors import InputError, listed
from shiftpair_golden.tables.cells import (
    NumberReader,
    Vocabulary,
    as_texts,
    in_order,
    is_missing,
    label_key,
    looks_numeric,
)
from shiftpair_golden.tables.dates import seconds
from shiftpair_golden.tables.sheet import Numeric, Sheet, folded

_LOOKED_AT = 2_000  # rows that decide what a column holds
_PREVIEWED = 20
_ROW_NUMBERS = ("id", "index", "row", "no", "unnamed: 0")


def first_rows(sheet: Sheet, request: Request) -> Rows:
    """All of a sheet, with each column's type, and its categories, worked out from its cells."""
    sheet.check_size()
    named = request.target_names(sheet.name, sheet.header)
    targets = [sheet.position(name) for name in named]
    skipped = {*targets, *map(sheet.position, columns_in(request.ignore, sheet.header))}
    skipped |= {sheet.position(name) for name in (request.time, request.group) if name}
    forced = set(map(sheet.position, columns_in(request.categorical, sheet.header)))
    first = next(_filled_chunks(sheet))
    # Rows from all over the chunk, since files are often sorted.
    looked_at = first.iloc[:: max(1, len(first) // _LOOKED_AT)]

    readers: dict[int, Vocabulary | None] = {}
    left_out = {}
    for place, name in enumerate(sheet.header):
        if place in skipped:
            continue
        words = place in forced or _holds_words(looked_at.iloc[:, place])
        if place not in forced and (reason := _useless(name, place, first.iloc[:, place], words)):
            left_out[name] = reason
        elif not name:
            raise InputError(f"{sheet.name}: column {place + 1} has values and no name")
        else:
            readers[sheet.position(name)] = Vocabulary(sheet, name) if words else None
    inputs = len(readers)
    for place, name in zip(targets, named, strict=True):
        readers[place] = _target_reader(sheet, place, looked_at, request, request.words(name))
    if len(readers) < inputs + len(targets):
        raise InputError(f"--target names a column twice: {listed(named)}")

    values = np.concatenate(list(_numbers(sheet, readers)))
    columns = []
    for number, (place, reader) in enumerate(readers.items()):
        words_found = reader.words if reader else []
        if reader and not (place in targets and request.words(named[targets.index(place)])):
            words_found = in_order(reader.words)
            ranks = np.array([words_found.index(word) for word in reader.words])
            values[:, number] = ranks[values[:, number].astype(np.intp)]
        columns.append(Column(name=sheet.header[place], categories=tuple(words_found)))
    for column, truth in zip(columns[inputs:], values[:, inputs:].T, strict=True):
        if not np.ptp(truth):
            only = column.categories[int(truth[0])] if column.categories else f"{truth[0]:g}"
            message = f"it and every later row hold {only!r}. A target needs two levels or more"
            raise sheet.fault(first.index[0], column.name, message)
    rows = Rows(
        columns=tuple(columns[:inputs]),
        values=values[:, :inputs],
        targets=tuple(columns[inputs:]),
        truth=values[:, inputs:],
        left_out={name: reason for name, reason in left_out.items() if name},
    )
    return _with_time_and_group(rows, sheet, request)


def all_rows_like(sheet: Sheet, like: Rows, request: Request) -> Rows:
    """All of a sheet, in the columns of `like`. It may lack the time and the group column."""
    sheet.check_size()
    rows = Rows.joined(list(rows_like(sheet, like.columns, like.targets)))
    if request.like is None:
        request = replace(request, time=None, group=None)
    return _with_time_and_group(rows.model_copy(update={"left_out": like.left_out}), sheet, request)


def _with_time_and_group(rows: Rows, sheet: Sheet, request: Request) -> Rows:
    def cells(name: str) -> "pd.Series[Any]":
        return pd.concat([chunk.iloc[:, sheet.position(name)] for chunk in _filled_chunks(sheet)])

    found = {}
    if request.time:
        time = cells(request.time)
        read = seconds(sheet, time, request.time) if _holds_words(time[:_LOOKED_AT]) else None
        found["time"] = NumberReader(sheet)(time, request.time) if read is None else read
    if request.group:
        positions, texts = as_texts(cells(request.group))
        found["group"] = np.array(list(map(label_key, texts)))[positions]
    return rows.model_copy(update=found)


def rows_like(
    sheet: Sheet, columns: Sequence[Column], targets: Sequence[Column] = ()
) -> Iterator[Rows]:
    """A chunk of rows at a time, with the columns found by name and held to their categories."""
    readers = {
        sheet.position(each.name): Vocabulary(sheet, each.name, each.categories)
        if each.categories
        else None
        for each in (*columns, *targets)
    }
    if len(readers) < len(columns) + len(targets):
        raise InputError(f"{sheet.name} lacks a column that differs from another by case alone")
    for values in _numbers(sheet, readers):
        inputs, truth = np.hsplit(values, [len(columns)])
        yield Rows(columns=tuple(columns), values=inputs, targets=tuple(targets), truth=truth)


def labels_as_targets(
    name: str, labels: Any, request: Request, like: Sequence[Column] | None
) -> tuple[tuple[Column, ...], Floats]:
    """The labels of images, read as the one column of a table would be."""
    sheet = Sheet.of(name, pd.DataFrame({"label": labels}))
    if like is not None:
        return tuple(like), np.concatenate([part.truth for part in rows_like(sheet, (), like)])
    rows = first_rows(sheet, replace(request, targets=("label",)))
    return rows.targets, rows.truth


def _filled_chunks(sheet: Sheet, numeric: Numeric | None = None) -> Iterator[pd.DataFrame]:
    chunks = (chunk for chunk in sheet.chunks(numeric) if len(chunk))
    first = next(chunks, None)
    if first is None:
        raise InputError(f"{sheet.name} has no rows under its header")
    return chain([first], chunks)


def _numbers(sheet: Sheet, readers: dict[int, Vocabulary | None]) -> Iterator[Floats]:
    numbers, places = NumberReader(sheet), [p for p in readers if readers[p] is None]
    # Until the decimal mark is known to be a point, only their text says what the numbers mean.
    for chunk in _filled_chunks(sheet, lambda: places if numbers.reads_points else ()):
        numbers.preview(chunk.iloc[:_PREVIEWED, places])
        values = np.empty((len(chunk), len(readers)), order="F")
        for number, (place, words) in enumerate(readers.items()):
            cells = chunk.iloc[:, place]
            values[:, number] = words(cells) if words else numbers(cells, sheet.header[place])
        yield values


def _holds_words(cells: "pd.Series[Any]") -> bool:
    """A few words among numbers are strays. A common one among a few numbers, like "5+", is not."""
    if cells.dtype.kind in "biuf":
        return False
    positions, texts = as_texts(cells)
    counts = np.bincount(positions) * [not is_missing(text) for text in texts]
    words = counts * ~looks_numeric(texts)
    common = len(texts) <= 12 and words.max() >= max(5, 0.1 * counts.sum())
    return bool(common or words.sum() > counts.sum() / 2)


def _useless(name: str, place: int, cells: "pd.Series[Any]", words: bool) -> str | None:
    """Why a column can only mislead a model, if it can."""
    if not name and (not place or not "".join(map(str, cells)).strip()):
        return "it has no name"
    suspect = (words or folded(name) in _ROW_NUMBERS) and len(cells) >= 20
    most = min(len(cells) / 2, _LOOKED_AT) if words else len(cells) - 1
    return "it names rows" if suspect and cells.nunique() > most else None


def _target_reader(
    sheet: Sheet, place: int, looked_at: pd.DataFrame, request: Request, levels: Sequence[str]
) -> Vocabulary | None:
    name, cells = sheet.header[place], looked_at.iloc[:, place]
    words = _holds_words(cells)
    if levels or request.targets_are == "classes" or (words and request.targets_are == "either"):
        return Vocabulary(sheet, name, levels)
    if words:
        positions, texts = as_texts(cells)
        row = cells.index[int((~looks_numeric(texts))[positions].argmax())]
        raise sheet.fault(
            row,
            name,
            f"words have no order of their own. List {listed(texts)} from the lowest to the "
            "highest, as in --levels low,medium,high, or train a mixture if they have none",
        )
    return None
