"""Integers in words of a fixed width.

The generator has the same arithmetic. It is restated here so that a fault in it cannot reach both.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from amaranth import Shape


def ceil_div(amount: int, unit: int) -> int:
    return -(-amount // unit)


def shape_for(values: Iterable[int]) -> Shape:
    """The narrowest shape, of at least one bit, that holds 0 and all of `values`."""
    held = [0, *map(int, values)]
    return Shape.cast(range(min(held), max(held) + 1)) if any(held) else Shape(1)


def shape_of(ranges: Iterable[range]) -> Shape:
    return shape_for(end for each in ranges for end in (each[0], each[-1]))


def bits_for(values: Iterable[int]) -> int:
    return int(shape_for(values).width)


def values_of(shape: Shape) -> range:
    low = -(1 << shape.width - 1) if shape.signed else 0
    return range(low, low + (1 << shape.width))


class Words(NamedTuple):
    words: Sequence[int]
    shape: Shape

    @classmethod
    def clamped(cls, words: Sequence[int], shape: Shape) -> Self:
        """For limits, in a `shape` that reaches past all that they are compared with."""
        held = values_of(shape)
        return cls([min(max(word, held[0]), held[-1]) for word in words], shape)

    @classmethod
    def packed(cls, values: Sequence[int], bits: int, count: int) -> Self:
        """`count` values of `bits` bits to a word, the first lowest."""
        runs = (values[start : start + count] for start in range(0, len(values), count))
        words = [sum(v % (1 << bits) << n * bits for n, v in enumerate(run)) for run in runs]
        return cls(words, Shape(bits * count))

    def to_bytes(self) -> bytes:
        """As in a weight image."""
        size, modulus = ceil_div(self.shape.width, 8), 1 << self.shape.width
        return b"".join((word % modulus).to_bytes(size, "little") for word in self.words)


class Chunk(NamedTuple):
    """The form of a beat or of a map's word on its way to `ways` lists of `rows` entries."""

    slots: int
    bits: int
    ways: int
    rows: int
    tag_bits: int = 1

    @property
    def rounds(self) -> int:
        """The slots of one way."""
        return self.slots // self.ways

    @property
    def index_bits(self) -> int:
        return bits_for([self.rows - 1])

    @property
    def last_bit(self) -> int:
        return self.slots * (self.bits + 1) + self.index_bits + self.ways
