"""The shift-and-add accumulators."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.pair_decoder import PairDecoder
from shiftpair_hw.logic import counter, delayed, flow, gated, group, named, shape_for, step, word_at


def lane_latency(terms: int) -> int:
    """A cycle to shift, and one for each level of the tree that adds the terms."""
    return 1 + (terms - 1).bit_length()


class Lane(wiring.Component):
    """`total += ±(x << a) ± (x << b)`, Costa's eq. (8), for `ways` inputs and weights a cycle.

    `x`, `minus_x` and `pair` lead `add` by `latency` cycles. `flush`, which excludes `add`, moves
    the total to `held` and clears it. At other times `held` follows `behind` unless told to `hold`,
    so a row of lanes is a shift register.
    """

    def __init__(
        self, *, x_shape: Shape, pair: data.ArrayLayout, total_shape: Shape, ways: int = 1
    ) -> None:
        self.latency = lane_latency(ways * pair.length)
        super().__init__(
            {
                "x": In(data.ArrayLayout(x_shape, ways)),
                "minus_x": In(data.ArrayLayout(x_shape, ways)),
                "pair": In(data.ArrayLayout(pair, ways)),
                "add": In(1),
                "flush": In(1),
                "hold": In(1),
                "behind": In(total_shape),
                "held": Out(total_shape),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        terms = []
        for way, (x, minus_x, pair) in enumerate(zip(self.x, self.minus_x, self.pair, strict=True)):
            for name, term in zip((f"a{way}", f"b{way}"), pair, strict=False):
                operand = named(m, Mux(term.negative, minus_x, x), f"operand_{name}")
                shifted, present = (operand << term.place).shift_right(1), term.place.any()
                # A register's own reset clears a term for nothing, where terms are few.
                kept = gated(shifted, present) if len(self.x) > 1 else Mux(present, shifted, 0)
                terms.append(delayed(m, kept, f"term_{name}"))
        while len(terms) > 1:
            pairs = enumerate(zip(terms[0::2], terms[1::2], strict=True))
            terms = [delayed(m, a + b, f"part{n}_of_{len(terms) // 2}") for n, (a, b) in pairs]
        product = named(m, terms[0], "product")

        total = Signal.like(self.held, name="total")
        drain = Signal.like(self.held, name="drain", reset_less=True)
        with m.If(self.flush):
            m.d.sync += [total.eq(0), drain.eq(total)]
        with m.Else():
            with m.If(self.add):
                m.d.sync += total.eq(total + product)
            with m.If(~self.hold):
                m.d.sync += drain.eq(self.behind)
        m.d.comb += self.held.eq(drain)
        return m


@dataclass(frozen=True, kw_only=True)
class ArrayShape:
    """`lanes` take `ways` inputs a cycle, and drain `drain` at a time.

    Way 0 has `columns` inputs, and lane n takes number n % columns: a depthwise layer gives each
    its own. A slow drain gives an item every `interval` cycles.
    """

    lanes: int
    x_shape: Shape
    decoder: PairDecoder
    total_shape: Shape
    ways: int = 1
    columns: int = 1
    drain: int = 1
    interval: int = 1

    @property
    def operation(self) -> data.StructLayout:
        """One cycle: `add` the weighted `x`, or `flush` and then drain for `count` cycles.

        `x` holds way 0's columns and then the other ways. A `narrow` drain fills only slot 0.
        """
        return data.StructLayout(
            {
                "add": 1,
                "flush": 1,
                "x": data.ArrayLayout(self.x_shape, self.columns + self.ways - 1),
                "book": self.decoder.book_shape,
                "count": shape_for([self.lanes * self.interval]),
                "narrow": 1,
                "slow": 1,
            }
        )

    @property
    def latency(self) -> int:
        """From a flush to its first total."""
        decoding = not self.decoder.is_wiring
        return decoding + 1 + lane_latency(self.ways * self.decoder.pair.length) + 1


class MacArray(wiring.Component):
    """Accumulators that share each cycle's inputs. `codes` has, way by way, a weight for each lane.

    `latency` cycles after a flush the totals leave on `o`, from lane 0, while the lanes already
    work on the next pass. Two flushes must be at least the first one's `count` apart.
    """

    def __init__(self, shape: ArrayShape) -> None:
        self._shape, self.latency = shape, shape.latency
        super().__init__(
            {
                "i": In(shape.operation),
                "codes": In(shape.decoder.code_bits * shape.lanes * shape.ways),
                "o": Out(flow(group(shape.total_shape, shape.drain))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, shape, decoder = self.i, self._shape, self._shape.decoder
        decoding = int(not decoder.is_wiring)
        xs = [delayed(m, x, f"x{n}", decoding + 1) for n, x in enumerate(i.x)]
        minus_xs = [delayed(m, -x, f"minus_x{n}", decoding + 1) for n, x in enumerate(i.x)]
        add = delayed(m, i.add, "add", self.latency - 1, reset=True)
        flush = delayed(m, i.flush, "flush", self.latency - 1, reset=True)
        book = delayed(m, i.book, "book")
        hold = Signal()

        lanes = [
            Lane(
                x_shape=minus_xs[0].shape(),
                pair=decoder.pair,
                total_shape=shape.total_shape,
                ways=shape.ways,
            )
            for _ in range(shape.lanes)
        ]
        for number, lane in enumerate(lanes):
            m.submodules[f"lane_{number}"] = lane
            for way in range(shape.ways):
                code = self.codes.word_select(way * shape.lanes + number, decoder.code_bits)
                pair = decoder(delayed(m, code, f"code{way}_{number}"), book)
                source = shape.columns + way - 1 if way else number % shape.columns
                m.d.comb += [
                    lane.pair[way].eq(delayed(m, pair, f"pair{way}_{number}", decoding)),
                    lane.x[way].eq(xs[source]),
                    lane.minus_x[way].eq(minus_xs[source]),
                ]
            behind = lanes[number + shape.drain].held if number + shape.drain < len(lanes) else 0
            m.d.comb += [
                lane.add.eq(add),
                lane.flush.eq(flush),
                lane.hold.eq(hold),
                lane.behind.eq(behind),
            ]
        self._drain(m, flush, hold, [lane.held for lane in lanes[: shape.drain]])
        return m

    def _drain(self, m: Module, flush: Value, hold: Signal, front: list[Value]) -> None:
        shape = self._shape
        count, narrow, slow = (
            delayed(m, self.i[name], name, self.latency - 1) for name in ("count", "narrow", "slow")
        )
        left = Signal(count.shape(), name="left")
        draining = named(m, left.any(), "draining")
        with m.If(flush):
            m.d.sync += left.eq(count)
        with m.Elif(draining):
            m.d.sync += left.eq(left - 1)

        resting, first = 0, front[0]
        if shape.interval > 1:
            paced, tick = Signal(name="paced"), counter(shape.interval, "tick")
            with m.If(flush):
                m.d.sync += [paced.eq(slow), tick.eq(0)]
            with m.Elif(paced):
                m.d.sync += step(tick, shape.interval)
            resting = named(m, tick.any(), "resting")
        m.d.comb += [hold.eq(resting), self.o.valid.eq(draining & (resting == 0))]
        if shape.drain > 1:
            serial, slot = Signal(name="serial"), counter(shape.drain, "slot")
            with m.If(flush):
                m.d.sync += [serial.eq(narrow), slot.eq(0)]
            with m.Elif(serial & (resting == 0)):
                m.d.sync += slot.eq(slot + 1)
            m.d.comb += hold.eq(resting | (serial & ~slot.all()))
            first = word_at(Cat(front), slot, shape.total_shape.width)
        m.d.comb += self.o.payload.eq(Cat(first, *front[1:]))
