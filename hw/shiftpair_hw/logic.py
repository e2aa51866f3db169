"""Pieces of logic too small to be components."""

from collections.abc import Iterable, Sequence
from typing import Any, SupportsInt

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, memory, stream, wiring


def flow(shape: Any) -> stream.Signature:
    """A stream whose receiver is always ready."""
    return stream.Signature(shape, always_ready=True)


def group(shape: Any, width: int) -> Any:
    """`width` values side by side. One alone keeps its own shape."""
    return shape if width == 1 else data.ArrayLayout(shape, width)


def members(values: Any) -> list[Value]:
    """The values of a signal whose shape is a `group`."""
    return list(values) if isinstance(values, data.View) else [values]


def shape_for(values: Iterable[SupportsInt]) -> Shape:
    """The narrowest shape, of at least one bit, that holds 0 and all of `values`."""
    held = [0, *map(int, values)]
    shape = Shape.cast(range(min(held), max(held) + 1))
    return Shape(max(shape.width, 1), shape.signed)


def shape_of(ranges: Iterable[range]) -> Shape:
    return shape_for(end for each in ranges for end in (each[0], each[-1]))


def extremes(shape: Shape) -> tuple[int, int]:
    """The least and the greatest value of a shape."""
    low = -(1 << shape.width - 1) if shape.signed else 0
    return low, low + (1 << shape.width) - 1


def counter(stop: int, name: str, init: int = 0) -> Signal:
    """A signal for 0 .. stop - 1 that is never zero bits wide, which Verilog cannot say."""
    return Signal(shape_for([stop - 1]), name=name, init=init)


def step(signal: Signal, stop: int) -> Any:
    """The statement that counts `signal` up, and wraps it to 0 at `stop`."""
    return signal.eq(Mux(signal == stop - 1, 0, signal + 1) if stop > 1 else 0)


def event_counter(m: Module, event: Value, stop: int, name: str) -> Signal:
    """Counts the cycles in which `event` is high, and wraps to 0 at `stop`."""
    count = counter(stop, name)
    with m.If(event):
        m.d.sync += step(count, stop)
    return count


class Loop:
    """Counts the turns of a loop, which has `turns[n]` of them in `layer` n. `last` is a register.

    The methods give statements. A loop that always has one turn costs nothing.
    """

    def __init__(self, name: str, turns: Sequence[int], layer: Value) -> None:
        self._turns, self._layer, self._counts = list(turns), layer, max(turns) > 1
        self._turn = counter(max(turns), f"{name}_turn")
        self.last = Signal(name=f"last_{name}", init=turns[0] == 1) if self._counts else Const(1)

    def count(self) -> list[Any]:
        before_last = lookup([max(0, each - 2) for each in self._turns], self._layer)
        return self._set(self._turn + 1, self._turn == before_last)

    def restart(self) -> list[Any]:
        return self._start(self._turns)

    def follow(self) -> list[Any]:
        """Start the loop of the next layer."""
        return self._start([*self._turns[1:], self._turns[0]])

    def _start(self, turns: list[int]) -> list[Any]:
        return self._set(Const(0), lookup([int(each == 1) for each in turns], self._layer))

    def _set(self, turn: Value, last: Value) -> list[Any]:
        return [self._turn.eq(turn), self.last.eq(last)] if self._counts else []


class Countdown:
    """Counts down from `turns[0]`, or another of them. `last` is a register's sign bit.

    The methods give statements.
    """

    def __init__(self, name: str, *turns: int) -> None:
        self._first = turns[0]
        self._left = Signal(shape_for([-2, max(turns)]), name=f"until_{name}", init=turns[0] - 2)
        self.last = self._left[-1]

    def start(self, turns: int = 0) -> Any:
        return self._left.eq((turns or self._first) - 2)

    def count(self) -> Any:
        return self._left.eq(self._left - 1)


def numbered(name: str, count: int) -> list[str]:
    """The names of `count` copies of a block."""
    return [name] if count == 1 else [f"{name}_{number}" for number in range(count)]


def pass_through(m: Module, outer: Any, inner: wiring.Component, names: Iterable[str]) -> None:
    """Joins those plain ports of `inner` to the ports of `outer` that have the same names."""
    for name in names:
        outside, inside = getattr(outer, name), getattr(inner, name)
        is_input = inner.signature.members[name].flow == wiring.In
        m.d.comb += inside.eq(outside) if is_input else outside.eq(inside)


def buffer_ram(m: Module, name: str, shape: Any, depth: int) -> memory.Memory:
    """A RAM whose user ignores what it reads from a word in the cycle of that word's write.

    Told so, Yosys adds no bypass logic around the block RAM.
    """
    m.submodules[name] = ram = memory.Memory(
        shape=shape, depth=depth, init=[], attrs={"no_rw_check": 1}
    )
    return ram


def any_of(values: Iterable[Value]) -> Value:
    """The bitwise OR, as a balanced tree."""
    items = list(values)
    half = len(items) // 2
    return any_of(items[:half]) | any_of(items[half:]) if half else items[0]


def named(m: Module, value: Value, name: str) -> Signal:
    """`value` as a wire. Amaranth builds an expression anew at each use, and a signal once."""
    wire = Signal(Value.cast(value).shape(), name=name)
    m.d.comb += wire.eq(value)
    return wire


def delayed(m: Module, value: Value, name: str, cycles: int = 1, *, reset: bool = False) -> Signal:
    """`value`, `cycles` later. Only flags need a reset: data is ignored without its flag.

    Call this and `named` outside any `m.If`, or their assignments become conditional too.
    """
    value = Value.cast(value)
    for cycle in range(1, cycles + 1):
        suffix = "" if cycle == cycles else f"_early{cycles - cycle}"
        register = Signal(value.shape(), name=name + suffix, reset_less=not reset)
        m.d.sync += register.eq(value)
        value = register
    return value


def lookup(table: Sequence[int], index: Value) -> Value:
    """`table[index]` as gates, in the shape that the table needs. Past its end lie zeros."""
    shape = shape_for(table)
    if len(set(table)) == 1:
        return Const(table[0], shape)
    patterns = [entry % (1 << shape.width) for entry in table]
    if shape.width == len(index) and patterns == list(range(1 << len(index))):
        return index.as_signed() if shape.signed else index
    columns = [
        sum((entry >> bit & 1) << row for row, entry in enumerate(table))
        for bit in range(shape.width)
    ]
    bits = Cat(Const(column, len(table)).bit_select(index, 1) for column in columns)
    return bits.as_signed() if shape.signed else bits


def registered_lookup(m: Module, table: Sequence[int], index: Value, name: str) -> Signal:
    """`table[index]`, a cycle later."""
    return delayed(m, lookup(list(map(int, table)), index), name)


def word_at(bits: Value, index: Value, width: int) -> Value:
    """`bits.word_select(index, width)` as multiplexers. Amaranth's own multiplies by `width`."""
    words = [bits[start : start + width] for start in range(0, len(bits), width)]
    for choice in index:
        pairs = zip(words[0::2], words[1::2], strict=False)
        words = [Mux(choice, odd, even) for even, odd in pairs] + words[len(words) & ~1 :]
    return words[0]


def shifted_copies(value: Value, factor: Value) -> list[Value]:
    """The terms of `value * factor`: for each bit of the factor, a shifted copy or 0."""
    return [Mux(bit, value, 0).shift_left(place) for place, bit in enumerate(factor)]


def total(terms: Sequence[Value]) -> Value:
    """A balanced tree of adders."""
    half = len(terms) // 2
    return total(terms[:half]) + total(terms[half:]) if half else terms[0]


def exceeds(value: Value, other: Value) -> Value:
    """`value > other` as the borrow of a subtraction, which synthesis keeps on one carry chain."""
    return (other - value)[-1]


def gated(value: Value, keep: Value) -> Value:
    """`value`, or 0 unless `keep`, as AND gates.

    Before a register, a multiplexer becomes that register's own reset. Registers with different
    resets cannot share a tile, so a few hundred of those make a design impossible to place.
    """
    bits = value & keep.replicate(len(value))
    return bits[: len(value)].as_signed() if value.shape().signed else bits


def extended(bits: Value, is_signed: Value) -> Value:
    """The number that `bits` stand for, which is in two's complement only while `is_signed`."""
    return Cat(bits, bits[-1] & is_signed).as_signed()


def is_below(value: Value, limit: int) -> Value:
    """`value < limit`. Against 0 or a power of two, that needs no carry chain."""
    low, high = extremes(value.shape())
    if not low < limit <= high:
        return Const(limit > high, 1)
    negative = value[-1] if low else Const(0, 1)
    top = value[abs(limit).bit_length() - 1 :]
    if abs(limit).bit_count() > 1:
        return value < limit
    return negative | ~top.any() if limit > 0 else negative & ~top.all() if limit else negative


def position_of(one_hot: Value) -> Value:
    """The position of the one set bit, or 0 when none is set."""
    width = len(one_hot)
    return Cat(
        (one_hot & sum(1 << place for place in range(width) if place >> bit & 1)).any()
        for bit in range(max(1, (width - 1).bit_length()))
    )


def count_reached(m: Module, reached: Value) -> Value:
    """The number of set bits in a thermometer code, whose ones all lie below its zeros."""
    return position_of(named(m, Cat(1, reached) & ~Cat(reached, 0), "first_not_reached"))


def pack(fields: Iterable[int], width: int) -> int:
    """Fields of `width` bits as one word, the first in the lowest bits."""
    mask = (1 << width) - 1
    return sum((int(field) & mask) << (place * width) for place, field in enumerate(fields))
