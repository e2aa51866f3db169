"""The structural mixture: each component departs from a common background at some pixels only."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from shiftpair_golden.archive import Frozen, StoredArray, StoredFloats, StoredIntegers
from shiftpair_golden.arrays import Array, Floats, Integers, float_chunks
from shiftpair_golden.nn.losses import log_sum_exp
from shiftpair_golden.nn.sigmoid import logit, sigmoid


class Mixture(Frozen):
    """Components over binary inputs, class by class.

    `log_odds` is (inputs, components): logit theta_mn - logit theta_0n where `used` (the paper's
    phi) holds, and 0 elsewhere. `log_weights` is log w_m = log p(class) f(m).
    """

    background: StoredFloats
    log_odds: StoredFloats
    used: StoredArray
    log_weights: StoredFloats
    classes: StoredIntegers

    @classmethod
    def of(
        cls, background: Floats, means: Floats, used: Array, weights: Floats, classes: Integers
    ) -> Self:
        """From (inputs, components) `means` theta_mn, which must lie strictly within 0 and 1."""
        return cls(
            background=background,
            log_odds=np.where(used, logit(means) - logit(background)[:, None], 0),
            used=used,
            log_weights=np.log(weights),
            classes=classes,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self], priors: Floats) -> Self:
        """One mixture from the mixtures P(x | class) over one background."""
        return cls(
            background=parts[0].background,
            log_odds=np.hstack([part.log_odds for part in parts]),
            used=np.hstack([part.used for part in parts]),
            log_weights=np.concatenate(
                [part.log_weights + np.log(p) for part, p in zip(parts, priors, strict=True)]
            ),
            classes=np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def means(self) -> Floats:
        """(inputs, components): theta_mn, which is the background where a pixel is unused."""
        return sigmoid(self.log_odds + logit(self.background)[:, None])

    @property
    def bias(self) -> Floats:
        """The score of an all-zero input: log w_m + sum_n log((1 - theta_mn) / (1 - theta_0n))."""
        base = logit(self.background)[:, None]
        ratios = np.logaddexp(0, base) - np.logaddexp(0, base + self.log_odds)
        bias: Floats = self.log_weights + ratios.sum(axis=0)
        return bias

    def with_scores(self, log_odds: Floats, bias: Floats) -> Self:
        """The mixture whose scores are `x @ log_odds + bias`, up to one constant for all."""
        bare = self.model_copy(update={"log_odds": log_odds, "log_weights": np.zeros(len(self))})
        log_weights = bias - bare.bias
        total, _ = log_sum_exp(log_weights[None])
        return bare.model_copy(update={"log_weights": log_weights - total})

    def rounding_error(self, weights: Floats, rounded: Floats) -> Floats:
        """What rounding takes from each component's sum, on that component's mean sample."""
        lost: Floats = (self.means * (weights - rounded)).sum(axis=0)
        return lost

    def score_chunks(
        self, inputs: Array, dtype: type[np.floating] = np.float64
    ) -> Iterator[tuple[Floats, Floats]]:
        """Some rows of `inputs` at a time, with their scores log(w_m G(x | m))."""
        log_odds, bias = self.log_odds.astype(dtype), self.bias.astype(dtype)
        for chunk in float_chunks(inputs, dtype):
            yield chunk, chunk @ log_odds + bias

    def scores(self, inputs: Array) -> Floats:
        """(samples, components), all at once."""
        return np.concatenate([scores for _, scores in self.score_chunks(inputs)])

    def log_background(self, inputs: Floats) -> Floats:
        """log F(x | 0), which cancels in every posterior."""
        base: Floats = inputs @ logit(self.background) + np.log1p(-self.background).sum()
        return base

    def log_likelihood(self, inputs: Array) -> float:
        """The mean of log P(x)."""
        total = sum(
            (log_sum_exp(scores)[0] + self.log_background(chunk)).sum()
            for chunk, scores in self.score_chunks(inputs)
        )
        return float(total / len(inputs))

    def class_scores(self, inputs: Array) -> Floats:
        """(samples, classes): the score of each class's best component."""
        firsts = np.searchsorted(self.classes, np.unique(self.classes))
        chunks = self.score_chunks(inputs)
        return np.concatenate([np.maximum.reduceat(scores, firsts, axis=1) for _, scores in chunks])

    def class_posteriors(self, scores: Floats) -> Floats:
        """(samples, classes): p(class | x), the sum of its components' q(m | x)."""
        membership = self.classes[:, None] == np.arange(self.classes.max() + 1)
        posteriors: Floats = log_sum_exp(scores)[1] @ membership
        return posteriors

    def decide(self, inputs: Array) -> Integers:
        """The Bayes decision."""
        chunks = self.score_chunks(inputs)
        return np.concatenate([self.class_posteriors(s).argmax(axis=1) for _, s in chunks])
