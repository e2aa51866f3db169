"""Suspect columns and values in a table that has been read. Each stops the run with a question."""

import shlex

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.data.dataset import Column, Dataset
from shiftpair_golden.data.request import Request, columns_in
from shiftpair_golden.data.tables.cells import as_numbers
from shiftpair_golden.data.tables.columns import why_numbers_are_suspect, why_words_are_suspect
from shiftpair_golden.data.tables.extremes import extremes
from shiftpair_golden.data.tables.sheet import Sheet
from shiftpair_golden.errors import InputError, listed


def ask(sheet: Sheet, rows: Dataset, lines: Integers, request: Request, *, of_inputs: bool) -> None:
    """About extreme values and, `of_inputs`, about columns. `lines` are the rows' own numbers."""
    _check_no_total(sheet, rows, lines)
    stated = columns_in(request.keep + request.categorical, sheet.header)
    settled = {sheet.header[sheet.position(name)] for name in stated}
    doubts, outliers = {}, {}
    for column, values in zip(
        rows.columns + rows.targets, [*rows.values.T, *rows.truth.T], strict=True
    ):
        name, target = column.name, column in rows.targets
        numbers = _numbers(column, values)
        distinct, counts = np.unique(numbers, return_counts=True)
        if of_inputs and not target and name not in settled and np.ptp(values):
            doubts[name] = (
                why_words_are_suspect(name, len(rows), len(column.categories))
                if column.categories
                else why_numbers_are_suspect(name, values, distinct, counts)
            )
        if request.keep_extremes or (column.categories and (name in settled or not target)):
            continue
        if np.isfinite(distinct).all() and len(found := extremes(distinct, counts, target=target)):
            outliers[name] = numbers, np.isin(numbers, found)
    if doubtful := [name for name, doubt in doubts.items() if doubt]:
        name = doubtful[0]
        raise InputError(
            f"{sheet.name}: the column {name!r} {doubts[name]}.{_also(doubtful)} If it is a real "
            f"input, give --keep {shlex.quote(name)}. If not, name it in --time, --group or "
            "--ignore"
        )
    for name, (numbers, extreme) in outliers.items():
        first, rest = int(extreme.argmax()), numbers[~extreme]
        value = repr(float(numbers[first])).removesuffix(".0")
        raise sheet.fault(
            lines[first],
            name,
            f"{value} lies far from the other values, which go from {rest.min():g} to "
            f"{rest.max():g}.{_also(list(outliers))} Mend it, leave such rows out with "
            f"--missing={value} --drop-incomplete, or give --keep-extremes if it is real",
        )


def _check_no_total(sheet: Sheet, rows: Dataset, lines: Integers) -> None:
    parts = [*rows.values.T, *rows.truth.T]
    sums = [
        np.isclose(values[-1], values[:-1].sum(), rtol=1e-4, atol=0)
        for column, values in zip(rows.columns + rows.targets, parts, strict=True)
        if not column.categories and values[-1] and np.count_nonzero(values) > 5
    ]
    if len(sums) > 1 and all(sums):
        raise InputError(f"{sheet.name}, row {lines[-1]} holds the totals of the others. Remove it")


def _numbers(column: Column, values: Floats) -> Floats:
    """Classes may be numbers too, and have a sentinel among them."""
    return as_numbers(column.categories)[values.astype(np.intp)] if column.categories else values


def _also(names: list[str]) -> str:
    return f" Look at {listed(names[1:])} too." if names[1:] else ""
