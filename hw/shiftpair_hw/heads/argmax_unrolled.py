"""The search for the greatest score, as a tree of comparators."""

from collections.abc import Sequence
from itertools import count
from operator import add

from shiftpair_golden.model.heads import ClassHead, DecisionHead
from shiftpair_hw.heads.head import Record
from shiftpair_hw.pipeline.operations import Staged, Term, bits, choice, constant, less, step, wire
from shiftpair_hw.pipeline.parts import extreme, reduce_tree


def unrolled_argmax(
    scores: Sequence[Staged], classes: Sequence[int], head: ClassHead | DecisionHead
) -> tuple[Staged, Record]:
    """The unit with the greatest score, and any fields of its lead over the other classes.

    Each score carries its unit's number below it, inverted, so a tie goes to the earlier unit.
    """
    if not head.margin:
        return first_greatest("scores", scores), {}
    places, numbers = max(1, (len(scores) - 1).bit_length()), count()
    ones = (1 << places) - 1

    def keyed(unit: int) -> Staged:
        score, rank = scores[unit], ones - unit
        low, high = ((end << places) + rank for end in (score.low, score.high))
        return step(f"scores_key{unit}", low, high, lambda v: v << places | rank, score)

    def combine(left: list[Staged], right: list[Staged]) -> list[Staged]:
        """Each side is its best and, above the leaves, its second best."""
        label, pair = f"scores_round{next(numbers)}", (left[0], right[0])
        loser = extreme(f"{label}_loser", pair, min)
        second = extreme(f"{label}_second", [*left[1:], *right[1:], loser])
        return [extreme(f"{label}_best", pair), second]

    by_class = [
        [keyed(unit) for unit, own in enumerate(classes) if own == label]
        for label in sorted(set(classes))
    ]
    bests = [[extreme(f"scores_class{n}_best", keys)] for n, keys in enumerate(by_class)]
    best, second = reduce_tree(bests, combine)
    most = (best.high >> places) - (second.low >> places)
    margin = step("margin", 0, most, lambda x, y: (x >> places) - (y >> places), best, second)
    reject = wire("reject", 0, 1, lambda value: less(value, head.reject_below), margin)
    winner = wire("winner", 0, len(scores) - 1, lambda v: bits(v, 0, places) ^ ones, best)
    return winner, {"margin": margin, "reject": reject}


def first_greatest(name: str, scores: Sequence[Staged]) -> Staged:
    """The number of the first of the greatest scores.

    Scores are made unsigned, and an earlier side is kept inverted. So a comparison is a bare
    carry chain, and each inverter is part of the logic before it.
    """
    shape = Staged(name, min(each.low for each in scores), max(each.high for each in scores))
    width, ones = shape.width, (1 << shape.width) - 1
    sign = (shape.low < 0) << width - 1

    def best(first: int, stop: int, inverted: int) -> tuple[Staged, Staged]:
        """Of those units: the best score, with the bits `inverted`, and its number among them."""
        label = f"{name}{first}_to_{stop - 1}"
        if stop - first == 1:
            flips = sign ^ inverted
            own = step(label, 0, ones, lambda v: bits(v, 0, width) ^ flips, scores[first])
            return own, constant(0)
        half = 1 << (stop - first - 1).bit_length() - 1
        (earlier, left), (later, right) = (
            best(first, first + half, ones),
            best(first + half, stop, 0),
        )
        gap = wire(f"{label}_gap", 0, earlier.high + later.high, add, earlier, later)

        def kept(gap: Staged, a: Term, b: Term) -> Term:
            return choice(bits(gap, width, 1), b ^ inverted, a ^ (ones ^ inverted))

        def numbered(gap: Staged, a: Term, b: Term) -> Term:
            return choice(bits(gap, width, 1), b | half, a)

        return (
            step(f"{label}_best", 0, ones, kept, gap, earlier, later),
            step(f"{label}_winner", 0, stop - first - 1, numbered, gap, left, right),
        )

    return best(0, len(scores), 0)[1]
