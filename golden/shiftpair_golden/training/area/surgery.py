"""Weights are removed and then rounded, a few at a time, while training goes on with the rest.

At each turn a unit's other weights make up for the change, as in Hassibi and Stork's optimal brain
surgeon (1993). With the unit's inverse curvature C, moving weight i by d raises the loss by
`d^2 / (2 C_ii)`, if the others move by `d C_i / C_ii`.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.training.area.cost import live_weights
from shiftpair_golden.training.area.packed import Packed, Run, flat
from shiftpair_golden.training.area.pruning import Descent, SmoothCost

_DAMPING = 3e-3
_RATE = 1e-2  # of the size of a unit's weights
_REMOVALS = np.linspace(0.1, 0.3, 8)  # when they take place, as shares of the run
_ROUNDINGS = np.linspace(0.35, 0.8, 24)


class _Unit:
    """The inverse curvature of its weights at `places` of `values`, and lastly of its bias."""

    def __init__(self, values: Floats, places: Integers, gradients: Floats) -> None:
        self._values, self.places = values, places
        curvature = np.asarray(gradients @ gradients.T, float) / gradients.shape[1]
        own = curvature.diagonal()
        self._inverse = np.linalg.inv(
            curvature + np.diag(_DAMPING * (own + 0.01 * own.mean()) + 1e-8)
        )

    def rises(self, at: Integers | int, wanted: Floats | float) -> Floats:
        change = self._values[self.places[at]] - wanted
        rises: Floats = np.square(change) / (2 * self._inverse.diagonal()[at].clip(1e-12))
        return rises

    def move(self, at: int, value: float) -> None:
        inverse = self._inverse
        column = inverse[:, at] / inverse[at, at]
        self._values[self.places] += (value - self._values[self.places[at]]) * column
        self._values[self.places[at]] = value
        inverse -= np.outer(column, inverse[at])
        inverse[at], inverse[:, at] = 0, 0


class Surgeon:
    """Works on `model` in place. A layer's price is the rise in the loss that one term is worth."""

    def __init__(
        self, model: Packed, descent: Descent, layer_prices: Sequence[float], max_terms: int
    ) -> None:
        self._model, self._descent, self._max_terms = model, descent, max_terms
        self._prices = model.by_layer(layer_prices)
        self._free = np.ones(len(model.values), bool)
        self._free[: len(model.weights)] = model.weights != 0
        self._settled = model.values.copy()
        self._removals, self._roundings = list(_REMOVALS), list(_ROUNDINGS)

    def operate(self) -> None:
        model, free = self._model, self._free
        cost, rates = SmoothCost(model, self._prices), np.full_like(model.values, _RATE)
        for own, weights in zip(model.split(rates), model.network.weights, strict=False):
            own *= np.sqrt(np.square(weights).sum(axis=0) / (weights != 0).sum(axis=0).clip(1))

        def gradient(done: float, run: Run) -> Floats:
            found = run.gradient()
            if self._removals:
                pull = cost.pull(run) * self._prices
                found[: len(pull)] += len(run.measured.gradient) * pull
            found *= free
            return found

        self._descent.run(model, rates, self._until, gradient)
        self._until(1)

    def _until(self, done: float) -> None:
        """Take the turns that are due. Momentum must not move what they have settled."""
        model = self._model
        np.copyto(model.values, self._settled, where=~self._free)
        for turns, turn in ((self._removals, self._remove), (self._roundings, self._round)):
            while turns and turns[0] <= done:
                turn(model.run(self._descent.judged()))
                model.clear_dead_units()
                self._free[: len(model.weights)] &= model.weights != 0
                self._settled = model.values.copy()
                turns.pop(0)

    def _units(self, run: Run) -> Iterator[_Unit]:
        model, depth = self._model, len(run.forward)
        places, free = model.split(np.arange(len(model.values))), model.split(self._free)
        for n, (forward, back) in enumerate(zip(run.forward, run.backward, strict=True)):
            inputs = np.vstack([forward.inputs.T, np.ones(len(forward.inputs), np.float32)])
            inputs = np.ascontiguousarray(inputs)
            for unit in np.flatnonzero(free[n].any(axis=0)):
                rows = np.flatnonzero(free[n][:, unit])
                own = np.append(places[n][rows, unit], places[depth + n][unit])
                yield _Unit(model.values, own, inputs[[*rows, -1]] * back.at_sums[:, unit])

    def _remove(self, run: Run) -> None:
        """A weight saves its own adder, and its share of those of the unit that it reads."""
        live = live_weights(self._model.network)
        shares = [np.zeros(live[0].shape)] + [
            (before.sum(axis=0) / after.sum(axis=1).clip(1) ** 2)[:, None] + 0 * after
            for before, after in pairwise(live)
        ]
        savings = self._prices * (1 + flat(shares))
        for unit in self._units(run):
            left = np.arange(len(unit.places) - 1)
            for _ in range(1 + len(left) // 8):
                ratios = unit.rises(left, 0) / savings[unit.places[left]]
                if ratios.min() >= 1:
                    break
                unit.move(int(left[ratios.argmin()]), 0)
                left = np.delete(left, ratios.argmin())

    def _round(self, run: Run) -> None:
        """The weights that matter most go first, while most others are free to make up."""
        weights = self._model.weights
        waiting = np.flatnonzero(self._free[: len(weights)])
        worth = run.weight_curvatures() * np.square(weights)
        count = -(-len(waiting) // len(self._roundings))
        due = set(waiting[np.argsort(-worth[waiting], kind="stable")[:count]].tolist())
        for unit in self._units(run):
            own = [at for at, place in enumerate(unit.places.tolist()) if place in due]
            for at in sorted(own, key=lambda at: -worth[unit.places[at]]):
                place = unit.places[at]
                choices, terms = _pairs_near(float(weights[place]), self._max_terms)
                best = np.argmin(unit.rises(at, choices) + self._prices[place] * terms)
                unit.move(at, choices[best])
                self._free[place] = False


def _pairs_near(value: float, max_terms: int) -> tuple[Floats, Floats]:
    """0 and the shift pairs in the octave of `value`, and the terms of each."""
    sizes, terms = _octave(max_terms)
    return np.copysign(np.ldexp(sizes, np.frexp(value)[1] - 1), value), terms


@cache
def _octave(max_terms: int) -> tuple[Floats, Floats]:
    pairs = [1.125, 1.25, 1.5, 1.75, 1.875] if max_terms > 1 else []
    return np.array([0, 1, 2, *pairs], float), np.array([0, 1, 1, *[2] * len(pairs)], float)
