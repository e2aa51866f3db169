"""Handwritten digits as 32x20 rasters."""

import hashlib
from typing import Self

import numpy as np

from shiftpair_golden.archive import Archive, StoredArray
from shiftpair_golden.arrays import Bits, Integers
from shiftpair_golden.data.splitting import held_out
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.nist.normalise import GRID, normalise
from shiftpair_golden.nist.raster import COLUMNS, ROWS

MOST_DIGITS = 500_000  # in one training run
RASTER = InputFormat(size=ROWS * COLUMNS, bits=1, encoding="raster")
NORMALISED_RASTER = InputFormat(size=GRID * GRID, bits=1, encoding="normalised raster")


class Digits(Archive):
    """Bit-packed rasters, with their labels and their files' names where those are known."""

    format_name = "shiftpair digits"

    packed: StoredArray
    labels: StoredArray | None = None
    files: StoredArray | None = None

    @classmethod
    def of(cls, rasters: Bits, labels: Integers | None = None) -> Self:
        return cls(packed=np.packbits(rasters.reshape(len(rasters), -1), axis=1), labels=labels)

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, chosen: Integers | slice) -> Self:
        return type(self)(**{name: rows[chosen] for name, rows in self if rows is not None})

    def fingerprint(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()

    @property
    def pixels(self) -> Bits:
        """(samples, 640), row by row."""
        return np.unpackbits(self.packed, axis=1).view(bool)

    @property
    def rasters(self) -> Bits:
        """(samples, 32, 20)."""
        return self.pixels.reshape(-1, ROWS, COLUMNS)

    def inputs(self, form: InputFormat) -> Bits:
        """(samples, inputs) for a model that takes `RASTER` or `NORMALISED_RASTER`."""
        return self.pixels if form == RASTER else normalise(self.rasters).reshape(-1, form.size)


class Split(Archive):
    """Digits to train on and digits to test on."""

    format_name = "shiftpair digit split"

    train: Digits
    test: Digits


def hold_out(digits: Digits, seed: int) -> Split:
    train, test = held_out(digits, seed)
    return Split(train=train, test=test)
