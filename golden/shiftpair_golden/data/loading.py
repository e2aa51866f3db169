"""From the name of some data to the samples to train and to test on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from shiftpair_golden.data.clips import Clips
from shiftpair_golden.data.dataset import LABEL, Dataset
from shiftpair_golden.data.images import ImageArray, Images
from shiftpair_golden.data.limits import (
    MAX_INPUTS,
    MAX_PICTURE,
    MAX_RASTERS,
    check_pictures,
    check_size,
)
from shiftpair_golden.data.recordings import check_recordings, training_windows, windows_like
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.row_order import with_order
from shiftpair_golden.data.sources import Part, Source, as_images, as_sheet, part_to_test
from shiftpair_golden.data.splitting import Split, split
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.options.data import DataOptions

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
            parts["test"] = part_to_test(opener(str(request.test)))
        if request.is_recording:
            check_recordings(parts.values(), request)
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
        parts = {name: as_images(part, labelled=labelled) for name, part in parts.items()}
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
            name: self._like(self.parts[name], train) for name in self.parts.keys() - {"train"}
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
        part, request = self.parts["train"], self.request
        if request.is_recording:
            return training_windows(part, request)
        if request.like is not None and request.targets_are != "normal":
            return self._like(part, request.like)
        if isinstance(part, Images) and (ink or not self._is_table(part)):
            images = self._images(part, None if ink else picture or self._picture(part), None)
            return request.with_levels(images)
        # pandas is slow to load, and only tables and labels need it.
        from shiftpair_golden.data.tables.parts import training_rows

        request.refuse(f"{part.name}, whose numbers are not shades", "picture_size")
        own = request.model_copy(update={"target": ()}) if self.images else request
        return training_rows(as_sheet(part), own, asking=not self.images)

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
        """In the columns, the picture or the windows of `like`."""
        if like.window:
            return windows_like(part, like, self.request)
        if like.encoding in ("pixels", "raster"):
            return self._images(as_images(part), like.picture, like)
        from shiftpair_golden.data.tables.parts import testing_rows

        return testing_rows(as_sheet(part), like, self.request)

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
            packed_ink = TensorShape(box.picture[0], math.ceil(box.picture[1] / 8), 1)
            check_pictures(images.name, count, packed_ink)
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
