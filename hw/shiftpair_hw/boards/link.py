"""Between the UART's bytes and a core's frames."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.boards import protocol
from shiftpair_hw.framing import beats
from shiftpair_hw.logic import counter, flow, lookup, named, step, word_at

_PACKET_BYTE = data.StructLayout({"command": 8, "byte": 8, "ends": 1})


class Unpacker(wiring.Component):
    """Gives each byte of a packet's body with its `command`, and then an item that `ends` it."""

    latency = 1

    def __init__(self) -> None:
        super().__init__({"i": In(flow(8)), "o": Out(flow(_PACKET_BYTE))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        byte, item = self.i.payload, self.o.payload
        started = Signal()
        escaped = Signal()
        unescaped = Mux(byte == protocol.ESCAPED_END, protocol.END, protocol.ESCAPE)
        m.d.sync += self.o.valid.eq(0)
        with m.If(self.i.valid):
            m.d.sync += [
                started.eq(byte != protocol.END),
                escaped.eq(byte == protocol.ESCAPE),
                self.o.valid.eq(started & (byte != protocol.ESCAPE)),
                item.byte.eq(Mux(escaped, unescaped, byte)),
                item.ends.eq(byte == protocol.END),
            ]
            with m.If(~started):
                m.d.sync += item.command.eq(byte)
        return m


class Gatherer(wiring.Component):
    """Makes one frame of each packet of its `command`. A beat waits to learn if it is the last.

    A UART cannot be stalled, so a beat that is not taken in time is lost. `clear` drops it.
    """

    delay = "a beat is offered a cycle after the byte that follows it"

    def __init__(self, command: int, bus_bits: int) -> None:
        self._command, self._bytes = command, bus_bits // 8
        super().__init__({"i": In(flow(_PACKET_BYTE)), "clear": In(1), "o": Out(beats(bus_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        item, o = self.i.payload, self.o
        word = Signal(8 * self._bytes, reset_less=True)
        count = counter(self._bytes + 1, "count")
        full = named(m, count == self._bytes, "full")
        with m.If(o.ready | self.clear):
            m.d.sync += o.valid.eq(0)
        with m.If(self.i.valid & (item.command == self._command)):
            m.d.sync += [
                word.eq(Cat(word[8:], item.byte)),
                count.eq(Mux(item.ends, 0, Mux(full, 1, count + 1))),
            ]
            with m.If(full | item.ends):
                m.d.sync += [o.payload.data.eq(word), o.payload.last.eq(item.ends), o.valid.eq(1)]
        return m


class Answerer(wiring.Component):
    """Gives the bytes of each result beat or, after a pulse of `hello`, `greeting` and `loaded`."""

    latency = 0

    def __init__(self, greeting: bytes, bus_bits: int) -> None:
        self._greeting, self._bytes = greeting, bus_bits // 8
        ports = {"i": In(beats(bus_bits)), "hello": In(1), "loaded": In(1)}
        super().__init__(ports | {"o": Out(stream.Signature(8))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o, size = self.o, len(self._greeting)
        greeting = Signal()
        said, byte = counter(size + 1, "said"), counter(self._bytes, "byte")
        answer = Mux(said == size, self.loaded, lookup(list(self._greeting), said))
        m.d.comb += [
            o.valid.eq(greeting | self.i.valid),
            o.payload.eq(Mux(greeting, answer, word_at(self.i.payload.data, byte, 8))),
            self.i.ready.eq(o.ready & ~greeting & (byte == self._bytes - 1)),
        ]
        with m.If(self.hello):
            m.d.sync += [greeting.eq(1), said.eq(0), byte.eq(0)]
        with m.Elif(o.ready & greeting):
            m.d.sync += [said.eq(said + 1), greeting.eq(said != size)]
        with m.Elif(o.ready & o.valid):
            m.d.sync += step(byte, self._bytes)
        return m
