"""Which reader a name calls for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_golden.data.array_files import (
    SPLITS,
    Decode,
    labelled_array,
    read_npz,
    table_of_samples,
)
from shiftpair_golden.data.clips import Clips, is_clip, is_sound
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.digits import DigitsFile, PackedDigits
from shiftpair_golden.data.idx import read_idx, starts_like_idx
from shiftpair_golden.data.images import ImageArray, Images, PictureFiles, Rasters
from shiftpair_golden.data.picture_files import files_below, is_picture, visible
from shiftpair_golden.errors import InputError, listed, require

if TYPE_CHECKING:
    from shiftpair_golden.data.tables.sheet import Sheet

EMBEDDED = "digits"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_KINDS_OF_FILE = {"picture": is_picture, "WAV file": is_sound, "clip": is_clip}
type Part = "Images | Sheet | Clips"


@dataclass(frozen=True)
class Source:
    """`digits`, or the path of a file or folder. With `labelled`, images must have labels."""

    name: str
    labelled: bool = False
    decode: Decode = field(default=np.asarray)

    def parts(self, wanted: Sequence[str] = ()) -> dict[str, Part]:
        """All samples as "train", unless there is a "test" part too, and perhaps a "validation".

        A table should have the columns `wanted`.
        """
        parts = self._parts(wanted)
        if "test" not in parts and "validation" in parts:
            parts["test"] = parts.pop("validation")
        return parts

    def test_part(self, wanted: Sequence[str] = ()) -> Part:
        return part_to_test(self.parts(wanted))

    def test_digits(self) -> Dataset:
        """The test part, read as ink."""
        images = as_images(self.test_part())
        return Dataset.of_rasters(images.rasters(), images.labels, images.files)

    def _parts(self, wanted: Sequence[str]) -> dict[str, Part]:
        if self.name == EMBEDDED:
            return {
                split: Rasters(name=EMBEDDED, items=digits.packed, labels=digits.labels)
                for split, digits in DigitsFile.embedded()
            }
        path = Path(self.name)
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a file or folder, or '{EMBEDDED}'")
        if path.is_dir():
            return self._folder(path)
        if path.suffix.lower() == ".npz":
            return dict(read_npz(path, wanted, self.decode))
        if is_sound(path) or is_picture(path):
            return {"train": self._files(path.parent, [path])}
        if starts_like_idx(path):
            return {"train": _idx(path, self.labelled, self.decode)}
        # pandas is slow to load, and only tables need it.
        from shiftpair_golden.data.tables.text_files import read_text_table
        from shiftpair_golden.data.tables.workbooks import read_workbook

        read = read_workbook if path.suffix.lower() in _WORKBOOKS else read_text_table
        return {"train": read(path, wanted)}

    def _folder(self, folder: Path) -> dict[str, Part]:
        inside = visible(folder)
        if _named(inside, "train-images"):
            return _mnist_parts(folder)
        folders = [path for path in inside if path.is_dir()]
        places = {
            SPLITS[path.name.lower()]: path for path in folders if path.name.lower() in SPLITS
        }
        # A lone "train" beside "car" and "ship" is a class.
        if "train" not in places or (len(places) == 1 and len(folders) > 1):
            places = {"train": folder}
        else:
            rest = [path for path in inside if path not in places.values()]
            strays = [
                p.name for p in rest if any(map(_is_sample, files_below(p) if p.is_dir() else [p]))
            ]
            require(
                not strays,
                f"{folder} has sounds or pictures in no split: {listed(strays)}. Move them",
            )
        return {split: self._files(at, list(files_below(at))) for split, at in places.items()}

    def _files(self, folder: Path, files: list[Path]) -> Images | Clips:
        """Its pictures if it has any, or else its sounds, or else its tables."""
        found = ((kind, list(filter(test, files))) for kind, test in _KINDS_OF_FILE.items())
        kind, paths = next((each for each in found if each[1]), ("", []))
        require(paths, f"{folder} holds no picture, no clip and no train-images* IDX file")
        others = sorted(set(files) - set(paths))
        left_out = {path.relative_to(folder).as_posix(): f"it is no {kind}" for path in others}
        names = [path.relative_to(folder) for path in paths]
        loose = [name for name in names if len(name.parts) == 1]
        if self.labelled and 0 < len(loose) < len(names):
            raise InputError(f"{folder / loose[0]} is in no class's subfolder. Move it")
        labels = None if loose else np.array([name.parts[0] for name in names])
        shown = np.array([name.as_posix() for name in names])
        if kind != "picture":
            words = None if labels is None else labels.tolist()
            return Clips(str(folder), paths, shown.tolist(), words, left_out)
        items = np.array(paths, object)
        return PictureFiles(
            name=str(folder), items=items, labels=labels, files=shown, left_out=left_out
        )


def part_to_test(parts: dict[str, Part]) -> Part:
    """All of a file, or the test part of a source that has one."""
    return parts.get("test", parts["train"])


def as_images(part: Part, *, labelled: bool = False) -> Images:
    if not isinstance(part, Images):
        kind = "clips" if isinstance(part, Clips) else "a table"
        raise InputError(f"{part.name} holds {kind}, and this model reads images")
    if labelled and part.labels is None:
        raise InputError(
            f"{part.name} has images and no labels. Put pictures in one subfolder for each "
            "class, or an array 'y' in an NPZ file"
        )
    return part


def as_sheet(part: Part) -> Sheet:
    if isinstance(part, Clips):
        raise InputError(f"{part.name} holds clips, and this model reads a table")
    if not isinstance(part, Images):
        return part
    if not isinstance(part, ImageArray):
        raise InputError(f"{part.name} holds pictures, and this model reads a table")
    return table_of_samples(part.name, part.items, part.labels)


def read_mnist(folder: Path) -> DigitsFile:
    """Read the four files of MNIST, or of a set that is published like it."""

    def packed(part: Part) -> PackedDigits:
        images = as_images(part)
        bits = np.packbits(images.dataset(None).values, axis=1)
        return PackedDigits(packed=bits, labels=np.asarray(images.labels))

    return DigitsFile(**{split: packed(part) for split, part in _mnist_parts(folder).items()})


def _mnist_parts(folder: Path) -> dict[str, Part]:
    def part(stem: str) -> Part:
        path = _named(visible(folder), stem)
        if path is None:
            raise InputError(f"{folder} has no file {stem}*, so it is not laid out as MNIST is")
        return _idx(path, labelled=True)

    return {"train": part("train-images"), "test": part("t10k-images")}


def _is_sample(path: Path) -> bool:
    return is_sound(path) or is_picture(path)


def _named(paths: list[Path], stem: str) -> Path | None:
    return next((p for p in paths if p.is_file() and p.name.lower().startswith(stem)), None)


def _idx(path: Path, labelled: bool, decode: Decode = np.asarray) -> Part:
    samples = read_idx(path)
    if samples.ndim == 1:
        raise InputError(
            f"{path} holds an array of shape {samples.shape}, not (images, rows, columns). "
            "Is it the file of labels?"
        )
    labels = _idx_labels(path, len(samples)) if labelled else None
    return labelled_array(str(path), decode(samples), labels)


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
