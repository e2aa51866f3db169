# amaranth: UnusedElaboratable=no
"""From a unit's sum to its code."""

from collections.abc import Iterable, Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.model.activations import (
    Activation,
    ChannelComparators,
    Comparators,
    NearBest,
    Table,
)
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.logic import (
    buffer_ram,
    count_reached,
    counter,
    delayed,
    exceeds,
    extremes,
    flow,
    group,
    is_below,
    lookup,
    members,
    named,
    pack,
    shape_for,
    shape_of,
    step,
)


class ActivationUnit(wiring.Component):
    """A flow of sums in, and a flow of their codes out, in the same order, `width` at a time."""

    latency = 2

    def __init__(
        self,
        codes: range,
        sum_shape: Shape,
        contents: Contents | None = None,
        width: int = 1,
        **more_ports: Any,
    ) -> None:
        self.contents = contents or Contents((), sum_shape, loadable=False)
        self.width = width
        ports = {
            "i": In(flow(group(sum_shape, width))),
            "o": Out(flow(group(shape_of([codes]), width))),
        }
        super().__init__(ports | more_ports | self.contents.ports)

    def code_times(self, sum_times: Sequence[int]) -> list[int]:
        """The cycles in which a layer's codes leave, given those in which its sums came."""
        return [time + self.latency for time in sum_times]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        codes = self._codes(m, members(self.i.payload))
        for slot, (port, code) in enumerate(zip(members(self.o.payload), codes, strict=True)):
            m.d.comb += port.eq(delayed(m, code, f"code{slot}"))
        m.d.comb += self.o.valid.eq(delayed(m, self.i.valid, "valid", self.latency, reset=True))
        return m

    def _codes(self, m: Module, sums: list[Value]) -> list[Value]:
        """The codes of the sums that came one cycle ago, if those sums alone decide them."""
        raise NotImplementedError


class TableUnit(ActivationUnit):
    """`table[clamp(sum >> shift)]`, as for the paper's 2-bit hidden units."""

    def __init__(self, table: Table, *, sum_shape: Shape, width: int = 1) -> None:
        self._table = table
        super().__init__(table.codes, sum_shape, width=width)

    def _codes(self, m: Module, sums: list[Value]) -> list[Value]:
        first, entries = self._table.first, self._table.entries
        # The low bits tell the entries apart. Rotating the table saves subtracting `first`.
        bits = shape_for([len(entries) - 1]).width
        padded = [*entries, *[entries[-1]] * ((1 << bits) - len(entries))]
        rotated = [padded[(low - first) % len(padded)] for low in range(len(padded))]
        codes = []
        for slot, value in enumerate(sums):
            scaled = named(m, value >> self._table.shift, f"scaled{slot}")
            below = delayed(m, is_below(scaled, first), f"below{slot}")
            above = delayed(m, ~is_below(scaled, first + len(entries)), f"above{slot}")
            index = delayed(m, (scaled & (1 << bits) - 1)[:bits], f"index{slot}")
            codes.append(Mux(below, entries[0], Mux(above, entries[-1], lookup(rotated, index))))
        return codes


def _threshold_shape(sum_shape: Shape) -> Shape:
    """It reaches past every sum."""
    return signed(sum_shape.width + 2 - sum_shape.signed)


def _reached(m: Module, value: Value, thresholds: Iterable[Value], slot: int) -> Value:
    flags = Cat(~exceeds(threshold, value) for threshold in thresholds)
    return count_reached(m, delayed(m, flags, f"reached{slot}"))


class ComparatorUnit(ActivationUnit):
    """Counts the thresholds that the sum reaches. Two of them give the paper's 3-level output."""

    def __init__(
        self, comparators: Comparators, *, sum_shape: Shape, loadable: bool = False, width: int = 1
    ) -> None:
        thresholds = Contents.limits(comparators.thresholds, _threshold_shape(sum_shape), loadable)
        super().__init__(comparators.codes, sum_shape, thresholds, width)

    def _codes(self, m: Module, sums: list[Value]) -> list[Value]:
        thresholds = self.contents.read_all(m, self)
        return [_reached(m, value, thresholds, slot) for slot, value in enumerate(sums)]


class ChannelComparatorUnit(ActivationUnit):
    """Counts the thresholds of its own channel that a sum reaches. Channels come in `order`.

    A word of its memory holds the thresholds of one item's channels.
    """

    def __init__(
        self,
        rule: ChannelComparators,
        *,
        order: Sequence[int],
        sum_shape: Shape,
        loadable: bool = False,
        width: int = 1,
    ) -> None:
        shape = _threshold_shape(sum_shape)
        table = rule.thresholds[list(order)].clip(*extremes(shape))
        shape = shape if loadable else shape_for([table.min(), table.max()])
        self._first = rule.first
        self._word = data.ArrayLayout(data.ArrayLayout(shape, table.shape[1]), width)
        words = [pack(row, shape.width) for row in table.reshape(len(table) // width, -1).tolist()]
        contents = Contents(words, unsigned(self._word.size), loadable)
        super().__init__(rule.codes, sum_shape, contents, width)

    def _codes(self, m: Module, sums: list[Value]) -> list[Value]:
        items = len(self.contents.words)
        item, following = counter(items, "item"), counter(items, "following", init=1 % items)
        with m.If(self.i.valid):
            m.d.sync += [item.eq(following), step(following, items)]
        # The next item's word is read ahead, so that it is there when the item comes.
        address = Mux(self.i.valid, following, item)
        load = self.contents.loadable and self.load
        word = self._word(self.contents.stored(m, load, "thresholds", address, latency=1))
        return [
            _reached(m, value, word[slot], slot) + self._first for slot, value in enumerate(sums)
        ]


class NearBestUnit(ActivationUnit):
    """Keeps a layer's `units` sums until it knows the greatest, then says which are near it.

    The codes leave one a cycle, from `latency` cycles after the last sum, while the next sample's
    sums may already arrive. `last` marks the last of them.
    """

    latency = 4

    def __init__(
        self, rule: NearBest, *, units: int, sum_shape: Shape, loadable: bool = False
    ) -> None:
        self._units = units
        gap = Contents.limits([rule.gap], unsigned(sum_shape.width), loadable)
        super().__init__(rule.codes, sum_shape, gap, last=Out(1))

    def code_times(self, sum_times: Sequence[int]) -> list[int]:
        return [sum_times[-1] + self.latency + unit for unit in range(self._units)]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, units = self.i, self._units
        sums = buffer_ram(m, "sums", i.payload.shape(), depth=2 * units)
        write = sums.write_port()
        read = sums.read_port()
        arrived, replayed = counter(units, "arrived"), counter(units, "replayed")
        bank = Signal()
        replaying = Signal()
        best = Signal.like(i.payload, name="best", reset_less=True)
        m.d.comb += [
            write.addr.eq(Cat(bank, arrived)),
            write.data.eq(i.payload),
            write.en.eq(i.valid),
            read.addr.eq(Cat(~bank, replayed)),
        ]
        with m.If(replaying):
            m.d.sync += [step(replayed, units), replaying.eq(replayed != units - 1)]
        with m.If(i.valid):
            m.d.sync += step(arrived, units)
            with m.If((arrived == 0) | exceeds(i.payload, best)):
                m.d.sync += best.eq(i.payload)
            with m.If(arrived == units - 1):
                m.d.sync += [bank.eq(~bank), replaying.eq(1)]

        least = best - self.contents.read_all(m, self)[0]
        floor = Signal(least.shape(), reset_less=True)
        with m.If(replayed == 0):
            m.d.sync += floor.eq(least)
        near = ~exceeds(delayed(m, floor, "held_floor"), delayed(m, read.data, "sum"))
        m.d.comb += [
            self.o.payload.eq(delayed(m, near, "code")),
            self.last.eq(delayed(m, replayed == units - 1, "ending", self.latency - 1)),
            self.o.valid.eq(delayed(m, replaying, "valid", self.latency - 1, reset=True)),
        ]
        return m


def activation_unit(
    rule: Activation,
    *,
    order: Sequence[int],
    sum_shape: Shape,
    loadable: bool = False,
    width: int = 1,
) -> ActivationUnit:
    """For a layer whose units come in `order`. Near best takes one at a time."""
    if isinstance(rule, Table):
        return TableUnit(rule, sum_shape=sum_shape, width=width)
    if isinstance(rule, NearBest):
        return NearBestUnit(rule, units=len(order), sum_shape=sum_shape, loadable=loadable)
    options: dict[str, Any] = {"sum_shape": sum_shape, "loadable": loadable, "width": width}
    if isinstance(rule, ChannelComparators):
        return ChannelComparatorUnit(rule, order=order, **options)
    return ComparatorUnit(rule, **options)
