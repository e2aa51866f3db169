"""The greatest of values that are all there at once."""

from collections.abc import Sequence
from itertools import count

from amaranth import Const, Mux

from shiftpair_hw.logic import shape_for
from shiftpair_hw.unrolled.pipeline import Pipeline, Staged, tournament


def greatest(pipe: Pipeline, name: str, values: Sequence[Staged]) -> Staged:
    numbers = count()

    def play(a: Staged, b: Staged) -> Staged:
        low, high = max(a.low, b.low), max(a.high, b.high)
        return pipe.step(f"{name}{next(numbers)}", low, high, lambda x, y: Mux(x > y, x, y), a, b)

    return tournament(values, play)


def contest(
    pipe: Pipeline, name: str, scores: Sequence[Staged], classes: Sequence[int]
) -> tuple[Staged, Staged]:
    """The unit with the greatest score, and its lead over the best unit of any other class.

    Each score carries its unit's number below it, inverted, so a tie goes to the earlier unit.
    """
    bits, numbers = shape_for([len(scores) - 1]).width, count()

    def keyed(unit: int) -> Staged:
        score, rank = scores[unit], (1 << bits) - 1 - unit
        low, high = ((end << bits) + rank for end in (score.low, score.high))
        return pipe.step(
            f"{name}_key{unit}", low, high, lambda v: v.shift_left(bits) | Const(rank, bits), score
        )

    def play(left: list[Staged], right: list[Staged]) -> list[Staged]:
        """Each side is its best and, once it has played, its second best."""
        label, (a, b) = f"{name}_round{next(numbers)}", (left[0], right[0])
        low, high = min(a.low, b.low), min(a.high, b.high)
        loser = pipe.step(f"{label}_loser", low, high, lambda x, y: Mux(x > y, y, x), a, b)
        second = greatest(pipe, f"{label}_second", [*left[1:], *right[1:], loser])
        return [greatest(pipe, f"{label}_best", [a, b]), second]

    by_class = [
        [keyed(unit) for unit, own in enumerate(classes) if own == label]
        for label in sorted(set(classes))
    ]
    bests = [[greatest(pipe, f"{name}_class{n}_best", keys)] for n, keys in enumerate(by_class)]
    best, second = tournament(bests, play)
    most = (best.high >> bits) - (second.low >> bits)
    return (
        pipe.wire(f"{name}_winner", 0, len(scores) - 1, lambda v: ~v & (1 << bits) - 1, best),
        pipe.step(f"{name}_margin", 0, most, lambda x, y: (x >> bits) - (y >> bits), best, second),
    )
