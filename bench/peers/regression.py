"""What both sides of a race to a validation error are given, and what they give back."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Examples:
    """(samples, inputs) and (samples, targets), in float32."""

    inputs: Any
    targets: Any

    def squared_error(self, found: Any) -> float:
        return float(np.square(np.reshape(found, self.targets.shape) - self.targets).mean())

    def absolute_error(self, found: Any) -> float:
        return float(np.abs(np.reshape(found, self.targets.shape) - self.targets).mean())


@dataclass(frozen=True)
class Run:
    """A validation error, and the seconds of training that led to it with these `settings`."""

    settings: tuple[Any, ...]
    seconds: float
    error: float


def quickest(runs: list[Run], goal: float) -> Run | None:
    reaching = [run for run in runs if run.error <= goal]
    return min(reaching, key=lambda run: run.seconds, default=None)
