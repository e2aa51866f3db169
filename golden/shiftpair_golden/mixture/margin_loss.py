"""A discriminative loss for the rule that the hardware uses: the class of the best component."""

from itertools import pairwise

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.nn.losses import FAINT, Measured, cross_entropy, log_sum_exp


class MarginLoss:
    """Cross-entropy over the classes' scores, with the true class held back by `margin`.

    A class's score is a soft maximum of its components', so that the runners-up learn too. At a
    `temperature` of 1 it is the Bayes sum, and towards 0 it becomes the hardware's maximum.
    """

    def __init__(self, classes: Integers, *, margin: float, temperature: float) -> None:
        self._spans = list(pairwise(np.searchsorted(classes, np.arange(classes.max() + 2))))
        self._margin, self.temperature = margin, temperature

    def __call__(self, scores: Floats, truth: Array) -> Measured:
        samples = np.arange(len(scores))
        within = [log_sum_exp(scores[:, a:b] / self.temperature, FAINT) for a, b in self._spans]
        by_class = self.temperature * np.stack([total for total, _ in within], axis=1)
        by_class[samples, truth] -= self._margin
        value, pull, _ = cross_entropy(by_class, truth)
        gradient = np.empty_like(scores)
        for (start, stop), (_, shares), own in zip(self._spans, within, pull.T, strict=True):
            np.multiply(shares, own[:, None], out=gradient[:, start:stop])
        return Measured(value, gradient)
