"""From the beats of a frame to its non-zero inputs."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.nonzero_list import entries
from shiftpair_hw.framing import InputFrame, Status, beats
from shiftpair_hw.logic import counter, named, position_of, shape_for, word_at


def _spread_up(m: Module, bits: Value, name: str) -> Value:
    """Bit n says if any of bits 0 .. n is set. A tree of fours is faster than a carry chain."""
    if len(bits) == 1:
        return bits
    groups = [bits[start : start + 4] for start in range(0, len(bits), 4)]
    spread = _spread_up(m, named(m, Cat(each.any() for each in groups), name), f"{name}_up")
    below = named(m, Cat(0, spread[:-1]), f"{name}_below")
    return Cat(
        below[n] | each[: k + 1].any() for n, each in enumerate(groups) for k in range(len(each))
    )


def _several(bits: Value) -> Value:
    """Whether two or more bits are set, as a shallow tree."""
    if len(bits) < 2:
        return Const(0)
    low, high = bits[: len(bits) // 2], bits[len(bits) // 2 :]
    return _several(low) | _several(high) | (low.any() & high.any())


class FrameReader(wiring.Component):
    """Emits one entry for each non-zero input, and then a `last` entry of value 0.

    A beat takes one cycle, and one more for each non-zero input in it. An entry comes out `latency`
    cycles after its turn. `status` goes with the `last` entry. Inputs that a short frame lacks,
    even in part, count as 0, and beats past the end of a long one are dropped.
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
        final_base = frame.inputs_before(frame.beats - 1)
        next_base = counter(final_base + 1, "next_base")
        past_end = Signal()
        final = Signal(init=frame.beats == 1, name="final_beat")
        restart = i.payload.last | final
        aligned, stride = i.payload.data, slots
        before_final = next_base == frame.inputs_before(frame.beats - 2)
        if frame.splits_slots:
            odd = Signal()
            low_byte = Signal(8, reset_less=True)
            with m.If(i.valid & i.ready):
                m.d.sync += [odd.eq(~odd & ~restart), low_byte.eq(aligned[-8:])]
            aligned = named(m, Mux(odd, Cat(low_byte, aligned), aligned[:-8]), "aligned")
            stride = Mux(odd, slots, slots - 1)
            before_final &= odd == frame.beats % 2

        values = [aligned.word_select(n, frame.slot_bits)[:bits] for n in range(slots)]
        in_final_beat = (1 << frame.format.size - final_base) - 1
        nonzero = named(m, Cat(value.any() for value in values), "nonzero")
        wanted = named(m, Mux(final, nonzero & in_final_beat, nonzero), "wanted")

        base = Signal.like(next_base, name="base", reset_less=True)
        held = Signal(slots * bits, reset_less=True)
        status = Signal.like(self.status, name="frame_status", reset_less=True)
        pending = Signal(slots, reset_less=True)
        ending = Signal()
        rest = named(m, pending & Cat(0, _spread_up(m, pending, "earlier"))[:slots], "rest")
        scanned = Signal(init=1)

        hit = Signal(slots, reset_less=True)
        hit_status = Signal.like(status, name="hit_status")
        hit_valid = Signal()
        hit_last = Signal(reset_less=True)
        slot = named(m, position_of(hit), "slot")

        m.d.comb += i.ready.eq(o.ready & scanned)
        with m.If(o.ready):
            m.d.sync += [
                pending.eq(rest),
                scanned.eq(~_several(pending)),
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
                pending.eq(wanted),
                scanned.eq(~i.valid | past_end | ~wanted.any()),
                ending.eq(i.valid & i.payload.last),
                held.eq(Cat(values)),
                base.eq(next_base),
                status.eq(Mux(past_end, Status.LONG, Mux(final, Status.OK, Status.SHORT))),
            ]
        with m.If(i.valid & i.ready):
            m.d.sync += [
                next_base.eq(Mux(restart, 0, next_base + stride)),
                final.eq(Mux(restart, frame.beats == 1, before_final)),
                past_end.eq(~i.payload.last & (past_end | final)),
            ]
        return m
