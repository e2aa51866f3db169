"""From a unit's sum to its code."""

from typing import Any

from amaranth import Cat, Module, Mux, Shape, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.model.activations import Activation, Comparators, Table
from shiftpair_hw.logic import count_reached, delayed, flow, lookup, named, shape_for


class ActivationUnit(wiring.Component):
    """What every activation has: a flow of sums in, and its codes out `latency` cycles later."""

    latency = 2

    def __init__(self, top: int, sum_shape: Shape) -> None:
        super().__init__({"i": In(flow(sum_shape)), "o": Out(flow(shape_for([top])))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += [
            self.o.payload.eq(delayed(m, self._code(m), "code")),
            self.o.valid.eq(delayed(m, self.i.valid, "valid", self.latency, reset=True)),
        ]
        return m

    def _code(self, m: Module) -> Value:
        """The code of the sum that came one cycle ago."""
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

    def __init__(self, comparators: Comparators, *, sum_shape: Shape) -> None:
        self._thresholds = comparators.thresholds
        super().__init__(comparators.top, sum_shape)

    def _code(self, m: Module) -> Value:
        reached = Cat(self.i.payload >= threshold for threshold in self._thresholds)
        return count_reached(m, delayed(m, reached, "reached"))


def activation_unit(activation: Activation, *, sum_shape: Shape) -> ActivationUnit:
    if isinstance(activation, Table):
        return TableUnit(activation, sum_shape=sum_shape)
    return ComparatorUnit(activation, sum_shape=sum_shape)
