"""The search for the greatest score, which the deciding heads share."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from amaranth import Const, Module, Mux, Shape, Signal, unsigned

from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.blocks.store import Store
from shiftpair_hw.heads.head import Record
from shiftpair_hw.logic import counter, delayed, exceeds, extremes, named, shape_for, step
from shiftpair_hw.pipeline import Pipeline, Staged, greatest, reduce_tree

MEANINGS = {
    "class": "The index of the class, into `result.labels`. A tie goes to the earlier unit.",
    "component": "The component with the highest score. A tie goes to the earlier one.",
    "margin": "That component's lead over the best one of any other class.",
    "reject": "1 when the margin is below `result.reject_below`.",
    "features": "Bit j of byte i is the binary feature of component 8 i + j.",
}


def margin_limit(reject_below: int, sum_shape: Shape, loadable: bool) -> Contents:
    return Contents.limits([reject_below], unsigned(sum_shape.width + 1), loadable)


class ArgMax:
    """Adds to `m` the logic that watches a flow of `scores`, whose n-th is of `classes[n]`.

    `done` pulses `latency` cycles after the last score. `unit` is then the winner, `label` its
    class, and `margin` its lead over the best of any other class. A tie goes to the earlier unit.
    """

    latency = 5

    def __init__(self, m: Module, scores: Any, classes: Sequence[int]) -> None:
        shape = scores.payload.shape()
        m.submodules.classes = owners = Store(shape=shape_for(classes), words=classes)
        unit = counter(len(classes), "unit")
        with m.If(scores.valid):
            m.d.sync += step(unit, len(classes))
        m.d.comb += owners.address.eq(unit)
        early = delayed(m, scores.payload, "early_score", owners.latency)
        score, owner = delayed(m, early, "score"), delayed(m, owners.data, "owner")
        wait = owners.latency + 1
        valid = delayed(m, scores.valid, "valid", wait, reset=True)
        position = delayed(m, unit, "position", wait)
        first = delayed(m, unit == 0, "first", wait)
        last = delayed(m, unit == len(classes) - 1, "last", wait)

        best = Signal(shape, reset_less=True)
        rival = Signal(shape, reset_less=True)
        winner = Signal.like(owners.data, name="winner", reset_less=True)
        leader = Signal.like(unit, name="leader", reset_less=True)
        # A score is compared a cycle early, with each value that `best` and `rival` may become.
        over_best, over_rival, over_previous = (
            delayed(m, exceeds(early, other), f"over_{other.name}")
            for other in (best, rival, score)
        )
        led, second, deposed, cleared = (
            Signal(name=name, reset_less=True) for name in ("led", "second", "deposed", "cleared")
        )
        other_class = named(m, owner != winner, "other_class")
        leads = named(m, valid & (first | Mux(led, over_previous, over_best)), "leads")
        beats_rival = cleared | Mux(second, over_previous, Mux(deposed, over_best, over_rival))
        follows = named(m, valid & ~leads & other_class & beats_rival, "follows")
        m.d.sync += [
            led.eq(leads),
            second.eq(follows),
            deposed.eq(leads & other_class),
            cleared.eq(valid & first),
        ]
        with m.If(leads):
            m.d.sync += [best.eq(score), winner.eq(owner), leader.eq(position)]
            with m.If(first | other_class):
                m.d.sync += rival.eq(Mux(first, extremes(shape)[0], best))
        with m.Elif(follows):
            m.d.sync += rival.eq(score)

        self.margin = delayed(m, (best - rival)[: shape.width], "lead")
        self.unit, self.label = delayed(m, leader, "component"), delayed(m, winner, "label")
        self.done = delayed(m, valid & last, "done", 2, reset=True)


def unrolled_argmax(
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

    def combine(left: list[Staged], right: list[Staged]) -> list[Staged]:
        """Each side is its best and, above the leaves, its second best."""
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
    best, second = reduce_tree(bests, combine)
    max_margin = (best.high >> bits) - (second.low >> bits)
    return (
        pipe.wire(f"{name}_winner", 0, len(scores) - 1, lambda v: ~v & (1 << bits) - 1, best),
        pipe.step(
            f"{name}_margin", 0, max_margin, lambda x, y: (x >> bits) - (y >> bits), best, second
        ),
    )


def margin_fields(pipe: Pipeline, margin: Staged, reject_below: int) -> Record:
    reject = pipe.wire("reject", 0, 1, lambda value: value < reject_below, margin)
    return {"margin": margin, "reject": reject}
