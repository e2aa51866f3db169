"""Section 2: the joint likelihood of concurrent events, as a choice among the allowed outcomes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Floats
from shiftpair_golden.errors import InputError


@dataclass(frozen=True)
class Partition:
    """The allowed outcomes of some events: a table of (outcomes, events) bits, no row twice."""

    outcomes: Bits

    def __post_init__(self) -> None:
        if self.outcomes.ndim != 2 or len(np.unique(self.outcomes, axis=0)) != len(self.outcomes):
            raise InputError("the allowed outcomes must be a table with no row twice")

    @classmethod
    def where(cls, events: int, allowed: Callable[[tuple[int, ...]], object]) -> Self:
        """The outcomes for which the boolean function B of section 2.3 holds, in counting order."""
        return cls(np.array(list(filter(allowed, product((0, 1), repeat=events))), bool))

    def likelihood(self, joint: Floats, observed: Array) -> Floats:
        """Eq. (1), for (samples, outcomes) probabilities and (samples, events) observations."""
        selected = (observed[:, None, :] == self.outcomes).all(axis=2)
        forbidden = ~selected.any(axis=1)
        if forbidden.any():
            row = int(forbidden.argmax())
            raise InputError(f"sample {row} shows the forbidden outcome {observed[row].tolist()}")
        likelihood: Floats = np.prod(joint**selected, axis=1)
        return likelihood

    def entropic_loss(self, joint: Floats, observed: Array) -> float:
        return float(-np.log(self.likelihood(joint, observed)).sum())

    def marginals(self, joint: Floats) -> Floats:
        """(samples, events): the elementary probabilities P_j."""
        marginals: Floats = joint @ self.outcomes
        return marginals
