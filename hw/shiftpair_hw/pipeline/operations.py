"""Logic on whole numbers, and values that know their cycle and their range.

These are far lighter than Amaranth's own values. What is known beforehand is a plain `int`, so
constants fold as the logic is built.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

_order = count()


class Logic:
    """An `op` on its `operands`. Its value is exact, and whatever holds it keeps the low bits."""

    __slots__ = ("op", "operands")

    def __init__(self, op: str, *operands: Any) -> None:
        self.op, self.operands = op, operands

    def __add__(self, other: Term) -> Term:
        if isinstance(other, int) and other <= 0:
            return Logic("-", self, -other) if other else self
        return Logic("+", self, other)

    def __sub__(self, other: Term) -> Term:
        return self + -other if isinstance(other, int) else Logic("-", self, other)

    def __rsub__(self, other: int) -> Term:
        return Logic("-", other, self)

    def __and__(self, other: Term) -> Term:
        return 0 if other == 0 else Logic("&", self, other)

    def __or__(self, other: Term) -> Term:
        return self if other == 0 else Logic("|", self, other)

    def __xor__(self, other: Term) -> Term:
        return self if other == 0 else Logic("^", self, other)

    __radd__, __rand__, __ror__, __rxor__ = __add__, __and__, __or__, __xor__


type Term = Logic | int


class Staged(Logic):
    """A wire or a register. It lies in `low` .. `high`, and is of the sample `stage` steps ago.

    One with no `logic` is given from outside. Its `operands` are those that its logic may read.
    """

    __slots__ = ("high", "is_clocked", "later", "logic", "low", "name", "number", "stage", "width")

    def __init__(
        self, name: str, low: int, high: int, stage: int = 0, logic: Term | None = None, *reads: Any
    ) -> None:
        self.op, self.operands, self.logic, self.number = "value", reads, logic, next(_order)
        self.name, self.low, self.high, self.stage = name, low, high, stage
        self.width = max(1, max(high, ~low, 0).bit_length() + (low < 0))
        self.is_clocked, self.later = False, self

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    @property
    def net(self) -> str:
        return f"{self.name}_at{self.stage}" if self.is_clocked else self.name

    def __rshift__(self, places: Term) -> Term:
        if isinstance(places, int):
            return Logic("bits", self, places, None) if places else self
        return Logic(">>", self, places)

    def __lshift__(self, places: int) -> Term:
        return self >> -places


def constant(number: int) -> Staged:
    return Staged("constant", number, number, 0, number)


def wire(name: str, low: int, high: int, logic: Callable[..., Term], *operands: Staged) -> Staged:
    """`logic` of the operands, each delayed to meet the latest. It must lie in low .. high."""
    if low == high:
        return constant(low)
    stage = max([each.stage for each in operands])
    reads = [each.low if each.low == each.high else at(each, stage) for each in operands]
    found = logic(*reads)
    if isinstance(found, int):
        return constant(int(found))
    return Staged(name, low, high, stage, found, *reads)


def step(name: str, low: int, high: int, logic: Callable[..., Term], *operands: Staged) -> Staged:
    """Like `wire`, into a register."""
    found = wire(name, low, high, logic, *operands)
    if not found.is_constant:
        found.is_clocked, found.stage = True, found.stage + 1
    return found


def after(given: Staged) -> Staged:
    """One step later."""
    if given.later is given and not given.is_constant:
        given.later = Staged(given.name, given.low, given.high, given.stage + 1, given, given)
        given.later.is_clocked = True
    return given.later


def at(given: Staged, stage: int) -> Staged:
    for _ in range(given.stage, stage):
        given = after(given)
    return given


def flat_list(results: Iterable[Staged]) -> list[Staged]:
    """All that the results may depend on. Each comes after those that it reads."""
    waiting = list(results)
    found = set(waiting)
    for each in waiting:
        for read in each.operands:
            if not isinstance(read, int) and read not in found:
                found.add(read)
                waiting.append(read)
    return sorted(waiting, key=lambda each: each.number)


def bits(value: Staged | int, low: int, width: int) -> Term:
    """So many bits from `low`, as an unsigned number."""
    if isinstance(value, int):
        return value >> low & (1 << width) - 1
    return Logic("bits", value, low, width) if width and (value.low < 0 or low < value.width) else 0


def any_set(value: Staged, low: int, width: int) -> Term:
    return Logic("any", bits(value, low, width), width)


def joined(*parts: tuple[Term, int]) -> Term:
    """Values with their widths, side by side. The first has the lowest bits."""
    if any(isinstance(part, Logic) for part, _ in parts):
        return Logic("join", *parts)
    total = 0
    for part, width in reversed(parts):
        assert isinstance(part, int)
        total = total << width | part % (1 << width)
    return total


def choice(when: Term, then: Term, otherwise: Term) -> Term:
    if isinstance(when, int):
        return then if when else otherwise
    return then if then == otherwise else Logic("?", when, then, otherwise)


def less(left: Staged | int, right: Staged | int) -> Term:
    (low, high), (other_low, other_high) = (
        (each, each) if isinstance(each, int) else (each.low, each.high) for each in (left, right)
    )
    if high < other_low or low >= other_high:
        return int(high < other_low)
    both = Staged("both", min(low, other_low), max(high, other_high))
    return Logic("<", left, right, both.width, both.low < 0)


def entry(table: Sequence[int], index: Staged | int, width: int) -> Term:
    """`table` at the low `width` bits of `index`. Past its end lie zeros."""
    if isinstance(index, int) or len(set(table)) == 1:
        return table[index % (1 << width) if isinstance(index, int) else 0]
    own = bits(index, 0, width)
    return own if list(table) == list(range(1 << width)) else Logic("entry", table, own, width)
