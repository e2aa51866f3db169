"""The memory that holds every feature map."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.store import LARGE
from shiftpair_hw.logic import flow, named, shape_for
from shiftpair_hw.maps.walks import MapLayout
from shiftpair_hw.netlist.printer import BLANK


def reads(maps: MapLayout) -> wiring.Signature:
    """While `fresh`, `data` is the word at the last `address` that came with `enable`."""
    return wiring.Signature(
        {
            "address": Out(shape_for([maps.words - 1])),
            "enable": Out(1),
            "data": In(data.ArrayLayout(maps.bits, maps.word)),
            "fresh": In(1),
        }
    )


def writes(maps: MapLayout) -> stream.Signature:
    word = {"address": shape_for([maps.words - 1]), "data": maps.bits * maps.word}
    return flow(data.StructLayout(word))


class MapStore(wiring.Component):
    """Reads and writes a word a cycle. It starts blank.

    In `large` RAM, which has one port, a write takes the place of a read. That read is then
    repeated, so `fresh` is low for the one cycle after each write. The top `spill` bits of its
    words then lie in block RAM, which may save a large RAM that they would barely use.
    """

    latency = 1

    def __init__(self, maps: MapLayout, *, large: bool = False, spill: int = 0) -> None:
        self._words, self._large, self._spill = maps.words, large, spill
        super().__init__({"read": In(reads(maps)), "write": In(writes(maps))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        asked, given = self.read, self.write.payload
        if self._large:
            wanted = Signal.like(asked.address, name="wanted", reset_less=True)
            with m.If(asked.enable):
                m.d.sync += wanted.eq(asked.address)
            m.d.sync += asked.fresh.eq(~self.write.valid)
            reading = Mux(asked.enable, asked.address, wanted)
            read_at = write_at = named(m, Mux(self.write.valid, given.address, reading), "address")
            enable = ~self.write.valid
        else:
            m.d.comb += asked.fresh.eq(1)
            read_at, write_at, enable = asked.address, given.address, asked.enable

        def part(name: str, bits: Value, attributes: dict[str, Any]) -> Value:
            m.submodules[name] = words = memory.Memory(
                shape=len(bits),
                depth=max(2, self._words),
                init=[],
                attrs={BLANK: "yes"} | attributes,
            )
            read = words.read_port()
            write = words.write_port()
            m.d.comb += [read.addr.eq(read_at), read.en.eq(enable), write.addr.eq(write_at)]
            m.d.comb += [write.data.eq(bits), write.en.eq(self.write.valid)]
            return read.data

        own = len(given.data) - self._spill
        parts = [part("words", given.data[:own], LARGE if self._large else {"no_rw_check": 1})]
        if self._spill:
            parts.append(part("spilled_words", given.data[own:], {}))
        m.d.comb += asked.data.eq(Cat(parts))
        return m
