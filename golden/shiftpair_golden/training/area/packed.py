"""A network and its loss with all parameters in one vector, so that its steps are quick."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Floats, Integers
from shiftpair_golden.nn.layers import Backward, FloatLayer, Forward
from shiftpair_golden.nn.losses import Loss, Measured
from shiftpair_golden.nn.network import Network, Precision
from shiftpair_golden.training.area.cost import live_units, live_weights
from shiftpair_golden.training.area.curvature import outer_mean


class Samples(NamedTuple):
    """Centred inputs, and what the loss takes as their truth."""

    inputs: Floats
    targets: Array

    def part(self, chosen: Integers | slice) -> Samples:
        return Samples(self.inputs[chosen], self.targets[chosen])


@dataclass(frozen=True)
class Criterion:
    """A loss, with any `parameters` of its own."""

    parameters: Sequence[Floats] = ()

    def __call__(self, scores: Floats, targets: Array) -> Measured:
        raise NotImplementedError

    def sample_gradients(self, scores: Floats, targets: Array) -> list[Floats]:
        """(entries, samples) at each of the parameters."""
        return []

    def constrain(self, scores: Floats | None = None) -> None:
        """Put the parameters back within their bounds, some of which follow from the `scores`."""


@dataclass(frozen=True, kw_only=True)
class Plain(Criterion):
    loss: Loss

    def __call__(self, scores: Floats, targets: Array) -> Measured:
        return self.loss(scores, targets)


class Packed:
    """Its `network` and its `criterion` are copies, whose arrays are views of `values`.

    That vector starts with the `weights` of all layers. With `bits`, each hidden layer's ReLUs are
    clipped, and rounded to so many.
    """

    def __init__(
        self,
        weights: Sequence[Floats],
        biases: Sequence[Floats],
        criterion: Criterion,
        bits: Sequence[int] = (),
    ) -> None:
        arrays, depth = [*weights, *biases, *criterion.parameters], len(weights)
        self._shapes = [each.shape for each in arrays]
        self._ends = np.cumsum([each.size for each in arrays])
        self.values: Floats = flat(arrays)
        self.weights, self.bits = self.values[: self._ends[depth - 1]], tuple(bits)
        views = self.split(self.values)
        hidden: list[dict[str, Any]] = [{"activation": "relu", "bits": each} for each in bits]
        hidden = hidden or [{"activation": "unclipped relu"}] * (depth - 1)
        layers = zip(views, views[depth:], [*hidden, {"activation": None}], strict=False)
        self.network = Network(layers=tuple(FloatLayer.plain(w, b, **own) for w, b, own in layers))
        self.criterion = replace(criterion, parameters=views[2 * depth :])

    def split(self, vector: Array) -> list[Array]:
        """Views of a vector like `values`. Item n is that of layer n's weights."""
        return list(map(np.reshape, np.split(vector, self._ends[:-1]), self._shapes, strict=True))

    def by_layer(self, numbers: Sequence[float]) -> Floats:
        """Each layer's number, for each of its `weights`."""
        return np.repeat(np.array(numbers, np.float32), [w.size for w in self.network.weights])

    def keeping(self, kept: Sequence[Bits]) -> Packed:
        """A copy with only the inputs, hidden units and scores that are marked."""
        layers = list(zip(self.network.layers, pairwise(kept), strict=True))
        weights = [layer.weights[np.ix_(*sides)] for layer, sides in layers]
        biases = [layer.bias[units] for layer, (_, units) in layers]
        return Packed(weights, biases, self.criterion, self.bits)

    def clear_dead_units(self) -> None:
        """A unit with no inputs is a constant, which moves into the biases that it feeds."""
        network = self.network
        passes = self.passes(np.zeros((1, network.sizes[0])))
        for layer, live, fed, forward in zip(
            network.layers, live_weights(network), live_units(network), passes, strict=False
        ):
            layer.bias[...] += forward.inputs[0, ~fed] @ layer.weights[~fed]
            layer.weights[...] *= live

    def without_dead_units(self) -> Packed:
        self.clear_dead_units()
        inputs, *others = live_units(self.network)
        return self.keeping([np.ones_like(inputs), *map(at_least_one, others)])

    def passes(self, inputs: Floats) -> list[Forward]:
        return self.network.forward(inputs, Precision(hidden_bits=max(self.bits, default=None)))

    def run(self, samples: Samples) -> Run:
        passes = self.passes(samples.inputs)
        return Run(self.network, passes, self.criterion(passes[-1].outputs, samples.targets))

    def curvature(self, samples: Samples, free: Bits) -> Floats:
        """The mean outer product of the samples' gradients. Weights not `free` are left out."""
        run, of_weights = self.run(samples), []
        at_sums = [np.ascontiguousarray(each.at_sums.T) for each in run.backward]
        for marked, forward, of_units in zip(self.split(free), run.forward, at_sums, strict=False):
            sources, units = np.nonzero(marked)
            of_weights.append(np.ascontiguousarray(forward.inputs.T)[sources] * of_units[units])
        of_own = self.criterion.sample_gradients(run.forward[-1].outputs, samples.targets)
        return outer_mean(np.concatenate([*of_weights, *at_sums, *of_own], dtype=np.float32))


@dataclass(frozen=True)
class Run:
    """The backward pass waits until it is asked for, so the weights must then be as they were."""

    network: Network
    forward: list[Forward]
    measured: Measured

    @property
    def loss(self) -> float:
        """The mean."""
        return self.measured.value / len(self.measured.gradient)

    @cached_property
    def backward(self) -> list[Backward]:
        return self.network.backward_passes(self.forward, self.measured.gradient)

    def gradient(self) -> Floats:
        """Of the total loss, as a vector like `Packed.values`."""
        weights, biases = zip(*(each.of_parameters for each in self.backward), strict=True)
        return flat([*weights, *biases, *self.measured.of_parameters])

    def weight_curvatures(self) -> Floats:
        """Of the mean loss, for each of `Packed.weights` alone. The biases make up for its mean."""
        return flat(
            [
                np.square(inputs - inputs.mean(axis=0)).T @ np.square(back.at_sums) / len(inputs)
                for (inputs, *_), back in zip(self.forward, self.backward, strict=True)
            ]
        )


def flat(arrays: Sequence[Floats]) -> Floats:
    return np.concatenate(arrays, axis=None, dtype=np.float32)


def at_least_one(marks: Bits) -> Bits:
    return marks if marks.any() else np.arange(len(marks)) == 0
