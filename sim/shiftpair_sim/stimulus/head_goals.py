"""What is hard to reach in each kind of head."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array, Fields, Floats, Integers
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_sim.stimulus.coverage import Events, by_column, thresholds_of
from shiftpair_sim.stimulus.steering import Target

_MAX_RANKINGS = 1_200
_LONG_RUNS = 256
_MAX_SHORT_RUNS = 800
_MEANS = 512
_FAR = 1 << 62  # a limit that draws the search to the greatest value


class HeadGoals:
    """A head that only passes its sums on has none."""

    def __init__(self, model: IntegerModel) -> None:
        self._model = model
        self._head: Any = model.head

    def events(self, fields: Fields) -> Iterator[Events]:
        yield from ()

    def limits(self, fields: Fields) -> Iterator[tuple[Array, Array | int]]:
        """(samples, any) values, and a limit that they should fall on both sides of."""
        yield from ()

    def targets(self, most: int, rng: np.random.Generator) -> Iterator[Target]:
        """Each has up to `most` samples."""
        yield from ()


class _ClassGoals(HeadGoals):
    def limits(self, fields: Fields) -> Iterator[tuple[Array, Array | int]]:
        for limit in (1, min(self._head.reject_below, _FAR), _FAR) * ("margin" in fields):
            yield fields["margin"], limit

    def targets(self, most: int, rng: np.random.Generator) -> Iterator[Target]:
        yield self._rankings(len(self._model.layers) - 1, most, rng)

    def _rankings(
        self, number: int, most: int, rng: np.random.Generator, scores: int = 0
    ) -> Target:
        """Three neighbours lead in every order, beside one more unit from anywhere.

        An arg max takes a score a cycle, so neighbours are what its forwarding paths compare.
        The scores are all of the layer's sums, or the first so many.
        """
        layer = self._model.layers[number]
        units = scores or layer.units
        orders = np.array(list(permutations(range(3))))
        neighbours = (np.arange(units)[:, None, None] + orders).reshape(-1, 3) % units
        fours = [
            np.insert(three, rank, rng.integers(units))
            for three in neighbours
            for rank in (rng.integers(2), 2 + rng.integers(2))
        ]
        leaders = rng.permutation(np.array(fours))[: min(most, _MAX_RANKINGS)]
        rows = np.arange(len(leaders))[:, None]
        leads = 2 * max(1, layer.weights.std()) * np.arange(4, 0, -1)

        def wanted(sums: Integers) -> Floats:
            floor = (sums[rows, leaders] - leads).mean(axis=1, keepdims=True)
            ranked: Floats = np.minimum(sums, floor)
            ranked[rows, leaders] = floor + leads
            # Only differences count, so the pushes are made to cancel.
            moved = ranked != sums
            excess = (ranked - sums).sum(axis=1, keepdims=True)
            ranked -= moved * excess / moved.sum(axis=1, keepdims=True).clip(1)
            return ranked

        return Target(number, len(leaders), wanted)


class _ClassValueGoals(_ClassGoals):
    def targets(self, most: int, rng: np.random.Generator) -> Iterator[Target]:
        classes = len(self._head.labels)
        ranked = self._rankings(len(self._model.layers) - 1, most, rng, classes)

        def wanted(sums: Integers) -> Floats:
            return np.hstack([ranked.wanted(sums[:, :classes]), sums[:, classes:]])

        yield replace(ranked, wanted=wanted)


class _DecisionGoals(_ClassGoals):
    def targets(self, most: int, rng: np.random.Generator) -> Iterator[Target]:
        for number in sorted({0, len(self._model.layers) - 1}):
            yield self._rankings(number, most, rng)


class _AnomalyGoals(_ClassGoals):
    def limits(self, fields: Fields) -> Iterator[tuple[Array, Array | int]]:
        for limit in (-_FAR, self._head.alarm_above + 1, _FAR):
            yield fields["score"], limit

    def targets(self, most: int, rng: np.random.Generator) -> Iterator[Target]:
        """Neighbours are the least in every order, and each unit's sum lies on the limit."""
        last, size, limit = len(self._model.layers) - 1, self._head.size, self._head.alarm_above
        ranked = self._rankings(last, most, rng)
        yield replace(ranked, wanted=lambda sums: -ranked.wanted(-sums))
        own = rng.permutation(size)[:most, None] == np.arange(size)
        yield Target(last, len(own), lambda sums: np.where(own, limit, sums.clip(limit + 1.0)))


class _ThermometricGoals(HeadGoals):
    def events(self, fields: Fields) -> Iterator[Events]:
        head, means = self._head, fields["mean"].astype(np.int64)
        # Half a level tells the sides of a midpoint apart, unless the levels are very many.
        firsts, spans = np.array([(q.levels[0], sum(q.steps)) for q in head.quantities]).T
        halves = (means << 1 >> head.fraction_bits) - 2 * firsts
        yield by_column(halves // (1 + 2 * spans // _MEANS), _MEANS)
        yield by_column(np.frexp((means & -means).astype(float))[1], 65)

    def limits(self, fields: Fields) -> Iterator[tuple[Array, Array | int]]:
        if "variance" in fields:
            above = [min(each.reject_above or 0, _FAR) + 1 for each in self._head.quantities]
            yield fields["variance"], np.array(above)

    def targets(self, most: int, rng: np.random.Generator) -> Iterator[Target]:
        layer, sizes = self._model.layers[-1], np.array(self._head.sizes)
        assert layer.activation
        steps = thresholds_of(layer.activation).T
        if len(steps) < 2:
            return
        outputs, starts = np.arange(layer.units), np.cumsum(sizes) - sizes
        quantities = np.repeat(np.arange(len(sizes)), sizes)
        inset = (steps[-1] - steps[0]) / 8

        def run(first: Integers, length: Integers, uncertain: float) -> Target:
            """A quantity's outputs: certain ones, a run that starts uncertain, and one of 0."""
            place, length = outputs - first[:, None], length[:, None]
            own = quantities == quantities[first, None]
            between = (place == 0) | (place > 0) & (rng.random(place.shape) < uncertain)
            cases = [~own | (place > length), place == length, between]
            low = np.select(cases, [-np.inf, -np.inf, steps[0]], steps[-1]) + inset
            high = np.select(cases, [np.inf, steps[0] - 1, steps[-1] - 1], np.inf) - inset
            return Target(len(self._model.layers) - 1, len(first), lambda s: np.clip(s, low, high))

        # Only long runs set the mean's lowest bits.
        count = min(most, _LONG_RUNS, 4 * layer.units)
        chosen = rng.choice(len(sizes), count, p=sizes**3 / (sizes**3).sum())
        yield run(starts[chosen], rng.integers(sizes[chosen] // 2, sizes[chosen]) + 1, 0.8)
        # A run of one puts the mean on a midpoint, and short ones put it near.
        short = np.array(list(product(outputs, (1, 2, 3))))
        first, length = rng.permutation(short)[: min(most, _MAX_SHORT_RUNS)].T
        yield run(first, length, 0.5)


HEAD_GOALS = {
    "thermometric": _ThermometricGoals,
    "decision": _DecisionGoals,
    "class": _ClassGoals,
    "value": HeadGoals,
    "class and values": _ClassValueGoals,
    "anomaly": _AnomalyGoals,
}
