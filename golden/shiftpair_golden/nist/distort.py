"""Distorted copies of rasters, as more data to train on.

A set is dealt into groups, and each group shares one random warp.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from shiftpair_golden.arrays import Array, Bits, Floats, Integers
from shiftpair_golden.nist.raster import COLUMNS, ROWS, box_and_scale

_WARPS = 256
_RIPPLE_FREQUENCY = 4  # radians in a digit's height
_MARGIN = 5  # pixels around a raster, for ink that a warp moves out of the box
_DIGIT_ASPECT = 0.75  # a digit's usual width over its height, before it is scaled to the raster


def bend(rasters: Bits, rng: np.random.Generator, strength: float) -> Bits:
    """Bend each raster by a smooth warp of about `strength` of its size.

    The warp leaves each edge on its edge and moves whole pixels, so a boxed digit stays boxed.
    """
    down, across = np.meshgrid(np.linspace(0, 1, ROWS), np.linspace(0, 1, COLUMNS), indexing="ij")

    def moved(along: Floats, other: Floats, size: int) -> Integers:
        push, tilt, wave = rng.normal(0, strength, 3)
        place = along + np.sin(np.pi * along) * (push + tilt * (2 * other - 1))
        place += wave / 2 * np.sin(2 * np.pi * along)
        return np.asarray(np.rint(place.clip(0, 1) * (size - 1)), np.intp)

    bent = np.empty_like(rasters)
    for group in _groups(len(rasters), rng):
        bent[group] = rasters[group][:, moved(down, across, ROWS), moved(across, down, COLUMNS)]
    return bent


def rotate(images: Bits, degrees: float) -> Bits:
    """Turn (samples, rows, columns) images anticlockwise about their centre, by whole pixels."""
    _, rows, columns = images.shape
    places = Image.fromarray(
        np.arange(1, rows * columns + 1, dtype=np.int32).reshape(rows, columns)
    )
    source = np.asarray(places.rotate(degrees))
    turned: Bits = images.reshape(len(images), -1).take(source - 1, axis=1) & (source > 0)
    return turned


def blur(images: Floats) -> Floats:
    """Blend each pixel of (rows, columns, count) images with its neighbours."""
    padded = np.pad(images, ((1, 1), (1, 1), (0, 0)), mode="edge")
    tall = 0.46 * padded[1:-1] + 0.27 * (padded[2:] + padded[:-2])
    blurred: Floats = 0.6 * tall[:, 1:-1] + 0.2 * (tall[:, 2:] + tall[:, :-2])
    return blurred


@dataclass(frozen=True, kw_only=True)
class Handwriting:
    """The same digits as another hand might write them. Each field is a standard deviation.

    `rotation` and `shear` are in radians, `ripple` in digit heights, and `boldness` in parts of
    the step from paper to ink.
    """

    rotation: float = 0
    shear: float = 0
    ripple: float = 0
    boldness: float = 0

    def __call__(self, rasters: Bits, rng: np.random.Generator) -> Bits:
        """Warp the rasters, and box and scale them anew."""
        down, across = np.mgrid[-_MARGIN : ROWS + _MARGIN, -_MARGIN : COLUMNS + _MARGIN]
        centre = np.array([ROWS - 1, COLUMNS - 1]) / 2
        pixel = np.array([1 / ROWS, _DIGIT_ASPECT / COLUMNS])
        places = (np.stack([down, across], axis=-1) - centre) * pixel
        grey = np.empty((len(rasters), *down.shape), np.uint8)
        for group in _groups(len(rasters), rng):
            source = self._warp(places, rng) / pixel + centre
            level = float(np.clip(rng.normal(0.5, self.boldness), 0.1, 0.9))
            # On a blurred edge, the level moves the outline by up to a pixel, and can break a line.
            ink = _sample(blur(rasters[group].transpose(1, 2, 0).astype(np.float32)), source)
            ink += 0.5 - level
            ink *= 256
            grey[group] = ink.clip(0, 255).astype(np.uint8).transpose(2, 0, 1)
        return box_and_scale(grey)

    def _warp(self, places: Floats, rng: np.random.Generator) -> Floats:
        angle, shear = rng.normal(0, [self.rotation, self.shear])
        cos, sin = np.cos(angle), np.sin(angle)
        waves = np.sin(
            places @ rng.normal(0, _RIPPLE_FREQUENCY, (2, 8)) + rng.uniform(0, 2 * np.pi, 8)
        )
        ripples = waves @ rng.normal(0, self.ripple / 2, (8, 2))
        warped: Floats = places @ np.array([[cos, sin + shear], [-sin, cos]]) + ripples
        return warped


def _groups(count: int, rng: np.random.Generator) -> Iterator[Integers]:
    return (group for group in np.array_split(rng.permutation(count), _WARPS) if len(group))


def _sample(images: Floats, source: Floats) -> Array:
    """Bilinear values of (rows, columns, count) images at (rows, columns, 2) places."""
    padded = np.pad(images, ((1, 2), (1, 2), (0, 0)))
    place = (source + 1).clip(0, [ROWS + 1, COLUMNS + 1])
    row, column = np.moveaxis(place.astype(np.intp), -1, 0)
    down, right = np.moveaxis((place % 1).astype(np.float32)[..., None], -2, 0)
    upper = padded[row, column] * (1 - right) + padded[row, column + 1] * right
    lower = padded[row + 1, column] * (1 - right) + padded[row + 1, column + 1] * right
    values: Array = upper + (lower - upper) * down
    return values
