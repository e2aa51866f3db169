"""The register map's logic."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.bus.port import ACCESS
from shiftpair_hw.bus.registers import IDENTITY, REGISTERS, STATUS_BITS, WORD_BITS
from shiftpair_hw.framing import beats
from shiftpair_hw.logic import Countdown, counter, named, step, word_at


class RegisterFile(wiring.Component):
    """The registers of datasheet.md, between a bus and the core's streams.

    A write that has no room, and a read of a result that is not there, set a flag and change
    nothing else. So no access ever waits. `clear` asks for a cycle of the core's reset.
    """

    delay = "an access takes effect at the end of its cycle, and `irq` follows a cycle later"

    def __init__(self, *, bus_bits: int, model: int, image_bytes: int) -> None:
        self._words, self._model, self._image_bytes = bus_bits // WORD_BITS, model, image_bytes
        streams = {
            "samples": Out(stream.Signature(bus_bits)),
            "results": In(stream.Signature(bus_bits)),
        }
        streams |= {"image": Out(beats(8)), "loaded": In(1)} if image_bytes else {}
        super().__init__({"host": In(ACCESS), **streams, "clear": Out(1), "irq": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        write, read, given = self.host.write, self.host.read, self.host.write.payload.word
        writes, reads = (
            {name: valid & (register == number) for number, name in enumerate(REGISTERS)}
            for valid, register in (
                (named(m, write.valid & write.payload.whole, "writing"), write.payload.register),
                (read.valid, read.payload),
            )
        )
        lost_write = Signal()
        empty_read = Signal()
        interrupts = Signal(len(STATUS_BITS))
        sample_room = self._take_samples(m, writes["sample"])
        result = self._give_results(m, reads["result"])
        image_room = self._take_image(m, writes["image"]) if self._image_bytes else Const(0)
        bits = {"sample_room": sample_room, "result_ready": self.results.valid}
        bits |= {"image_room": image_room, "loaded": self.loaded if self._image_bytes else 1}
        bits |= {"lost_write": lost_write, "empty_read": empty_read}
        status = named(m, Cat(bits[name] for name in STATUS_BITS), "status")

        shown = {"identity": IDENTITY, "model": self._model, "status": status}
        shown |= {"interrupts": interrupts, "result": result}
        with m.Switch(read.payload):
            for name, word in shown.items():
                with m.Case(list(REGISTERS).index(name)):
                    m.d.comb += self.host.word.eq(word)

        is_lost = (writes["sample"] & ~sample_room) | (writes["image"] & ~image_room)
        raised = {"lost_write": is_lost | (write.valid & ~write.payload.whole)}
        raised |= {"empty_read": reads["result"] & ~self.results.valid}
        for name, event in raised.items():
            cleared = writes["status"] & given[list(STATUS_BITS).index(name)]
            m.d.sync += bits[name].eq(event | (bits[name] & ~cleared & ~self.clear))
        with m.If(writes["interrupts"]):
            m.d.sync += interrupts.eq(given)
        m.d.sync += [
            self.clear.eq(writes["control"] & given[0]),
            self.irq.eq((status & interrupts).any()),
        ]
        return m

    def _take_samples(self, m: Module, written: Value) -> Value:
        beat, filled = self.samples, counter(self._words, "sample_words")
        with m.If(beat.ready):
            m.d.sync += beat.valid.eq(0)
        with m.If(written & ~beat.valid):
            m.d.sync += beat.payload.eq(Cat(beat.payload[WORD_BITS:], self.host.write.payload.word))
            m.d.sync += [step(filled, self._words), beat.valid.eq(filled == self._words - 1)]
        with m.If(self.clear):
            m.d.sync += [filled.eq(0), beat.valid.eq(0)]
        return ~beat.valid

    def _give_results(self, m: Module, read: Value) -> Value:
        beat, given = self.results, counter(self._words, "result_words")
        m.d.comb += beat.ready.eq(read & (given == self._words - 1))
        with m.If(read & beat.valid):
            m.d.sync += step(given, self._words)
        with m.If(self.clear):
            m.d.sync += given.eq(0)
        return named(m, Mux(beat.valid, word_at(beat.payload, given, WORD_BITS), 0), "result")

    def _take_image(self, m: Module, written: Value) -> Value:
        """What the last word has beyond the image's end is dropped."""
        byte, left = self.image, Countdown("image_end", self._image_bytes)
        word = Signal(WORD_BITS, name="image_word", reset_less=True)
        place = counter(WORD_BITS // 8, "image_byte")
        m.d.comb += [byte.payload.data.eq(word), byte.payload.last.eq(left.last)]
        with m.If(written & ~byte.valid):
            m.d.sync += [word.eq(self.host.write.payload.word), place.eq(0), byte.valid.eq(1)]
        with m.If(byte.valid & byte.ready):
            m.d.sync += [word.eq(word[8:]), place.eq(place + 1), left.count()]
            m.d.sync += byte.valid.eq(~place.all() & ~left.last)
            with m.If(left.last):
                m.d.sync += left.start()
        with m.If(self.clear):
            m.d.sync += [byte.valid.eq(0), left.start()]
        return ~byte.valid
