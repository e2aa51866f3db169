"""One handwritten digit from a picture of any size, dark on light or light on dark."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.picture_files import WORKING_SIZE, open_picture
from shiftpair_golden.errors import InputError
from shiftpair_golden.nist.raster import INK

_MIN_CONTRAST = 0.06
_SPECK = 0.04  # of the largest blot's area
_STROKE = 0.11  # a stroke's width over the digit's size, at the thin end of MNIST's range
_COARSE = 32  # a digit this small is left as it was drawn


def read_ink(path: Path) -> Array:
    """The picture's digit, as bytes that are high for ink."""
    ink = _ink(_grey(path))
    if ink is None:
        raise InputError(f"{path} shows no digit: nothing in it stands out from the background")
    return _with_usual_strokes(ink)


def _grey(path: Path) -> Floats:
    """Brightness from 0 to 1, upright, and no larger than is useful."""
    image = open_picture(path)
    factor = -(-max(image.size) // WORKING_SIZE)
    grey, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA").reduce(factor)), -1, 0)
    # Whatever was drawn on a transparent background gets the opposite shade behind it.
    behind = 255 if (grey * (alpha / 255)).sum() < (alpha / 255).sum() * INK else 0
    blended: Floats = (behind + (grey.astype(float) - behind) * (alpha / 255)) / 255
    return blended


def _ink(grey: Floats) -> Array | None:
    """Bytes that run from 0 at the paper to 255 at the boldest ink, whichever is the darker."""
    lift = grey - _paper(grey)
    # Noise in single pixels must not set the scale, nor choose the direction.
    calm = ndimage.uniform_filter(lift, 1 + max(grey.shape) // 256)
    peak = calm.flat[np.abs(calm).argmax()]
    if abs(peak) < _MIN_CONTRAST:
        return None
    ink: Array = np.rint((255 * calm / peak).clip(0, 255)).astype(np.uint8)
    return ink


def _paper(grey: Floats) -> Floats:
    """The background, as a gentle surface that follows uneven light."""
    down, across = np.meshgrid(*(np.linspace(-1, 1, size) for size in grey.shape), indexing="ij")
    terms = np.stack([down**a * across**b for a in range(3) for b in range(3 - a)], axis=-1)
    stride = 1 + max(grey.shape) // 128
    known, values = terms[::stride, ::stride].reshape(-1, 6), grey[::stride, ::stride].ravel()
    # Most of the edge is paper, even where the digit is cropped tightly.
    paper = np.full(len(values), np.median(np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    for _ in range(4):
        distance = np.abs(values - paper)
        blank = distance <= max(3 * np.quantile(distance, 0.3), distance.min())
        fitted = np.linalg.lstsq(known[blank], values[blank], rcond=None)[0]
        paper = known @ fitted
    surface: Floats = terms @ fitted
    return surface


def _with_usual_strokes(ink: Array) -> Array:
    """Drop specks, and thicken a pen line that scaling down would make vanish."""
    blots, _ = ndimage.label(ink >= INK, np.ones((3, 3)))
    areas = np.bincount(blots.ravel())
    areas[0] = 0
    digit = (areas >= _SPECK * areas.max())[blots]
    size = max(np.ptp(np.nonzero(digit), axis=1)) + 1
    ink = np.where(digit | (blots == 0), ink, 0)
    # Across a stroke of width w, the mean distance to the paper is about w / 4 + 1 / 2.
    width = 4 * ndimage.distance_transform_edt(np.pad(digit, 1))[1:-1, 1:-1][digit].mean() - 2
    growth = (_STROKE * size - width) / 2
    if size <= _COARSE or growth < 1:
        return ink
    room = np.pad(digit, int(growth) + 1)
    thick: Array = (ndimage.distance_transform_edt(~room) <= growth) * np.uint8(255)
    return thick
