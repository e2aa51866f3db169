"""From the name of some data to samples: for training, or in the form that a model takes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from shiftpair_golden.data.array_files import table_of_samples
from shiftpair_golden.data.clips import Clips
from shiftpair_golden.data.dataset import LABEL, Dataset, columns_of
from shiftpair_golden.data.file_codes import decoded
from shiftpair_golden.data.images import ImageArray, Images
from shiftpair_golden.data.limits import (
    MAX_INPUTS,
    MAX_PICTURE,
    MAX_RASTERS,
    check_pictures,
    check_size,
)
from shiftpair_golden.data.recordings import with_order
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import Part, Source
from shiftpair_golden.data.splitting import Split, split
from shiftpair_golden.data.windows import check_classes, every_window, labelled_windows
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.options.data import CellOptions, DataOptions

if TYPE_CHECKING:
    from shiftpair_golden.data.tables.sheet import Sheet

_CHUNK, _CHUNK_BYTES = 8192, 1 << 26
_OF_IMAGES = ("target", "levels", "test", "split", "pictures", "picture_size", "box")


@dataclass(frozen=True)
class Reading:
    """The parts of some data and of its test data, opened but not yet read."""

    parts: dict[str, Part]
    request: Request
    seed: int

    @classmethod
    def of(
        cls,
        data: str,
        request: Request,
        seed: int,
        opener: Callable[[str], dict[str, Part]] | None = None,
    ) -> Self:
        """An `opener` gives the parts that a name has, in place of `Source.parts`."""
        labelled, normal = request.targets_are != "absent", request.targets_are == "normal"
        opener = opener or (
            lambda name: Source(name, labelled and not normal).parts(request.wanted)
        )
        parts = opener(data)
        if request.test is not None:
            own = opener(str(request.test))
            parts["test"] = own.get("test", own["train"])
        if request.is_recording:
            _check_recordings(parts, request)
            return cls(parts, request, seed)
        request.refuse("samples that no --window cuts from a recording", "hop")
        for part in parts.values():
            if isinstance(part, Clips) and labelled:
                raise InputError(
                    f"{part.name} holds clips. Say with --window how many instants a sample has"
                )
            if normal and isinstance(part, Images):
                raise InputError(
                    f"{part.name} holds pictures or cut windows, and anomaly takes tables"
                )
        if labelled and not isinstance(parts["train"], Images):
            request.refuse(f"the table {data}", "pictures", "picture_size", "box")
            return cls(parts, request, seed)
        parts = {name: Source(part.name, labelled).images(part) for name, part in parts.items()}
        others = sorted(DataOptions.model_fields.keys() - _OF_IMAGES)
        if any(name.lower() not in (LABEL, "y") for name in request.target):
            others.append("target")
        request.refuse(f"{data}, which holds images and so has no columns to name", *others)
        if request.pictures == "pixels" or request.imported:
            request.refuse("pixels or an imported network: it takes ink, to train on", "box")
        if request.pictures == "ink" or request.box or request.imported or not labelled:
            request.refuse("ink or an imported network, whose size is fixed", "picture_size")
        return cls(parts, request, seed)

    @property
    def images(self) -> Images | None:
        first = self.parts["train"]
        return first if isinstance(first, Images) else None

    def is_ink(self) -> bool:
        if self.request.like is not None:
            return self.request.like.encoding == "raster"
        if self.request.box:
            return True
        if self.images is None or self.request.pictures or self.request.picture_size:
            return self.request.pictures == "ink"
        unlabelled = self.request.targets_are == "absent"
        return unlabelled or self.images.read_best_as_ink(convolves=self.request.convolves)

    def split(self, *, ink: bool, picture: TensorShape | None = None) -> Split:
        """Samples to train and to test on. Images become `ink`, or the pixels of `picture`."""
        train = self.training_part(ink=ink, picture=picture)
        others = {
            name: self._test_part(self.parts[name], train) for name in self.parts.keys() - {"train"}
        }
        # An imported network has learned nothing from these rows, so their order cannot flatter it.
        if not train.window and (self.request.split or not self.request.imported):
            train = with_order(train, self.request.split, must_know=not others)
        if "validation" in others:
            sizes = len(train), len(others["validation"])
            train = Dataset.joined([train, others["validation"]])
            train = train.model_copy(update={"validation": np.repeat([False, True], sizes)})
        if others:
            return Split(train, others["test"])
        found = split(train, self.seed)
        if self.request.targets_are == "classes":
            unseen = set(np.unique(found.test.labels)) - set(np.unique(found.train.labels))
            require(
                not unseen,
                f"the samples that are held out to test on are the only ones of {listed(unseen)}. "
                "Give --test, or data with each class on both sides of the split",
            )
        return found

    def training_part(self, *, ink: bool, picture: TensorShape | None = None) -> Dataset:
        first, request = self.parts["train"], self.request
        if not request.is_recording:
            return self._first_samples(ink=ink, picture=picture)
        if isinstance(first, Clips):
            instants = request.with_levels(first.labelled(request, request.like))
        else:
            instants = self._first_samples(ink=False, picture=None)
        windows = labelled_windows(first.name, instants, request.targets_are)
        if request.targets_are == "classes" and request.like is None:
            check_classes(first.name, windows)
        return windows

    def _test_part(self, part: Part, train: Dataset) -> Dataset:
        if not train.window:
            return self._like(part, train)
        own = replace(self, request=self.request.model_copy(update={"sliding": train.window}))
        instants = (
            part.labelled(own.request, train) if isinstance(part, Clips) else own._like(part, train)
        )
        return labelled_windows(part.name, instants, self.request.targets_are)

    def _first_samples(self, *, ink: bool, picture: TensorShape | None) -> Dataset:
        first, request = self.parts["train"], self.request
        if request.targets_are == "normal":
            from shiftpair_golden.data.tables.normal import normal_rows

            return normal_rows(_sheet(first), request)
        if request.like is not None:
            return self._like(first, request.like)
        if isinstance(first, Images) and (ink or not self._is_table(first)):
            data = self._images(first, None if ink else picture or self._picture(first), None)
        else:
            from shiftpair_golden.data.tables.reading import first_rows

            request.refuse(f"{first.name}, whose numbers are not shades", "picture_size")
            own = request.model_copy(update={"target": ()}) if self.images else request
            data = first_rows(_sheet(first), own, asking=not self.images)
        return request.with_levels(data)

    def _is_table(self, images: Images) -> bool:
        """An array of other numbers than bytes may be windows of readings, so it is not rounded."""
        if not isinstance(images, ImageArray) or images.holds_bytes:
            return False
        stated = bool(self.request.pictures or self.request.picture_size)
        return not (self.request.convolves and images.are_shades(stated=stated))

    def _picture(self, images: Images) -> TensorShape:
        convolves, size = self.request.convolves, self.request.picture_size
        if not (size or convolves):
            return images.fitting_picture()
        picture = images.own_picture()
        if size:
            rows, columns = map(int, size.split("x"))
            picture = TensorShape(rows, columns, picture.channels)
        check_pictures(images.name, len(images), picture, MAX_PICTURE if convolves else MAX_INPUTS)
        return picture

    def _like(self, part: Part, like: Dataset) -> Dataset:
        if like.encoding in ("pixels", "raster"):
            return self._images(Source(part.name).images(part), like.picture, like)
        from shiftpair_golden.data.tables.normal import judged_rows
        from shiftpair_golden.data.tables.reading import all_rows_like

        read = judged_rows if self.request.targets_are == "normal" else all_rows_like
        return read(_sheet(part), like, self.request)

    def _images(self, images: Images, picture: TensorShape | None, like: Dataset | None) -> Dataset:
        count = len(images)
        check_size(images.name, count, 1)
        if picture:
            check_pictures(images.name, count, picture)
        require(
            picture or count <= MAX_RASTERS,
            f"training takes up to {MAX_RASTERS:,} images as ink, not {count:,}",
        )
        box = self.request.boxed
        if box:
            check_pictures(
                images.name, count, TensorShape(box.picture[0], -(-box.picture[1] // 8), 1)
            )
        if self.request.targets_are == "absent":
            return images.dataset(picture, box)
        from shiftpair_golden.data.tables.reading import labels_as_targets

        known = None if like is None else like.targets
        targets, truth = labels_as_targets(images.name, images.labels, self.request, known)
        return images.dataset(picture, box).model_copy(update={"targets": targets, "truth": truth})


def load(data: str, request: Request, seed: int) -> Split:
    """Samples to train and to test on."""
    reading = Reading.of(data, request, seed)
    return reading.split(ink=reading.is_ink())


def _check_recordings(parts: dict[str, Part], request: Request) -> None:
    request.refuse("a recording", "split", "pictures", "picture_size", "box")
    for part in parts.values():
        if isinstance(part, Clips):
            request.refuse("clips, each of which is a group with a label", "target", "group")
        require(
            not isinstance(part, Images),
            f"{part.name} holds pictures, or windows that are cut already. --window takes a "
            "recording, with a row for each instant",
        )


def _sheet(part: Part) -> Sheet:
    if isinstance(part, Clips):
        raise InputError(f"{part.name} holds clips, and this model reads a table")
    if not isinstance(part, Images):
        return part
    if not isinstance(part, ImageArray):
        raise InputError(f"{part.name} holds pictures, and this model reads a table")
    return table_of_samples(part.name, part.items, part.labels)


class Stream(NamedTuple):
    """Samples a chunk at a time: about the `expected` number, perhaps of a test part only."""

    chunks: Iterator[Dataset]
    expected: int
    test_part: bool = False


def samples_for(form: InputFormat, data: str, options: CellOptions | None = None) -> Stream:
    """All of `data`, or its test part if it has one, as a model of this format takes it."""
    source = Source(data, decode=partial(decoded, form))
    parts = source.parts([column.name for column in columns_of(form)])
    part = parts.get("test", parts["train"])
    return stream_of(form, part, options)._replace(test_part="test" in parts)


def stream_of(form: InputFormat, part: Part, options: CellOptions | None = None) -> Stream:
    if form.encoding in ("table", "windows"):
        from shiftpair_golden.data.tables.reading import instants_like, rows_like

        cells = options.model_dump(include=set(CellOptions.model_fields)) if options else {}
        columns, request = tuple(columns_of(form)), Request(**cells, sliding=form.window)
        if not form.window:
            sheet = _sheet(part)
            return Stream(rows_like(sheet, columns, (), request), sheet.rows)
        if isinstance(part, Clips):
            clips = (every_window(part.name, [each]) for each in part.instants(request, columns))
            return Stream(chain.from_iterable(clips), len(part.paths))
        sheet = _sheet(part)
        windows = every_window(sheet.name, instants_like(sheet, columns, request))
        return Stream(windows, sheet.rows // form.window.hop)
    images, step = Source(part.name).images(part), min(_CHUNK, 1 + _CHUNK_BYTES // form.size)
    starts = range(0, len(images), step)
    if form.takes_ink and isinstance(images, ImageArray):
        # Polarity and scale are judged from the whole array.
        whole = images.dataset(None, form.box)
        chunks = (whole[start : start + step] for start in starts)
    else:
        chunks = (images[start : start + step].dataset(form.picture, form.box) for start in starts)
    return Stream(chunks, len(images))
