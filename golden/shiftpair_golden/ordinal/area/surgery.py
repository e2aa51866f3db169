"""Second-order steps on a pruned network: a weight is removed or rounded, and the rest make up.

This is Hassibi and Stork's optimal brain surgeon (1993). With the inverse curvature C, moving
weight i by d raises the loss by `d^2 / (2 C_ii)`, if the others move by `d C_i / C_ii`.
"""

from functools import cache

import numpy as np

from shiftpair_golden.arrays import Bits, Floats, Integers
from shiftpair_golden.nn.network import Network
from shiftpair_golden.ordinal.area.cost import TERM_LUTS, live_units, live_weights, rough_luts
from shiftpair_golden.ordinal.area.packed import Packed, Samples

_CURVATURE_ROWS, _DAMPING = 6_000, 1e-4
_MAX_REFUSALS = 12
_ROUNDS = 48


class Surgeon:
    """Works on `model` in place. `price` is the rise in the loss that one LUT is worth."""

    def __init__(self, model: Packed, samples: Samples, price: float) -> None:
        self.model, self._samples, self._price = model, samples, price
        self._few = samples.first(_CURVATURE_ROWS)
        self._rounded = np.zeros(len(model.values), bool)

    @property
    def _free(self) -> Bits:
        zeros: Bits = self.model.is_weight & (self.model.values == 0)
        return ~self._rounded & ~zeros

    def tune(self, steps: int) -> float:
        """Damped Newton steps on all that is not rounded or 0. Returns the loss."""
        model, free, damping = self.model, self._free, _DAMPING * 10
        model.head.limit_gains(model.scores(self._few))
        run, curvature = model.run(self._samples), model.curvature(self._few, free)
        for _ in range(steps):
            start, gradient = model.values.copy(), run.gradient()[free]
            change = np.linalg.solve(_damped(curvature, damping), gradient)
            model.values[free] -= change / max(1, np.abs(change).max())
            model.head.order_cuts()
            model.head.limit_gains(model.scores(self._few))
            if (tried := model.run(self._samples)).loss < run.loss:
                run = tried
            else:
                model.values[...], damping = start, damping * 10
        return run.loss

    def prune(self) -> None:
        """Remove weights, and with them units, for as long as that is seen to pay."""
        model, refused = self.model, np.zeros(len(self.model.values), bool)
        self.tune(6)
        best, refusals = self.tune(6) + self._price * rough_luts(model.network), 0
        count = max(1, int(self._free[model.is_weight].sum()) // 16)
        while refusals < _MAX_REFUSALS:
            start = model.values.copy()
            if not (removed := self._remove(count, refused)):
                break
            clear_dead_units(model.network)
            if (found := self.tune(3) + self._price * rough_luts(model.network)) < best:
                best = found
                continue
            model.values[...] = start
            if len(removed) == 1:
                refused[removed], refusals = True, refusals + 1
            count = max(1, len(removed) // 2)

    def round(self, max_terms: int) -> None:
        """The weights that matter most go first, while most others are free to make up."""
        model = self.model
        count = -(-int(self._free[model.is_weight].sum()) // _ROUNDS)
        while (waiting := (free := self._free) & model.is_weight).any():
            inverse = np.linalg.inv(_damped(model.curvature(self._few, free), _DAMPING))
            worth = model.run(self._few).weight_curvatures() * np.square(model.weights)
            places = np.flatnonzero(free)
            for at in np.argsort(-worth[np.flatnonzero(waiting)], kind="stable")[:count]:
                value = float(model.values[places[at]])
                choices, terms = _pairs_near(value, max_terms)
                rises = np.square(choices - value) / (2 * inverse[at, at])
                chosen = choices[np.argmin(rises + self._price * TERM_LUTS * terms)]
                self._move(places, inverse, at, chosen)
                self._rounded[places[at]] = True
            self.tune(3)
        self.tune(4)

    def _remove(self, count: int, refused: Bits) -> list[int]:
        """The most promising weights of one layer. The other layers hold still.

        Otherwise the linear picture would shrink a unit to nothing and enlarge its outputs.
        """
        model, free = self.model, self._free
        curvature, places = model.curvature(self._few, free), np.flatnonzero(free)
        sizes = [weights.size for weights in model.network.weights]
        layer_of = np.searchsorted(np.cumsum(sizes), places, side="right")
        savings, offers = self._savings(), []
        for layer in range(len(sizes)):
            moving = (layer_of == layer) | ~model.is_weight[places]
            inverse = np.linalg.inv(_damped(curvature[np.ix_(moving, moving)], _DAMPING))
            offers.append((places[moving], inverse))

        def ratios(own: Integers, inverse: Floats) -> Floats:
            rises = np.square(model.values[own]) / (2 * inverse.diagonal().clip(1e-12))
            allowed = model.is_weight[own] & ~refused[own] & (model.values[own] != 0)
            return np.where(allowed, rises / (self._price * savings[own]), np.inf)

        own, inverse = min(offers, key=lambda offer: ratios(*offer).min())
        removed: list[int] = []
        # The estimate is too high where other layers could help, so a lone weight gets a try.
        while len(removed) < count and (found := ratios(own, inverse)).min() < (
            1 if removed else 4
        ):
            removed.append(int(own[found.argmin()]))
            self._move(own, inverse, int(found.argmin()), 0)
        return removed

    def _savings(self) -> Floats:
        """A weight's own LUTs, and its share of those of the unit that it reads."""
        savings = np.ones_like(self.model.values)
        live = live_weights(self.model.network)
        for own, before, after in zip(self.model.split(savings)[1:], live, live[1:], strict=False):
            own += (before.sum(axis=0) / after.sum(axis=1).clip(1) ** 2)[:, None]
        return savings * TERM_LUTS

    def _move(self, places: Integers, inverse: Floats, at: int, value: float) -> None:
        column = inverse[:, at] / inverse[at, at]
        self.model.values[places] += (value - self.model.values[places[at]]) * column
        self.model.values[places[at]] = value
        inverse -= np.outer(column, inverse[at])
        inverse[at], inverse[:, at] = 0, 0
        self.model.head.order_cuts()


def clear_dead_units(network: Network) -> None:
    """A unit with no inputs is a constant, which moves into the biases that it feeds."""
    passes = network.forward(np.zeros((1, network.sizes[0])))
    for layer, live, fed, forward in zip(
        network.layers, live_weights(network), live_units(network), passes, strict=False
    ):
        layer.bias[...] += forward.inputs[0, ~fed] @ layer.weights[~fed]
        layer.weights[...] *= live


def _damped(curvature: Floats, damping: float) -> Floats:
    own = curvature.diagonal()
    damped: Floats = curvature + np.diag(damping * (own + 0.01 * own.mean()) + 1e-8)
    return damped


def _pairs_near(value: float, max_terms: int) -> tuple[Floats, Floats]:
    """The shift pairs in the octave of `value`, and the terms of each."""
    sizes, terms = _octave(max_terms)
    return np.copysign(np.ldexp(sizes, np.frexp(value)[1] - 1), value), terms


@cache
def _octave(max_terms: int) -> tuple[Floats, Floats]:
    pairs = [1.125, 1.25, 1.5, 1.75, 1.875] if max_terms > 1 else []
    return np.array([1, 2, *pairs], float), np.array([1, 1, *[2] * len(pairs)], float)
