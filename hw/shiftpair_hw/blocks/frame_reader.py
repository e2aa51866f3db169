"""From the beats of a frame to its non-zero inputs."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.nonzero_list import entries
from shiftpair_hw.framing import InputFrame, Status, beats
from shiftpair_hw.logic import counter, named, position_of, shape_for, word_at


class FrameReader(wiring.Component):
    """Emits one entry for each non-zero input, and then a `last` entry of value 0.

    A beat takes one cycle, and one more for each non-zero input in it. An entry comes out `latency`
    cycles after its turn. `status` goes with the `last` entry. Inputs that a short frame lacks
    count as 0, and beats past the end of a long one are dropped.
    """

    latency = 2

    def __init__(self, frame: InputFrame) -> None:
        self._frame = frame
        super().__init__(
            {
                "i": In(beats(frame.bus_bits)),
                "o": Out(entries(frame.format.size, frame.shape)),
                "status": Out(shape_for(Status)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, frame = self.i, self.o, self._frame
        slots, bits = frame.slots_per_beat, frame.format.bits
        final_base = (frame.beats - 1) * slots
        values = [i.payload.data.word_select(n, frame.slot_bits)[:bits] for n in range(slots)]

        next_base = counter(final_base + 1, "next_base")
        past_end = Signal()
        final = named(m, next_base == final_base, "final_beat")
        in_final_beat = (1 << frame.format.size - final_base) - 1
        wanted = Mux(past_end, 0, Mux(final, in_final_beat, (1 << slots) - 1))

        base = Signal.like(next_base, name="base", reset_less=True)
        held = Signal(slots * bits, reset_less=True)
        status = Signal.like(self.status, name="frame_status", reset_less=True)
        pending = Signal(slots)
        ending = Signal()
        rest = named(m, pending & (pending - 1)[:slots], "rest")
        scanned = named(m, ~pending.any(), "scanned")

        hit = Signal(slots, reset_less=True)
        hit_status = Signal.like(status, name="hit_status")
        hit_valid = Signal()
        hit_last = Signal(reset_less=True)
        slot = named(m, position_of(hit), "slot")

        m.d.comb += i.ready.eq(o.ready & scanned)
        with m.If(o.ready):
            m.d.sync += [
                pending.eq(rest),
                hit.eq(pending ^ rest),
                hit_valid.eq(~scanned | ending),
                hit_last.eq(scanned),
                hit_status.eq(status),
                o.valid.eq(hit_valid),
                o.payload.index.eq(base + slot),
                o.payload.value.eq(Mux(hit_last, 0, word_at(held, slot, bits) if bits > 1 else 1)),
                o.payload.last.eq(hit_last),
                self.status.eq(hit_status),
            ]
        with m.If(i.ready):
            m.d.sync += [
                pending.eq(Mux(i.valid, Cat(value.any() for value in values) & wanted, 0)),
                ending.eq(i.valid & i.payload.last),
                held.eq(Cat(values)),
                base.eq(next_base),
                status.eq(Mux(past_end, Status.LONG, Mux(final, Status.OK, Status.SHORT))),
            ]
        with m.If(i.valid & i.ready):
            m.d.sync += [
                next_base.eq(Mux(i.payload.last | final, 0, next_base + slots)),
                past_end.eq(~i.payload.last & (past_end | final)),
            ]
        return m
