"""The structural EM algorithm: it fits the parameters, and chooses which of them to keep."""

from dataclasses import dataclass, replace

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.nn.losses import log_sum_exp
from shiftpair_golden.nn.sigmoid import logit
from shiftpair_golden.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class StructuralEm:
    """`share` of each class's parameters are kept: the paper's r, as a part of the most possible.

    Every theta stays within `floor` of 0 and 1. A component that holds less than `dead_below`
    samples is dropped. A run stops when the likelihood rises by less than `tolerance` of itself.
    Of `starts` random starts, the likeliest is kept. Each component also counts `prior` samples of
    the background, so that a small one is less sure of itself.

    The likelihood cannot fall when `dtype` is float64 and `dead_below` and `prior` are 0.
    """

    share: float = 1.0
    floor: float = 1e-3
    prior: float = 0
    dead_below: float = 2.0
    tolerance: float = 1e-4
    max_steps: int = 100
    starts: int = 1
    dtype: type[np.floating] = np.float32

    def fit(
        self,
        inputs: Array,
        classes: Integers,
        components: int | Integers,
        rng: np.random.Generator,
        progress: Progress = silent,
        task: str = "Structural EM",
    ) -> Mixture:
        """Fit each class 0, 1, ... with an equal part of `components`, over one background.

        If `components` gives each one's class, the result has just those, and none is dropped.
        """
        counts = np.bincount(classes)
        background = self.clip(inputs.mean(axis=0))
        parts = []
        if isinstance(components, int):
            em, sizes = self, np.bincount(np.arange(components) % len(counts))
        else:
            em, sizes = replace(self, dead_below=0), np.bincount(components)
        for number, size in enumerate(sizes.tolist()):
            progress(task, number, len(counts))
            members = inputs[classes == number]
            runs = [em.run(members, background, size, rng) for _ in range(self.starts)]
            parts.append(max(runs, key=lambda run: run[1][-1])[0])
        progress(task, len(counts), len(counts))
        return Mixture.joined(parts, counts / counts.sum())

    def run(
        self, inputs: Array, background: Floats, components: int, rng: np.random.Generator
    ) -> tuple[Mixture, list[float]]:
        """One class from one random start, and the log-likelihood before each step."""
        start = self.start(inputs, background, min(components, len(inputs)), rng)
        return self.resume(start, inputs)

    def resume(self, mixture: Mixture, inputs: Array) -> tuple[Mixture, list[float]]:
        """Like `run`, from this `mixture`."""
        kept = round(self.share * mixture.log_odds.size)
        history: list[float] = []
        for _ in range(self.max_steps):
            mixture, likelihood = self.step(mixture, inputs, kept)
            history.append(likelihood)
            if len(history) > 1 and likelihood - history[-2] < self.tolerance * abs(likelihood):
                break
        return mixture, history

    def start(
        self, inputs: Array, background: Floats, components: int, rng: np.random.Generator
    ) -> Mixture:
        """Each component leans from the class's mean towards a random sample, at random pixels."""
        seeds = inputs[rng.choice(len(inputs), components, replace=False)].T
        means = self.clip(0.75 * inputs.mean(axis=0)[:, None] + 0.25 * seeds)
        used = _highest(rng.random(means.shape), round(self.share * means.size))
        weights = np.full(components, 1 / components)
        return Mixture.of(background, means, used, weights, np.zeros(components, int))

    def step(self, mixture: Mixture, inputs: Array, kept: int) -> tuple[Mixture, float]:
        """The next mixture, with `kept` parameters, and the mean log-likelihood of this one."""
        inked: Floats = np.zeros(mixture.log_odds.shape)
        mass, total = np.zeros(len(mixture)), 0.0
        for chunk, scores in mixture.score_chunks(inputs, self.dtype):
            evidence, posteriors = log_sum_exp(scores)
            total += evidence.sum(dtype=np.float64)
            mass += posteriors.sum(axis=0)
            inked += (posteriors.T @ chunk).T
        likelihood = total / len(inputs) + mixture.log_background(inked.sum(axis=1) / len(inputs))

        alive = mass >= min(self.dead_below, mass.max())
        weights, background = mass[alive] / mass[alive].sum(), mixture.background[:, None]
        shown = (inked[:, alive] + self.prior * background) / (mass[alive] + self.prior)
        means = self.clip(shown)
        # The paper's Kullback-Leibler criterion, with the unclipped mean as the true frequency.
        gain = shown * (logit(means) - logit(background)) + np.log((1 - means) / (1 - background))
        used = _highest(weights * gain, kept)
        classes = mixture.classes[alive]
        return Mixture.of(mixture.background, means, used, weights, classes), float(likelihood)

    def clip(self, means: Floats) -> Floats:
        return means.clip(self.floor, 1 - self.floor)


WARM_START = StructuralEm(floor=0.01, tolerance=1e-3)
"""Before gradient descent, EM only has to find a start: it stops early, with moderate thetas."""


def _highest(values: Floats, count: int) -> Array:
    chosen = np.full(values.shape, count >= values.size)
    if 0 < count < values.size:
        chosen.flat[np.argpartition(values, -count, axis=None)[-count:]] = True
    return chosen
