"""Spreadsheets: xlsx, and the older and open formats that the same library reads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from shiftpair_golden.data.tables.header import find_header, names_any
from shiftpair_golden.data.tables.sheet import Sheet, without_blank_rows
from shiftpair_golden.errors import InputError, listed

_MAX_BYTES = 100_000_000
_HEAD_ROWS = 200


def read_workbook(path: Path, wanted: Sequence[str]) -> Sheet:
    """The one worksheet that holds anything or, among several, a `wanted` column."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over {_MAX_BYTES // 10**6} MB. Save the table as CSV")
    try:
        with CalamineWorkbook.from_path(path) as book:
            read = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    sheets = {
        name: pd.DataFrame([list(map(_cell, row)) for row in rows], dtype=object)
        for name, rows in read.items()
        if rows
    }
    heads = {
        name: cells[:_HEAD_ROWS].map(str).to_numpy().tolist() for name, cells in sheets.items()
    }
    fitting = [name for name in sheets if any(names_any(row, wanted) for row in heads[name])]
    if not sheets:
        raise InputError(f"{path} is empty")
    if len(fitting) > 1:
        raise InputError(f"{path} has tables in {listed(fitting)}. Save the one you mean alone")
    chosen = (fitting or list(sheets))[0]
    number, header = find_header(str(path), heads[chosen], wanted)
    body = Sheet.of(str(path), sheets[chosen][number + 1 :], first_row=number + 2)
    return replace(
        body,
        header=header,
        separator="",
        chunks=lambda parsing: map(without_blank_rows, body.chunks(parsing)),
    )


def _cell(cell: object) -> str | float:
    """A workbook keeps every number as a float, and shows 3.0 as 3. Only a fraction stays one."""
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else cell
    return str(cell)
