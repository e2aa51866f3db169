"""Steps 1 and 2 of NIST's pipeline: bound the ink with a box, and scale the box to the raster."""

import numpy as np
from PIL import Image

from shiftpair_golden.arrays import Array, Bits, Integers

ROWS, COLUMNS = 32, 20
INK = 128
"""The lowest grey value that counts as ink."""


def box_and_scale(grey: Array) -> Bits:
    """Turn (samples, height, width) bytes, ink high, into (samples, 32, 20) bits.

    The grey image is scaled first and thresholded after. An image with no ink stays blank.
    """
    ink = grey >= INK
    narrowed = _scale_last_axis(grey, np.any(ink, axis=1), COLUMNS)
    scaled = _scale_last_axis(narrowed.swapaxes(1, 2), np.any(ink, axis=2), ROWS)
    return np.ascontiguousarray(scaled.swapaxes(1, 2) >= INK)


def extent(inked: Bits) -> tuple[Integers, Integers]:
    """The first and the last true position in each row of `inked`."""
    return inked.argmax(axis=1), inked.shape[1] - 1 - inked[:, ::-1].argmax(axis=1)


def _scale_last_axis(grey: Array, inked: Bits, size: int) -> Array:
    """Bilinear scaling is separable, so all images of one extent go through Pillow as one strip."""
    extents, group = np.unique(np.stack(extent(inked), axis=1), axis=0, return_inverse=True)
    scaled = np.empty((*grey.shape[:2], size), np.uint8)
    for number, (first, last) in enumerate(extents):
        members = group.ravel() == number
        strip = grey[members, :, first : last + 1].reshape(-1, last + 1 - first)
        resized = Image.fromarray(strip).resize((size, len(strip)), Image.Resampling.BILINEAR)
        scaled[members] = np.asarray(resized).reshape(-1, grey.shape[1], size)
    return scaled


def packed(rasters: Bits) -> Array:
    """(samples, 80) bytes, for copies that would fill the memory as bits."""
    return np.packbits(rasters.reshape(len(rasters), -1), axis=1)
