"""From a head's records to the beats of a result frame."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import fifo, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.framing import ResultFrame, Section, beats
from shiftpair_hw.logic import counter, flow, named, step, word_at


class FrameWriter(wiring.Component):
    """Buffers `frames` results, so that nothing before it ever has to stall.

    Each section of the frame has an input flow of its name, and a queue. A producer finishes a
    result only while there is `room`, and pulses `claim` when it has. A section may be written
    earlier than that, by as many frames as `early` says. A record's first beat is offered
    `latency` cycles after the record came.
    """

    frames = 2
    latency = 2

    def __init__(self, frame: ResultFrame, *, early: dict[str, int]) -> None:
        self._frame = frame
        self.depths = {
            name: section.count * (self.frames + early.get(name, 0))
            for name, section in frame.sections.items()
        }
        super().__init__(
            {name: In(flow(section.record)) for name, section in frame.sections.items()}
            | {"room": Out(1), "claim": In(1), "o": Out(beats(frame.bus_bits))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        frame, o = self._frame, self.o
        sections = frame.sections.values()
        turn = counter(len(sections), "turn")
        record = counter(max(section.count for section in sections), "record")
        beat = counter(max(map(frame.beats_per_record, sections)), "beat")
        sent = named(m, o.valid & o.ready, "sent")

        offers, record_ends, section_ends = [], [], []
        for number, (name, section) in enumerate(frame.sections.items()):
            # One entry more than is needed, since the queue's output register counts as one.
            queue = fifo.SyncFIFOBuffered(width=section.record.size, depth=self.depths[name] + 1)
            m.submodules[name] = queue
            source, mine = getattr(self, name), turn == number
            last_beat = named(
                m, mine & (beat == frame.beats_per_record(section) - 1), f"{name}_ends"
            )
            m.d.comb += [
                queue.w_data.eq(source.payload),
                queue.w_en.eq(source.valid),
                queue.r_en.eq(o.ready & last_beat),
            ]
            padded = self._padded(m, name, section, queue.r_data)
            offers += [word_at(padded, beat, frame.bus_bits), queue.r_rdy]
            record_ends.append(last_beat)
            section_ends.append(last_beat & (record == section.count - 1))

        record_done = named(m, Cat(record_ends).any(), "record_done")
        section_done = named(m, Cat(section_ends).any(), "section_done")
        m.d.comb += [
            Cat(o.payload.data, o.valid).eq(word_at(Cat(offers), turn, frame.bus_bits + 1)),
            o.payload.last.eq(section_ends[-1]),
        ]
        with m.If(sent):
            m.d.sync += beat.eq(Mux(record_done, 0, beat + 1))
            with m.If(section_done):
                m.d.sync += [record.eq(0), step(turn, len(sections))]
            with m.Elif(record_done):
                m.d.sync += record.eq(record + 1)

        claimed = counter(self.frames + 1, "claimed")
        m.d.sync += claimed.eq(claimed + self.claim - (sent & o.payload.last))
        m.d.comb += self.room.eq(claimed < self.frames)
        return m

    def _padded(self, m: Module, name: str, section: Section, bits: Value) -> Value:
        """A record with each field in whole bytes, in whole beats."""
        fields = []
        for field, size in section.field_bytes.items():
            # Assignment extends a signed field with its sign.
            fields.append(Signal(8 * size, name=f"{field}_bytes"))
            m.d.comb += fields[-1].eq(section.record(bits)[field])
        width = self._frame.beats_per_record(section) * self._frame.bus_bits
        padded = Signal(width, name=f"{name}_beats")
        m.d.comb += padded.eq(Cat(fields))
        return padded
