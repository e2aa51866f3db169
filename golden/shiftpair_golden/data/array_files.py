"""Arrays, from NPZ and IDX files, as images or as a table."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.images import ImageArray
from shiftpair_golden.data.limits import MOST_BYTES
from shiftpair_golden.errors import InputError, listed

if TYPE_CHECKING:
    from shiftpair_golden.tables.sheet import Sheet

LABEL = "label"
_LABEL_NAMES = ("y", "label", "labels", "target", "targets")
_PART = re.compile(r"^(train|test)_?|_?(train|test)$")


def read_npz(path: Path, wanted: Sequence[str]) -> "list[ImageArray | Sheet]":
    """One part, or two where the arrays are named like `x_train` and `x_test`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise ValueError("its arrays take more than 1 GiB")
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            arrays = {name: np.asarray(array) for name, array in stored.items()}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as NPZ: {error}") from None
    parts = [
        {_PART.sub("", n): a for n, a in arrays.items() if _PART.search(n) and word in n}
        for word in ("train", "test")
    ]
    return [_part(str(path), part, wanted) for part in (parts if all(parts) else [arrays])]


def _part(name: str, arrays: dict[str, Array], wanted: Sequence[str]) -> "ImageArray | Sheet":
    lengths = {len(array) if array.ndim else 0 for array in arrays.values()}
    if len(lengths) != 1 or 0 in lengths:
        shapes = [f"{key} {array.shape}" for key, array in arrays.items()]
        raise InputError(f"{name} needs arrays with one entry a sample, and has {listed(shapes)}")
    labels = [key for key in arrays if key in wanted or key.lower() in _LABEL_NAMES]
    rest = [key for key in arrays if key not in labels]
    if len(labels) <= 1 and len(rest) == 1 and arrays[rest[0]].ndim > 1:
        label = labels[0] if labels and labels[0] in wanted else LABEL
        return labelled_array(name, arrays[rest[0]], arrays[labels[0]] if labels else None, label)
    return table_of(name, arrays)


def labelled_array(
    name: str, samples: Array, labels: Array | None, label: str = LABEL
) -> "ImageArray | Sheet":
    """Images if the samples are shaped as such, and else the columns x0, x1 and so on."""
    if labels is not None and labels.shape[1:] == (1,):
        labels = labels[:, 0]
    # Planes of real numbers stay as they lie, which is how an imported network takes them.
    planes = (1,) if samples.dtype.kind == "f" else (1, 3)
    if samples.ndim == 4 and samples.shape[1] in planes and samples.shape[3] not in (1, 3):
        samples = samples.transpose(0, 2, 3, 1)
    if samples.ndim == 4 and samples.shape[3] == 1:
        samples = samples[..., 0]
    shaped = samples.ndim == 3 or (samples.ndim == 4 and samples.shape[3] == 3)
    if shaped and samples.dtype.kind in "biuf" and (labels is None or labels.ndim == 1):
        return ImageArray(name=name, items=samples, labels=labels)
    return table_of(name, {"x": samples} | ({} if labels is None else {label: labels}))


def table_of(name: str, arrays: dict[str, Array]) -> "Sheet":
    """An array of several numbers a sample gives the columns NAME0, NAME1 and so on."""
    import pandas as pd

    from shiftpair_golden.tables.sheet import Sheet

    frames = []
    for key, array in arrays.items():
        if array.dtype.kind not in "biufSU":
            raise InputError(f"{name}: {key!r} holds {array.dtype}, not numbers or words")
        plain = str if array.dtype.kind == "S" else array.dtype.newbyteorder("=")
        flat = array.reshape(len(array), -1).astype(plain, copy=False)
        names = [key] if array.ndim == 1 else [f"{key}{n}" for n in range(flat.shape[1])]
        frames.append(pd.DataFrame(flat, columns=names))
    return Sheet.of(name, pd.concat(frames, axis=1))
