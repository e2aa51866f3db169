"""The file of the embedded digits: MNIST as bit-packed 32x20 rasters."""

from importlib.resources import as_file, files
from typing import Self

from shiftpair_golden.archive import Archive, Frozen, StoredArray


class PackedDigits(Frozen):
    packed: StoredArray
    labels: StoredArray
    files: None = None


class DigitsFile(Archive):
    format_name = "shiftpair digit split"

    train: PackedDigits
    test: PackedDigits

    @classmethod
    def embedded(cls) -> Self:
        with as_file(files(__package__) / "digits.npz") as path:
            return cls.load(path)
