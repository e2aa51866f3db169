"""Packs a sample's inputs, and each layer's codes, into the words of their maps."""

from math import gcd
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.scanner import chunks
from shiftpair_hw.framing import InputFrame, ceil_div
from shiftpair_hw.logic import Loop, counter, delayed, flow, lookup, named, step, word_at
from shiftpair_hw.maps.map_store import writes
from shiftpair_hw.maps.walks import MapLayout


def tensor_items(shape: Shape, width: int) -> stream.Signature:
    """A tensor's `values`, `width` at a time. `last` ends it."""
    return flow(data.StructLayout({"values": data.ArrayLayout(shape, width), "last": 1}))


def feed_width(maps: MapLayout, frame: InputFrame) -> int:
    """The most inputs a cycle that lie neither across beats nor across words."""
    slots = FrameReader.slots(frame, 1)
    return 1 if frame.splits_slots else gcd(maps.word, slots)


class InputFeeder(wiring.Component):
    """Gives one frame's inputs, `feed_width` a cycle, and the next frame's only after `finished`.

    It fills a short frame with zeros, and shows while it is `dropping` a long one's excess.
    """

    delay = "a beat's first inputs are given in its own cycle, or in the next"

    def __init__(self, maps: MapLayout, frame: InputFrame) -> None:
        self._frame, self._width = frame, feed_width(maps, frame)
        super().__init__(
            {
                "i": In(chunks(**FrameReader.chunk(frame, 1))),
                "whole": In(1),
                "finished": In(1),
                "dropping": Out(1),
                "o": Out(tensor_items(frame.shape, self._width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, form = self.i, self._frame.format
        parts = len(i.payload.nonzero) // self._width
        part = counter(parts, "part")
        item = Loop("item", [ceil_div(form.size, self._width)], Const(0))
        # Taking a frame; then dropping its excess, or filling what it lacked.
        vacant = Signal(init=1)
        dropping, filling = self.dropping, Signal(name="filling")
        last_part = named(m, part == parts - 1, "last_part")
        reading = named(m, (vacant & ~filling) | dropping, "reading")
        m.d.comb += i.ready.eq(reading & last_part)
        with m.If(i.valid & reading):
            m.d.sync += step(part, parts)
        present = i.valid & vacant & ~dropping & (self.whole | ~last_part)
        giving = named(m, present | filling, "giving")
        complete = named(m, giving & item.last, "complete")
        ending = named(m, i.valid & i.ready & i.payload.last, "ending")
        with m.If(complete):
            m.d.sync += item.restart()
        with m.Elif(giving):
            m.d.sync += item.count()
        values = word_at(i.payload["values"].as_value(), part, self._width * form.bits)
        m.d.sync += [
            vacant.eq((vacant | self.finished) & ~complete),
            dropping.eq((dropping | (complete & ~filling)) & ~ending),
            filling.eq((filling | (ending & ~dropping)) & ~complete),
            self.o.valid.eq(giving),
        ]
        given = Cat(Mux(filling, 0, values), item.last)
        m.d.comb += self.o.payload.eq(delayed(m, given, "given"))
        return m


class MapWriter(wiring.Component):
    """Takes each tensor but the last in turn: the sample on `inputs`, and the others on `codes`.

    A word is written in the cycle after its last values came. `written` marks a tensor's last word.
    """

    latency = 1

    def __init__(
        self, maps: MapLayout, frame: InputFrame, *, code_shape: Shape, drain: int
    ) -> None:
        self._maps = maps
        ports = {"inputs": In(tensor_items(frame.shape, feed_width(maps, frame)))}
        if len(maps.addresses) > 1:
            ports["codes"] = In(tensor_items(code_shape, drain))
        super().__init__(ports | {"o": Out(writes(maps)), "written": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        maps, addresses = self._maps, self._maps.addresses
        word = Signal(data.ArrayLayout(maps.bits, maps.word), reset_less=True)
        fills, ends = [], []
        for name in ("inputs", "codes") if len(addresses) > 1 else ("inputs",):
            source = getattr(self, name)
            values = list(source.payload["values"])
            place = Signal(maps.word // len(values), init=1, name=f"{name}_place")
            with m.If(source.valid):
                m.d.sync += place.eq(Mux(source.payload.last, 1, place.rotate_left(1)))
                for slot, stored in enumerate(word):
                    with m.If(place[slot // len(values)]):
                        m.d.sync += stored.eq(values[slot % len(values)])
            fills.append(source.valid & (place[-1] | source.payload.last))
            ends.append(source.valid & source.payload.last)
        m.d.sync += [self.o.valid.eq(Cat(fills).any()), self.written.eq(Cat(ends).any())]

        tensor = counter(len(addresses), "tensor")
        address = counter(maps.words, "address", init=addresses[0])
        with m.If(self.written):
            following = lookup([*addresses[1:], addresses[0]], tensor)
            m.d.sync += [step(tensor, len(addresses)), address.eq(following)]
        with m.Elif(self.o.valid):
            m.d.sync += address.eq(address + 1)
        m.d.comb += [self.o.payload.address.eq(address), self.o.payload.data.eq(word)]
        return m
