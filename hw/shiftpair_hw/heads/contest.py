"""The search for the greatest score, which the deciding heads share."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal

from shiftpair_hw.blocks.store import Store
from shiftpair_hw.logic import counter, delayed, extremes, named, shape_for, step


class Contest:
    """Adds to `m` the logic that watches a flow of `scores`, whose n-th is of `classes[n]`.

    `done` pulses `latency` cycles after the last score. `unit` is then the winner, `label` its
    class, and `margin` its lead over the best of any other class. A tie goes to the earlier unit.
    """

    latency = 4

    def __init__(self, m: Module, scores: Any, classes: Sequence[int]) -> None:
        shape = scores.payload.shape()
        m.submodules.classes = owners = Store(shape=shape_for(classes), words=classes)
        unit = counter(len(classes), "unit")
        with m.If(scores.valid):
            m.d.sync += step(unit, len(classes))
        m.d.comb += owners.address.eq(unit)
        valid = delayed(m, scores.valid, "valid", owners.latency, reset=True)
        score = delayed(m, scores.payload, "score", owners.latency)
        position = delayed(m, unit, "position", owners.latency)
        first = delayed(m, unit == 0, "first", owners.latency)
        last = delayed(m, unit == len(classes) - 1, "last", owners.latency)

        best = Signal(shape, reset_less=True)
        rival = Signal(shape, reset_less=True)
        winner = Signal.like(owners.data, name="winner", reset_less=True)
        leader = Signal.like(unit, name="leader", reset_less=True)
        other_class = named(m, owners.data != winner, "other_class")
        with m.If(valid):
            with m.If(first | (score > best)):
                m.d.sync += [
                    best.eq(score),
                    winner.eq(owners.data),
                    leader.eq(position),
                    rival.eq(Mux(first, extremes(shape)[0], Mux(other_class, best, rival))),
                ]
            with m.Elif(other_class & (score > rival)):
                m.d.sync += rival.eq(score)

        self.margin = delayed(m, (best - rival)[: shape.width], "lead")
        self.unit, self.label = delayed(m, leader, "component"), delayed(m, winner, "label")
        self.done = delayed(m, valid & last, "done", 2, reset=True)
