"""What a column's cells mean: numbers, or words from a list."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.limits import MOST_CATEGORIES
from shiftpair_golden.errors import InputError, listed
from shiftpair_golden.tables.sheet import Sheet, folded

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat"}
_WITH_COMMA = re.compile(r"\s*[-+−]?\d*,\d+([eE][-+]?\d+)?\s*")  # noqa: RUF001
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
_GROUPED = re.compile(r"\s*[-+]?\d{1,3}([.,' \u00a0\u202f]\d{3})+([.,]\d+)?\s*")
_LARGEST = 1e100  # so that no sum of squares can overflow


def is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def looks_numeric(texts: Array) -> Array:
    """Which texts are numbers in any country's spelling."""
    grouped = [bool(_GROUPED.fullmatch(text)) for text in texts]
    numeric: Array = np.isfinite(_parsed(texts, ",")) | grouped
    return numeric


def as_texts(cells: "pd.Series[Any]") -> tuple[Integers, Array]:
    """Each cell's position among the column's different texts, and those texts."""
    positions, values = pd.factorize(cells.to_numpy(), use_na_sentinel=False)
    return positions, np.array(list(map(str, values.tolist())), object)


def _parsed(texts: Array, mark: str) -> Floats:
    if mark == ",":
        texts = np.array([t.replace(",", ".").replace("\u2212", "-") for t in texts], object)
    return np.array(pd.to_numeric(texts, errors="coerce"), float)


class NumberReader:
    """Reads the numbers of one table, whose first decimal mark is the mark of all."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._mark: str | None = None

    @property
    def reads_points(self) -> bool:
        return self._mark == "."

    def preview(self, cells: pd.DataFrame) -> None:
        """Let these cells together settle the mark, which the first column alone may not."""
        self._settle([cell for cell in cells.to_numpy().ravel() if isinstance(cell, str)])

    def _settle(self, texts: Iterable[str]) -> None:
        if self._mark:
            return
        commas = [text for text in texts if "," in text and _WITH_COMMA.fullmatch(text)]
        clear = self._sheet.semicolons or not all(map(_THOUSANDS.fullmatch, commas))
        points = "".join(texts).count(".")
        self._mark = "," if clear and len(commas) > points else "." if points else None

    def __call__(self, cells: "pd.Series[Any]", column: str) -> Floats:
        if cells.dtype.kind in "biuf":
            numbers: Floats = cells.to_numpy(float, na_value=np.nan)
        else:
            positions, texts = as_texts(cells)
            numbers = self._numbers(texts)[positions]
        wrong = ~(np.abs(numbers) < _LARGEST)
        if wrong.any():
            place = int(wrong.argmax())
            raise self._sheet.fault(cells.index[place], column, self._why(str(cells.iloc[place])))
        return numbers

    def _numbers(self, texts: Array) -> Floats:
        joined = "".join(texts)
        self._settle(texts)
        numbers = _parsed(texts, "," if "," in joined or "\u2212" in joined else ".")
        foreign = "." if self._mark == "," else ","
        if foreign in joined:
            numbers[[foreign in text for text in texts]] = np.nan
        return numbers

    def _why(self, text: str) -> str:
        if is_missing(text):
            return _missing(text)
        if _GROUPED.fullmatch(text):
            return f"{text!r} may have a thousands separator. Save the numbers without one"
        number = _parsed(np.array([text], object), ",")[0]
        if abs(number) >= _LARGEST:
            return f"{text!r} is too large"
        if np.isfinite(number):
            return f"{text!r} has another decimal mark than the other numbers, {self._mark!r}"
        return f"{text!r} is not a number. Mend it, or name the column in --categorical or --ignore"


def _missing(text: str) -> str:
    shown = f" ({text.strip()!r})" if text.strip() else ""
    return f"the value is missing{shown}. Fill it in, or remove the row"


def label_key(text: str) -> str:
    """3 and 3.0 are one label."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", folded(text))


class Vocabulary:
    """The words of one column. Given `words`, it takes no others. Otherwise it learns them."""

    def __init__(self, sheet: Sheet, column: str, words: Sequence[str] = ()) -> None:
        self._sheet, self._column, self._closed = sheet, column, bool(words)
        self.words = list(words)
        self._positions = {label_key(word): number for number, word in enumerate(words)}
        if len(self._positions) < len(words):
            raise InputError(f"the levels of {column!r} name a word twice: {listed(words)}")

    def __call__(self, cells: "pd.Series[Any]") -> Integers:
        """Each cell's position in `words`."""
        positions, texts = as_texts(cells)
        found = np.empty(len(texts), np.intp)
        for number, text in enumerate(texts):
            key = label_key(text)
            if key not in self._positions:
                if fault := self._refusal(text):
                    row = cells.index[int((positions == number).argmax())]
                    raise self._sheet.fault(row, self._column, fault)
                self._positions[key] = len(self.words)
                self.words.append(key if key != folded(text) else text.strip())
            found[number] = self._positions[key]
        numbered: Integers = found[positions]
        return numbered

    def _refusal(self, text: str) -> str | None:
        if is_missing(text):
            return _missing(text)
        if self._closed:
            return f"{text.strip()!r} is not one of {listed(self.words)}"
        if len(self.words) == MOST_CATEGORIES:
            return f"more than {MOST_CATEGORIES} different values. Group them, or use --ignore"
        return None


def in_order(words: Iterable[str]) -> list[str]:
    """Numbers by their value, then words by the alphabet: an order that no file's layout moves."""
    texts = np.array(list(words), object)
    numbers = np.nan_to_num(_parsed(texts, ","), nan=np.inf)
    return [word for *_, word in sorted(zip(numbers, map(label_key, texts), texts, strict=True))]
