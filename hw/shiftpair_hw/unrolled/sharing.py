"""A layer's weights as shifted terms, with the pairs of terms that recur added only once."""

import heapq
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from shiftpair_golden.arrays import Integers
from shiftpair_hw.framing import ceil_div

_TERMS_PER_GROUP = 32  # terms that may pair up; the work grows with the square of this


class Term(NamedTuple):
    """Source 2 i is input i, and 2 i + 1 is its negative. Shared pairs are numbered after them."""

    shift: int
    source: int


Pair = tuple[Term, Term]


def signed_shifts(weight: int) -> list[tuple[int, int]]:
    """The fewest (sign, shift) terms of a shift pair's value, of one sign where that will do."""
    sign, size = (1 if weight > 0 else -1), abs(weight)
    places = [place for place in range(size.bit_length()) if size >> place & 1]
    if len(places) <= 2:
        return [(sign, place) for place in places]
    return [(-sign, places[0]), (sign, places[-1] + 1)]


def terms_of(weights: Integers) -> list[list[Term]]:
    """For each column of (inputs, units) weights."""
    return [
        [
            Term(shift, 2 * row + (sign < 0))
            for row, weight in enumerate(column)
            for sign, shift in signed_shifts(weight)
        ]
        for column in weights.T.tolist()
    ]


def share(units: list[list[Term]], sources: int) -> tuple[list[Pair], list[list[Term]]]:
    """The shared pairs, of which the n-th is source `sources + n`, and each unit's terms then."""
    groups = ceil_div(max(map(len, units)), _TERMS_PER_GROUP)
    pairs: list[Pair] = []
    left: list[list[Term]] = [[] for _ in units]
    for group in range(groups):
        near = [{t for t in terms if t.source * groups // sources == group} for terms in units]
        pairs += _take_common_pairs(near, sources + len(pairs))
        for kept, terms in zip(left, near, strict=True):
            kept += sorted(terms)
    return pairs, left


def _take_common_pairs(units: list[set[Term]], first_source: int) -> list[Pair]:
    """Greedy: the pair that occurs most becomes a source, until none occurs twice."""
    places: dict[Pair, list[tuple[int, Term, Term]]] = defaultdict(list)
    queue: list[tuple[int, int, Pair]] = []

    def note(unit: int, one: Term, other: Term) -> None:
        low, high = sorted((one, other))
        pair = Term(0, low.source), Term(high.shift - low.shift, high.source)
        places[pair].append((unit, low, high))
        if len(places[pair]) > 1:
            heapq.heappush(queue, (-len(places[pair]), pair[1].shift, pair))

    for unit, terms in enumerate(units):
        for one, other in combinations(sorted(terms), 2):
            note(unit, one, other)
    taken: list[Pair] = []
    while queue:
        count, distance, pair = heapq.heappop(queue)
        if -count != len(places[pair]):
            continue
        places[pair] = [place for place in places[pair] if units[place[0]].issuperset(place[1:])]
        if len(places[pair]) < -count:
            if len(places[pair]) > 1:
                heapq.heappush(queue, (-len(places[pair]), distance, pair))
            continue
        for unit, low, high in places.pop(pair):
            # Two places of one pair can overlap, as in x + 2 x + 4 x.
            if units[unit].issuperset((low, high)):
                units[unit] -= {low, high}
                joined = Term(low.shift, first_source + len(taken))
                for other in sorted(units[unit]):
                    note(unit, joined, other)
                units[unit].add(joined)
        taken.append(pair)
    return taken
