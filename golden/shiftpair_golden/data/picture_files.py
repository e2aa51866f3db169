"""Picture files, and folders of them."""

from pathlib import Path

from PIL import Image, ImageOps

from shiftpair_golden.errors import InputError

MOST_PIXELS = 80_000_000
WORKING_SIZE = 1024
_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def visible(folder: Path) -> list[Path]:
    """What a folder holds, without what systems and archivers hide in it."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def pictures_below(folder: Path) -> list[Path]:
    inside = visible(folder)
    deeper = (pictures_below(path) for path in inside if path.is_dir())
    own = [path for path in inside if path.is_file() and is_picture(path)]
    return own + [path for paths in deeper for path in paths]


def open_picture(path: Path) -> Image.Image:
    """Upright. A large JPEG is decoded no finer than is useful."""
    try:
        with Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            file.draft(None, (WORKING_SIZE, WORKING_SIZE))
            return ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more than {MOST_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a picture: {error}") from None
