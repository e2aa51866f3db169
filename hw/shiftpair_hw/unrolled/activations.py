"""From all the sums of a layer to all of its codes."""

from bisect import bisect_right
from collections.abc import Sequence

from amaranth import Cat, Mux, Value

from shiftpair_golden.model.activations import Activation, Comparators, Table
from shiftpair_hw.logic import count_reached, lookup, named, shape_for
from shiftpair_hw.unrolled.contest import greatest
from shiftpair_hw.unrolled.pipeline import Pipeline, Staged


def layer_codes(
    pipe: Pipeline, name: str, activation: Activation, sums: Sequence[Staged]
) -> list[Staged]:
    """The codes as wires. Each is as narrow as the range of its own sum allows."""
    names = [f"{name}_code{unit}" for unit in range(len(sums))]
    if isinstance(activation, Table):
        return [_from_table(pipe, *each, activation) for each in zip(names, sums, strict=True)]
    if isinstance(activation, Comparators):
        return [
            thresholds_reached(pipe, label, pipe.after(each), activation.thresholds)
            for label, each in zip(names, sums, strict=True)
        ]
    held, gap = [pipe.after(each) for each in sums], activation.gap
    best = greatest(pipe, f"{name}_best", held)
    floor = pipe.step(f"{name}_floor", best.low - gap, best.high - gap, lambda v: v - gap, best)
    return [
        pipe.wire(label, 0, 1, lambda own, least: own >= least, each, floor)
        for label, each in zip(names, held, strict=True)
    ]


def thresholds_reached(
    pipe: Pipeline, name: str, given: Staged, thresholds: Sequence[int]
) -> Staged:
    """Only the thresholds inside the value's range get a comparator."""
    low, high = bisect_right(thresholds, given.low), bisect_right(thresholds, given.high)

    def count(value: Value) -> Value:
        reached = Cat(*[1] * low, *(value >= each for each in thresholds[low:high]))
        return count_reached(pipe.m, named(pipe.m, reached, f"{name}_reached"))

    return pipe.wire(name, low, high, count, given)


def _from_table(pipe: Pipeline, name: str, given: Staged, table: Table) -> Staged:
    low, high = ((end >> table.shift) - table.first for end in (given.low, given.high))
    last = len(table.entries) - 1
    first_used, last_used = (min(max(end, 0), last) for end in (low, high))
    used = table.entries[first_used : last_used + 1]
    if min(used) == max(used):
        return Staged.constant(used[0])
    index = pipe.wire(
        f"{name}_index",
        low,
        high,
        lambda v: v >> table.shift if not table.first else (v >> table.shift) - table.first,
        given,
    )
    bits = shape_for([last_used]).width
    # Past the end lies the last entry, so any higher bit that is set means saturation.
    entries = [table.entries[min(place, last)] for place in range(1 << bits)]
    if entries != list(range(1 << bits)):
        index = pipe.after(index)

    def code(value: Value) -> Value:
        found = lookup(entries, value[:bits])
        if high >> bits:
            found = Mux(value[bits : high.bit_length()].any(), entries[-1], found)
        return Mux(value[-1], entries[0], found) if low < 0 else found

    return pipe.wire(name, min(used), max(used), code, index)
