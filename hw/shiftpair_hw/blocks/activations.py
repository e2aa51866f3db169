# amaranth: UnusedElaboratable=no
"""From a unit's sum to its code."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed, unsigned
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.model.activations import Activation, Comparators, NearBest, Table
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.logic import (
    count_reached,
    counter,
    delayed,
    exceeds,
    flow,
    lookup,
    named,
    shape_for,
    step,
)


class ActivationUnit(wiring.Component):
    """A flow of sums in, and a flow of their codes out, in the same order."""

    latency = 2

    def __init__(self, top: int, sum_shape: Shape, contents: Contents | None = None) -> None:
        self.contents = contents or Contents((), sum_shape, loadable=False)
        ports = {"i": In(flow(sum_shape)), "o": Out(flow(shape_for([top])))}
        super().__init__(ports | self.contents.ports)

    def code_times(self, sum_times: Sequence[int]) -> list[int]:
        """The cycles in which a layer's codes leave, given those in which its sums came."""
        return [time + self.latency for time in sum_times]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += [
            self.o.payload.eq(delayed(m, self._code(m), "code")),
            self.o.valid.eq(delayed(m, self.i.valid, "valid", self.latency, reset=True)),
        ]
        return m

    def _code(self, m: Module) -> Value:
        """The code of the sum that came one cycle ago, if that sum alone decides it."""
        raise NotImplementedError


class TableUnit(ActivationUnit):
    """`table[clamp(sum >> shift)]`, as for the paper's 2-bit hidden units."""

    def __init__(self, table: Table, *, sum_shape: Shape) -> None:
        self._table = table
        super().__init__(table.top, sum_shape)

    def _code(self, m: Module) -> Value:
        first, entries = self._table.first, self._table.entries
        scaled = named(m, self.i.payload >> self._table.shift, "scaled")
        below = delayed(m, scaled < first, "below")
        above = delayed(m, scaled >= first + len(entries), "above")
        # The low bits tell the entries apart. Rotating the table saves subtracting `first`.
        bits = shape_for([len(entries) - 1]).width
        padded = [*entries, *[entries[-1]] * ((1 << bits) - len(entries))]
        rotated = [padded[(low - first) % len(padded)] for low in range(len(padded))]
        index = delayed(m, (scaled & (1 << bits) - 1)[:bits], "index")
        return Mux(below, entries[0], Mux(above, entries[-1], lookup(rotated, index)))


class ComparatorUnit(ActivationUnit):
    """Counts the thresholds that the sum reaches. Two of them give the paper's 3-level output."""

    def __init__(
        self, comparators: Comparators, *, sum_shape: Shape, loadable: bool = False
    ) -> None:
        wider = signed(sum_shape.width + 2 - sum_shape.signed)
        thresholds = Contents.limits(comparators.thresholds, wider, loadable)
        super().__init__(comparators.top, sum_shape, thresholds)

    def _code(self, m: Module) -> Value:
        reached = Cat(
            ~exceeds(threshold, self.i.payload) for threshold in self.contents.read_all(m, self)
        )
        return count_reached(m, delayed(m, reached, "reached"))


class NearBestUnit(ActivationUnit):
    """Keeps a layer's `units` sums until it knows the greatest, then says which are near it.

    The codes leave one a cycle, from `latency` cycles after the last sum, while the next sample's
    sums may already arrive.
    """

    latency = 4

    def __init__(
        self, rule: NearBest, *, units: int, sum_shape: Shape, loadable: bool = False
    ) -> None:
        self._units = units
        gap = Contents.limits([rule.gap], unsigned(sum_shape.width), loadable)
        super().__init__(rule.top, sum_shape, gap)

    def code_times(self, sum_times: Sequence[int]) -> list[int]:
        return [sum_times[-1] + self.latency + unit for unit in range(self._units)]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, units = self.i, self._units
        m.submodules.sums = sums = memory.Memory(
            shape=i.payload.shape(), depth=2 * units, init=[], attrs={"no_rw_check": 1}
        )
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
            self.o.valid.eq(delayed(m, replaying, "valid", self.latency - 1, reset=True)),
        ]
        return m


def activation_unit(
    activation: Activation, *, units: int, sum_shape: Shape, loadable: bool = False
) -> ActivationUnit:
    if isinstance(activation, Table):
        return TableUnit(activation, sum_shape=sum_shape)
    if isinstance(activation, NearBest):
        return NearBestUnit(activation, units=units, sum_shape=sum_shape, loadable=loadable)
    return ComparatorUnit(activation, sum_shape=sum_shape, loadable=loadable)
