"""For a large network: weights are removed and then rounded by turns, while training goes on.

Only a unit's own weights make up for each other at once, so the work grows with the units.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.training.area.cost import savings_in_terms
from shiftpair_golden.training.area.curvature import Block, damped, outer_mean
from shiftpair_golden.training.area.packed import Packed, Run, flat
from shiftpair_golden.training.area.pruning import Descent, SmoothCost

_DAMPING = 3e-3
_RATE = 1e-2  # of the size of a unit's weights
_REMOVALS = np.linspace(0.1, 0.3, 8)  # when they take place, as shares of the run
_ROUNDINGS = np.linspace(0.35, 0.8, 24)
_DISCOUNTS, _SPARE_RISE = 1 / 8.0 ** np.arange(5), 0.1


class Gradual:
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

    def run(self) -> None:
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
                self._confirmed(turn)
                self._free[: len(model.weights)] &= model.weights != 0
                self._settled = model.values.copy()
                turns.pop(0)

    def _confirmed(self, turn: Callable[[Run, Floats], None]) -> None:
        """Take a turn, and again at lower prices while it does far more harm than it saves.

        Where nearly every sample is fitted, the curvature makes every weight look idle.
        """
        model, samples = self._model, self._descent.judged()
        start, free = model.values.copy(), self._free.copy()
        for discount in _DISCOUNTS:
            model.values[...], self._free[...] = start, free
            before, was_there = model.run(samples), model.weights != 0
            turn(before, self._prices * np.float32(discount))
            model.clear_dead_units()
            saved = self._prices[was_there & (model.weights == 0)].sum()
            if model.run(samples).loss < before.loss + 2 * saved + _SPARE_RISE:
                return

    def _units(self, run: Run) -> Iterator[Block]:
        model, depth = self._model, len(run.forward)
        places, free = model.split(np.arange(len(model.values))), model.split(self._free)
        for n, (forward, back) in enumerate(zip(run.forward, run.backward, strict=True)):
            inputs = np.vstack([forward.inputs.T, np.ones(len(forward.inputs), np.float32)])
            inputs = np.ascontiguousarray(inputs)
            for unit in np.flatnonzero(free[n].any(axis=0)):
                rows = np.flatnonzero(free[n][:, unit])
                own = np.append(places[n][rows, unit], places[depth + n][unit])
                curvature = outer_mean(inputs[[*rows, -1]] * back.at_sums[:, unit])
                yield Block(model.values, own, damped(curvature, _DAMPING))

    def _remove(self, run: Run, prices: Floats) -> None:
        savings = prices * flat(savings_in_terms(self._model.network))
        for unit in self._units(run):
            left = np.arange(len(unit.places) - 1)
            for _ in range(1 + len(left) // 8):
                ratios = unit.rises(left, 0) / savings[unit.places[left]]
                if ratios.min() >= 1:
                    break
                unit.move(int(left[ratios.argmin()]), 0)
                left = np.delete(left, ratios.argmin())

    def _round(self, run: Run, prices: Floats) -> None:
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
                unit.round(at, prices[place], self._max_terms, may_vanish=True)
                self._free[place] = False
