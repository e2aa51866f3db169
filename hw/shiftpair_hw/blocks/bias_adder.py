"""One adder that gives every unit its bias, as the totals leave the lanes."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Shape
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.logic import delayed, extremes, flow, shape_for


def bias_shape(biases: Sequence[int], total_shape: Shape, loadable: bool) -> Shape:
    """A loaded bias may be as large as any total."""
    return shape_for([*biases, *(extremes(total_shape) if loadable else ())])


class BiasAdder(wiring.Component):
    """Adds `biases` in turn to the items of a flow, and starts again after the last."""

    latency = 3

    def __init__(
        self, *, biases: Sequence[int], total_shape: Shape, sum_shape: Shape, loadable: bool = False
    ) -> None:
        self.contents = Contents(biases, bias_shape(biases, total_shape, loadable), loadable)
        super().__init__(
            {"i": In(flow(total_shape)), "o": Out(flow(sum_shape))} | self.contents.ports
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bias = self.contents.read_next(m, self, "biases", self.i.valid)
        total = delayed(m, self.i.payload, "total", self.latency - 1)
        m.d.comb += [
            self.o.payload.eq(delayed(m, total + bias, "sum")),
            self.o.valid.eq(delayed(m, self.i.valid, "valid", self.latency, reset=True)),
        ]
        return m
