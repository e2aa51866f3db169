"""Registers on every wire of a stream."""

from typing import Any

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class RegisterSlice(wiring.Component):
    """Holds one item, so that `i.ready`, `o.valid` and `o.payload` all come from flip-flops.

    Both flags are low after reset. It passes one item in `interval` cycles, at half the cost of a
    skid buffer.
    """

    latency = 1
    interval = 2

    def __init__(self, shape: Any) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [self.o.payload.eq(self.i.payload), self.o.valid.eq(1), self.i.ready.eq(0)]
        with m.Elif(self.o.ready | ~self.o.valid):
            m.d.sync += [self.o.valid.eq(0), self.i.ready.eq(1)]
        return m
