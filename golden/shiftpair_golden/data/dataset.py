"""Samples, with what each should give. Every reader ends in a `Dataset`."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from shiftpair_golden.archive import Archive, Frozen, StoredArray, fetch_array, optional
from shiftpair_golden.arrays import Array, Bits, Integers
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.model.evaluate_inputs import code_type, encode, inputs_from, raw_values
from shiftpair_golden.model.input_format import Box, InputFormat, OneHot, Sliding
from shiftpair_golden.nist.normalise import GRID, normalise
from shiftpair_golden.nist.raster import COLUMNS, ROWS
from shiftpair_golden.options.data import Levels

LABEL = "label"
RASTER = InputFormat(size=ROWS * COLUMNS, bits=1, encoding="raster")
NORMALISED_RASTER = InputFormat(size=GRID * GRID, bits=1, encoding="normalised raster")


def raster_format(box: Box | None) -> InputFormat:
    return RASTER.model_copy(update={"box": box})


class Column(Frozen):
    """With `categories`, the column's numbers are positions in that list.

    `levels` are those that the user stated for a target.
    """

    name: str
    categories: tuple[str, ...] = ()
    levels: Levels = optional(())


class Dataset(Archive):
    """(samples, values) `values`, and the (samples, targets) `truth`.

    A table's values are its `columns`. An image's are the bytes of a `picture`, or the bits of a
    raster. A table whose rows were arrays keeps their `array_shape`. `left_out` gives the reason
    for each column or file that was not read, and `dropped` counts the incomplete rows. A test
    part that a split made is `held_out`. Rasters that a `box` made keep their packed `ink`.

    A recording is a table with a `window`. Each instant has its `row` from 0 and its `age`, the
    instants since a break, and its truth is NaN where it has no label. The values of its "windows"
    are the columns of one instant after another, and their `row` is that of their last.

    A split goes by the first there is of the marks in `validation`, `group`, `time` and `order`.
    Rows in a "random" order are independent but for copies, and "independent" ones even then.
    """

    format_name = "shiftpair rows"
    former_names = ("shiftpair digits",)

    encoding: Literal["table", "pixels", "raster", "windows"] = "table"
    columns: tuple[Column, ...] = ()
    picture: TensorShape | None = None
    array_shape: TensorShape | None = optional(None)
    values: StoredArray
    targets: tuple[Column, ...] = ()
    truth: StoredArray
    files: StoredArray | None = None
    left_out: dict[str, str] = Field(default_factory=dict)
    dropped: int = optional(0)
    held_out: bool = optional(False)
    validation: StoredArray | None = optional(None)
    group: StoredArray | None = optional(None)
    time: StoredArray | None = optional(None)
    order: Literal["random", "independent", "recording"] = optional("random")
    window: Sliding | None = optional(None)
    row: StoredArray | None = optional(None)
    age: StoredArray | None = optional(None)
    box: Box | None = optional(None)
    ink: StoredArray | None = optional(None)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any, info: ValidationInfo) -> Any:
        """Up to release 0.3.0, rasters were stored as packed bits and bare labels."""
        if not (isinstance(stored, dict) and "packed" in stored):
            return stored
        arrays = {name: key and fetch_array(key, info) for name, key in stored.items()}
        pixels = np.unpackbits(arrays["packed"], axis=1).view(bool)
        return cls.of_rasters(pixels, arrays.get("labels"), arrays.get("files")).__dict__

    @classmethod
    def of_rasters(
        cls, rasters: Bits, labels: Array | None = None, files: Array | None = None
    ) -> Self:
        values, targets, truth = rasters.reshape(len(rasters), -1), [], np.empty((len(rasters), 0))
        if labels is not None:
            categories, positions = np.unique(labels, return_inverse=True)
            targets = [Column(name=LABEL, categories=tuple(map(str, categories)))]
            truth = positions[:, None].astype(float)
        return cls(
            encoding="raster", values=values, targets=tuple(targets), truth=truth, files=files
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """An array that some part lacks is left out."""
        arrays = {name: [getattr(part, name) for part in parts] for name in parts[0]._arrays()}
        return parts[0].model_copy(
            update={
                name: None if any(one is None for one in each) else np.concatenate(each)
                for name, each in arrays.items()
            }
        )

    def _arrays(self) -> dict[str, Array]:
        return {name: each for name, each in self if isinstance(each, np.ndarray)}

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Integers | slice) -> Self:
        return self.model_copy(update={name: each[chosen] for name, each in self._arrays().items()})

    def fingerprint(self) -> str:
        """A hash of the JSON header and each array's bytes, which waits for no compression."""
        arrays: dict[str, Array] = {}
        header = self.model_dump(mode="json", context=arrays, exclude={"files", "left_out"})
        found = hashlib.sha256(json.dumps(header).encode())
        for array in arrays.values():
            found.update(np.ascontiguousarray(array).view(np.uint8).data)
        return found.hexdigest()

    @property
    def shape(self) -> TensorShape | None:
        """Of one sample, unless it is a plain row."""
        if self.window:
            return TensorShape(self.window.length, 1, len(self.columns))
        raster = TensorShape(ROWS, COLUMNS, 1)
        return raster if self.encoding == "raster" else self.picture or self.array_shape

    @property
    def by_column(self) -> Array:
        """A table's values, or a row for each instant of each window."""
        return self.values.reshape(-1, len(self.columns)) if self.window else self.values

    @property
    def named_columns(self) -> dict[str, Array]:
        return dict(zip((each.name for each in self.columns), self.by_column.T, strict=True))

    @property
    def repeats(self) -> int:
        """How many times a sample has each column."""
        return self.picture.size if self.picture else self.window.length if self.window else 1

    @property
    def raster_format(self) -> InputFormat:
        return raster_format(self.box)

    @property
    def rasters(self) -> Bits:
        """(samples, 32, 20)."""
        return self.values.reshape(-1, ROWS, COLUMNS)

    @property
    def labels(self) -> Array:
        """The first target's words."""
        words: Array = np.array(self.targets[0].categories)[self.truth[:, 0].astype(np.intp)]
        return words

    def classes_in(self, labels: Sequence[str]) -> Integers:
        """The position of each sample's label in `labels`, or -1 if it is not there."""
        positions = {label: position for position, label in enumerate(labels)}
        by_category = np.array([positions.get(each, -1) for each in self.targets[0].categories])
        classes: Integers = by_category[self.truth[:, 0].astype(np.intp)]
        return classes

    def relabelled(self, labels: Sequence[str]) -> Self:
        """With `labels` as the first target's categories."""
        target = self.targets[0].model_copy(update={"categories": tuple(labels)})
        truth = self.classes_in(labels)[:, None].astype(float)
        return self.model_copy(update={"targets": (target,), "truth": truth})

    def inputs(self, form: InputFormat) -> Array:
        """(samples, inputs): the codes that a network takes."""
        if form == NORMALISED_RASTER:
            return normalise(self.rasters).reshape(-1, form.size)
        if form.takes_ink:
            return self.values
        if form.raw:
            return inputs_from(form, self.sent(form))
        if form.picture:
            by_byte = encode(form.columns[0], np.arange(256)).astype(code_type(form))
            return np.reshape(by_byte[self.values], (len(self), form.size))
        columns = self.named_columns
        parts = [encode(rule, columns[rule.name]) for rule in form.columns]
        codes = np.concatenate(parts, axis=1, dtype=code_type(form), casting="unsafe")
        return codes.reshape(len(self), form.size)

    def sent(self, form: InputFormat) -> Array:
        """(samples, values): what a core's port takes. With no front end, the inputs."""
        if form.box:
            assert self.ink is not None
            return np.unpackbits(self.ink, axis=1, count=form.sent.size)
        if not form.raw:
            return self.inputs(form)
        columns = self.named_columns
        parts = [raw_values(rule, form.raw, columns[rule.name]) for rule in form.columns]
        return np.stack(parts, axis=1).reshape(len(self), form.sent.size)


def columns_of(form: InputFormat) -> list[Column]:
    """What a table must have for a model of this format."""
    return [
        Column(name=rule.name, categories=rule.categories if isinstance(rule, OneHot) else ())
        for rule in {rule.name: rule for rule in form.columns}.values()
    ]
