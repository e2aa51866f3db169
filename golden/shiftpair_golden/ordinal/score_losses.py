"""The losses of a network that has one score for each quantity.

Each has a gain, which it learns, so that a rise in it is about the relative rise in the error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.nn.losses import Measured
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.training.area.packed import Criterion

_FAR, _MIN_GAP = 1e3, 1e-3
_SHARPEST = 8  # the most that the deviation of gain * score may be, for each level
_REAL_LEVELS, _SOFTNESS = 32, 0.3


class _BySample(NamedTuple):
    """One quantity's losses and gradients. `below` and `above` are at the true levels' cuts."""

    losses: Floats
    at_score: Floats
    at_gain: Floats
    levels: Integers
    below: Floats
    above: Floats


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
        from scipy.special import ndtri  # slow to import, and every command loads this file

        first = [ndtri(np.cumsum(each)[:-1] / each.sum()) for each in counts]
        return cls([*first, np.ones(len(cuts))])

    @property
    def cuts(self) -> Sequence[Floats]:
        return self.parameters[:-1]

    def __call__(self, scores: Floats, targets: Array) -> Measured:
        found = self._by_sample(scores, targets)
        of_cuts = (
            np.bincount(each.levels, each.below, len(cuts) + 1)[1:]
            + np.bincount(each.levels, each.above, len(cuts) + 1)[:-1]
            for each, cuts in zip(found, self.cuts, strict=True)
        )
        total = sum(float(each.losses.sum(dtype=np.float64)) for each in found)
        of_gains = np.array([each.at_gain.sum() for each in found])
        return Measured(total, np.array([each.at_score for each in found]).T, (*of_cuts, of_gains))

    def sample_gradients(self, scores: Floats, targets: Array) -> list[Floats]:
        found, rows = self._by_sample(scores, targets), []
        for each, cuts in zip(found, self.cuts, strict=True):
            cut = np.arange(len(cuts))[:, None]
            rows.append((each.levels == cut + 1) * each.below + (each.levels == cut) * each.above)
        return [*rows, np.array([each.at_gain for each in found])]

    def _by_sample(self, scores: Floats, targets: Array) -> list[_BySample]:
        columns = zip(scores.T, targets.T, self.cuts, np.exp(self.parameters[-1]), strict=True)
        return [(_odds if len(each[2]) else _laplace)(*each) for each in columns]

    def constrain(self, scores: Floats | None = None) -> None:
        """Levels that can be told apart exactly would drive the gain up, and the curvature to 0."""
        for cuts in self.cuts:
            gaps = _MIN_GAP * np.arange(len(cuts))
            cuts[...] = np.maximum.accumulate(cuts - gaps) + gaps
        if scores is not None:
            levels = np.array([len(cuts) + 1 if len(cuts) else _REAL_LEVELS for cuts in self.cuts])
            most = _SHARPEST * levels / (scores.std(axis=0) + 1e-6)
            np.minimum(self.parameters[-1], np.log(most), out=self.parameters[-1])


def _laplace(scores: Floats, targets: Floats, cuts: Floats, gain: Floats) -> _BySample:
    errors, none = gain * (scores - targets), np.zeros_like(scores)
    sizes = np.hypot(errors, _SOFTNESS)
    slopes = errors / sizes
    return _BySample(
        sizes - np.log(gain), gain * slopes, errors * slopes - 1, none.astype(int), none, none
    )


def _odds(scores: Floats, targets: Floats, cuts: Floats, gain: Floats) -> _BySample:
    levels: Integers = targets.astype(int)
    edges = np.concatenate([[-_FAR], cuts, [_FAR]], dtype=np.float32)
    over, under = (gain * (scores - side.take(levels)) for side in (edges[:-1], edges[1:]))
    width = (over - under).clip(1e-6, 30)
    too_low, too_high = sigmoid(-over.clip(-30, 30)), sigmoid(under.clip(-30, 30))
    squeeze = 1 / np.expm1(width)
    at_over, at_under = -too_low - squeeze, too_high + squeeze
    return _BySample(
        losses=_softplus(-over) + _softplus(under) - np.log(-np.expm1(-width)),
        at_score=gain * (too_high - too_low),
        at_gain=over * at_over + under * at_under,
        levels=levels,
        below=-gain * at_over,
        above=-gain * at_under,
    )


def _softplus(values: Floats) -> Floats:
    found: Floats = np.maximum(values, 0) + np.log1p(np.exp(-np.fabs(values).clip(max=30)))
    return found
