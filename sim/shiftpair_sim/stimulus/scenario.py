"""What one run sends to a core, and how the streams stall and reset meanwhile."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Integers
from shiftpair_sim.dut import Dut
from shiftpair_sim.packing import pack_samples


def _never() -> Bits:
    return np.zeros(1, bool)


@dataclass(frozen=True)
class Interruption:
    """Frames that come to nothing: a reset falls `cycles` after their first beat."""

    frames: list[bytes]
    cycles: int
    sink_is_blocked: bool


@dataclass(frozen=True)
class Scenario:
    """Frames to send, with the inputs and the status that each must be taken for.

    A pause pattern says, cycle by cycle and then over again, when that side holds back. An
    interruption comes before the frame of its number, once all earlier results are out.
    """

    frames: list[bytes]
    inputs: Array
    statuses: Integers
    source_pauses: Bits = field(default_factory=_never)
    sink_pauses: Bits = field(default_factory=_never)
    interruptions: dict[int, Interruption] = field(default_factory=dict)
    first_sample: int = 0

    @classmethod
    def of(cls, dut: Dut, inputs: Array) -> Self:
        frames = list(map(bytes, pack_samples(dut.manifest.sample, inputs)))
        return cls(frames, inputs, np.full(len(inputs), dut.manifest.result.status_codes["ok"]))

    @property
    def is_timed(self) -> bool:
        """Whether the manifest's worst-case timing applies."""
        paused = self.source_pauses.any() or self.sink_pauses.any() or self.interruptions
        return not paused and len(set(map(len, self.frames))) == 1 and not self.statuses.any()

    def __getitem__(self, part: slice) -> Self:
        kept = range(len(self.frames))[part]
        return replace(
            self,
            frames=self.frames[part],
            inputs=self.inputs[part],
            statuses=self.statuses[part],
            interruptions={n - kept.start: v for n, v in self.interruptions.items() if n in kept},
            first_sample=self.first_sample + kept.start,
        )

    def rounds(self) -> list[Self]:
        """The scenario, cut before each interruption."""
        cuts = sorted({0, *self.interruptions, len(self.frames)})
        return [self[start:stop] for start, stop in pairwise(cuts)]
