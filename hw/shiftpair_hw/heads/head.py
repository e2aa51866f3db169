"""What the cores need to know about a head."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from amaranth import Shape
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.model.integer_model import Layer
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.core import Memory
from shiftpair_hw.framing import Section
from shiftpair_hw.logic import flow, group
from shiftpair_hw.pipeline.operations import Staged
from shiftpair_hw.pipeline.parts import Feed

Record = dict[str, Staged]
Records = dict[str, list[Record]]
"""An unrolled head's result: the records of each section."""
ByLayer = Sequence[Sequence[Staged]]


@dataclass(frozen=True)
class Tap:
    """An input of a head: the sums or the codes of one layer, where -1 is the last.

    `shape` is that of one value.
    """

    layer: int
    values: Literal["sums", "codes"]
    shape: Any


@dataclass(frozen=True)
class Output:
    """A section of the result. Record n leaves `latency` cycles after group `ends[n]` of `tap`."""

    section: Section
    tap: str
    ends: Sequence[int]
    latency: int


class HeadUnit(wiring.Component):
    """One kind of head. The class has its result's fields and its unrolled form.

    An instance is its folded form, with an input flow for each of `taps` and an output for each of
    `outputs`. The last layer's units must come in `order`, in groups of `width` that are at least
    `interval` cycles apart. A -1 in the order is an idle slot, whose value is ignored. `contents`
    are the limits of its reject flag or its alarm.
    """

    def __init__(
        self,
        taps: Mapping[str, Tap],
        outputs: Mapping[str, Output],
        order: Sequence[int],
        contents: Contents | None = None,
        *,
        width: int = 1,
        interval: int = 1,
    ) -> None:
        self.contents = contents or Contents((), Shape(1), loadable=False)
        self.taps, self.outputs, self.width, self.interval = taps, outputs, width, interval
        self.order = [*order, *[-1] * (-len(order) % width)]
        super().__init__(
            {name: In(flow(group(tap.shape, width))) for name, tap in taps.items()}
            | {name: Out(output.section.port) for name, output in outputs.items()}
            | self.contents.ports
        )

    @staticmethod
    def sections(head: Any, sum_shape: Shape, bus_bits: int) -> dict[str, Section]:
        raise NotImplementedError

    @classmethod
    def folded(
        cls,
        head: Any,
        *,
        layers: int,
        sum_shape: Shape,
        bus_bits: int,
        loadable: bool,
        width: int = 1,
    ) -> HeadUnit:
        """The unit has this `width`, a power of two, or 1 if its head cannot go wide."""
        raise NotImplementedError

    @staticmethod
    def unrolled(head: Any, sums: ByLayer, codes: ByLayer) -> Records:
        raise NotImplementedError

    @staticmethod
    def fused(head: Any, last: Layer, feeds: Sequence[Feed]) -> Records | None:
        """The last layer and the head unrolled as one, where that is cheaper."""
        return None

    @property
    def delay(self) -> str:
        cycles = max(each.latency for each in self.outputs.values())
        return f"at most {cycles} cycles from a record's last unit"

    def memories(self) -> dict[str, Memory]:
        return {}

    def cost_features(self) -> dict[str, float]:
        return {}
