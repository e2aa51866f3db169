"""Distorted copies of rasters, as more data to train on."""

import numpy as np

from shiftpair_golden.arrays import Bits, Floats, Integers

_WARPS = 256


def distort(rasters: Bits, rng: np.random.Generator, strength: float) -> Bits:
    """Bend each raster by a smooth random warp of about `strength` of its size.

    The warp leaves each edge on its edge, so a boxed digit stays boxed.
    """
    _, rows, columns = rasters.shape
    down, across = np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, columns), indexing="ij")

    def bend(along: Floats, other: Floats, size: int) -> Integers:
        push, tilt, wave = rng.normal(0, strength, 3)
        moved = along + np.sin(np.pi * along) * (push + tilt * (2 * other - 1))
        moved += wave / 2 * np.sin(2 * np.pi * along)
        return np.asarray(np.rint(moved.clip(0, 1) * (size - 1)), np.intp)

    bent = np.empty_like(rasters)
    for group in np.array_split(rng.permutation(len(rasters)), _WARPS):
        bent[group] = rasters[group][:, bend(down, across, rows), bend(across, down, columns)]
    return bent
