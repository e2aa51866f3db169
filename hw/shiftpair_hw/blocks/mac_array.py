"""The shift-and-add accumulators."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.pair_decoder import PairDecoder
from shiftpair_hw.logic import counter, delayed, flow, named, shape_for


class Lane(wiring.Component):
    """`total += ±(x << a) ± (x << b)`, Costa's eq. (8), one weight a cycle.

    `x`, `minus_x` and `pair` lead `add` by `latency` cycles: one to shift, one to add the terms.
    `flush`, which excludes `add`, moves the total to `held` and clears it. At other times `held`
    follows `behind`, so a row of lanes is a shift register.
    """

    latency = 2

    def __init__(self, *, x_shape: Shape, pair: data.ArrayLayout, total_shape: Shape) -> None:
        super().__init__(
            {
                "x": In(x_shape),
                "minus_x": In(x_shape),
                "pair": In(pair),
                "add": In(1),
                "flush": In(1),
                "behind": In(total_shape),
                "held": Out(total_shape),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        terms = []
        for name, term in zip("ab", self.pair, strict=True):
            operand = named(m, Mux(term.negative, self.minus_x, self.x), f"operand_{name}")
            shifted = Mux(term.place.any(), (operand << term.place).shift_right(1), 0)
            terms.append(delayed(m, shifted, f"term_{name}"))
        product = delayed(m, terms[0] + terms[1], "product")

        total = Signal.like(self.held, name="total")
        with m.If(self.flush):
            m.d.sync += total.eq(0)
        with m.Elif(self.add):
            m.d.sync += total.eq(total + product)
        m.d.comb += self.held.eq(delayed(m, Mux(self.flush, total, self.behind), "drain"))
        return m


def operation(x_shape: Shape, decoder: PairDecoder, lanes: int) -> data.StructLayout:
    """One cycle of a `MacArray`: `add` a weighted `x`, or `flush` the first `count` lanes."""
    return data.StructLayout(
        {
            "add": 1,
            "flush": 1,
            "x": x_shape,
            "book": decoder.book_shape,
            "count": shape_for([lanes]),
        }
    )


class MacArray(wiring.Component):
    """`lanes` accumulators that share one input a cycle, each with its own weight in `codes`.

    `latency` cycles after a flush the totals leave on `o`, one a cycle from lane 0, while the lanes
    already work on the next pass. Two flushes must be at least the first one's `count` apart.
    """

    def __init__(
        self, *, lanes: int, x_shape: Shape, decoder: PairDecoder, total_shape: Shape
    ) -> None:
        self._lanes, self._decoder, self._total_shape = lanes, decoder, total_shape
        self._decoding = 0 if decoder.is_wiring else 1
        self.latency = self._decoding + 1 + Lane.latency + 1
        super().__init__(
            {
                "i": In(operation(x_shape, decoder, lanes)),
                "codes": In(decoder.code_bits * lanes),
                "o": Out(flow(total_shape)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, decoder = self.i, self._decoder
        x_shape = (-i.x).shape()
        x = delayed(m, i.x, "x", self._decoding + 1)
        minus_x = delayed(m, -i.x, "minus_x", self._decoding + 1)
        add = delayed(m, i.add, "add", self.latency - 1, reset=True)
        flush = delayed(m, i.flush, "flush", self.latency - 1, reset=True)
        book = delayed(m, i.book, "book")

        behind = 0
        for number in reversed(range(self._lanes)):
            lane = Lane(x_shape=x_shape, pair=decoder.pair, total_shape=self._total_shape)
            m.submodules[f"lane_{number}"] = lane
            code = delayed(m, self.codes.word_select(number, decoder.code_bits), f"code_{number}")
            m.d.comb += [
                lane.pair.eq(delayed(m, decoder(code, book), f"pair_{number}", self._decoding)),
                lane.x.eq(x),
                lane.minus_x.eq(minus_x),
                lane.add.eq(add),
                lane.flush.eq(flush),
                lane.behind.eq(behind),
            ]
            behind = lane.held

        left = counter(self._lanes + 1, "left")
        count = delayed(m, i.count, "count", self.latency - 1)
        with m.If(flush):
            m.d.sync += left.eq(count)
        with m.Elif(self.o.valid):
            m.d.sync += left.eq(left - 1)
        m.d.comb += [self.o.valid.eq(left.any()), self.o.payload.eq(behind)]
        return m
