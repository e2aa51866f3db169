"""What one run sends to a core, and how the streams stall and reset meanwhile."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.model.evaluate_inputs import inputs_from, saturated
from shiftpair_hw.output.manifest import STATUS_CODES
from shiftpair_sim.dut import Dut
from shiftpair_sim.packing import pack_samples
from shiftpair_sim.stimulus.raw_values import sent_for


def _never() -> Integers:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Interruption:
    """Frames that come to nothing: a reset falls `cycles` after their first beat."""

    frames: list[bytes]
    cycles: int
    sink_is_blocked: bool


@dataclass(frozen=True)
class Scenario:
    """Frames to send, with the inputs and the status that each must be taken for.

    Pauses are rows of (cycles of going on, cycles of holding back), played over and over. The sink
    may also be blocked for some cycles from the first beat, or wait to see each beat before it is
    ready. With `one_at_a_time`, a frame waits for the result of the one before. An interruption
    comes before the frame of its number, once all earlier results are out.

    With `hop_bytes`, the frames are windows of one unbroken recording: the core sees no `tlast`,
    and of each frame but the first, only so many bytes are new. An `impatient` source does not wait
    for room, and one that `overruns` is too fast as well.
    """

    frames: list[bytes]
    inputs: Array
    statuses: Integers
    source_pauses: Integers = field(default_factory=_never)
    sink_pauses: Integers = field(default_factory=_never)
    sink_blocked_cycles: int = 0
    sink_waits: bool = False
    one_at_a_time: bool = False
    interruptions: dict[int, Interruption] = field(default_factory=dict)
    first_sample: int = 0
    hop_bytes: int = 0
    impatient: bool = False
    overruns: bool = False

    @classmethod
    def of(cls, dut: Dut, inputs: Array) -> Self:
        """The network gets these `inputs`, or the nearest that its front end can make."""
        return cls.sending(dut, sent_for(dut.model.input, inputs))

    @classmethod
    def sending(cls, dut: Dut, values: Array) -> Self:
        core, form = dut.manifest, dut.model.input
        flags = core.front_end.status_flags if core.front_end else {}
        statuses = core.result.status_codes["ok"] | saturated(form, values) * flags.get(
            "saturated", 0
        )
        frames = list(map(bytes, pack_samples(core.sample, values)))
        return cls(frames, inputs_from(form, values), statuses)

    @property
    def on_the_wire(self) -> list[bytes]:
        """Between windows that do not meet lie bytes that must not matter."""
        if not (new := self.hop_bytes):
            return self.frames
        return self.frames[:1] + [frame.rjust(new, b"\xa5")[-new:] for frame in self.frames[1:]]

    @property
    def modes(self) -> dict[str, bool]:
        """The harness's inputs of these names."""
        own = {name: getattr(self, name) for name in ("one_at_a_time", "sink_waits", "impatient")}
        return own | {"unbroken": bool(self.hop_bytes)}

    @property
    def is_timed(self) -> bool:
        """Whether the manifest's worst-case timing applies."""
        paused = self.source_pauses.size or self.sink_pauses.size or self.interruptions
        paused = paused or self.sink_blocked_cycles or self.sink_waits or self.hop_bytes
        misframed = self.statuses & (STATUS_CODES["short"] | STATUS_CODES["long"])
        return not paused and len(set(map(len, self.frames))) == 1 and not misframed.any()

    @property
    def shows_port_rates(self) -> bool:
        """Whether a blank sample comes without a pause, and its result waits for the sink."""
        paused = self.source_pauses.size or self.sink_pauses.size
        return bool(self.sink_blocked_cycles) and not paused and not self.inputs.any()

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

    def parts(self, frames: int) -> list[Self]:
        """The scenario as runs of about equal length, none longer than `frames`."""
        runs = 1 if self.overruns else -(-len(self.frames) // frames)
        cuts = np.linspace(0, len(self.frames), runs + 1).astype(int).tolist()
        return [self[start:stop] for start, stop in pairwise(cuts)]
