"""From the beats of a frame to its values, one at a time."""

from math import gcd
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from shiftpair_hw.framing import Status
from shiftpair_hw.frontend.items import items
from shiftpair_hw.logic import counter, named, word_at


class Splitter(wiring.Component):
    """Gives the `count` slots of a frame, each in `cycles` cycles, and a cycle after its beat.

    A short frame is filled with zeros, and the rest of a long one is dropped. The status says so.
    Frames that are `grouped` hold any number of groups of `count`, each from a new beat.
    """

    latency = 1

    def __init__(self, *, bus_bits: int, slot_bits: int, count: int, grouped: bool) -> None:
        self._piece_bits, self._count, self._grouped = gcd(bus_bits, slot_bits), count, grouped
        self.cycles = slot_bits // self._piece_bits
        super().__init__({"i": In(items(bus_bits)), "o": Out(items(slot_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, bits, pieces = self.i, self.o, self._piece_bits, self._count * self.cycles
        per_beat = min(pieces, len(i.payload.data) // bits)
        place, piece = counter(per_beat, "place"), counter(pieces, "piece")
        ends_group = Signal(init=pieces == 1)
        padding = Signal()
        dropping = Signal()
        advance = named(m, o.ready | ~o.valid, "advance")
        moving = named(m, advance & (padding | i.valid) & ~dropping, "moving")
        ends_beat = named(m, ends_group | (place == per_beat - 1), "ends_beat")
        ends_slot = piece[: exact_log2(self.cycles)].all() if self.cycles > 1 else 1
        too_long = named(m, ends_group & ~padding & ~i.payload.last, "too_long")
        given = named(m, word_at(i.payload.data[: per_beat * bits], place, bits), "given")
        m.d.comb += i.ready.eq(dropping | (advance & ends_beat & ~padding))

        with m.If(advance):
            m.d.sync += o.valid.eq(moving & ends_slot)
        with m.If(moving):
            m.d.sync += [
                o.payload.data.eq(Cat(o.payload.data[bits:], Mux(padding, 0, given))),
                o.payload.last.eq(ends_group & i.payload.last if self._grouped else ends_group),
                o.payload.status.eq(Mux(padding, Status.SHORT, i.payload.status)),
                place.eq(Mux(ends_beat, 0, place + 1)),
                piece.eq(Mux(ends_group, 0, piece + 1)),
                ends_group.eq(piece == pieces - 2 if pieces > 1 else 1),
            ]
        if not self._grouped:
            with m.If(moving):
                m.d.sync += padding.eq(~ends_group & (padding | ends_beat & i.payload.last))
            # The last value waits for the frame's end, so that no result comes before that.
            with m.If(moving & too_long):
                m.d.sync += [dropping.eq(1), o.valid.eq(0), o.payload.status.eq(Status.LONG)]
            with m.If(dropping & i.valid & i.payload.last):
                m.d.sync += [dropping.eq(0), o.valid.eq(1)]
        return m
