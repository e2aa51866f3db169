"""From a head's records to the beats of a result frame."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.framing import ResultFrame, Status, beats
from shiftpair_hw.logic import counter, flow, named, shape_for, step, word_at


class FrameWriter(wiring.Component):
    """Buffers `frames` results, so that nothing before it ever has to stall.

    A producer starts a result only while there is `room`, and pulses `claim` once it has started
    the last of it. Statuses may come early, up to `early_statuses` ahead of the claims. A record's
    first beat is offered `latency` cycles after the record came.
    """

    frames = 2
    latency = 2

    def __init__(self, frame: ResultFrame, *, early_statuses: int) -> None:
        self._frame, self._statuses = frame, self.frames + early_statuses
        super().__init__(
            {
                "i": In(flow(frame.record)),
                "status": In(flow(shape_for(Status))),
                "room": Out(1),
                "claim": In(1),
                "o": Out(beats(frame.bus_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        frame, o = self._frame, self.o
        m.submodules.records = records = fifo.SyncFIFOBuffered(
            width=frame.record.size, depth=self.frames * frame.records + 1
        )
        m.submodules.statuses = statuses = fifo.SyncFIFO(
            width=len(self.status.payload), depth=self._statuses
        )
        for queue, source in ((records, self.i), (statuses, self.status)):
            m.d.comb += [queue.w_data.eq(source.payload), queue.w_en.eq(source.valid)]

        padded = Signal(frame.beats_per_record * frame.bus_bits)
        fields = []
        for name, size in frame.field_bytes.items():
            # Assignment extends a signed field with its sign.
            fields.append(Signal(8 * size, name=name))
            m.d.comb += fields[-1].eq(Value.cast(frame.record(records.r_data)[name]))
        m.d.comb += padded.eq(Cat(fields))

        beat, record = counter(frame.beats_per_record, "beat"), counter(frame.records, "record")
        closing = Signal()
        sent = named(m, o.valid & o.ready, "sent")
        m.d.comb += [
            o.valid.eq(Mux(closing, statuses.r_rdy, records.r_rdy)),
            o.payload.data.eq(Mux(closing, statuses.r_data, word_at(padded, beat, frame.bus_bits))),
            o.payload.last.eq(closing),
            records.r_en.eq(sent & ~closing & (beat == frame.beats_per_record - 1)),
            statuses.r_en.eq(sent & closing),
        ]
        with m.If(sent & ~closing):
            m.d.sync += step(beat, frame.beats_per_record)
        with m.If(records.r_en):
            m.d.sync += [step(record, frame.records), closing.eq(record == frame.records - 1)]
        with m.If(statuses.r_en):
            m.d.sync += closing.eq(0)

        claimed = counter(self.frames + 1, "claimed")
        m.d.sync += claimed.eq(claimed + self.claim - statuses.r_en)
        m.d.comb += self.room.eq(claimed != self.frames)
        return m
