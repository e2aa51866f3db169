"""The losses of a network that has one score for each quantity.

Each has a gain, which it learns, so that a rise in it is about the relative rise in the error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.nn.losses import Measured, absolute_error
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.training.area.packed import Criterion

_FAR, _MIN_GAP = 1e3, 1e-3
_SHARPEST = 8  # the most that the deviation of gain * score may be, for each level
_REAL_LEVELS, _SOFTNESS = 32, 0.3


@dataclass(frozen=True)
class ScoreLoss(Criterion):
    """Its parameters are each quantity's cuts, and lastly the logarithms of the gains.

    With cuts, the target is a level's index, and the loss is McCullagh's proportional odds: the
    truth is above cut j with the chance `sigmoid(gain * (score - cut_j))`. So the level that the
    score falls in is the median. With none, the target is the score itself, and the loss Laplace's.
    """

    @classmethod
    def starting(cls, targets: Floats, cuts: Sequence[int]) -> ScoreLoss:
        """The cuts start where a normal score would give each level its share."""
        counts = [
            np.bincount(y.astype(int), minlength=n + 1)[: n + 1] + 1
            for y, n in zip(targets.T, cuts, strict=True)
        ]
        first = [ndtri(np.cumsum(each)[:-1] / each.sum()) for each in counts]
        return cls(absolute_error, [*first, np.ones(len(cuts))])

    @property
    def cuts(self) -> Sequence[Floats]:
        return self.parameters[:-1]

    def __call__(self, scores: Floats, targets: Array) -> Measured:
        columns = zip(scores.T, targets.T, self.cuts, np.exp(self.parameters[-1]), strict=True)
        found = [(_odds if len(each[2]) else _laplace)(*each) for each in columns]
        of_cuts, of_gains = zip(*(each.of_parameters for each in found), strict=True)
        gradient = np.array([each.gradient for each in found]).T
        return Measured(sum(each.value for each in found), gradient, (*of_cuts, np.array(of_gains)))

    def constrain(self, scores: Floats | None = None) -> None:
        """Levels that can be told apart exactly would drive the gain up, and the curvature to 0."""
        for cuts in self.cuts:
            gaps = _MIN_GAP * np.arange(len(cuts))
            cuts[...] = np.maximum.accumulate(cuts - gaps) + gaps
        if scores is not None:
            levels = np.array([len(cuts) + 1 if len(cuts) else _REAL_LEVELS for cuts in self.cuts])
            most = _SHARPEST * levels / (scores.std(axis=0) + 1e-6)
            np.minimum(self.parameters[-1], np.log(most), out=self.parameters[-1])


def _laplace(scores: Floats, targets: Floats, cuts: Floats, gain: Floats) -> Measured:
    total, slopes, _ = absolute_error(gain * scores, gain * targets, _SOFTNESS)
    at_gain = gain * (slopes @ (scores - targets)) - len(scores)
    return Measured(total - len(scores) * float(np.log(gain)), gain * slopes, (cuts, at_gain))


def _odds(scores: Floats, targets: Floats, cuts: Floats, gain: Floats) -> Measured:
    levels: Integers = targets.astype(int)
    edges = np.concatenate([[-_FAR], cuts, [_FAR]], dtype=np.float32)
    over, under = (gain * (scores - side.take(levels)) for side in (edges[:-1], edges[1:]))
    width = (over - under).clip(1e-6, 30)
    too_low, too_high = sigmoid(-over.clip(-30, 30)), sigmoid(under.clip(-30, 30))
    squeeze = 1 / np.expm1(width)
    at_over, at_under = -too_low - squeeze, too_high + squeeze
    below, above = (np.bincount(levels, each, len(cuts) + 1) for each in (at_over, at_under))
    losses = _softplus(-over) + _softplus(under) - np.log(-np.expm1(-width))
    of_parameters = -gain * (below[1:] + above[:-1]), over @ at_over + under @ at_under
    return Measured(float(losses.sum(dtype=np.float64)), gain * (too_high - too_low), of_parameters)


def _softplus(values: Floats) -> Floats:
    found: Floats = np.maximum(values, 0) + np.log1p(np.exp(-np.fabs(values).clip(max=30)))
    return found
