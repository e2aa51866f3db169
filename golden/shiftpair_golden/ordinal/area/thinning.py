"""Gradient descent on the loss plus a smooth cost, which drives most weights to zero."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.ordinal.area.scorer import Examples, Scorer
from shiftpair_golden.training.search import epochs_in

MAX_KEPT = 1_000
_RATE, _MEMORY, _MEASURED_EVERY = 2e-2, 0.9, 8
_PRESSURE, _SHRINK = 0.5, 1.0
_CHECKED_ROWS, _MAX_RISE = 4096, 0.05


def thinned(
    examples: Examples,
    hidden: Sequence[int],
    cuts: Sequence[int],
    *,
    price: float,
    steps: int,
    batch: int,
    rng: np.random.Generator,
) -> Scorer:
    """A new network. `price` is the rise in the loss that being rid of one weight is worth.

    A weight w of stiffness h costs in proportion to `log(1 + h w^2 / price)`: the number of its
    bits that matter. No rescaling of a unit changes that. A pull of constant size on every weight
    makes units that do the same work merge.
    """
    scorer = _random(examples, hidden, cuts, rng)
    stiffness, step = np.zeros_like(scorer.values), 0

    def objective(chosen: Integers) -> tuple[float, list[Floats]]:
        nonlocal step, stiffness
        scorer.order_cuts()
        some = examples.part(chosen)
        run, values = scorer.run(some), scorer.values
        if step % _MEASURED_EVERY == 0:
            scorer.limit_gains(some.inputs)
            stiffness = _MEMORY * stiffness + (1 - _MEMORY) * scorer.stiffness(run)
        step += 1
        force = stiffness * values
        pull = _PRESSURE * force / (price + force * values)
        pull += _SHRINK * np.sign(values) * scorer.is_weight
        gradient = scorer.gradient(some, run) + min(1, 3 * step / steps) * price * pull
        return run.loss, [gradient * len(chosen)]

    used = min(examples.samples, steps * batch)
    epochs = epochs_in(steps, used, batch)
    for _ in Adam(epochs=epochs, rates=[_RATE], batch=batch).run(
        objective, [scorer.values], used, rng
    ):
        scorer.order_cuts()
    _drop(scorer, examples.part(slice(_CHECKED_ROWS)), stiffness, price)
    return scorer


def _drop(scorer: Scorer, examples: Examples, stiffness: Floats, price: float) -> None:
    """Zero the weights of little worth. Stiffness is local, so the loss must confirm the choice."""
    start, worth = scorer.values.copy(), stiffness * np.square(scorer.values) / 2
    before, least_kept = scorer.run(examples), np.sort(worth)[-MAX_KEPT - 1 :][0]
    for least in np.maximum(least_kept, price / 4.0 ** np.arange(1, 7)):
        scorer.values[...] = start
        dropped = scorer.parts(start * (scorer.is_weight & (worth <= least))).weights
        for layer, gone in enumerate(dropped):
            scorer.weights[layer] -= gone
            scorer.biases[layer] += before.feeds[layer].mean(axis=1) @ gone
        if scorer.run(examples).loss < before.loss + _MAX_RISE:
            return


def _random(
    examples: Examples, hidden: Sequence[int], cuts: Sequence[int], rng: np.random.Generator
) -> Scorer:
    """The cuts start where a normal score would give each level its share."""
    scorer = Scorer([len(examples.inputs), *hidden, len(cuts)], cuts)
    for weights in scorer.weights:
        weights[...] = rng.normal(0, len(weights) ** -0.5, weights.shape)
    for own, levels in zip(scorer.cuts, examples.levels, strict=True):
        counts = np.bincount(levels, minlength=len(own) + 1) + 1
        own[...] = ndtri(np.cumsum(counts)[:-1] / counts.sum())
    scorer.log_gains[...] = 1
    return scorer
