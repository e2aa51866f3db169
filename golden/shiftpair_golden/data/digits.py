"""Handwritten digits as 32x20 rasters: the embedded MNIST set, or a user's own files."""

from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from typing import Self

import numpy as np

from shiftpair_golden.archive import Archive, StoredArray
from shiftpair_golden.arrays import Array, Bits, Integers
from shiftpair_golden.data.idx import read_idx
from shiftpair_golden.errors import InputError
from shiftpair_golden.nist.raster import COLUMNS, INK, ROWS, box_and_scale

EMBEDDED = "digits"
HELD_OUT_SHARE = 1 / 6


class Digits(Archive):
    """Bit-packed rasters, with their labels where those are known."""

    format_name = "shiftpair digits"

    packed: StoredArray
    labels: StoredArray | None = None

    @classmethod
    def of(cls, rasters: Bits, labels: Integers | None = None) -> Self:
        return cls(packed=np.packbits(rasters.reshape(len(rasters), -1), axis=1), labels=labels)

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, chosen: Integers | slice) -> Self:
        labels = None if self.labels is None else self.labels[chosen]
        return type(self)(packed=self.packed[chosen], labels=labels)

    @property
    def pixels(self) -> Bits:
        """(samples, 640), row by row: a network's input."""
        return np.unpackbits(self.packed, axis=1).view(bool)

    @property
    def rasters(self) -> Bits:
        """(samples, 32, 20)."""
        return self.pixels.reshape(-1, ROWS, COLUMNS)


class Split(Archive):
    """Digits to train on and digits to test on."""

    format_name = "shiftpair digit split"

    train: Digits
    test: Digits


@dataclass(frozen=True)
class Source:
    """Where digits come from: `digits`, an IDX file of images, or a folder laid out as MNIST."""

    name: str

    def split(self, test: "Source | None", seed: int) -> Split:
        """Train on this source. With no test source and no test part, hold out a seeded sixth."""
        parts = self._read()
        train = parts.train if isinstance(parts, Split) else parts
        if test is not None:
            return Split(train=train, test=test.test_digits())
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
            raise InputError(f"{path} does not exist. Give an IDX file of images, or '{EMBEDDED}'")
        return read_mnist(path) if path.is_dir() else Digits.of(_read_rasters(path))


def hold_out(digits: Digits, seed: int) -> Split:
    order = np.random.default_rng(seed).permutation(len(digits))
    held = max(1, round(len(digits) * HELD_OUT_SHARE))
    return Split(train=digits[np.sort(order[held:])], test=digits[np.sort(order[:held])])


def read_mnist(folder: Path) -> Split:
    """Read the four files of MNIST, or of a set that is published like it."""

    def part(prefix: str) -> Digits:
        rasters = _read_rasters(_find(folder, f"{prefix}-images"))
        path = _find(folder, f"{prefix}-labels")
        labels = read_idx(path)
        if labels.shape != (len(rasters),):
            raise InputError(f"{path} has shape {labels.shape}, for {len(rasters):,} images")
        return Digits.of(rasters, labels)

    return Split(train=part("train"), test=part("t10k"))


def _find(folder: Path, stem: str) -> Path:
    found = [path for path in sorted(folder.iterdir()) if path.name.lower().startswith(stem)]
    for path in found:
        if path.is_file():
            return path
    raise InputError(f"{folder} has no file named {stem}*, so it is not laid out as MNIST is")


def _read_rasters(path: Path) -> Bits:
    images = read_idx(path)
    if images.ndim != 3:
        raise InputError(
            f"{path} holds an array of shape {images.shape}, not (images, rows, columns)"
            + (". Is it the file of labels?" if images.ndim == 1 else "")
        )
    return box_and_scale(_ink_high_bytes(images, path))


def _ink_high_bytes(images: Array, path: Path) -> Array:
    low, high = images.min(), images.max()
    if not 0 <= low <= high <= 255:
        raise InputError(
            f"{path} has pixels from {low} to {high}; they must be 0 to 255, or 0 to 1"
        )
    grey: Array = images * np.uint8(255) if high <= 1 else images
    grey = grey.astype(np.uint8, copy=False)
    # The corners are paper even in a tight crop of a bold digit.
    corners = grey[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    if corners.mean() >= INK and grey.mean() >= INK:
        grey = 255 - grey
    if grey.max() < INK:
        raise InputError(f"{path} has no ink: no pixel reaches {INK} of 255")
    return grey
