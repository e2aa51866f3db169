"""Folders of short recordings, each a WAV or CSV file of one class."""

import struct
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.data.dataset import LABEL, Column, Dataset
from shiftpair_golden.data.limits import check_size
from shiftpair_golden.data.request import Request
from shiftpair_golden.errors import InputError, listed, require

_NORMAL = ("normal", "0")
_FULL_SCALE = 1 << 15


def is_sound(path: Path) -> bool:
    return path.suffix.lower() == ".wav"


def is_clip(path: Path) -> bool:
    return is_sound(path) or path.suffix.lower() in (".csv", ".tsv")


@dataclass(frozen=True)
class Clips:
    """`files` are their names below the folder, and `labels` those of their subfolders."""

    name: str
    paths: list[Path]
    files: list[str]
    labels: list[str] | None
    left_out: dict[str, str]

    def instants(self, request: Request, columns: tuple[Column, ...] = ()) -> Iterator[Dataset]:
        """Each clip in turn. All have the given columns and rate, or else those of the first."""
        for path, file in zip(self.paths, self.files, strict=True):
            clip = _sound(path, request) if is_sound(path) else _table(path, request, columns)
            columns, like = columns or clip.columns, request.sliding or clip.window
            require(
                clip.columns == columns,
                f"{path} has the channels {listed(each.name for each in clip.columns)}, and the "
                f"model {listed(each.name for each in columns)}",
            )
            request = request.model_copy(update={"sliding": like})
            assert like
            clip = _filling(clip, like.length)
            names = np.broadcast_to(np.array(file), len(clip))
            yield clip.model_copy(
                update={"window": like, "files": names, "left_out": clip.left_out | self.left_out}
            )

    def labelled(self, request: Request, like: Dataset | None) -> Dataset:
        """The instants of all clips. Each clip is a group."""
        targets, truth = self._targets(request, like)
        clips, count = [], 0
        for number, clip in enumerate(self.instants(request, like.columns if like else ())):
            check_size(self.name, count := count + len(clip), len(clip.columns), recording=True)
            own = {
                "truth": truth[number : number + 1].repeat(len(clip), axis=0),
                "group": np.full(len(clip), number),
            }
            clips.append(clip.model_copy(update=own | {"targets": targets, "files": None}))
        return Dataset.joined(clips)

    def _targets(self, request: Request, like: Dataset | None) -> tuple[tuple[Column, ...], Floats]:
        from shiftpair_golden.data.tables.reading import labels_as_targets

        if request.targets_are != "normal":
            require(
                self.labels, f"{self.name} has no labels. Put each class's clips in a subfolder"
            )
            plain = request.model_copy(update={"window": None, "time": None, "sliding": None})
            return labels_as_targets(self.name, self.labels, plain, like.targets if like else None)
        labels = self.labels or [_NORMAL[0]] * len(self.paths)
        odd = np.array([label.lower() not in _NORMAL for label in labels], float)
        require(not odd.all(), f"{self.name} has subfolders, and none is named 'normal'")
        return (Column(name=LABEL),), odd[:, None]


def _sound(path: Path, request: Request) -> Dataset:
    """In the counts of 16-bit sound, whatever depth the file has."""
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            warnings.filterwarnings("error", "Reached EOF")
            rate, samples = wavfile.read(path)
    except (
        ValueError,
        OSError,
        struct.error,
        ZeroDivisionError,
        UnboundLocalError,
        Warning,
    ) as why:
        raise InputError(f"{path} cannot be read as WAV: {why}") from None
    require(rate and len(samples) and np.isfinite(samples).all(), f"{path} holds no sound")
    values = samples.reshape(len(samples), -1).astype(float)
    if samples.dtype.kind != "f":
        values = values / (1 << 8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    if (like := request.sliding) and like.period:
        require(
            abs(rate * like.period - 1) < 1e-3,
            f"{path} has {rate:,} samples a second, and the clips that the model learns from "
            f"{1 / like.period:,.0f}. Resample to one rate",
        )
    names = [f"x{number}" for number in range(values.shape[1])] if values.shape[1] > 1 else ["x"]
    return Dataset(
        columns=tuple(Column(name=name) for name in names),
        values=np.rint(_FULL_SCALE * values).clip(-_FULL_SCALE, _FULL_SCALE - 1),
        truth=np.empty((len(values), 0)),
        window=request.sliding_with(period=1 / rate, time=None),
        row=np.arange(len(values)),
        age=np.arange(len(values)),
    )


def _table(path: Path, request: Request, columns: tuple[Column, ...]) -> Dataset:
    from shiftpair_golden.data.tables.reading import infer_rows, instants_like
    from shiftpair_golden.data.tables.text_files import read_text_table

    sheet = read_text_table(path, [each.name for each in columns])
    if columns:
        return Dataset.joined(list(instants_like(sheet, columns, request)))
    usual = tuple(name for name in sheet.header if name.lower() in request.wanted)
    own = {"targets_are": "normal", "ignore": request.ignore + usual}
    return infer_rows(sheet, request.model_copy(update=own))


def _filling(clip: Dataset, length: int) -> Dataset:
    """A short clip lies in the middle of one window, between each channel's median."""
    if (spare := length - len(clip)) <= 0:
        return clip
    values = np.tile(np.quantile(clip.values, 0.5, axis=0, method="lower"), (length, 1))
    values[spare // 2 :][: len(clip)] = clip.values
    last = clip[np.full(length, len(clip) - 1)]
    return last.model_copy(update={"values": values, "age": np.arange(length)})
