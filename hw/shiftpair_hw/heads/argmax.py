"""The search for the greatest score, which the deciding heads share."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value, unsigned

from shiftpair_golden.model.heads import ClassHead, DecisionHead
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.blocks.store import Store
from shiftpair_hw.heads.head import HeadUnit
from shiftpair_hw.logic import delayed, event_counter, exceeds, extremes, named, shape_for

MEANINGS = {
    "class": "The index of the class, into `result.labels`. A tie goes to the earlier unit.",
    "component": "The component with the highest score. A tie goes to the earlier one.",
    "margin": "That component's lead over the best one of any other class.",
    "reject": "1 when the margin is below `result.reject_below`.",
    "features": "Bit j of byte i is the binary feature of component 8 i + j.",
}


def margin_shapes(head: ClassHead | DecisionHead, sum_shape: Shape) -> dict[str, int]:
    return {"margin": sum_shape.width, "reject": 1} if head.margin else {}


def margin_limit(
    head: ClassHead | DecisionHead, sum_shape: Shape, loadable: bool
) -> Contents | None:
    shape = unsigned(sum_shape.width + 1)
    return Contents.limits([head.reject_below], shape, loadable) if head.margin else None


def margin_fields(m: Module, unit: HeadUnit, margin: Value) -> list[Any]:
    """The statements that fill those fields of the unit's record."""
    (limit,), record = unit.contents.read_all(m, unit), unit.o.payload
    return [record.margin.eq(margin), record.reject.eq(exceeds(limit, margin))]


class ArgMax:
    """Adds to `m` the logic that watches a flow of `scores`, whose n-th is of `classes[n]`.

    `done` pulses `latency` cycles after the last score. `unit` is then the winner, `label` its
    class, and `margin` its lead over the best of any other class. A tie goes to the earlier unit.
    """

    latency = 5

    def __init__(self, m: Module, scores: Any, classes: Sequence[int]) -> None:
        shape = scores.payload.shape()
        m.submodules.classes = owners = Store(shape=shape_for(classes), words=classes)
        unit = event_counter(m, scores.valid, len(classes), "unit")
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
