"""A queue whose writer never overfills it."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.logic import buffer_ram, counter, flow, named, step


class RecordQueue(wiring.Component):
    """Holds up to `depth` records of `bits`, and offers each two cycles after it came.

    Amaranth's own queue also counts its level to refuse a write, which was a core's longest path.
    """

    latency = 2

    def __init__(self, *, bits: int, depth: int) -> None:
        self._depth = depth
        super().__init__({"i": In(flow(bits)), "o": Out(stream.Signature(bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, depth = self.i, self.o, self._depth
        storage = buffer_ram(m, "storage", len(i.payload), depth=depth)
        w_port = storage.write_port()
        r_port = storage.read_port()
        produce, consume = counter(depth, "produce"), counter(depth, "consume")
        filled = Signal()
        moving = named(m, o.ready | ~o.valid, "moving")
        following = named(m, Mux(consume == depth - 1, 0, consume + 1), "following")
        m.d.comb += [
            w_port.addr.eq(produce),
            w_port.data.eq(i.payload),
            w_port.en.eq(i.valid),
            r_port.addr.eq(consume),
            r_port.en.eq(filled & moving),
            o.payload.eq(r_port.data),
        ]
        with m.If(i.valid):
            m.d.sync += step(produce, depth)
        with m.If(r_port.en):
            m.d.sync += consume.eq(following)
        m.d.sync += [
            filled.eq(i.valid | (filled & ~(moving & (following == produce)))),
            o.valid.eq(filled | ~moving),
        ]
        return m
