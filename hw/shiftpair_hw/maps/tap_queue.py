"""Hands a depthwise or pooling layer's taps to the sequencer, as a list would."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.nonzero_list import NonZeroList, replay
from shiftpair_hw.logic import counter, delayed, exceeds, named, registered_lookup, shape_for
from shiftpair_hw.maps.walks import MapLayout


def taps(maps: MapLayout) -> stream.Signature:
    """A value for each channel of a group. A tap that is not `inside` the map is padding."""
    values = data.ArrayLayout(maps.bits, maps.columns)
    return stream.Signature(data.StructLayout({"values": values, "inside": 1, "last": 1}))


def replayed_taps(maps: MapLayout) -> wiring.Signature:
    rows = max(layer.inputs for layer in maps.model.layers if layer.operation != "full")
    return replay(rows, data.ArrayLayout(maps.bits, maps.columns))


class TapQueue(wiring.Component):
    """A window's taps are one list, which is read once: each must be fetched when `available`.

    The index counts the taps, and for pooling stays 0. Max pooling gives only one entry, with each
    channel's greatest value. A tap is available `latency` cycles after it came.
    """

    latency = 1

    def __init__(self, maps: MapLayout) -> None:
        self._maps = maps
        layer = In(shape_for([len(maps.walks) - 1]))
        super().__init__({"layer": layer, "i": In(taps(maps)), "o": Out(replayed_taps(maps))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, model = self.i, self.o, self._maps.model
        operations = [layer.operation for layer in model.layers]

        weighted, greatest = (
            registered_lookup(m, [each == operation for each in operations], self.layer, name)
            for operation, name in (("depthwise", "weighted"), ("max pool", "greatest"))
        )
        tap = Signal.like(i.payload, name="tap", reset_less=True)
        waiting, offered = Signal(name="waiting"), Signal(name="offered")
        closed = Signal()
        taken = named(m, waiting & ~closed, "taken")
        m.d.comb += [i.ready.eq(~closed), o.exhausted.eq(closed), o.available.eq(offered & ~closed)]
        with m.If(~closed):
            m.d.sync += [
                waiting.eq(i.valid),
                offered.eq(i.valid & (i.payload.last | ~greatest)),
                tap.eq(i.payload),
                tap["values"].eq(Mux(i.payload.inside, i.payload["values"], 0)),
            ]
        m.d.sync += closed.eq(Mux(closed, ~o.rewind, waiting & tap.last))

        index = counter(1 << len(o.index), "index")
        with m.If(taken):
            m.d.sync += index.eq(Mux(tap.last | ~weighted, 0, index + 1))
        kept = Signal.like(tap["values"], name="kept", reset_less=True)
        if "max pool" in operations:
            seen = Signal()
            signs = [self._maps.signed[place.source] for place in model.geometries]
            is_signed = registered_lookup(m, signs, self.layer, "is_signed")
            with m.If(taken):
                m.d.sync += seen.eq(greatest & ~tap.last & (seen | tap.inside))
            for new, old in zip(tap["values"], kept, strict=True):
                # With its top bit inverted, a signed value orders as an unsigned one does.
                greater = exceeds(*(Cat(each[:-1], each[-1] ^ is_signed) for each in (new, old)))
                with m.If(~seen | (taken & tap.inside & greater)):
                    m.d.sync += old.eq(new)
        else:
            m.d.sync += kept.eq(tap["values"])
        m.d.comb += [
            o.index.eq(delayed(m, index, "fetched_index", NonZeroList.read_latency)),
            o.value.eq(delayed(m, kept, "fetched", NonZeroList.read_latency - 1)),
        ]
        return m
