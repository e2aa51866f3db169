"""Where digits come from: the embedded set, IDX files, or pictures."""

import re
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.data.digits import Digits, Split, hold_out
from shiftpair_golden.data.idx import read_idx
from shiftpair_golden.errors import InputError
from shiftpair_golden.nist.raster import INK, box_and_scale

EMBEDDED = "digits"
_PICTURES = (".png", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Source:
    """`digits`, an IDX file of images, a picture, a folder of pictures, or one laid out as MNIST.

    With `labelled`, an IDX file must have its labels beside it, named as MNIST names them.
    """

    name: str
    labelled: bool = False

    def split(self, test: Digits | None, seed: int) -> Split:
        """Train on this source. With no `test` and no test part, hold out a seeded sixth."""
        parts = self._read()
        train = parts.train if isinstance(parts, Split) else parts
        if test is not None:
            return Split(train=train, test=test)
        return parts if isinstance(parts, Split) else hold_out(train, seed)

    def test_digits(self) -> Digits:
        """All of a file, or the test part of a source that has one."""
        parts = self._read()
        return parts.test if isinstance(parts, Split) else parts

    def _read(self) -> Split | Digits:
        if self.name == EMBEDDED:
            with as_file(files(__package__) / "digits.npz") as path:
                return Split.load(path)
        path = Path(self.name)
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a file or folder, or '{EMBEDDED}'")
        inside = _visible_files(path) if path.is_dir() else [path]
        if path.is_dir() and _named(inside, "train-images"):
            return read_mnist(path)
        pictures = [each for each in inside if each.suffix.lower() in _PICTURES]
        if pictures and self.labelled:
            raise InputError(f"{path} has pictures and no labels. Give IDX files, or '{EMBEDDED}'")
        if pictures:
            return _read_pictures(pictures)
        if path.is_dir():
            raise InputError(f"{path} holds no PNG or JPEG picture and no train-images* IDX file")
        return _read_images(path, self.labelled)


def read_mnist(folder: Path) -> Split:
    """Read the four files of MNIST, or of a set that is published like it."""

    def part(stem: str) -> Digits:
        path = _named(_visible_files(folder), stem)
        if path is None:
            raise InputError(f"{folder} has no file {stem}*, so it is not laid out as MNIST is")
        return _read_images(path, labelled=True)

    return Split(train=part("train-images"), test=part("t10k-images"))


def _visible_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")


def _named(paths: list[Path], stem: str) -> Path | None:
    return next((path for path in paths if path.name.lower().startswith(stem)), None)


def _read_pictures(paths: list[Path]) -> Digits:
    # SciPy is slow to load, and only pictures need it.
    from shiftpair_golden.data.pictures import read_picture

    packed = Digits.of(np.stack([read_picture(path) for path in paths])).packed
    return Digits(packed=packed, files=np.array([path.name for path in paths]))


def _read_images(path: Path, labelled: bool) -> Digits:
    images = read_idx(path)
    if images.ndim != 3:
        raise InputError(
            f"{path} holds an array of shape {images.shape}, not (images, rows, columns)"
            + (". Is it the file of labels?" if images.ndim == 1 else "")
        )
    labels = _read_labels(path, len(images)) if labelled else None
    return Digits.of(box_and_scale(_ink_high_bytes(images, path)), labels)


def _read_labels(images: Path, count: int) -> Integers:
    stem = re.match(r".*(?=images)", images.name.lower())
    path = stem and _named(_visible_files(images.parent), f"{stem[0]}labels")
    if not path:
        raise InputError(
            f"{images} has no labels. Name the two IDX files alike, one with 'images' and the "
            "other with 'labels', as in train-images-idx3-ubyte and train-labels-idx1-ubyte"
        )
    labels = read_idx(path)
    if labels.shape != (count,) or labels.dtype.kind == "f":
        found = f"{labels.dtype.name} values of shape {labels.shape}"
        raise InputError(f"{path} holds {found}, not an integer for each of {count:,} images")
    return labels.astype(labels.dtype.newbyteorder("="))


def _ink_high_bytes(images: Array, path: Path) -> Array:
    low, high = images.min(), images.max()
    if not 0 <= low <= high <= 255:
        raise InputError(f"{path} has pixels from {low} to {high}, not within 0 to 255 or 0 to 1")
    grey: Array = images * np.uint8(255) if high <= 1 else images
    grey = grey.astype(np.uint8, copy=False)
    # The corners are paper even in a tight crop of a bold digit.
    corners = grey[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    if corners.mean() >= INK and grey.mean() >= INK:
        grey = 255 - grey
    if grey.max() < INK:
        raise InputError(f"{path} has no ink: no pixel reaches {INK} of 255")
    return grey
