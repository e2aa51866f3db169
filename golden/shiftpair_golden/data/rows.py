"""Samples as rows of numbers, with what each should give."""

import hashlib
from typing import Literal, Self

import numpy as np
from pydantic import Field

from shiftpair_golden.archive import Archive, StoredArray, Value, optional
from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.model.input_format import InputFormat, OneHot, Picture, Rule, Scaled


class Column(Value):
    """With `categories`, the column's numbers are positions in that list."""

    name: str
    categories: tuple[str, ...] = ()


class Rows(Archive):
    """(samples, columns) `values`, and the (samples, targets) `truth`.

    Images have no `columns`: their values are the bytes of a `picture`, or the bits of a raster.
    `left_out` gives the reason for each column of the file that was not read.
    `time` (floats) and `group` (text) decide splits. `dropped` counts the file's incomplete rows.
    """

    format_name = "shiftpair rows"

    encoding: Literal["table", "pixels", "raster"] = "table"
    columns: tuple[Column, ...] = ()
    picture: Picture | None = None
    values: StoredArray
    targets: tuple[Column, ...] = ()
    truth: StoredArray
    files: StoredArray | None = None
    left_out: dict[str, str] = Field(default_factory=dict)
    time: StoredArray | None = optional(None)
    group: StoredArray | None = optional(None)
    dropped: int = optional(0)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        arrays = {n: np.concatenate([getattr(p, n) for p in parts]) for n in ("values", "truth")}
        return parts[0].model_copy(update=arrays)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Integers | slice) -> Self:
        arrays = {name: rows[chosen] for name, rows in self if isinstance(rows, np.ndarray)}
        return self.model_copy(update=arrays)

    def fingerprint(self) -> str:
        """A hash of the content, which does not wait for it to be compressed."""
        found = hashlib.sha256(repr((self.encoding, self.columns, self.targets)).encode())
        for array in (self.values, self.truth):
            found.update(np.ascontiguousarray(array).data)
        return found.hexdigest()

    @property
    def labels(self) -> Array:
        """The first target's words."""
        words: Array = np.array(self.targets[0].categories)[self.truth[:, 0].astype(np.intp)]
        return words

    def inputs(self, form: InputFormat) -> Array:
        """(samples, inputs): the codes that a core takes."""
        if form.takes_ink:
            return self.values
        dtype = np.min_scalar_type(form.codes[0] if form.signed else form.codes[-1])
        if form.picture:
            by_byte = encode(form.columns[0], np.arange(256)).astype(dtype)
            return np.reshape(by_byte[self.values], (len(self), form.size))
        places = {column.name: place for place, column in enumerate(self.columns)}
        parts = [encode(rule, self.values[:, places[rule.name]]) for rule in form.columns]
        return np.concatenate(parts, axis=1, dtype=dtype, casting="unsafe")


def encode(rule: Rule, values: Array) -> Array:
    """(samples, the rule's inputs)."""
    codes: Array
    if isinstance(rule, Scaled):
        codes = np.floor(np.interp(values, rule.knots, rule.codes) + 0.5).astype(np.int32)[:, None]
    elif isinstance(rule, OneHot):
        codes = (values[:, None] == np.arange(rule.size)) * np.min_scalar_type(rule.hot).type(
            rule.hot
        )
    else:
        codes = values[:, None] >= rule.thresholds
    return codes


def columns_of(form: InputFormat) -> list[Column]:
    """What a table must have for a model of this format."""
    return [
        Column(name=rule.name, categories=rule.categories if isinstance(rule, OneHot) else ())
        for rule in form.columns
    ]
