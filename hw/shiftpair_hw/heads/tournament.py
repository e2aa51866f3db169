"""The search for the greatest score, when several come in a cycle."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.utils import exact_log2

from shiftpair_hw.framing import ceil_div
from shiftpair_hw.heads.argmax import ArgMax
from shiftpair_hw.logic import delayed, event_counter, exceeds, extremes, lookup, members, named


class _Entrant(NamedTuple):
    """The best of some scores, and as its `rival` the best of those of any other class."""

    score: Value
    owner: Value
    unit: Value
    rival: Value


class Tournament:
    """`ArgMax` for a flow whose items are groups of scores. A last group may have idle slots.

    A group plays a knockout, and its winner meets the best so far. A match takes one cycle to
    compare the scores, and one more to compare the two candidates for the winner's rival.
    """

    def __init__(self, m: Module, scores: Any, classes: Sequence[int]) -> None:
        given = members(scores.payload)
        width, shape = len(given), given[0].shape()
        self._m, self._least = m, Const(extremes(shape)[0], shape)
        groups, rounds = ceil_div(len(classes), width), exact_log2(width)
        group = event_counter(m, scores.valid, groups, "group")
        closing = named(m, group == groups - 1, "closing")
        entrants = []
        for slot, score in enumerate(given[: len(classes)]):
            # An idle slot gets the least score, and so loses even a tie.
            owners = classes[slot::width]
            counted = Mux(closing, self._least, score) if len(owners) < groups else score
            held = delayed(m, counted, f"round0_{slot}_score")
            owner = delayed(m, lookup([*owners, 0][:groups], group), f"round0_{slot}_owner")
            entrants.append(_Entrant(held, owner, Const(slot, rounds), self._least))
        for number in range(1, rounds + 1):
            entrants = [
                self._match(f"round{number}_{at // 2}", entrants[at : at + 2], first=number == 1)
                for at in range(0, len(entrants), 2)
            ]

        valid = delayed(m, scores.valid, "valid", 2 * rounds, reset=True)
        position = delayed(m, group, "position", 2 * rounds)
        first = delayed(m, group == 0, "first", 2 * rounds)
        last = delayed(m, closing, "last", 2 * rounds)
        late = entrants[0]._replace(unit=Cat(entrants[0].unit, position))
        best, rival = (Signal(shape, name=name, reset_less=True) for name in ("best", "rival"))
        winner = Signal(max(classes).bit_length(), reset_less=True)
        leader = Signal(len(late.unit), reset_less=True)
        leads = named(m, first | exceeds(late.score, best), "leads")
        other_class = named(m, ~first & (late.owner != winner), "other_class")
        with m.If(valid & leads):
            m.d.sync += [best.eq(late.score), winner.eq(late.owner), leader.eq(late.unit)]
        # The rival so far is still two cycles away, so it joins the match last.
        early = _Entrant(best, winner, leader, self._least)
        candidate = self._greater("candidate", *_candidates(early, late, leads, other_class))
        counts = delayed(m, valid, "counts", 2, reset=True)
        afresh = delayed(m, first | (leads & other_class), "afresh", 2)
        with m.If(counts & (afresh | exceeds(candidate, rival))):
            m.d.sync += rival.eq(candidate)

        lead = delayed(m, best, "settled_best", 2) - rival
        self.margin = delayed(m, lead[: shape.width], "lead")
        self.unit, self.label = delayed(m, leader, "component", 3), delayed(m, winner, "label", 3)
        self.done = delayed(m, valid & last, "done", 4, reset=True)

    def _match(self, name: str, sides: Sequence[_Entrant], *, first: bool) -> _Entrant:
        """The winner of two neighbours, or one alone. The `first` round takes only a cycle."""
        m, winner, cycles = self._m, sides[0], 1 if first else 2
        if len(sides) == 1:
            rival = delayed(m, winner.rival, f"{name}_rival", cycles)
        else:
            early, late = sides
            leads = named(m, exceeds(late.score, early.score), f"{name}_leads")
            other_class = named(m, early.owner != late.owner, f"{name}_other_class")
            own, beaten = _candidates(early, late, leads, other_class)
            winner = _Entrant(*(Mux(leads, b, a) for a, b in zip(early, late, strict=True)))
            if first:
                rival = delayed(m, beaten, f"{name}_rival")
            else:
                rival = self._greater(f"{name}_rival", own, beaten)
        score, owner, unit = (
            delayed(m, getattr(winner, key), f"{name}_{key}", cycles)
            for key in ("score", "owner", "unit")
        )
        return _Entrant(score, owner, unit, rival)

    def _greater(self, name: str, own: Value, beaten: Value) -> Value:
        """Two cycles later."""
        own, beaten = (
            delayed(self._m, own, f"{name}_own"),
            delayed(self._m, beaten, f"{name}_beaten"),
        )
        return delayed(self._m, Mux(exceeds(beaten, own), beaten, own), name)


def _candidates(
    early: _Entrant, late: _Entrant, leads: Value, other_class: Value
) -> tuple[Value, Value]:
    """The best that is not of the winner's class: on its own side, and on the beaten one."""
    score, rival = Mux(leads, early.score, late.score), Mux(leads, early.rival, late.rival)
    return Mux(leads, late.rival, early.rival), Mux(other_class, score, rival)


def folded_argmax(m: Module, scores: Any, classes: Sequence[int]) -> ArgMax | Tournament:
    return (Tournament if members(scores.payload)[1:] else ArgMax)(m, scores, classes)


def argmax_latency(width: int) -> int:
    """Cycles from the last group of scores to `done`."""
    return ArgMax.latency if width == 1 else 2 * exact_log2(width) + 4
