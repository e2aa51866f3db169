"""For a small network: all parameters make up for each weight that is removed or rounded.

That finds far smaller models than training does, and its work grows with the cube of the weights.
"""

import numpy as np

from shiftpair_golden.arrays import Bits, Floats
from shiftpair_golden.training.area.cost import live_weights, savings_in_terms
from shiftpair_golden.training.area.curvature import Block, damped
from shiftpair_golden.training.area.packed import Packed, Samples, flat

_CURVATURE_ROWS, _DAMPING = 6_000, 1e-4
_MAX_REFUSALS = 12
_ROUNDS = 48


class Surgeon:
    """Works on `model` in place. `price` is the rise in the loss that one term is worth."""

    def __init__(self, model: Packed, samples: Samples, price: float) -> None:
        self.model, self._samples, self._price = model, samples, price
        self._few = samples.part(slice(_CURVATURE_ROWS))
        self._rounded = np.zeros(len(model.values), bool)
        self._is_weight = np.arange(len(model.values)) < len(model.weights)

    @property
    def _cost(self) -> float:
        return self._price * sum(int(each.sum()) for each in live_weights(self.model.network))

    @property
    def _free(self) -> Bits:
        zeros: Bits = self._is_weight & (self.model.values == 0)
        return ~self._rounded & ~zeros

    def tune(self, steps: int) -> float:
        """Damped Newton steps on all that is not rounded or 0. Returns the loss."""
        model, free, damping = self.model, self._free, _DAMPING * 10
        model.criterion.constrain(model.passes(self._few.inputs)[-1].outputs)
        run, curvature = model.run(self._samples), model.curvature(self._few, free)
        for _ in range(steps):
            start, gradient = model.values.copy(), run.gradient()[free] / len(self._samples.inputs)
            change = np.linalg.solve(damped(curvature, damping), gradient)
            model.values[free] -= change / max(1, np.abs(change).max())
            model.criterion.constrain(model.passes(self._few.inputs)[-1].outputs)
            if (tried := model.run(self._samples)).loss < run.loss:
                run = tried
            else:
                model.values[...], damping = start, damping * 10
        return run.loss

    def prune(self) -> None:
        """Remove weights, and with them units, for as long as that is seen to pay."""
        model, refused = self.model, np.zeros(len(self.model.values), bool)
        self.tune(6)
        best, refusals = self.tune(6) + self._cost, 0
        count = max(1, int(self._free[self._is_weight].sum()) // 16)
        while refusals < _MAX_REFUSALS:
            start = model.values.copy()
            if not (removed := self._remove(count, refused)):
                break
            model.clear_dead_units()
            if (found := self.tune(3) + self._cost) < best:
                best = found
                continue
            model.values[...] = start
            if len(removed) == 1:
                refused[removed], refusals = True, refusals + 1
            count = max(1, len(removed) // 2)

    def round(self, max_terms: int) -> None:
        """The weights that matter most go first, while most others are free to make up."""
        model = self.model
        count = -(-int(self._free[self._is_weight].sum()) // _ROUNDS)
        while (waiting := (free := self._free) & self._is_weight).any():
            curvature = damped(model.curvature(self._few, free), _DAMPING)
            block = Block(model.values, np.flatnonzero(free), curvature)
            worth = model.run(self._few).weight_curvatures() * np.square(model.weights)
            for at in np.argsort(-worth[np.flatnonzero(waiting)], kind="stable")[:count]:
                block.round(at, self._price, max_terms, may_vanish=False)
                self._rounded[block.places[at]] = True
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
        savings, blocks = np.ones_like(model.values), []
        savings[self._is_weight] = flat(savings_in_terms(model.network))
        for layer in range(len(sizes)):
            moving = (layer_of == layer) | ~self._is_weight[places]
            own = damped(curvature[np.ix_(moving, moving)], _DAMPING)
            blocks.append(Block(model.values, places[moving], own))

        def ratios(block: Block) -> Floats:
            own = block.places
            allowed = self._is_weight[own] & ~refused[own] & (model.values[own] != 0)
            return np.where(
                allowed, block.rises(slice(None), 0) / (self._price * savings[own]), np.inf
            )

        block, removed = min(blocks, key=lambda each: ratios(each).min()), list[int]()
        # The estimate is too high where other layers could help, so a lone weight gets a try.
        while len(removed) < count and (found := ratios(block)).min() < (1 if removed else 4):
            removed.append(int(block.places[found.argmin()]))
            block.move(int(found.argmin()), 0)
        return removed
