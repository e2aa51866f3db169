"""Integers in words of a fixed width."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from amaranth import Shape


def shape_for(values: Iterable[int]) -> Shape:
    """The narrowest shape, of at least one bit, that holds 0 and all of `values`."""
    held = [0, *map(int, values)]
    return Shape.cast(range(min(held), max(held) + 1)) if any(held) else Shape(1)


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

    def to_bytes(self) -> bytes:
        """As in a weight image."""
        size, modulus = (self.shape.width + 7) // 8, 1 << self.shape.width
        return b"".join((word % modulus).to_bytes(size, "little") for word in self.words)
