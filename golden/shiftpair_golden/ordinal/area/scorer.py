"""A small ReLU network that gives each quantity one score, and cuts the score into levels.

The loss is that of McCullagh's proportional odds: the truth is above cut j with the chance
`sigmoid(gain * (score - cut_j))`. So the level that the score falls in is the median, which has
the least absolute error. Arrays are (units, samples), and all parameters lie in one vector.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Floats, Integers
from shiftpair_golden.nn.sigmoid import sigmoid

_FAR, _LEAST_GAP = 1e3, 1e-3
_SHARPEST = 8  # the most that the deviation of gain * score may be, for each level


class Examples(NamedTuple):
    """(inputs, samples) centred values, and (quantities, samples) indices of the true levels."""

    inputs: Floats
    levels: Integers

    def part(self, chosen: Integers | slice) -> "Examples":
        return Examples(self.inputs[:, chosen].copy(), self.levels[:, chosen].copy())

    @property
    def samples(self) -> int:
        return int(self.inputs.shape[1])


class Parts(NamedTuple):
    """Views of a vector with an entry for each parameter."""

    weights: list[Array]
    biases: list[Array]
    cuts: list[Array]
    log_gains: Array


@dataclass(frozen=True)
class Pass:
    """The mean loss, each layer's inputs, and each sample's gradients.

    `slopes` are those at each layer's sums. `at_cuts` are at the cuts below and above the truth.
    """

    loss: float
    feeds: list[Floats]
    slopes: list[Floats]
    at_cuts: tuple[Floats, Floats]
    at_gains: Floats


class Scorer:
    """`sizes` runs from the inputs to the scores. With `steps`, hidden values round to them."""

    def __init__(self, sizes: Sequence[int], cuts: Sequence[int]) -> None:
        self.sizes, self._cuts = list(sizes), list(cuts)
        self._shapes = [*pairwise(sizes), *((n,) for n in [*sizes[1:], *cuts, len(cuts)])]
        self._spans = list(pairwise([0, *accumulate(int(np.prod(s)) for s in self._shapes)]))
        self.values: Floats = np.zeros(self._spans[-1][1], np.float32)
        self.weights, self.biases, self.cuts, self.log_gains = self.parts(self.values)
        self.is_weight: Bits = np.arange(len(self.values)) < sum(w.size for w in self.weights)
        self.steps: list[Floats] = []

    def parts(self, vector: Array) -> Parts:
        views = [
            vector[start:stop].reshape(shape)
            for (start, stop), shape in zip(self._spans, self._shapes, strict=True)
        ]
        layers = len(self.sizes) - 1
        return Parts(views[:layers], views[layers : 2 * layers], views[2 * layers : -1], views[-1])

    def keeping(self, kept: Sequence[Bits]) -> "Scorer":
        """A copy with only the inputs, hidden units and scores that are marked."""
        small = Scorer([int(each.sum()) for each in kept], self._cuts)
        for layer, (rows, columns) in enumerate(pairwise(kept)):
            small.weights[layer][...] = self.weights[layer][np.ix_(rows, columns)]
            small.biases[layer][...] = self.biases[layer][columns]
        shared = sum(self._cuts) + len(self._cuts)
        small.values[-shared:] = self.values[-shared:]
        return small

    def order_cuts(self) -> None:
        for cuts in self.cuts:
            gaps = _LEAST_GAP * np.arange(len(cuts))
            cuts[...] = np.maximum.accumulate(cuts - gaps) + gaps

    def limit_gains(self, inputs: Floats) -> None:
        """Levels that can be told apart exactly would drive the gain up, and the curvature to 0."""
        spreads = self.forward(inputs)[-1].std(axis=1) + 1e-6
        most = _SHARPEST * (np.array(self._cuts) + 1) / spreads
        np.minimum(self.log_gains, np.log(most), out=self.log_gains)

    def forward(self, inputs: Floats) -> list[Floats]:
        """The inputs, each hidden layer's values, and the scores."""
        values = [inputs]
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            sums = weights.T @ values[-1]
            sums += bias[:, None]
            if layer < len(self.weights) - 1:
                np.maximum(sums, 0, out=sums)
            if layer < len(self.steps):
                sums = np.rint(sums / self.steps[layer][:, None]) * self.steps[layer][:, None]
            values.append(sums)
        return values

    def run(self, examples: Examples) -> Pass:
        *feeds, scores = self.forward(examples.inputs)
        gains = np.exp(self.log_gains)[:, None]
        edges = [np.concatenate([[-_FAR], cuts, [_FAR]], dtype=np.float32) for cuts in self.cuts]
        over, under = (
            gains
            * (scores - [e.take(y + side) for e, y in zip(edges, examples.levels, strict=True)])
            for side in (0, 1)
        )
        width = (over - under).clip(1e-6, 30)
        inside, squeeze = -np.expm1(-width), 1 / np.expm1(width)
        too_low, too_high = sigmoid(-over.clip(-30, 30)), sigmoid(under.clip(-30, 30))
        losses = _softplus(-over) + _softplus(under) - np.log(inside)
        at_over, at_under = -too_low - squeeze, too_high + squeeze
        slopes: list[Floats] = [gains * (too_high - too_low)]
        for weights, feed in zip(self.weights[:0:-1], feeds[:0:-1], strict=True):
            slopes.insert(0, np.dot(weights, slopes[0]) * (feed > 0))
        return Pass(
            loss=float(losses.sum(dtype=np.float64)) / examples.samples,
            feeds=feeds,
            slopes=slopes,
            at_cuts=(-gains * at_over, -gains * at_under),
            at_gains=over * at_over + under * at_under,
        )

    def gradient(self, examples: Examples, run: Pass) -> Floats:
        """Of the mean loss."""
        total = np.empty_like(self.values)
        weights, biases, cuts, log_gains = self.parts(total)
        for layer, (feed, slope) in enumerate(zip(run.feeds, run.slopes, strict=True)):
            weights[layer][...], biases[layer][...] = feed @ slope.T, slope.sum(axis=1)
        for own, levels, below, above in zip(cuts, examples.levels, *run.at_cuts, strict=True):
            count = len(own) + 1
            own[...] = (
                np.bincount(levels, below, count)[1:] + np.bincount(levels, above, count)[:-1]
            )
        log_gains[...] = run.at_gains.sum(axis=1)
        return total / examples.samples

    def stiffness(self, run: Pass) -> Floats:
        """Each weight's own curvature, where the biases make up for its mean. 0 for the rest."""
        total = np.zeros_like(self.values)
        for own, feed, slope in zip(self.parts(total).weights, run.feeds, run.slopes, strict=True):
            centred = feed - feed.mean(axis=1, keepdims=True)
            own[...] = np.square(centred) @ np.square(slope).T / feed.shape[1]
        return total

    def curvature(self, examples: Examples, free: Bits) -> Floats:
        """Among the `free` parameters: the mean outer product of the samples' gradients."""
        run, marks = self.run(examples), self.parts(free)
        rows: list[Array] = []
        for marked, feed, slope in zip(marks.weights, run.feeds, run.slopes, strict=True):
            sources, units = np.nonzero(marked)
            rows.append(feed[sources] * slope[units])
        rows += [slope[marked] for marked, slope in zip(marks.biases, run.slopes, strict=True)]
        for marked, y, below, above in zip(marks.cuts, examples.levels, *run.at_cuts, strict=True):
            cut = np.flatnonzero(marked)[:, None]
            rows.append((y == cut + 1) * below + (y == cut) * above)
        gradients = np.concatenate([*rows, run.at_gains[marks.log_gains]])
        return np.asarray(gradients @ gradients.T, np.float64) / examples.samples


def _softplus(values: Floats) -> Floats:
    found: Floats = np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values).clip(max=30)))
    return found
