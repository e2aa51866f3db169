"""From the beats of a frame to its inputs."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from shiftpair_hw.blocks.scanner import chunks
from shiftpair_hw.framing import InputFrame, Status, beats, ceil_div
from shiftpair_hw.logic import counter, named, shape_for


class FrameReader(wiring.Component):
    """Restates each beat, within its cycle, as one of `chunks`. The last one's tag is the status.

    Nothing is `nonzero` past the sample's end, in a long frame too. Where slots lie across beats,
    the top slot of every other chunk is empty, and `whole` is low. `ways` divides a beat's slots.
    """

    latency = 0

    def __init__(self, frame: InputFrame, ways: int = 1) -> None:
        self._frame, self._ways = frame, ways
        chunk = chunks(**self.chunk(frame, ways))
        super().__init__({"i": In(beats(frame.bus_bits)), "o": Out(chunk), "whole": Out(1)})

    @staticmethod
    def slots(frame: InputFrame, ways: int) -> int:
        return min(frame.slots_per_beat, ceil_div(frame.format.size, ways) * ways)

    @classmethod
    def chunk(cls, frame: InputFrame, ways: int) -> dict[str, int]:
        """The keywords of its `chunks`, and of their scanner."""
        return {
            "slots": cls.slots(frame, ways),
            "bits": frame.format.bits,
            "ways": ways,
            "rows": ceil_div(frame.format.size, ways),
            "tag_bits": shape_for(Status).width,
        }

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, frame = self.i, self.o, self._frame
        slots, bits = frame.slots_per_beat, frame.format.bits
        final_base = frame.inputs_before(frame.beats - 1)
        base = counter(final_base + 1, "base")
        past_end = Signal()
        final = Signal(init=frame.beats == 1, name="final_beat")
        restart = i.payload.last | final
        aligned, stride, whole = i.payload.data, slots, 1
        before_final = base == frame.inputs_before(frame.beats - 2)
        if frame.splits_slots:
            odd = Signal()
            low_byte = Signal(8, reset_less=True)
            with m.If(i.valid & i.ready):
                m.d.sync += [odd.eq(~odd & ~restart), low_byte.eq(aligned[-8:])]
            aligned = named(m, Mux(odd, Cat(low_byte, aligned), aligned[:-8]), "aligned")
            stride, whole = Mux(odd, slots, slots - 1), odd | (len(o.payload.nonzero) < slots)
            before_final &= odd == frame.beats % 2

        used = range(len(o.payload.nonzero))
        values = [aligned.word_select(n, frame.slot_bits)[:bits] for n in used]
        in_final_beat = (1 << frame.format.size - final_base) - 1
        nonzero = named(m, Cat(value.any() for value in values), "nonzero")
        m.d.comb += [
            i.ready.eq(o.ready),
            o.valid.eq(i.valid),
            o.payload["values"].eq(Cat(values)),
            o.payload.nonzero.eq(Mux(past_end, 0, Mux(final, nonzero & in_final_beat, nonzero))),
            o.payload.base.eq(base[exact_log2(self._ways) :]),
            o.payload.last.eq(i.payload.last),
            o.payload.tag.eq(Mux(past_end, Status.LONG, Mux(final, Status.OK, Status.SHORT))),
            self.whole.eq(whole),
        ]
        with m.If(i.valid & i.ready):
            m.d.sync += [
                base.eq(Mux(restart, 0, base + stride)),
                final.eq(Mux(restart, frame.beats == 1, before_final)),
                past_end.eq(~i.payload.last & (past_end | final)),
            ]
        return m
