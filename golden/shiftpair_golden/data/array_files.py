"""Arrays, from NPZ and IDX files, as images or as a table."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import LABEL
from shiftpair_golden.data.images import ImageArray
from shiftpair_golden.data.limits import MAX_BYTES
from shiftpair_golden.errors import InputError, listed
from shiftpair_golden.model.connections import TensorShape

if TYPE_CHECKING:
    from shiftpair_golden.data.tables.sheet import Sheet

_LABEL_NAMES = ("y", "label", "labels", "target", "targets")
SPLITS = {"train": "train", "val": "validation", "valid": "validation"}
SPLITS |= {name: name for name in ("validation", "test")}
"""The names that a part of some data goes by, and the part that each means."""

Decode = Callable[[Array], Array]
"""Makes real values of samples that are a quantised model's own integers."""

_PART = re.compile(rf"^({'|'.join(sorted(SPLITS, reverse=True))})_?|_?({'|'.join(SPLITS)})$")


def read_npz(path: Path, wanted: Sequence[str], decode: Decode) -> dict[str, ImageArray | Sheet]:
    """One part, or several where the arrays are named like `x_train` and `x_test`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError("its arrays take more than 1 GiB")
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            arrays = {name: np.asarray(array) for name, array in stored.items()}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as NPZ: {error}") from None
    parts = _by_split(arrays)
    return {split: _part(str(path), part, wanted, decode) for split, part in parts.items()}


def _by_split(arrays: dict[str, Array]) -> dict[str, dict[str, Array]]:
    """`xtrain` marks a part only beside such as `xtest`: `strain` and `value` are columns."""
    marks = {name: found for name in arrays if (found := _PART.search(name))}
    stems = {name: _PART.sub("", name, count=1) for name in marks}
    uses = Counter(stems.values())
    parts: dict[str, dict[str, Array]] = {}
    for name, mark in marks.items():
        if "_" in mark[0] or not stems[name] or uses[stems[name]] > 1:
            parts.setdefault(SPLITS[mark[1] or mark[2]], {})[stems[name]] = arrays[name]
    return parts if "train" in parts and len(parts) > 1 else {"train": arrays}


def _part(
    name: str, arrays: dict[str, Array], wanted: Sequence[str], decode: Decode
) -> ImageArray | Sheet:
    lengths = {len(array) if array.ndim else 0 for array in arrays.values()}
    if len(lengths) != 1 or 0 in lengths:
        shapes = [f"{key} {array.shape}" for key, array in arrays.items()]
        raise InputError(f"{name} needs arrays with one entry a sample, and has {listed(shapes)}")
    labels = [key for key in arrays if key in wanted or key.lower() in _LABEL_NAMES]
    rest = [key for key in arrays if key not in labels]
    if len(labels) <= 1 and len(rest) == 1 and arrays[rest[0]].ndim > 1:
        label = labels[0] if labels and labels[0] in wanted else LABEL
        truth = arrays[labels[0]] if labels else None
        if truth is not None and _is_one_hot(truth) and set(wanted) & {label, *labels}:
            truth = truth.argmax(axis=1)
        return labelled_array(name, decode(arrays[rest[0]]), truth, label)
    wide = [key for key in rest if arrays[key].ndim > 1]
    return table_of(name, arrays | {key: decode(arrays[key]) for key in wide if not wide[1:]})


def _is_one_hot(labels: Array) -> bool:
    table = labels.ndim == 2 and labels.shape[1] > 1 and labels.dtype.kind in "biuf"
    return bool(table and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all())


def labelled_array(
    name: str, samples: Array, labels: Array | None, label: str = LABEL
) -> ImageArray | Sheet:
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
    return table_of_samples(name, samples, labels, label)


def table_of_samples(name: str, samples: Array, labels: Array | None, label: str = LABEL) -> Sheet:
    sheet = table_of(name, {"x": samples} | ({} if labels is None else {label: labels}))
    sides = samples.shape[1:]
    planes = len(sides) == 3 and sides[0] == 3 and sides[2] != 3
    if len(sides) in (2, 3) and not planes:
        return replace(sheet, array_shape=TensorShape(*(*sides, 1)[:3]))
    return sheet


def table_of(name: str, arrays: dict[str, Array]) -> Sheet:
    """An array of several numbers a sample gives the columns NAME0, NAME1 and so on."""
    import pandas as pd

    from shiftpair_golden.data.tables.sheet import Sheet

    frames = []
    for key, array in arrays.items():
        if array.dtype.kind not in "biufSU":
            raise InputError(f"{name}: {key!r} holds {array.dtype}, not numbers or words")
        plain = str if array.dtype.kind == "S" else array.dtype.newbyteorder("=")
        flat = array.reshape(len(array), -1).astype(plain, copy=False)
        names = [key] if array.ndim == 1 else [f"{key}{n}" for n in range(flat.shape[1])]
        frames.append(pd.DataFrame(flat, columns=names))
    return Sheet.of(name, pd.concat(frames, axis=1))
