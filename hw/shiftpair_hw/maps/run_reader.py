"""Reads each run from the maps, a word a cycle, and sends it on."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from shiftpair_hw.blocks.scanner import chunks
from shiftpair_hw.logic import flow, is_below, named
from shiftpair_hw.maps.map_store import reads
from shiftpair_hw.maps.tap_queue import taps
from shiftpair_hw.maps.walker import runs
from shiftpair_hw.maps.walks import MapLayout


def window_chunk(maps: MapLayout) -> dict[str, int]:
    return {"slots": maps.word, "bits": maps.bits, "ways": maps.ways, "rows": maps.list_size}


class RunReader(wiring.Component):
    """Takes `runs`, and gives their words as `chunks`, or while `by_taps` as `taps`.

    A residual's groups leave on `residuals`, and nothing is read while there is no `room` for
    them. A run takes a cycle for each word, and comes out `latency` cycles after it went in.
    """

    latency = 3

    def __init__(self, maps: MapLayout) -> None:
        self._maps, self._slot_bits = maps, exact_log2(maps.word)
        ports = {"i": In(runs(maps)), "by_taps": In(1), "room": In(1), "read": Out(reads(maps))}
        if maps.list_size:
            ports["chunks"] = Out(chunks(**window_chunk(maps)))
        if maps.columns:
            ports["taps"] = Out(taps(maps))
        if maps.residual_group:
            ports["residuals"] = Out(flow(data.ArrayLayout(maps.bits, maps.residual_group)))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        maps, run, low = self._maps, self.i.payload, self._slot_bits
        outputs = [getattr(self, name) for name in ("chunks", "taps") if hasattr(self, name)]
        ready = named(m, Cat(each.ready for each in outputs).all(), "ready")
        arrived = named(m, self.read.fresh & self.room, "arrived")
        moving = named(m, ready & arrived, "moving")

        # The run whose words are being asked for. `own` counts them down.
        own = Signal.like(run, name="own", reset_less=True)
        walking, final = Signal(name="walking"), Signal(init=1, name="final_word")
        word, skipped, further = own.address[low:], own.first[low:], own.last[low:]
        empty = run.outside | run.residual | is_below(run.last, 0)
        m.d.comb += self.i.ready.eq(moving & final)
        with m.If(self.i.ready):
            m.d.sync += [
                own.eq(run),
                own.outside.eq(empty),
                walking.eq(self.i.valid),
                final.eq(~self.i.valid | empty | ~run.last[low:].any()),
            ]
        with m.Elif(moving):
            m.d.sync += [word.eq(word + 1), further.eq(further - 1), final.eq(further == 1)]
            with m.If(skipped.any()):
                m.d.sync += skipped.eq(skipped - 1)
            with m.Else():
                m.d.sync += own.first.eq(0)
        m.d.comb += [self.read.address.eq(word), self.read.enable.eq(moving)]
        slots = range(maps.word)
        from_first = Const((1 << maps.word) - 1) << own.first[:low]
        wanted = Cat(from_first[n] & (~final | ~is_below(own.last[:low], n)) for n in slots)

        # The word that the memory is reading, and then the word that it gave.
        tag = data.StructLayout(
            {"offset": max(1, low), "index": len(run.origin), "ends": 1, "residual": 1}
        )
        asked, given = (Signal(tag, name=name, reset_less=True) for name in ("asked", "given"))
        asking, giving = Signal(name="asking"), Signal(name="giving")
        mask = Signal(maps.word, reset_less=True)
        values = Signal(data.ArrayLayout(maps.bits, maps.word), reset_less=True)
        with m.If(moving):
            m.d.sync += [
                asking.eq(walking),
                mask.eq(Mux(own.outside | skipped.any(), 0, wanted)),
                asked.offset.eq(own.address[:low]),
                asked.index.eq(own.origin + word.shift_left(low)),
                asked.ends.eq(own.ends_window & final),
                asked.residual.eq(own.residual),
            ]
        with m.If(ready):
            m.d.sync += [giving.eq(asking & arrived), given.eq(asked), values.eq(self.read.data)]
        window = giving & ~given.residual & ready

        if maps.list_size:
            found = [named(m, mask[n] & self.read.data[n].any(), f"counts{n}") for n in slots]
            found = self._by_way(m, "counts", found, asked.index)
            nonzero = Signal(maps.word, reset_less=True)
            with m.If(ready):
                m.d.sync += nonzero.eq(Cat(found))
            chunk, way_bits = self.chunks.payload, exact_log2(maps.ways)
            m.d.comb += [
                self.chunks.valid.eq(giving & ~given.residual & ~self.by_taps),
                chunk["values"].eq(Cat(self._by_way(m, "value", list(values), given.index))),
                chunk.nonzero.eq(nonzero),
                chunk.base.eq(given.index[way_bits:]),
                chunk.carry.eq(Cat(given.index[:way_bits] > way for way in range(maps.ways))),
                chunk.last.eq(given.ends),
            ]
        groups = [walk.length for walk in maps.walks if walk.by_taps]
        groups += [maps.residual_group] * bool(maps.residual_group)
        selected = self._from_offset(m, list(values), given.offset, min(groups, default=maps.word))
        if maps.columns:
            inside = Signal(reset_less=True)
            with m.If(ready):
                m.d.sync += inside.eq(mask.any())
            m.d.comb += [
                self.taps.valid.eq(window & self.by_taps),
                self.taps.payload["values"].eq(Cat(selected)),
                self.taps.payload.inside.eq(inside),
                self.taps.payload.last.eq(given.ends),
            ]
        if maps.residual_group:
            m.d.comb += [
                self.residuals.valid.eq(giving & given.residual & ready),
                self.residuals.payload.eq(Cat(selected)),
            ]
        return m

    def _by_way(self, m: Module, name: str, slots: list[Value], index: Value) -> list[Value]:
        """Turns each row of slots so that every value lies in the way of its own index."""
        ways = self._maps.ways
        for bit in range(exact_log2(ways)):
            turned = [
                Mux(index[bit], slots[n - n % ways + (n - (1 << bit)) % ways], slot)
                for n, slot in enumerate(slots)
            ]
            slots = [named(m, each, f"{name}{n}_turn{bit}") for n, each in enumerate(turned)]
        return slots

    def _from_offset(self, m: Module, slots: list[Value], offset: Value, least: int) -> list[Value]:
        """Brings the group at `offset` down to slot 0. Its size, `least` or more, divides that."""
        for bit in reversed(range(exact_log2(least), self._slot_bits)):
            half = 1 << bit
            lower = [Mux(offset[bit], slots[n + half], slots[n]) for n in range(half)]
            slots = [named(m, v, f"half{bit}_{n}") for n, v in enumerate(lower)] + slots[half:]
        return slots
