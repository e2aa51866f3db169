"""Seeded splits of any samples."""

from typing import Protocol, Self, TypeVar

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_golden.errors import require


class _Indexed(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, chosen: Integers, /) -> Self: ...


Indexed = TypeVar("Indexed", bound=_Indexed)


def held_out(samples: Indexed, seed: int, share: float = 1 / 6) -> tuple[Indexed, Indexed]:
    """The samples that are kept and those that are held out, each in their first order."""
    require(len(samples) >= 2, f"a split takes 2 samples or more, not {len(samples)}")
    order = np.random.default_rng(seed).permutation(len(samples))
    held = max(1, round(len(samples) * share))
    return samples[np.sort(order[held:])], samples[np.sort(order[:held])]
