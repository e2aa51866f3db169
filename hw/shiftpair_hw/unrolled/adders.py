"""A layer's sums, from trees of unsigned adders.

A negative term is the complement of its input, and the constant that this leaves goes into the
bias. So nothing is subtracted or sign-extended, and an adder costs one LUT for each bit in which
its operands overlap or a carry runs.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from shiftpair_golden.model.integer_model import Layer
from shiftpair_hw.pipeline import operations
from shiftpair_hw.pipeline.operations import Staged, bits, constant, joined, step, wire
from shiftpair_hw.pipeline.parts import Feed
from shiftpair_hw.unrolled.sharing import Term, share, terms_of

_ALL_BITS = 64


class _Part(NamedTuple):
    """`bits << shift`, which equals `constant` plus each input times its entry in `weights`."""

    bits: Staged
    shift: int
    weights: dict[int, int]
    constant: int

    def shifted(self, by: int) -> _Part:
        if not by:
            return self
        weights = {row: weight << by for row, weight in self.weights.items()}
        return _Part(self.bits, self.shift + by, weights, self.constant << by)


def layer_sums(name: str, layer: Layer, feeds: Sequence[Feed]) -> list[Staged]:
    """Each unit's sum, as a wire: its bias is added in the cycle of whatever reads it."""
    fixed = [feed.ends[0] * feed.bits.is_constant for feed in feeds]
    biases = (layer.bias + fixed @ layer.weights).tolist()
    weights = layer.weights * [[not feed.bits.is_constant] for feed in feeds]
    pairs, units = share(terms_of(weights), 2 * len(feeds))
    spans = [feed.bits.high - feed.bits.low for feed in feeds]

    @cache
    def source(number: int) -> _Part:
        if number >= 2 * len(feeds):
            index = number - 2 * len(feeds)
            return add(f"{name}_shared{index}", *map(part, pairs[index]))
        row, sign = number // 2, -1 if number % 2 else 1
        feed = feeds[row]
        if feed.sign != sign:
            feed = feed.complement(f"{name}_not_input{row}")
        return _Part(feed.bits, 0, {row: sign}, -sign * feed.offset)

    @cache
    def part(term: Term) -> _Part:
        return source(term.source).shifted(term.shift)

    def add(label: str, one: _Part, other: _Part) -> _Part:
        lower, upper = (one, other) if one.shift <= other.shift else (other, one)
        total, constant = one.weights | other.weights, one.constant + other.constant
        low = (one.bits.low << one.shift) + (other.bits.low << other.shift)
        high = (one.bits.high << one.shift) + (other.bits.high << other.shift)
        for row in one.weights.keys() & other.weights.keys():
            a, b = one.weights[row], other.weights[row]
            total[row] = a + b
            # What cancels never reaches either end.
            cancelled = (abs(a) + abs(b) - abs(a + b)) // 2 * spans[row]
            low, high = low + cancelled, high - cancelled
        low, high = low >> lower.shift, high >> lower.shift
        gap = upper.shift - lower.shift
        added = step(label, low, high, lambda a, b: _added(a, b, gap), lower.bits, upper.bits)
        return _Part(added, lower.shift, total, constant)

    def tree(unit: int, parts: list[_Part]) -> _Part:
        """In each cycle, the parts that are ready pair up with those nearest in size."""
        stage, made = min(each.bits.stage for each in parts), 0
        while len(parts) > 1:
            ready = [each for each in parts if each.bits.stage <= stage]
            ready.sort(key=lambda each: (each.bits.high << each.shift, each.shift))
            parts = [each for each in parts if each.bits.stage > stage] + ready[len(ready) & ~1 :]
            for two in zip(ready[0::2], ready[1::2], strict=False):
                parts.append(add(f"{name}_unit{unit}_part{made}", *two))
                made += 1
            stage += 1
        return parts[0]

    def biased(unit: int, whole: _Part) -> Staged:
        offset = biases[unit] - whole.constant
        low, high = (offset + (end << whole.shift) for end in (whole.bits.low, whole.bits.high))
        return wire(
            f"{name}_sum{unit}", low, high, lambda v: _plus(v, whole.shift, offset), whole.bits
        )

    nothing = _Part(constant(0), 0, {}, 0)
    return [
        biased(unit, tree(unit, [part(term) for term in terms] or [nothing]))
        for unit, terms in enumerate(units)
    ]


def _added(lower: Staged, upper: Staged, gap: int) -> operations.Term:
    """`lower + (upper << gap)`. The bits below the gap need no adder."""
    if not gap:
        return lower + upper
    above = upper if gap >= lower.width else (lower >> gap) + upper
    return joined((lower, gap), (above, _ALL_BITS))


def _plus(given: Staged, shift: int, offset: int) -> operations.Term:
    """`(given << shift) + offset`, with no adder below the lowest bit in which they overlap."""
    upper = offset >> shift
    kept = min(given.width, (upper & -upper).bit_length() - 1) if upper else given.width
    above = bits(given, kept, _ALL_BITS) + (upper >> kept)
    return joined((offset, shift), (given, kept), (above, _ALL_BITS))
