"""The tables, and what each side tries on them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from bench.peers.hgq_side import Setting

Parts = tuple[pd.DataFrame, pd.DataFrame]
_WINDOW = 128


class Table(NamedTuple):
    """`read` gives the rows to train on and to test on, from the folder of data."""

    kind: str
    target: str
    read: Callable[[Path], Parts]
    areas: tuple[float, ...]
    peers: tuple[Setting, ...]


def _published(name: str) -> Callable[[Path], Parts]:
    return lambda data: (
        pd.read_csv(data / name / "train.csv"),
        pd.read_csv(data / name / "test.csv"),
    )


def _split(rows: pd.DataFrame) -> Parts:
    shuffled = rows.sample(frac=1, random_state=0)
    return shuffled[len(rows) // 3 :], shuffled[: len(rows) // 3]


def _motion(data: Path) -> Parts:
    """Each axis's mean and deviation over a window, in the six steady activities."""
    with np.load(data / "activity.npz") as stored:
        subjects = np.repeat(stored["subject"], np.diff(stored["start"]))
        count, held = len(subjects) // _WINDOW, stored["test_subjects"]
        x, y = (stored[name][: count * _WINDOW].reshape(count, _WINDOW, -1) for name in ("x", "y"))
    rows = pd.DataFrame(np.hstack([x.mean(axis=1), x.std(axis=1)]).round()).add_prefix("x")
    rows["activity"] = first = y[:, 0, 0]
    steady = (np.ptp(y[..., 0], axis=1) == 0) & (first >= 1) & (first <= 6)
    is_test = np.isin(subjects[::_WINDOW][:count], held)
    return rows[steady & ~is_test].sample(frac=1, random_state=0), rows[steady & is_test]


def _settings(hidden: tuple[int, ...], *betas: float) -> tuple[Setting, ...]:
    return tuple(Setting(hidden, beta) for beta in betas)


TABLES = {
    "fireman": Table(
        "ordinal",
        "response",
        _published("fireman"),
        (0.02, 0.1, 1),
        (Setting((32, 16), 2e-5, 0.02), *_settings((32, 16), 1e-5)),
    ),
    "satellite": Table(
        "classifier",
        "class",
        _published("satellite"),
        (0.015, 0.05, 0.15, 0.2, 0.25, 0.4),
        (Setting((32, 16), 3e-5, 0.02), *_settings((32, 16), 3e-5), *_settings((32,), 1e-4)),
    ),
    "letter": Table(
        "classifier",
        "class",
        _published("letter"),
        (0.01, 0.03, 0.045, 0.07),
        _settings((64, 32), 3e-5, 1e-4),
    ),
    "optical-digits": Table(
        "classifier",
        "target",
        lambda data: _split(load_digits(as_frame=True).frame),
        (0.03, 0.1, 0.3),
        _settings((32,), 3e-5),
    ),
    # The last two had no say in our defaults.
    "wine": Table(
        "ordinal",
        "quality",
        lambda data: _split(pd.read_csv(data / "wine/winequality-red.csv", sep=";")),
        (0.03, 0.3),
        _settings((16,), 3e-5, 1e-4),
    ),
    "motion": Table(
        "classifier", "activity", _motion, (0.03, 0.1, 0.3, 0.6), _settings((32, 16), 3e-5, 1.5e-4)
    ),
}
