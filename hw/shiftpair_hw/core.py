"""All that a bus, a front end, the manifest or the size estimate sees of a core."""

from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth import Value
from amaranth.lib import wiring

from shiftpair_hw.framing import InputFrame, ResultFrame, Timing


@dataclass(frozen=True)
class Memory:
    """`filled` is the share of its bits that are not padding. A `large` one is in the large RAM."""

    depth: int
    width: int
    writable: bool
    filled: float = 1
    large: bool = False


class Core(wiring.Component):
    """One frame of `beats` on `i` is a sample, and gives one result frame on `o`, in order.

    `sample` and `result` describe the frames, and `timing` bounds the cycles. A `loadable` core
    takes its `image()` as one frame of bytes on `load`, and then shows `loaded`. That is one of its
    `flags`, which are outputs of one bit. One that `takes_one_at_a_time` receives no sample while
    it works on another. One with a front end has the `network` that lies behind that.
    """

    engine: ClassVar[str]
    what: str
    sample: InputFrame
    result: ResultFrame
    timing: Timing
    lanes = 0
    loadable = False
    flags: tuple[str, ...] = ()
    takes_one_at_a_time = False
    network: Core | None = None

    @property
    def delay(self) -> str:
        timing = self.timing
        return f"at most {timing.latency:,} cycles, and {timing.interval:,} for each further sample"

    @property
    def cycles_per_instant(self) -> int:
        """The fastest pace that it sustains on a recording, or 0 if it takes whole samples."""
        return 0

    def timing_with(self, network: Timing) -> Timing:
        """Its timing, were its engine to keep to that one."""
        return network

    def structure(self) -> dict[str, Any]:
        """The keys of the manifest that depend on the engine."""
        raise NotImplementedError

    def other_outputs(self) -> dict[str, Value]:
        return {name: getattr(self, name) for name in self.flags}

    def probes(self) -> dict[str, Value]:
        """Inner values that a bench may watch. Nothing is driven from them."""
        return {}

    def image(self) -> bytes:
        raise NotImplementedError

    def memories(self) -> dict[str, Memory]:
        return {}

    def cost_features(self) -> dict[str, float]:
        """Counts that the logic grows with, for an engine whose size is estimated."""
        raise NotImplementedError
