"""A layer's weights as shifted terms, with the pairs of terms that recur added only once."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from shiftpair_golden.arrays import Integers
from shiftpair_hw.framing import ceil_div

_TERMS_PER_GROUP = 32  # terms that may pair up; the work grows with the square of this
_SOURCE_BITS = 16
_SOURCE = (1 << _SOURCE_BITS) - 1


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
    near: list[list[set[int]]] = [[set() for _ in units] for _ in range(groups)]
    for unit, terms in enumerate(units):
        for shift, source in terms:
            near[source * groups // sources][unit].add(shift << _SOURCE_BITS | source)
    pairs: list[int] = []
    for group in near:
        pairs += _take_common_pairs(group, sources + len(pairs))
    left = [[_term(each) for own in near for each in sorted(own[n])] for n in range(len(units))]
    return [(_term(each & _SOURCE), _term(each >> _SOURCE_BITS)) for each in pairs], left


def _term(packed: int) -> Term:
    return Term(packed >> _SOURCE_BITS, packed & _SOURCE)


def _take_common_pairs(units: list[set[int]], first_source: int) -> list[int]:
    """Greedy: the pair that occurs most becomes a source, until none occurs twice.

    For speed, a term is one number, with its shift above its source. A pair is the higher term,
    less the lower one's shift, above the lower one's source.
    """
    places: dict[int, list[tuple[set[int], int, int]]] = defaultdict(list)
    queue: list[tuple[int, int]] = []

    def note(found: Iterable[tuple[set[int], int, int]]) -> None:
        recurring = set()
        for place in found:
            _, low, high = place
            own = places[pair := high - (low & ~_SOURCE) << _SOURCE_BITS | low & _SOURCE]
            if own:
                recurring.add(pair)
            own.append(place)
        for pair in recurring:
            heapq.heappush(queue, (-len(places[pair]), pair))

    note((terms, low, high) for terms in units for low, high in combinations(sorted(terms), 2))
    taken: list[int] = []
    while queue:
        count, pair = heapq.heappop(queue)
        left = [each for each in places[pair] if each[1] in each[0] and each[2] in each[0]]
        if len(left) < -count:
            places[pair] = left
            if len(left) > 1:
                heapq.heappush(queue, (-len(left), pair))
            continue
        fresh = []
        for terms, low, high in left:
            # Two places of one pair can overlap, as in x + 2 x + 4 x.
            if low in terms and high in terms:
                terms -= {low, high}
                new = low & ~_SOURCE | first_source + len(taken)
                fresh += [(terms, old, new) if old < new else (terms, new, old) for old in terms]
                terms.add(new)
        note(fresh)
        taken.append(pair)
    return taken
