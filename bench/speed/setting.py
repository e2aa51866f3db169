"""What the parts share: a folder, the peers, and the data, none of it from outside."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import shiftpair
from bench.calling import Python
from bench.peers.environment import peers
from bench.peers.regression import Examples
from shiftpair.project import NETWORK
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.loading import load
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import EMBEDDED

FOLDER = Path("build/bench")
FIGURES = FOLDER / "figures.json"
TARGET = "y"


@dataclass(frozen=True)
class Bench:
    peer_python: Path | None

    @cached_property
    def peers(self) -> Python:
        return peers(self.peer_python)

    def digit_project(self, kind: str) -> Path:
        """The project that the part `make` left. It is trained now if there is none."""
        folder = FOLDER / kind
        if not (folder / NETWORK).exists():
            shiftpair.train(kind, EMBEDDED, folder)
        shiftpair.update(folder, until="verilog")
        return folder


def training_digits(count: int) -> Dataset:
    return load(EMBEDDED, Request(targets_are="classes"), seed=0).train[:count]


def friedman(rows: int, columns: int, seed: int = 0) -> Examples:
    """Friedman's first function of five inputs, among idle ones. All are about 1 in size."""
    rng = np.random.default_rng(seed)
    a, b, c, d, e, *_ = x = rng.random((columns, rows), np.float32)
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    y += 0.5 * rng.standard_normal(rows, np.float32)
    return Examples(np.ascontiguousarray(4 * x.T - 2), (y[:, None] - 14.4) / 4.9)


def write_table(path: Path, rows: int, columns: int) -> None:
    """A CSV file of numbers with five decimals, a column of words, and `TARGET`."""
    made = friedman(rows, columns - 1)
    table = pd.DataFrame(np.round(made.inputs.astype(float), 5)).add_prefix("x")
    table["site"] = np.resize(["north", "east", "south"], rows)
    table[TARGET] = np.round(made.targets[:, 0].astype(float), 5)
    table.to_csv(path, index=False)
