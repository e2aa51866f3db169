"""Counts through each layer's loops, and says which values of the maps to read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import gcd
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from shiftpair_hw.logic import (
    Loop,
    counter,
    delayed,
    exceeds,
    is_below,
    lookup,
    named,
    registered_lookup,
    shape_for,
    step,
)
from shiftpair_hw.maps.walks import LOOPS, WINDOW_LOOPS, Affine, MapLayout, Walk


def runs(maps: MapLayout) -> stream.Signature:
    """Slots `first` to `last` count, numbered from slot 0 of the word that holds `address`.

    There are none if the run is `outside` the map or `last` is below `first`. The value at address
    a is input `origin + a`. A `residual` run is one group of a residual's channels, at `address`.
    """
    longest = max(walk.length for walk in maps.walks)
    before = max(-walk.x.first for walk in maps.walks)
    return stream.Signature(
        data.StructLayout(
            {
                "address": exact_log2(maps.word) + shape_for([maps.words - 1]).width,
                "origin": shape_for([max(1, maps.list_size) - 1]).width + exact_log2(maps.ways),
                "first": shape_for([before + maps.word - 1]),
                "last": shape_for([-1 - _greatest_overhang(maps.walks), longest + maps.word - 1]),
                "outside": 1,
                "ends_window": 1,
                "residual": 1,
            }
        )
    )


def _greatest_overhang(walks: Sequence[Walk]) -> int:
    return max(0, *(walk.final(walk.x) + walk.length - walk.row_length for walk in walks))


@dataclass(frozen=True)
class _Turn:
    """A run on its way. `loop` is the innermost that has a turn left after it, if `valid`."""

    valid: Value
    residual: Value
    loop: Value


class WindowWalker(wiring.Component):
    """Each pulse of `start` moves `layer` on, and then gives that layer's `runs`, one a cycle.

    At each position, the residual's runs come before the window's. The first run is offered
    `latency` cycles after `start`, which must wait until the last layer's runs are taken.
    """

    latency = 6

    def __init__(self, maps: MapLayout) -> None:
        self._maps, self._walks = maps, maps.walks
        self._loops = [k for k in range(len(LOOPS)) if any(w.turns[k] > 1 for w in self._walks)]
        layers = len(self._walks)
        super().__init__(
            {
                "start": In(1),
                "layer": Out(shape_for([layers - 1]), init=layers - 1),
                "o": Out(runs(maps)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        maps, walks, run = self._maps, self._walks, self.o.payload
        with m.If(self.start):
            m.d.sync += step(self.layer, len(walks))
        starting = delayed(m, self.start, "starting", reset=True)
        counted = self._count(m, starting)
        located = self._onward(m, counted, "located")
        measured = self._onward(m, located, "measured")
        clipped = self._onward(m, measured, "clipped")

        def follow(name: str, of: Callable[[Walk], Affine], shape: Shape, *turns: _Turn) -> Value:
            return self._follow(m, name, [of(walk) for walk in walks], shape, *turns)

        def constant(name: str, of: Callable[[Walk], int]) -> Value:
            return registered_lookup(m, [of(walk) for walk in walks], self.layer, name)

        def span(of: Callable[[Walk], Affine]) -> Shape:
            return shape_for(end for w in walks for end in (of(w).first, w.final(of(w))))

        def before(walk: Walk) -> Affine:
            return walk.x.scaled(-1)

        offset = follow(
            "offset", lambda w: w.address, unsigned(exact_log2(maps.word)), counted, located
        )
        lead = follow("lead", before, span(before), counted, located)
        first, cut, outside = offset, Const(0), Const(0)
        if any(walk.x.first < 0 for walk in walks):
            first = offset + _positive_part(lead, max(-walk.x.first for walk in walks))
        if most := _greatest_overhang(walks):
            overhang = constant("excess", lambda w: w.length - w.row_length) - lead
            cut = _positive_part(self._stage(m, overhang, "overhang"), most)
        if any(w.row.first < 0 or w.final(w.row) >= w.rows for w in walks):
            row = follow("row", lambda w: w.row, span(lambda w: w.row), located, measured)
            outside = is_below(row, 0) | exceeds(row, constant("last_row", lambda w: w.rows - 1))
        reach = self._stage(m, offset + constant("run_end", lambda w: w.length - 1), "reach")
        address = follow("address", lambda w: w.address, run.address.shape(), measured, clipped)
        window_loops = sum(k < WINDOW_LOOPS for k in self._loops)
        m.d.comb += [
            self.o.valid.eq(clipped.valid | clipped.residual),
            run.address.eq(self._or_residual(m, address, starting, clipped)),
            run.origin.eq(
                follow("origin", lambda w: w.origin, run.origin.shape(), measured, clipped)
            ),
            run.first.eq(self._stage(m, self._stage(m, first, "early_first"), "first")),
            run.last.eq(self._stage(m, reach - cut, "last")),
            run.outside.eq(self._stage(m, outside, "outside")),
            run.ends_window.eq(self._stage(m, ~is_below(measured.loop, window_loops), "ends")),
            run.residual.eq(clipped.residual),
        ]
        return m

    def _stage(self, m: Module, value: Value, name: str, *, reset: bool = False) -> Signal:
        """A register of the pipeline, which stands still while a run waits."""
        register = Signal(Value.cast(value).shape(), name=name, reset_less=not reset)
        with m.If(self.o.ready):
            m.d.sync += register.eq(value)
        return register

    def _onward(self, m: Module, turn: _Turn, name: str) -> _Turn:
        return _Turn(
            self._stage(m, turn.valid, f"{name}_valid", reset=True),
            self._stage(m, turn.residual, f"{name}_residual", reset=True),
            self._stage(m, turn.loop, f"{name}_loop"),
        )

    def _count(self, m: Module, starting: Value) -> _Turn:
        maps, layer = self._maps, self.layer
        loops = [
            Loop(LOOPS[k], [walk.turns[k] for walk in self._walks], layer) for k in self._loops
        ]
        counts = [maps.residual_runs(each) for each in maps.model.layers]
        fetches = Loop("residual_run", [max(1, count) for count in counts], layer)
        running = Signal()
        fetching = Signal(name="fetching") if any(counts) else Const(0)
        walking = named(m, running & ~fetching, "walking")
        flags = [loop.last for loop in loops]
        # Item n says that the n innermost loops all end with this run.
        ends = [
            named(m, self.o.ready & walking & Cat(1, *flags[:n]).all(), f"ends{n}")
            for n in range(len(loops) + 1)
        ]
        for loop, turning in zip(loops, ends, strict=False):
            with m.If(starting | turning):
                with m.If(starting | loop.last):
                    m.d.sync += loop.restart()
                with m.Else():
                    m.d.sync += loop.count()
        m.d.sync += running.eq(starting | (running & ~ends[-1]))
        if any(counts):
            position_ends = ends[sum(k < LOOPS.index("column") for k in self._loops)]
            with m.If(starting | position_ends):
                m.d.sync += fetching.eq(lookup([int(count > 0) for count in counts], layer))
            with m.Elif(self.o.ready & fetches.last):
                m.d.sync += fetching.eq(0)
            with m.If(starting | ~fetching):
                m.d.sync += fetches.restart()
            with m.Elif(self.o.ready):
                m.d.sync += fetches.count()
        innermost: Value = Const(len(loops), shape_for([len(loops)]))
        for number, flag in reversed(list(enumerate(flags))):
            innermost = Mux(flag, innermost, number)
        return self._onward(m, _Turn(walking, running & fetching, innermost), "counted")

    def _follow(
        self, m: Module, name: str, values: list[Affine], shape: Shape, early: _Turn, own: _Turn
    ) -> Value:
        """A quantity for the run in stage `own`, modulo its shape: one adder, and a table of jumps.

        The jump after a layer's last run leads to the next layer's first value.
        """
        table = []
        for number, (walk, value) in enumerate(zip(self._walks, values, strict=True)):
            jumps = [
                value.first + value.steps[k] - walk.final(value, k) if walk.turns[k] > 1 else 0
                for k in self._loops
            ]
            jumps.append(values[(number + 1) % len(values)].first - walk.final(value))
            table += jumps + [0] * ((1 << len(early.loop)) - len(jumps))
        modulus = 1 << shape.width
        grain = gcd(modulus, values[0].first, *table)
        if grain == modulus:
            return Const(0)
        table = [jump % modulus // grain for jump in table]
        jump = self._stage(m, lookup(table, Cat(early.loop, self.layer)), f"{name}_jump")
        kept = Signal(range(modulus // grain), name=name, init=values[0].first % modulus // grain)
        with m.If(self.o.ready & own.valid):
            m.d.sync += kept.eq(kept + jump)
        whole = kept.shift_left(exact_log2(grain))
        return whole.as_signed() if shape.signed else whole

    def _or_residual(self, m: Module, address: Value, starting: Value, turn: _Turn) -> Value:
        maps = self._maps
        if not (group := maps.residual_group):
            return address
        tensors = [layer.residual for layer in maps.model.layers]
        firsts = [0 if n is None else maps.addresses[n] * maps.word // group for n in tensors]
        pointer = counter(maps.words * maps.word // group, "residual_pointer")
        with m.If(starting):
            m.d.sync += pointer.eq(lookup(firsts, self.layer))
        with m.Elif(self.o.ready & turn.residual):
            m.d.sync += pointer.eq(pointer + 1)
        return Mux(turn.residual, pointer.shift_left(exact_log2(group)), address)


def _positive_part(value: Value, most: int) -> Value:
    """`max(value, 0)`, for a value that is never over `most`."""
    return Mux(is_below(value, 0), 0, value[: most.bit_length()])
