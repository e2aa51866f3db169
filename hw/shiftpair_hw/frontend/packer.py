"""From inputs, one at a time, to the beats of a network's frame."""

from math import gcd
from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.frontend.items import items
from shiftpair_hw.logic import counter, named, step, word_at


class Packer(wiring.Component):
    """Fills each slot in `cycles` cycles, and offers a beat a cycle after its last slot.

    The spare slots of a frame's last beat keep what they held.
    """

    latency = 1

    def __init__(self, *, slot_bits: int, bus_bits: int) -> None:
        self._piece_bits = gcd(bus_bits, slot_bits)
        self.cycles = slot_bits // self._piece_bits
        super().__init__({"i": In(items(slot_bits)), "o": Out(items(bus_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, bits = self.i, self.o, self._piece_bits
        per_beat = len(o.payload.data) // bits
        place, piece = counter(per_beat, "place"), counter(self.cycles, "piece")
        advance = named(m, o.ready | ~o.valid, "advance")
        moving = named(m, advance & i.valid, "moving")
        ends_slot = named(m, piece == self.cycles - 1, "ends_slot")
        ends_frame = named(m, ends_slot & i.payload.last, "ends_frame")
        ends_beat = named(m, ends_frame | (place == per_beat - 1), "ends_beat")
        given = named(m, word_at(i.payload.data, piece, bits), "given")
        m.d.comb += i.ready.eq(advance & ends_slot)
        with m.If(advance):
            m.d.sync += o.valid.eq(i.valid & ends_beat)
        with m.If(moving):
            m.d.sync += [
                o.payload.last.eq(ends_frame),
                o.payload.status.eq(i.payload.status),
                place.eq(Mux(ends_beat, 0, place + 1)),
                step(piece, self.cycles),
            ]
            for number in range(per_beat):
                with m.If(place == number):
                    m.d.sync += o.payload.data.word_select(number, bits).eq(given)
        return m
