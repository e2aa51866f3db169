"""Small pipelines that layers and heads share."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count
from operator import xor
from typing import NamedTuple

from shiftpair_hw.pipeline.operations import (
    Staged,
    Term,
    bits,
    choice,
    constant,
    entry,
    joined,
    less,
    step,
    wire,
)


def reduce_tree[Item](items: Sequence[Item], combine: Callable[[Item, Item], Item]) -> Item:
    """A balanced tree that combines neighbours."""
    while len(items) > 1:
        combined = [combine(*pair) for pair in zip(items[0::2], items[1::2], strict=False)]
        items = [*combined, *items[len(items) & ~1 :]]
    return items[0]


class Feed(NamedTuple):
    """An input of a layer, which is `offset + sign * bits`. The bits are unsigned."""

    bits: Staged
    sign: int = 1
    offset: int = 0

    @property
    def ones(self) -> int:
        return (1 << self.bits.width) - 1

    def complement(self, name: str) -> Feed:
        low, high = self.ones - self.bits.high, self.ones - self.bits.low
        inverted = wire(name, low, high, lambda value: value ^ self.ones, self.bits)
        return Feed(inverted, -self.sign, self.offset + self.sign * self.ones)

    @property
    def ends(self) -> tuple[int, int]:
        low, high = sorted(self.offset + self.sign * end for end in (self.bits.low, self.bits.high))
        return low, high


def plus(name: str, given: Staged, offset: int) -> Staged:
    if not offset:
        return given
    return wire(name, given.low + offset, given.high + offset, lambda value: value + offset, given)


def extreme(name: str, values: Sequence[Staged], pick: Callable[[int, int], int] = max) -> Staged:
    """The greatest of them, or with `min` the least."""
    numbers = count()

    def logic(a: Staged, b: Staged) -> Term:
        return choice(less(a, b), *((b, a) if pick is max else (a, b)))

    def combine(a: Staged, b: Staged) -> Staged:
        return step(f"{name}{next(numbers)}", pick(a.low, b.low), pick(a.high, b.high), logic, a, b)

    return reduce_tree(values, combine)


def thresholds_reached(name: str, given: Staged, thresholds: Sequence[int]) -> Staged:
    """Only the thresholds inside the value's range get a comparator."""
    low, high = bisect_right(thresholds, given.low), bisect_right(thresholds, given.high)
    if low == high:
        return constant(low)

    def compared(value: Staged) -> Term:
        return joined(*((less(each - 1, value), 1) for each in thresholds[low:high]))

    def counted(reached: Staged) -> Term:
        """Bit n of a count flips at every multiple of 2^n."""
        flips = (
            [bits(reached, at - low - 1, 1) for at in range((low >> n) + 1 << n, high + 1, 1 << n)]
            for n in range(high.bit_length())
        )
        return joined(*((reduce(xor, own, low >> n & 1), 1) for n, own in enumerate(flips)))

    reached = wire(f"{name}_reached", 0, (1 << high - low) - 1, compared, given)
    return wire(name, low, high, counted, reached)


def looked_up(name: str, table: Sequence[int], index: Staged) -> Staged:
    used = table[index.low : index.high + 1]
    if list(used) == list(range(index.low, index.high + 1)):
        return index
    own = table[: 1 << index.width]
    return wire(name, min(used), max(used), lambda value: entry(own, value, index.width), index)
