"""Tables as text, plain or gzipped, read a block at a time."""

import csv
import io
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import TextIO

import pandas as pd

from shiftpair_golden.data.gzipped import unzipped
from shiftpair_golden.data.tables.header import find_header
from shiftpair_golden.data.tables.separators import SPACES, find_separator, split_rows
from shiftpair_golden.data.tables.sheet import Parsing, Sheet, without_blank_rows
from shiftpair_golden.errors import InputError, require

_BLANK_LINE = re.compile(r"\n[ \t,;|]*\n")
_HEAD_LINES = 200
_BLOCK_CHARACTERS = 1 << 23
_OPENING_CHARACTERS = 1 << 16  # a block that shows the decimal mark, after which parsing is fast


def read_text_table(path: Path, wanted: Sequence[str]) -> Sheet:
    """The separator and the header are found from the first lines. `wanted` names help."""
    with _opened(path) as file:
        head = list(islice(file, _HEAD_LINES))
        lines = len(head) + sum(block.count("\n") for block in iter(lambda: file.read(1 << 20), ""))
        separator = find_separator(head, wanted)
        records = list(split_rows(head, separator))
    number, header = find_header(str(path), [row for row, _ in records], wanted)
    usual = mode([len(row) for row, _ in records[number + 1 :] if len(row) > 1] or [0])
    parser = _Parser(path, separator, header, skipped=records[number][1], usual_cells=usual)
    parser.check_quotes(head[: parser.skipped], first_row=1)
    rows = lines - parser.skipped
    return Sheet(str(path), header, parser.chunks, rows, separator, parser.short_rows)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with unzipped(path) as raw, io.TextIOWrapper(raw, "utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None


class _Parser:
    """Parses the rows under the header, which ends after `skipped` lines."""

    def __init__(
        self, path: Path, separator: str, header: list[str], skipped: int, usual_cells: int
    ) -> None:
        self.path, self.separator, self.width, self.skipped = path, separator, len(header), skipped
        # A header may end in separators that its rows lack, and the other way round.
        self.last_named = max((place for place, name in enumerate(header) if name), default=0)
        self.full_cells = max(self.last_named + 1, usual_cells)
        self.short_rows: set[int] = set()

    def chunks(self, parsing: Parsing) -> Iterator[pd.DataFrame]:
        numeric = parsing.numeric
        size = min(_OPENING_CHARACTERS, _BLOCK_CHARACTERS) if numeric else _BLOCK_CHARACTERS
        first_empty: int | None = None
        with _opened(self.path) as file:
            row = len(list(islice(file, self.skipped))) + 1
            while text := self._next_block(file, size):
                step, lines = _sampling_step(text, parsing.sample_rows), text.count("\n")
                if step > 1:
                    text = "".join(islice(io.StringIO(text), 0, None, step))
                numbers = range(row, sys.maxsize, step)
                cells = self._parse(text, numbers, numeric() if numeric else ())
                row, size = row + (lines if step > 1 else len(cells)), _BLOCK_CHARACTERS
                cells, empty = self._data_rows(text, cells)
                first_empty = first_empty or min(empty, default=None)
                if parsing.every_row and first_empty and (cells.index > first_empty).any():
                    raise InputError(
                        f"{self.path}, row {first_empty} holds only separators, so it can have no "
                        "result. Fill it in, or remove the row"
                    )
                yield cells

    def check_quotes(self, lines: list[str], first_row: int) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        start = 0
        for row, (_, end) in enumerate(split_rows(lines, self.separator), first_row):
            separators = min(lines[n].count(self.separator) for n in (start, end - 1))
            if end - start > 1 and separators >= self.width - 1:
                raise InputError(
                    f"{self.path}, row {row}: a quotation mark opens a cell that takes in the next "
                    f"{end - start - 1:,} lines, which look like rows. Remove the mark, or if the "
                    "cell is meant, its line breaks"
                )
            start = end

    def _next_block(self, file: TextIO, min_size: int) -> str:
        """Whole rows, with comments cut to their mark. A quoted cell may hold line breaks."""
        text = file.read(min_size - 1) + file.readline()
        # In a lone column, only a later value shows that an empty line is a missing one.
        line = text[text.rfind("\n", 0, -1) + 1 :]
        while self.width == 1 and not line.strip(' \t\n"') and (line := file.readline()):
            text += line
        if '"' not in text and "#" not in text:
            return text
        lines, size, quoted = [], 0, False
        for line in chain(io.StringIO(text), file):
            size += len(line)
            if line[0] == "#" and not quoted and self._is_comment(line):
                line = "#\n"
            lines.append(line)
            quoted ^= line.count('"') % 2 == 1
            if size >= len(text) and not quoted:
                break
        return "".join(lines)

    def _is_comment(self, line: str) -> bool:
        """A row of about the right width may start with #, as colours and order numbers do."""
        width = self.width
        if width == 1 or self.separator == SPACES:
            return line[1:2].isspace()
        cells = next(csv.reader([line], delimiter=self.separator))
        return not width - (width > 4) <= len(cells) <= width + (not cells[-1].strip())

    def _parse(self, text: str, rows: range, numeric: Collection[int]) -> pd.DataFrame:
        """The `numeric` columns come as numbers if all their cells are such. All else is text."""
        path, separator, width = self.path, self.separator, self.width
        require("\0" not in text, f"{path} holds zero bytes, so it is damaged or is not UTF-8 text")
        if separator == SPACES:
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
                raise self._too_wide(rows[int(found[1]) - 2]) from None
            found = re.search(r"starting at row (\d+)", str(error))
            row = rows[int(found[1]) - 1 if found else 0]
            raise InputError(f"{path}, row {row}: a quotation mark is never closed") from None
        if any(cells[place].dtype.kind not in "iuf" for place in numeric):
            return self._parse(text, rows, ())
        if '"' in text and len(cells) <= text.count("\n", 0, -1):
            self.check_quotes(list(io.StringIO(text)), rows[0])
        cells.index = pd.RangeIndex.from_range(rows[: len(cells)])
        for number, extra in cells[width][cells[width].to_numpy() != ""].items():
            if extra.strip():
                raise self._too_wide(number)
        return cells.iloc[:, :width]

    def _data_rows(self, text: str, cells: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
        """The rows that hold something, and the numbers of those that hold only separators."""
        data, last = without_blank_rows(cells), cells[self.last_named]
        if self.width == 1 or last.dtype.kind in "iuf" or not (last.to_numpy() == "").any():
            return data, []
        # pandas fills a short row with empty cells, so only the text shows one.
        rows = split_rows(list(io.StringIO(text)), self.separator)
        short, empty = [], []
        for number, (row, _) in zip(cells.index, rows, strict=False):
            if len(row) > 1 and not "".join(row).strip():
                empty.append(number)
            elif len(row) < self.full_cells and not any(row[self.last_named :]):
                short.append(number)
        if short := [number for number in short if number in data.index]:
            self.short_rows.update(short)
            data = data.astype(object)
            data.loc[short] = ""
        return data, empty

    def _too_wide(self, row: object) -> InputError:
        return InputError(
            f"{self.path}, row {row} has more cells than the header's {self.width}. "
            "A cell that holds the separator needs quotation marks"
        )


def _sampling_step(text: str, rows: int | None) -> int:
    """Lines can be skipped unparsed only if each is one row, and none is blank or a comment."""
    if rows is None or '"' in text or "#" in text or _BLANK_LINE.search(text.rstrip()):
        return 1
    return max(1, text.count("\n") // rows)
