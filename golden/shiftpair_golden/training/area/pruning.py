"""Gradient descent on the loss plus a smooth cost, which drives most weights to zero."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.nn.fit import Batches, Noisy
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.training.area.packed import Packed, Run, Samples
from shiftpair_golden.training.search import epochs_in

MAX_KEPT = 7_000  # an unrolled core holds a little more
JUDGED_ROWS = 4_096
_RATE, _MEMORY, _MEASURED_EVERY = 2e-2, 0.9, 8
_PRESSURE, _SHRINK = 0.5, 1.0
_MAX_RISE = 0.05


@dataclass(frozen=True)
class Descent:
    """Runs of Adam. `noise` is added to the inputs, as a share of each one's deviation."""

    samples: Samples
    steps: int
    batch: int
    rng: np.random.Generator
    noise: float = 0

    @cached_property
    def _inputs(self) -> Batches:
        inputs = self.samples.inputs
        deviations = self.noise * inputs[:JUDGED_ROWS].std(axis=0)
        return Noisy(inputs, deviations, self.rng) if self.noise else inputs

    def _drawn(self, chosen: Integers) -> Samples:
        return Samples(self._inputs[chosen], self.samples.targets[chosen])

    def judged(self) -> Samples:
        """Some of the samples, as training sees them."""
        return self._drawn(self.rng.permutation(len(self._inputs))[:JUDGED_ROWS])

    def run(
        self,
        model: Packed,
        rates: Floats | float,
        before: Callable[[float], None],
        gradient: Callable[[float, Run], Floats],
    ) -> None:
        """`before` each step and for its `gradient`, they get the share of the run that is done."""
        count, step = min(len(self._inputs), self.steps * self.batch), 0
        epochs = epochs_in(self.steps, count, self.batch)
        total = epochs * -(-count // self.batch)

        def objective(chosen: Integers) -> tuple[float, list[Floats]]:
            nonlocal step
            before(step / total)
            model.criterion.constrain()
            run = model.run(self._drawn(chosen))
            if step % _MEASURED_EVERY == 0:
                model.criterion.constrain(run.forward[-1].outputs)
            step += 1
            return run.loss, [gradient(step / total, run)]

        adam = Adam(epochs=epochs, rates=[rates], batch=self.batch)
        for _ in adam.run(objective, [model.values], count, self.rng):
            model.criterion.constrain()


class SmoothCost:
    """A weight w of curvature h costs in proportion to `log(1 + h w^2 / price)`.

    That is the number of its bits that matter, and no rescaling of a unit changes it. `prices` are
    the rise in the loss that being rid of each weight is worth.
    """

    def __init__(self, model: Packed, prices: Floats) -> None:
        self._weights, self._prices, self._calls = model.weights, prices, 0
        self.curvatures = np.zeros_like(model.weights)

    def pull(self, run: Run) -> Floats:
        """Its gradient, in each weight's price."""
        if self._calls % _MEASURED_EVERY == 0:
            self.curvatures += (1 - _MEMORY) * (run.weight_curvatures() - self.curvatures)
        self._calls += 1
        force = self.curvatures * self._weights
        pull: Floats = _PRESSURE * force / (self._prices + force * self._weights)
        return pull


def thin(model: Packed, descent: Descent, layer_prices: Sequence[float]) -> None:
    """A pull of constant size on every weight also makes units that do the same work merge."""
    weights, prices = model.weights, model.by_layer(layer_prices)
    cost = SmoothCost(model, prices)

    def gradient(done: float, run: Run) -> Floats:
        found, pull = run.gradient(), cost.pull(run)
        pull += _SHRINK * np.sign(weights)
        pull *= prices
        found[: len(weights)] += min(1, 3 * done) * len(run.measured.gradient) * pull
        return found

    descent.run(model, _RATE, lambda done: None, gradient)
    _drop(model, descent.judged(), cost.curvatures * np.square(weights) / (2 * prices))


def _drop(model: Packed, samples: Samples, worth: Floats) -> None:
    """Zero the weights of little worth. Curvature is local, so the loss must confirm the choice."""
    start, before = model.values.copy(), model.run(samples)
    least_kept = np.sort(np.pad(worth, (0, 1)))[-MAX_KEPT - 1 :][0]
    for least in np.maximum(least_kept, 1 / 4.0 ** np.arange(1, 7)):
        model.values[...] = start
        model.weights[worth <= least] = 0
        for layer, was, fed in zip(
            model.network.layers, model.split(start), before.forward, strict=False
        ):
            layer.bias[...] += fed.inputs.mean(axis=0) @ (was - layer.weights)
        if model.run(samples).loss < before.loss + _MAX_RISE:
            return
