"""A module's logic as a flat list of operations on words, with constants folded as it is made.

A bit is 0, 1, or the number of a net. A word is its bits, the lowest first. Every operation but a
comparison, a reduction and a shift's amount has operands of its own width.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Word = tuple[int, ...]
BITWISE = ("~", "&", "|", "^", "?")
"""Each bit of these follows from the same bit of the operands. "?" has its condition first."""
ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": operator.lshift,
}
"""Each bit of these follows from that bit and those below it."""


@dataclass(eq=False, slots=True)
class Node:
    """`op` is one of the above, or of `Logic`'s methods, or what its maker calls a source."""

    op: str
    operands: tuple[Word, ...]
    bits: Word
    detail: Any = None


@dataclass(slots=True)
class Assignment:
    """The bits of a register from `start` take this `value`."""

    start: int
    value: Word


@dataclass(slots=True)
class Branch:
    """Only the first of the `arms` whose condition is 1 is run."""

    arms: list[tuple[int, list[Assignment | Branch]]] = field(default_factory=list)


Statements = list[Assignment | Branch]


def assignments_in(statements: Statements) -> Iterator[Assignment]:
    for each in statements:
        if isinstance(each, Assignment):
            yield each
        else:
            for _, body in each.arms:
                yield from assignments_in(body)


def constant(value: int, width: int) -> Word:
    return tuple(value >> place & 1 for place in range(width))


def value_of(word: Word) -> int | None:
    return None if max(word, default=0) > 1 else int("".join(map(str, word[::-1])) or "0", 2)


def resized(word: Word, width: int, signed: bool = False) -> Word:
    return word[:width] + (word[-1] if signed and word else 0,) * (width - len(word))


class Logic:
    def __init__(self) -> None:
        self.node_of: list[Node] = [Node("constant", (), (0, 1))] * 2
        self._made: dict[tuple[Any, ...], Word] = {}

    def source(self, op: str, width: int, detail: Any = None, *operands: Word) -> Node:
        first = len(self.node_of)
        node = Node(op, operands, tuple(range(first, first + width)), detail)
        self.node_of += [node] * width
        return node

    def _node(self, op: str, width: int, *operands: Word, detail: Any = None) -> Word:
        key = op, detail, operands
        if key not in self._made:
            self._made[key] = self.source(op, width, detail, *operands).bits
        return self._made[key]

    def invert(self, word: Word) -> Word:
        node = self.node_of[word[0]]
        if node.op == "~" and node.bits == word:
            return node.operands[0]
        return self._by_bit("~", (word,), lambda bit: 1 - bit if bit < 2 else None)

    def combine(self, op: str, left: Word, right: Word) -> Word:
        """By "&", "|" or "^"."""
        neutral = int(op == "&")

        def known(a: int, b: int) -> int | None:
            if neutral in (a, b):
                return b if a == neutral else a
            if a == b:
                return 0 if op == "^" else a
            return 1 - neutral if op != "^" and min(a, b) < 2 else None

        for word, other in ((left, right), (right, left)):
            if op == "^" and set(other) == {1}:
                return self.invert(word)
        return self._by_bit(op, (left, right), known)

    def choose(self, condition: int, then: Word, otherwise: Word) -> Word:
        if condition < 2:
            return then if condition else otherwise
        differing = [n for n, bit in enumerate(then) if bit != otherwise[n]]
        if len(then) > 1 and len(differing) == 1:
            (n,) = differing
            return (*then[:n], *self.choose(condition, (then[n],), (otherwise[n],)), *then[n + 1 :])
        if len(then) == 1 and min(then + otherwise) < 2:
            fixed, other = sorted((then, otherwise))
            when = (condition,) if (fixed == then) == bool(fixed[0]) else self.invert((condition,))
            return other if fixed == other else self.combine("&|"[fixed[0]], when, other)
        return self._by_bit("?", (then, otherwise), lambda a, b: a if a == b else None, condition)

    def _by_bit(
        self, op: str, operands: tuple[Word, ...], known: Callable[..., int | None], *first: int
    ) -> Word:
        """Bits at either end that are `known`, and those that repeat the top one, need no logic."""
        columns = list(zip(*operands, strict=True))
        found = [known(*each) for each in columns]
        unknown = [place for place, bit in enumerate(found) if bit is None]
        low, high = (unknown[0], unknown[-1] + 1) if unknown else (0, 0)
        stop = high
        while stop - low > 1 and columns[stop - 1] == columns[stop - 2]:
            stop -= 1
        if unknown:
            own = [first] * bool(first) + [each[low:stop] for each in operands]
            found[low:high] = resized(self._node(op, stop - low, *own), high - low, signed=True)
        return tuple(bit for bit in found if bit is not None)

    def calculate(self, op: str, left: Word, right: Word) -> Word:
        """By one of `ARITHMETIC`."""
        width, a, b = len(left), value_of(left), value_of(right)
        if a is not None and b is not None:
            return constant(ARITHMETIC[op](a, b), width)
        if b is not None and (op == "<<" or (op == "*" and b.bit_count() == 1)):
            return resized((0,) * min(width, b if op == "<<" else b.bit_length() - 1) + left, width)
        if b == 0 or (a == 0 and op != "-"):
            return right if op == "+" and a == 0 else (0,) * width if op == "*" else left
        used = width
        while op == "+" and used > 2 and not any(left[used - 2 : used] + right[used - 2 : used]):
            used -= 1
        right = right if op == "<<" else right[:used]
        return resized(self._node(op, used, left[:used], right), width)

    def shift_right(self, word: Word, amount: Word, signed: bool) -> Word:
        if (places := value_of(amount)) is not None:
            return resized(word[places:] or word[-1:] * signed, len(word), signed)
        if len(set(word)) == 1 and (signed or not word[0]):
            return word
        return self._node(">>>" if signed and word[-1] else ">>", len(word), word, amount)

    def looked_up(self, table: int, index: Word) -> int:
        """That bit of the constant `table`."""
        used = (table.bit_length() - 1).bit_length() if table else 0
        low, beyond = index[:used], self.reduce("|", index[used:])
        table &= (1 << (1 << len(low))) - 1
        if (place := value_of(low)) is not None:
            bit = constant(table >> place, 1)
        elif len(low) == 1 or table in (0, (1 << (1 << len(low))) - 1):
            bit = self.choose(low[0], constant(table >> 1, 1), constant(table, 1))
        else:
            bit = self._node("table", 1, low, detail=table)
        return self.combine("&", self.invert((beyond,)), bit)[0]

    def reduce(self, op: str, word: Word) -> int:
        neutral = int(op == "&")
        if op != "^" and 1 - neutral in word:
            return 1 - neutral
        nets = tuple(bit for bit in (word if op == "^" else dict.fromkeys(word)) if bit > 1)
        found = self._node(f"all {op}", 1, nets) if nets[1:] else nets or (neutral,)
        return (self.invert(found) if op == "^" and word.count(1) % 2 else found)[0]

    def equal(self, left: Word, right: Word) -> int:
        pairs = [
            pair for pair in dict.fromkeys(zip(left, right, strict=True)) if pair[0] != pair[1]
        ]
        if any(max(pair) < 2 for pair in pairs):
            return 0
        if len(pairs) == 1 and min(pairs[0]) < 2:
            fixed, bit = sorted(pairs[0])
            return bit if fixed else self.invert((bit,))[0]
        return self._node("==", 1, *zip(*pairs, strict=True))[0] if pairs else 1

    def less(self, left: Word, right: Word, signed: bool) -> int:
        signed = signed and bool(left[-1] or right[-1])
        (least, most), (floor, ceiling) = _bounds(left, signed), _bounds(right, signed)
        if most < floor or least >= ceiling or left == right:
            return int(most < floor)
        while not signed and left[-1] == right[-1]:
            left, right = left[:-1], right[:-1]
        return self._node("<", 1, left, right, detail=signed)[0]


def _bounds(word: Word, signed: bool) -> tuple[int, int]:
    weights = [1 << place for place in range(len(word))]
    weights[-1] *= -1 if signed else 1
    fixed = sum(weight for weight, bit in zip(weights, word, strict=True) if bit == 1)
    free = [weight for weight, bit in zip(weights, word, strict=True) if bit > 1]
    return fixed + sum(min(0, each) for each in free), fixed + sum(max(0, each) for each in free)
