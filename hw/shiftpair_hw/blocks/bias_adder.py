"""One adder that gives every unit its bias, as the totals leave the lanes."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Shape
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.store import Store
from shiftpair_hw.logic import counter, delayed, flow, shape_for, step


class BiasAdder(wiring.Component):
    """Adds `biases` in turn to the items of a flow, and starts again after the last."""

    latency = 3

    def __init__(self, *, biases: Sequence[int], total_shape: Shape, sum_shape: Shape) -> None:
        self._biases = biases
        super().__init__({"i": In(flow(total_shape)), "o": Out(flow(sum_shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.biases = biases = Store(
            shape=shape_for(self._biases), words=self._biases, latency=self.latency - 1
        )
        unit = counter(len(self._biases), "unit")
        with m.If(self.i.valid):
            m.d.sync += step(unit, len(self._biases))
        total = delayed(m, self.i.payload, "total", biases.latency)
        m.d.comb += [
            biases.address.eq(unit),
            self.o.payload.eq(delayed(m, total + biases.data, "sum")),
            self.o.valid.eq(delayed(m, self.i.valid, "valid", self.latency, reset=True)),
        ]
        return m
