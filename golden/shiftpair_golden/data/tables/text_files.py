"""Tables as text, plain or gzipped, read a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from shiftpair_golden.data.gzipped import unzipped
from shiftpair_golden.data.tables.sheet import (
    Numeric,
    Sheet,
    find_header,
    names_any,
    without_blank_rows,
)
from shiftpair_golden.errors import InputError, require

_SEPARATORS = "\t;|,"  # a comma comes last, since it may be the decimal mark of the others
_SPACES = " "  # any run of spaces and tabs
_HEAD_LINES = 200
_BLOCK_CHARACTERS = 1 << 23
_OPENING_CHARACTERS = 1 << 16  # a block that shows the decimal mark, after which parsing is fast


def read_text_table(path: Path, wanted: Sequence[str]) -> Sheet:
    """The separator and the header are found from the first lines. `wanted` names help."""
    with _opened(path) as file:
        head = list(islice(file, _HEAD_LINES))
        lines = len(head) + sum(block.count("\n") for block in iter(lambda: file.read(1 << 20), ""))
        separator = _separator(head, wanted)
        records = list(_records(head, separator))
    number, header = find_header(str(path), [row for row, _ in records], wanted)
    skipped = records[number][1]
    _check_quotes(path, head[:skipped], separator, len(header), 1)

    def chunks(numeric: Numeric | None) -> Iterator[pd.DataFrame]:
        size = min(_OPENING_CHARACTERS, _BLOCK_CHARACTERS) if numeric else _BLOCK_CHARACTERS
        with _opened(path) as file:
            row = len(list(islice(file, skipped))) + 1
            while text := _next_block(file, size, separator, len(header)):
                places = numeric() if numeric else ()
                cells = _parse(path, text, separator, len(header), row, places)
                row, size = row + len(cells), _BLOCK_CHARACTERS
                yield without_blank_rows(cells)

    return Sheet(str(path), header, chunks, lines - skipped, separator)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with unzipped(path) as raw, io.TextIOWrapper(raw, "utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None


def _records(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, with the count of the lines up to its end."""
    if separator == _SPACES:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        commented = separator == _SPACES and row[:1] == ["#"]
        yield [" ".join(row[:2]), *row[2:]] if commented else row, reader.line_num


def _spaces_separate(head: list[str], wanted: Sequence[str]) -> bool:
    """Titles and cells hold spaces too, so these must cut the header as they cut most rows."""
    rows = [row for row, _ in _records(head, _SPACES) if row]
    plain = [row for row in rows if not row[0].startswith("#")]
    width, count = max(Counter(map(len, plain)).items(), key=lambda each: each[1], default=(0, 0))
    if width < 2 or count < 0.6 * len(plain) or names_any(head, wanted):
        return False
    full = [row for row in rows if len(row) == width]
    headers = [row for row in full if names_any([row[0].removeprefix("# "), *row[1:]], wanted)]
    return not set(_SEPARATORS) & set("".join((headers or full)[0]))


def _separator(head: list[str], wanted: Sequence[str]) -> str:
    """The first that cuts most rows alike. One that sets a `wanted` name apart is preferred."""
    alike, naming = {}, []
    for separator in _SEPARATORS:
        rows = [row for row in csv.reader(head, delimiter=separator) if len(row) > 1]
        widths = Counter(len(row) for row in rows if not row[0].startswith("# "))
        alike[separator] = max(widths.values(), default=0)
        naming += [separator] * any(names_any(row, wanted) for row in rows)
    if not naming and _spaces_separate(head, wanted):
        return _SPACES
    candidates = naming or list(_SEPARATORS)
    return next(
        each for each in candidates if alike[each] >= 0.6 * max(map(alike.__getitem__, candidates))
    )


def _next_block(file: TextIO, least: int, separator: str, width: int) -> str:
    """Whole rows, with comments cut to their mark. A quoted cell may hold line breaks."""
    text = file.read(least - 1) + file.readline()
    if '"' not in text and "#" not in text:
        return text
    lines, size, quoted = [], 0, False
    for line in chain(io.StringIO(text), file):
        size += len(line)
        if line[0] == "#" and not quoted and _is_comment(line, separator, width):
            line = "#\n"
        lines.append(line)
        quoted ^= line.count('"') % 2 == 1
        if size >= len(text) and not quoted:
            break
    return "".join(lines)


def _is_comment(line: str, separator: str, width: int) -> bool:
    """A row of about the right width may start with #, as colours and order numbers do."""
    if width == 1 or separator == _SPACES:
        return line[1:2].isspace()
    cells = next(csv.reader([line], delimiter=separator))
    return not width - (width > 4) <= len(cells) <= width + (not cells[-1].strip())


def _check_quotes(path: Path, lines: list[str], separator: str, width: int, first_row: int) -> None:
    """Two stray quotation marks make one cell of all the rows between them."""
    start = 0
    for row, (_, end) in enumerate(_records(lines, separator), first_row):
        ends = lines[start], lines[end - 1]
        if end - start > 1 and all(line.count(separator) >= width - 1 for line in ends):
            raise InputError(
                f"{path}, row {row}: a quotation mark opens a cell that takes in the next "
                f"{end - start - 1:,} lines, which look like rows. Remove the mark, or if the cell "
                "is meant, its line breaks"
            )
        start = end


def _parse(
    path: Path, text: str, separator: str, width: int, first_row: int, numeric: Collection[int]
) -> pd.DataFrame:
    """The `numeric` columns come as numbers if all their cells are such. All else is text."""
    require("\0" not in text, f"{path} holds zero bytes, so it is damaged or is not UTF-8 text")
    if separator == _SPACES:
        text = text.replace("\t", " ")
    try:
        # The first line sets the width, with room for one separator at the end of each row.
        cells = pd.read_csv(
            io.BytesIO(f"{('0' + separator) * width}\n{text}".encode()),
            sep=separator,
            header=None,
            dtype={place: object for place in range(width + 1) if place not in numeric},
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).iloc[1:]
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw", str(error)):
            raise _too_wide(path, first_row + int(found[1]) - 2, width) from None
        found = re.search(r"starting at row (\d+)", str(error))
        row = first_row + (int(found[1]) - 1 if found else 0)
        raise InputError(f"{path}, row {row}: a quotation mark is never closed") from None
    if any(cells[place].dtype.kind not in "iuf" for place in numeric):
        return _parse(path, text, separator, width, first_row, ())
    if '"' in text and len(cells) <= text.count("\n", 0, -1):
        _check_quotes(path, list(io.StringIO(text)), separator, width, first_row)
    cells.index = pd.RangeIndex(first_row, first_row + len(cells))
    for place, extra in cells[width][cells[width] != ""].items():
        if extra.strip():
            raise _too_wide(path, place, width)
    if separator == _SPACES:
        # Nothing marks an empty cell, so the later ones would move into its place.
        for row in without_blank_rows(cells[cells[width - 1] == ""]).index:
            raise InputError(f"{path}, row {row} has fewer cells than the header's {width}")
    return cells.iloc[:, :width]


def _too_wide(path: Path, row: object, width: int) -> InputError:
    return InputError(
        f"{path}, row {row} has more cells than the header's {width}. "
        "A cell that holds the separator needs quotation marks"
    )
