"""Carries each sample's status past the network, to its result."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.framing import beats
from shiftpair_hw.frontend.items import STATUS_WIDTH, items


class Marker(wiring.Component):
    """Passes `i` on to `samples`, and `results` on to `o`, with no delay.

    A frame's status is put into its result's last beat, from `bit` on. At most `frames` samples
    are let in before their results are out.
    """

    latency = 0

    def __init__(self, *, bus_bits: int, bit: int, frames: int) -> None:
        self._bit, self._frames = bit, frames
        plain = beats(bus_bits)
        inner = {"samples": Out(plain), "results": In(plain)}
        super().__init__({"i": In(items(bus_bits)), **inner, "o": Out(plain)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, samples, results, o = self.i, self.samples, self.results, self.o
        m.submodules.queue = queue = fifo.SyncFIFO(width=STATUS_WIDTH, depth=self._frames)
        status = Mux(results.payload.last, queue.r_data, 0).shift_left(self._bit)
        m.d.comb += [
            samples.payload.data.eq(i.payload.data),
            samples.payload.last.eq(i.payload.last),
            samples.valid.eq(i.valid & queue.w_rdy),
            i.ready.eq(samples.ready & queue.w_rdy),
            queue.w_data.eq(i.payload.status),
            queue.w_en.eq(i.valid & samples.ready & i.payload.last),
            o.payload.data.eq(results.payload.data | status),
            o.payload.last.eq(results.payload.last),
            o.valid.eq(results.valid),
            results.ready.eq(o.ready),
            queue.r_en.eq(results.valid & o.ready & results.payload.last),
        ]
        return m
