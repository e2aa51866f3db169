"""From the name of some data to samples: for training, or in the form that a model takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shiftpair_golden.archive import load_any
from shiftpair_golden.data.array_files import LABEL, table_of
from shiftpair_golden.data.digits import MOST_DIGITS, Digits
from shiftpair_golden.data.images import ImageArray, Images
from shiftpair_golden.data.limits import check_size
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.rows import Column, Rows, columns_of
from shiftpair_golden.data.sources import Part, Source
from shiftpair_golden.data.splitting import held_out
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.model.input_format import InputFormat, Picture

if TYPE_CHECKING:
    from shiftpair_golden.tables.sheet import Sheet

Samples = Digits | Rows
_CHUNK = 8192


@dataclass(frozen=True)
class Reading:
    """The parts of some data and of its test data, not yet turned into samples."""

    parts: list[Part]
    request: Request
    seed: int

    @classmethod
    def of(cls, data: str, test: str | None, request: Request, seed: int) -> "Reading":
        sources = [Source(name, labelled=True) for name in (data, test) if name is not None]
        parts = sources[0].parts(request.wanted)
        if test is not None:
            parts[1:] = sources[1].parts(request.wanted)[-1:]
        if isinstance(parts[0], Images):
            parts = [sources[min(n, len(sources) - 1)].images(p) for n, p in enumerate(parts)]
            named = [name for name in request.targets if name.lower() not in (LABEL, "y")]
            require(
                not (named or request.stated.keys() - {"target", "levels", "pictures"}),
                f"{data} holds images, so it has no columns to name",
            )
        else:
            require(request.pictures is None, f"--pictures does not apply to the table {data}")
        return cls(parts, request, seed)

    @property
    def images(self) -> Images | None:
        return self.parts[0] if isinstance(self.parts[0], Images) else None

    def is_ink(self) -> bool:
        if (like := self.request.like) is not None:
            ink = isinstance(like, Digits) or like.encoding == "raster"
            require(self.images or not ink, "the core reads images, and the data is a table")
            return ink
        if self.images is None or self.request.pictures:
            return self.request.pictures == "ink"
        return self.images.read_best_as_ink()

    def digits(self) -> tuple[Digits, Digits]:
        """A training and a test part. Labels that are words become comparable across the two."""
        parts = [part for part in self.parts if isinstance(part, Images)]
        count = len(parts[0])
        require(count <= MOST_DIGITS, f"training takes up to {MOST_DIGITS:,} images, not {count:,}")
        if len({np.asarray(part.labels).dtype.kind in "iu" for part in parts}) > 1:
            parts = [replace(part, labels=np.asarray(part.labels).astype(str)) for part in parts]
        train, *test = (part.digits() for part in parts)
        return (train, test[0]) if test else held_out(train, self.seed)

    def rows(self, *, ink: bool, picture: Picture | None = None) -> tuple[Rows, Rows]:
        """A training and a test part. Images are read as `ink`, or as the pixels of `picture`."""
        from shiftpair_golden.tables.reading import first_rows

        first, *others = self.parts
        if isinstance(like := self.request.like, Rows):
            train = self._rows_like(first, like)
        elif isinstance(first, Images) and (ink or not _is_table(first)):
            train = self._image_rows(
                first, None if ink else picture or first.fitting_picture(), None
            )
        else:
            request = replace(self.request, targets=()) if self.images else self.request
            train = first_rows(_sheet(first), request, asking=not self.images)
        return (train, self._rows_like(others[0], train)) if others else held_out(train, self.seed)

    def _rows_like(self, part: Part, like: Rows) -> Rows:
        from shiftpair_golden.tables.reading import all_rows_like

        if like.encoding != "table":
            return self._image_rows(Source(part.name).images(part), like.picture, like.targets)
        return all_rows_like(_sheet(part), like, self.request)

    def _image_rows(
        self, images: Images, picture: Picture | None, like: Sequence[Column] | None
    ) -> Rows:
        from shiftpair_golden.tables.reading import labels_as_targets

        check_size(images.name, len(images), picture.size if picture else 1)
        targets, truth = labels_as_targets(images.name, images.labels, self.request, like)
        return _unlabelled(images, picture).model_copy(update={"targets": targets, "truth": truth})


def _unlabelled(images: Images, picture: Picture | None) -> Rows:
    return Rows(
        encoding="pixels" if picture else "raster",
        picture=picture,
        values=images.pixels(picture) if picture else images.digits().pixels,
        truth=np.empty((len(images), 0)),
        files=images.files,
    )


def _is_table(images: Images) -> bool:
    """An array of other numbers than bytes may be windows of readings, so it is not rounded."""
    return isinstance(images, ImageArray) and not images.holds_bytes


def _sheet(part: Part) -> "Sheet":
    if not isinstance(part, Images):
        return part
    if not isinstance(part, ImageArray):
        raise InputError(f"{part.name} holds pictures, and this model reads a table")
    labels = {} if part.labels is None else {LABEL: part.labels}
    return table_of(part.name, {"x": part.items} | labels)


def samples_for(
    form: InputFormat, data: str, request: Request | None = None
) -> tuple[int, Iterator[Samples]]:
    """About how many samples `data` has, or its test part, and those a chunk at a time."""
    source, columns = Source(data), columns_of(form)
    part = source.parts([column.name for column in columns])[-1]
    if form.encoding == "table":
        from shiftpair_golden.tables.reading import rows_like

        sheet = _sheet(part)
        return sheet.rows, rows_like(sheet, columns, (), request or Request())
    images = source.images(part)
    if form.takes_ink and isinstance(images, ImageArray):
        # Polarity and scale are judged from the whole array.
        digits = images.digits()
        return len(digits), (digits[at : at + _CHUNK] for at in range(0, len(digits), _CHUNK))
    chunks = (images[start : start + _CHUNK] for start in range(0, len(images), _CHUNK))
    return len(images), (
        chunk.digits() if form.takes_ink else _unlabelled(chunk, form.picture) for chunk in chunks
    )


def load_samples(path: Path) -> Samples:
    """A project's test vectors, of either type."""
    types: tuple[type[Samples], ...] = (Digits, Rows)
    return load_any(path, *types)
