"""Which reader a name calls for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_golden.data.array_files import labelled_array, read_npz
from shiftpair_golden.data.digits import Digits, Split, hold_out
from shiftpair_golden.data.idx import read_idx, starts_like_idx
from shiftpair_golden.data.images import Images, PictureFiles, Rasters
from shiftpair_golden.data.picture_files import is_picture, pictures_below, visible
from shiftpair_golden.errors import InputError

if TYPE_CHECKING:
    from shiftpair_golden.tables.sheet import Sheet

EMBEDDED = "digits"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
Part: TypeAlias = "Images | Sheet"


@dataclass(frozen=True)
class Source:
    """`digits`, or the path of a file or folder. With `labelled`, images must have labels."""

    name: str
    labelled: bool = False

    def parts(self, wanted: Sequence[str] = ()) -> list[Part]:
        """All the samples, or a training part and a test part. A table should have `wanted`."""
        if self.name == EMBEDDED:
            with as_file(files(__package__) / "digits.npz") as path:
                split = Split.load(path)
            both = split.train, split.test
            return [Rasters(name=EMBEDDED, items=each.packed, labels=each.labels) for each in both]
        path = Path(self.name)
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a file or folder, or '{EMBEDDED}'")
        if path.is_dir():
            return self._folder(path)
        if is_picture(path):
            return [self._pictures(path.parent, [path])]
        if path.suffix.lower() == ".npz":
            return list(read_npz(path, wanted))
        if starts_like_idx(path):
            return [_idx(path, self.labelled)]
        # pandas is slow to load, and only tables need it.
        from shiftpair_golden.tables.text_files import read_text_table
        from shiftpair_golden.tables.workbooks import read_workbook

        read = read_workbook if path.suffix.lower() in _WORKBOOKS else read_text_table
        return [read(path, wanted)]

    def split(self, test: Digits | None, seed: int) -> Split:
        """Digits to train on. With no `test` and no test part, hold out a seeded sixth."""
        train, *own_test = (self.images(part).digits() for part in self.parts())
        if test is None and not own_test:
            return hold_out(train, seed)
        return Split(train=train, test=own_test[0] if test is None else test)

    def test_digits(self) -> Digits:
        """All of a file, or the test part of a source that has one."""
        return self.images(self.parts()[-1]).digits()

    def images(self, part: Part) -> Images:
        if not isinstance(part, Images):
            raise InputError(f"{self.name} holds a table, and this model reads images")
        if self.labelled and part.labels is None:
            raise InputError(
                f"{self.name} has images and no labels. Put pictures in one subfolder for each "
                "class, or an array 'y' in an NPZ file"
            )
        return part

    def _folder(self, folder: Path) -> list[Part]:
        inside = visible(folder)
        if _named(inside, "train-images"):
            return _mnist_parts(folder)
        parts = {path.name.lower(): path for path in inside if path.is_dir()}
        places = [parts["train"], parts["test"]] if {"train", "test"} <= set(parts) else [folder]
        return [self._pictures(place, pictures_below(place)) for place in places]

    def _pictures(self, folder: Path, paths: list[Path]) -> Images:
        if not paths:
            raise InputError(f"{folder} holds no picture and no train-images* IDX file")
        names = [path.relative_to(folder) for path in paths]
        loose = [name for name in names if len(name.parts) == 1]
        if self.labelled and 0 < len(loose) < len(names):
            raise InputError(f"{folder / loose[0]} is in no class's subfolder. Move it")
        labels = None if loose else np.array([name.parts[0] for name in names])
        shown = np.array([name.as_posix() for name in names])
        items = np.array(paths, object)
        return PictureFiles(name=str(folder), items=items, labels=labels, files=shown)


def read_mnist(folder: Path) -> Split:
    """Read the four files of MNIST, or of a set that is published like it."""
    train, test = (Source(str(folder)).images(part).digits() for part in _mnist_parts(folder))
    return Split(train=train, test=test)


def _mnist_parts(folder: Path) -> list[Part]:
    def part(stem: str) -> Part:
        path = _named(visible(folder), stem)
        if path is None:
            raise InputError(f"{folder} has no file {stem}*, so it is not laid out as MNIST is")
        return _idx(path, labelled=True)

    return [part("train-images"), part("t10k-images")]


def _named(paths: list[Path], stem: str) -> Path | None:
    return next((p for p in paths if p.is_file() and p.name.lower().startswith(stem)), None)


def _idx(path: Path, labelled: bool) -> Part:
    samples = read_idx(path)
    if samples.ndim == 1:
        raise InputError(
            f"{path} holds an array of shape {samples.shape}, not (images, rows, columns). "
            "Is it the file of labels?"
        )
    labels = _idx_labels(path, len(samples)) if labelled else None
    return labelled_array(str(path), samples, labels)


def _idx_labels(images: Path, count: int) -> Integers:
    stem = re.match(r".*(?=images)", images.name.lower())
    path = stem and _named(visible(images.parent), f"{stem[0]}labels")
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
