"""Sets of images, which can be read in two ways: as the ink of one sign, or as plain pixels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from shiftpair_golden.arrays import Array, Bits, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.limits import MAX_INPUTS
from shiftpair_golden.data.picture_files import open_picture
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.model.evaluate_inputs import boxed
from shiftpair_golden.model.input_format import Box
from shiftpair_golden.nist.raster import COLUMNS, INK, ROWS, box_and_scale

_SCALED_PIXELS = 576  # of a picture that is too large to take as it is
_TRIED, _STACK = 1_500, 8_192


@dataclass(frozen=True, kw_only=True)
class Images(ABC):
    """A reader that opens an image only when asked. `items` has one entry for each.

    `name` stands for the set in messages, and `left_out` names its files that are no pictures.
    """

    name: str
    items: Array
    labels: Array | None = None
    files: Array | None = None
    left_out: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, chosen: Integers | slice) -> Self:
        labels, files = (
            each if each is None else each[chosen] for each in (self.labels, self.files)
        )
        return replace(self, items=self.items[chosen], labels=labels, files=files)

    def dataset(self, picture: TensorShape | None, box: Box | None = None) -> Dataset:
        """With no targets: as the pixels of `picture`, or else as ink, which a `box` may scale."""
        ink = None
        if box:
            stacks = (_on_canvas(each, box.picture).reshape(len(each), -1) for each in self._inks())
            parts = [(boxed(box, each), np.packbits(each, axis=1)) for each in stacks]
            values, ink = map(np.concatenate, zip(*parts, strict=True))
        else:
            values = self.pixels(picture) if picture else self.rasters().reshape(len(self), -1)
        return Dataset(
            encoding="pixels" if picture else "raster",
            picture=picture,
            values=values,
            truth=np.empty((len(self), 0)),
            files=self.files,
            left_out=self.left_out,
            box=box,
            ink=ink,
        )

    def rasters(self) -> Bits:
        """(samples, 32, 20): each image cropped to its ink, and scaled."""
        return np.concatenate(list(map(box_and_scale, self._inks())))

    @abstractmethod
    def _inks(self) -> Iterator[Array]:
        """Stacks of (samples, rows, columns) bytes, which are high for ink."""

    @abstractmethod
    def _opened(self) -> Iterator[Image.Image]: ...

    def own_picture(self) -> TensorShape:
        """The images' usual size, in colour only if they show any."""
        sizes, colour = [], False
        for image in self[:: 1 + len(self) // 50]._opened():
            sizes.append(image.size)
            small = np.asarray(image.convert("RGB").resize((32, 32), Image.Resampling.BOX))
            colour |= bool(np.ptp(small, axis=2).max() > 8)
        columns, rows = np.median(sizes, axis=0).astype(int).tolist()
        return TensorShape(rows, columns, 3 if colour else 1)

    def fitting_picture(self) -> TensorShape:
        own = self.own_picture()
        shrink = 1 if own.size <= MAX_INPUTS else (_SCALED_PIXELS / own.rows / own.columns) ** 0.5
        rows, columns = (max(1, round(side * shrink)) for side in own[:2])
        return TensorShape(rows, columns, own.channels)

    def pixels(self, picture: TensorShape) -> Array:
        """(samples, bytes). An image of another size is scaled by averaging."""
        mode, size = "L" if picture.channels == 1 else "RGB", (picture.columns, picture.rows)
        scaled = (each.convert(mode).resize(size, Image.Resampling.BOX) for each in self._opened())
        return np.stack([np.asarray(image).ravel() for image in scaled])

    def read_best_as_ink(self, *, convolves: bool = False) -> bool:
        """Yes, unless plain pixels make a nearest neighbour's label right clearly more often.

        Convolutions make up for much that a neighbour cannot, so for them ink must win by far.
        """
        tried = self[np.random.default_rng(0).permutation(len(self))[:_TRIED]]
        try:
            ink = _neighbour_errors(tried.dataset(None).values, tried.labels)
        except InputError:
            return False
        plain = _neighbour_errors(tried.pixels(tried.fitting_picture()), tried.labels)
        return ink < min(0.3, plain / 2 - 0.05 if convolves else 1.25 * plain + 0.01)


def _stacks(grey: Array) -> Iterator[Array]:
    return (grey[start : start + _STACK] for start in range(0, len(grey), _STACK))


def _on_canvas(grey: Array, size: tuple[int, int]) -> Bits:
    """What a sensor of this size would give. A larger image is first shrunk to fit."""
    shrink = min(size[0] / grey.shape[1], size[1] / grey.shape[2])
    if shrink < 1:
        rows, columns = (max(1, round(side * shrink)) for side in grey.shape[1:])
        images = map(Image.fromarray, grey)
        grey = np.stack(
            [np.asarray(i.resize((columns, rows), Image.Resampling.BOX)) for i in images]
        )
    spare = np.subtract(size, grey.shape[1:])
    return np.pad(grey >= INK, [(0, 0), *((n // 2, n - n // 2) for n in spare)])


def _neighbour_errors(rows: Array, labels: Array | None) -> float:
    points = rows.astype(np.float32)
    nearness = points @ points.T - np.square(points).sum(axis=1) / 2
    np.fill_diagonal(nearness, -np.inf)
    return float((np.asarray(labels)[nearness.argmax(axis=1)] != labels).mean())


class Rasters(Images):
    """Items are packed rasters already."""

    def rasters(self) -> Bits:
        return np.unpackbits(self.items, axis=1).view(bool).reshape(-1, ROWS, COLUMNS)

    def _inks(self) -> Iterator[Array]:
        return _stacks(self.rasters() * np.uint8(255))

    def _opened(self) -> Iterator[Image.Image]:
        return map(Image.fromarray, self.rasters())

    def read_best_as_ink(self, *, convolves: bool = False) -> bool:
        return True


class PictureFiles(Images):
    """Items are paths."""

    def _inks(self) -> Iterator[Array]:
        # SciPy is slow to load, and only ink in pictures needs it.
        from shiftpair_golden.data.pictures import read_ink

        return (read_ink(Path(path))[None] for path in self.items)

    def _opened(self) -> Iterator[Image.Image]:
        for path in self.items:
            image = open_picture(Path(path))
            if image.has_transparency_data:
                image = Image.alpha_composite(
                    Image.new("RGBA", image.size, "white"), image.convert("RGBA")
                )
            yield image


class ImageArray(Images):
    """Items are (rows, columns) or (rows, columns, 3) numbers."""

    @property
    def holds_bytes(self) -> bool:
        return self.items.dtype.kind in "biu" and 0 <= self.items.min() <= self.items.max() <= 255

    def are_shades(self, *, stated: bool) -> bool:
        """Whether they lose nothing as bytes, or are the shades from 0 to 1 of sure pictures."""
        low, high = self.items.min(), self.items.max()
        if not 0 <= low <= high <= 255:
            return False
        if high <= 1 and (stated or self.items.ndim == 4):
            return True
        scaled = self.items * (255 if high <= 1 else 1)
        return bool(np.abs(scaled - np.rint(scaled)).max() < 1e-3)

    def _bytes(self) -> Array:
        low, high = self.items.min(), self.items.max()
        if not 0 <= low <= high <= 255:
            raise InputError(
                f"{self.name} has pixels from {low} to {high}, not within 0 to 255 or 0 to 1"
            )
        scaled: Array = self.items * np.uint8(255) if high <= 1 else self.items
        whole: Array = np.rint(scaled) if scaled.dtype.kind == "f" else scaled
        return whole.astype(np.uint8, copy=False)

    def _inks(self) -> Iterator[Array]:
        grey = self._bytes()
        if grey.ndim == 4:
            grey = grey.mean(axis=3).astype(np.uint8)
        # The corners are paper even in a tight crop of a bold digit.
        corners = grey[:, [0, 0, -1, -1], [0, -1, 0, -1]]
        if corners.mean() >= INK and grey.mean() >= INK:
            grey = 255 - grey
        if grey.max() < INK:
            raise InputError(f"{self.name} has no ink: no pixel reaches {INK} of 255")
        return _stacks(grey)

    def _opened(self) -> Iterator[Image.Image]:
        return map(
            Image.fromarray, self.items.astype(np.uint8) if self.holds_bytes else self._bytes()
        )

    def own_picture(self) -> TensorShape:
        rows, columns, channels, *_ = *self.items.shape[1:], 1
        return TensorShape(rows, columns, channels)

    def pixels(self, picture: TensorShape) -> Array:
        if picture == self.own_picture() and self.holds_bytes:
            return self.items.reshape(len(self), -1).astype(np.uint8, copy=False)
        return super().pixels(picture)
