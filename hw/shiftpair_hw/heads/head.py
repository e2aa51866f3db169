"""What the core needs to know about a head."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from amaranth import Shape
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.framing import Section
from shiftpair_hw.logic import flow


@dataclass(frozen=True)
class Tap:
    """An input of a head: the sums or the codes of one layer, where -1 is the last."""

    layer: int
    values: Literal["sums", "codes"]
    shape: Any


@dataclass(frozen=True)
class Output:
    """A section of the result. Record n leaves `latency` cycles after item `ends[n]` of `tap`."""

    section: Section
    tap: str
    ends: Sequence[int]
    latency: int


class HeadUnit(wiring.Component):
    """Has an input flow for each of `taps`, and an output flow for each of `outputs`.

    The last layer's units must come in `order`. `contents` are the limits of its reject flag.
    """

    def __init__(
        self,
        taps: Mapping[str, Tap],
        outputs: Mapping[str, Output],
        order: Sequence[int],
        contents: Contents | None = None,
    ) -> None:
        self.contents = contents or Contents((), Shape(1), loadable=False)
        self.taps, self.outputs, self.order = taps, outputs, order
        super().__init__(
            {name: In(flow(tap.shape)) for name, tap in taps.items()}
            | {name: Out(flow(output.section.record)) for name, output in outputs.items()}
            | self.contents.ports
        )
