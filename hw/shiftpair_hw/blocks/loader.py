"""The load port: it checks a weight image, and deals its words to the blocks."""

import zlib
from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import crc, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.framing import beats, ceil_div
from shiftpair_hw.logic import counter, delayed, lookup, named

SIGNATURE_BYTES = 8
_CRC_BYTES = 4
_MAX_IN_FLIGHT = 31


def image_of(signature: bytes, parts: Mapping[str, Contents]) -> bytes:
    """The signature, every word in whole little-endian bytes, and the CRC-32 of all that."""
    body = signature + b"".join(
        (word % (1 << part.shape.width)).to_bytes(ceil_div(part.shape.width, 8), "little")
        for part in parts.values()
        for word in part.words
    )
    return body + zlib.crc32(body).to_bytes(_CRC_BYTES, "little")


def occupancy(m: Module, beat_in: Value, last_in: Value, result_out: Value) -> tuple[Value, Value]:
    """Whether a frame is still coming in after this cycle, and whether none is in at all."""
    inside = Signal()
    in_flight = counter(_MAX_IN_FLIGHT + 1, "in_flight")
    stays_inside = named(m, Mux(beat_in, ~last_in, inside), "stays_inside")
    entered = delayed(m, beat_in & last_in, "entered", reset=True)
    finished = delayed(m, result_out, "finished", reset=True)
    m.d.sync += [inside.eq(stays_inside), in_flight.eq(in_flight + entered - finished)]
    return stays_inside, named(m, ~inside & ~entered & (in_flight == 0), "empty")


class Loader(wiring.Component):
    """Takes an image on `i`, a byte in two cycles, and has an output flow for each of `parts`.

    `loaded` falls when an image starts, and rises after one of the right signature, length and
    CRC. A reset abandons an image that is on its way, and keeps one that is in.

    Samples may pass only while `open`. An image waits until none is inside: `beat_in` and `last_in`
    tell of the beats that pass, and `result_out` of each result's end.
    """

    delay = "a word is given 2 cycles after its last byte"

    def __init__(self, signature: bytes, parts: Mapping[str, Contents]) -> None:
        self._signature, self._parts = signature, parts
        flags = {name: In(1) for name in ("beat_in", "last_in", "result_out")}
        super().__init__(
            {"i": In(beats(8)), **flags, "open": Out(1), "loaded": Out(1)}
            | {name: Out(part.signature) for name, part in parts.items()}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, parts = self.i, self._parts.values()
        busy = Signal()
        starting = Signal()
        loaded = Signal(name="is_loaded", reset_less=True)
        stays_inside, empty = occupancy(m, self.beat_in, self.last_in, self.result_out)
        m.d.sync += [
            self.open.eq(loaded & ~busy & (stays_inside | ~i.valid)),
            starting.eq(i.valid & ~busy & ~starting & ~self.open & empty),
        ]
        m.d.comb += self.loaded.eq(loaded)

        taken = named(m, i.valid & i.ready, "taken")
        valid = delayed(m, taken, "valid", reset=True)
        byte = delayed(m, i.payload.data, "byte")
        # The image's fields: the signature, each part, the CRC, and any excess.
        sizes = [1, *(ceil_div(part.shape.width, 8) for part in parts), 1, 1]
        counts = [SIGNATURE_BYTES, *(len(part.words) for part in parts), _CRC_BYTES, 1]
        field, address = counter(len(sizes), "field"), counter(max(counts), "address")
        bytes_left = counter(max(sizes), "bytes_left")
        word = Signal(8 * max(sizes), reset_less=True)
        wrong = Signal()
        # The idle cycle between two bytes lets these be registers.
        whole_word = delayed(m, bytes_left == 0, "whole_word")
        last_word = delayed(m, address == lookup([n - 1 for n in counts], field), "last_word")
        past_end = delayed(m, field == len(sizes) - 1, "past_end")
        expected = delayed(m, lookup(list(self._signature), address[:3]), "expected")
        with m.If(valid):
            m.d.sync += [word.eq(Cat(word[8:], byte)), bytes_left.eq(bytes_left - 1)]
            with m.If(past_end | ((field == 0) & (byte != expected))):
                m.d.sync += wrong.eq(1)
            with m.If(whole_word & ~past_end):
                own, next_ = (lookup([n - 1 for n in sizes[k:]], field) for k in (0, 1))
                m.d.sync += [
                    address.eq(Mux(last_word, 0, address + 1)),
                    field.eq(field + last_word),
                    bytes_left.eq(Mux(last_word, next_, own)),
                ]
        written = delayed(m, address, "written")
        for number, name in enumerate(self._parts, 1):
            port = getattr(self, name)
            m.d.sync += port.valid.eq(valid & whole_word & (field == number))
            m.d.comb += [
                port.payload.address.eq(written),
                port.payload.data.eq(word[-8 * sizes[number] :]),
            ]

        m.submodules.checksum = checksum = crc.catalog.CRC32_ISO_HDLC(8).create()
        m.d.comb += [checksum.start.eq(starting), checksum.data.eq(byte), checksum.valid.eq(valid)]
        matches = delayed(m, checksum.match_detected, "matches")
        with m.If(taken):
            m.d.sync += i.ready.eq(0)
        with m.If(delayed(m, taken & ~i.payload.last, "going_on", reset=True)):
            m.d.sync += i.ready.eq(1)
        with m.If(delayed(m, taken & i.payload.last, "ended", 3, reset=True)):
            m.d.sync += [loaded.eq(past_end & matches & ~wrong), busy.eq(0)]
        with m.If(starting):
            m.d.sync += [loaded.eq(0), busy.eq(1), i.ready.eq(1), wrong.eq(0)]
            m.d.sync += [field.eq(0), address.eq(0), bytes_left.eq(0)]
        return m
