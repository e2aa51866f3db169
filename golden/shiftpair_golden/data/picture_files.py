"""Picture files, and folders of them."""

import mimetypes
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from shiftpair_golden.errors import InputError

MAX_PIXELS = 80_000_000
WORKING_SIZE = 1024
_DAMAGE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)
_CAMERA_SUFFIXES = (".heic", ".heif", ".avif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")


def is_picture(path: Path) -> bool:
    """Whatever Pillow opens. A file that is named as a picture counts too, to be refused later."""
    kind = mimetypes.types_map.get(path.suffix.lower(), "")
    if kind.startswith("image/") or path.suffix.lower() in _CAMERA_SUFFIXES:
        return True
    try:
        with Image.open(path):
            return True
    except _DAMAGE:
        return Image.registered_extensions().get(path.suffix.lower()) in Image.MIME


def visible(folder: Path) -> list[Path]:
    """What a folder holds, without what systems and archivers hide in it."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def files_below(folder: Path) -> Iterator[Path]:
    inside = visible(folder)
    yield from (path for path in inside if not path.is_dir())
    for path in inside:
        yield from files_below(path) if path.is_dir() else ()


def open_picture(path: Path) -> Image.Image:
    """Upright, with 8 bits a channel. A large JPEG is decoded no finer than is useful."""
    try:
        with Image.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # A camera's further frames are previews of the first.
            if getattr(file, "is_animated", False) and file.format != "MPO":
                raise ValueError("it has several frames. Save each as a file of its own")
            file.draft(None, (WORKING_SIZE, WORKING_SIZE))
            return _as_bytes(ImageOps.exif_transpose(file), file.format)
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more than {MAX_PIXELS:,} pixels") from None
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be read as a picture: {error}") from None


def _as_bytes(image: Image.Image, form: str | None) -> Image.Image:
    """Pillow would clip deeper pixels to 255."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    pixels = np.asarray(image)
    if image.mode.startswith("I;16") or (image.mode, form) == ("I", "PPM"):
        return Image.fromarray((pixels >> 8).astype(np.uint8))
    if image.mode == "F" and 0 <= pixels.min() <= pixels.max() <= 1:
        return Image.fromarray(np.rint(255 * pixels).astype(np.uint8))
    raise ValueError(
        f"its 32-bit pixels run from {pixels.min():g} to {pixels.max():g}, and nothing says what "
        "white is. Save it with 8 or 16 bits, or with floats from 0 to 1"
    )
