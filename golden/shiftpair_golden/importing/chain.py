"""A float network as a chain of affine maps and curves, which an ONNX graph is folded into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from shiftpair_golden.arrays import Array, Floats, float_chunks
from shiftpair_golden.nn.activations import Activation
from shiftpair_golden.nn.sigmoid import sigmoid


class Affine(NamedTuple):
    """`x @ weights + bias`. Weights of one dimension stand for a diagonal matrix."""

    weights: Floats
    bias: Floats

    @classmethod
    def identity(cls, size: int) -> Self:
        return cls(np.ones(size), np.zeros(size))

    @property
    def matrix(self) -> Floats:
        return np.diag(self.weights) if self.weights.ndim == 1 else self.weights

    def __call__(self, x: Array) -> Floats:
        y: Floats = (x * self.weights if self.weights.ndim == 1 else x @ self.weights) + self.bias
        return y

    def then(self, other: "Affine") -> "Affine":
        if other.weights.ndim == 1:
            weights = self.weights * other.weights
        elif self.weights.ndim == 1:
            weights = self.weights[:, None] * other.weights
        else:
            weights = self.weights @ other.weights
        return Affine(weights, other(self.bias))


def unclipped(curve: Activation, sums: Floats) -> Floats:
    return sigmoid(sums) if curve == "sigmoid" else np.maximum(sums, 0)


@dataclass(frozen=True, eq=False)
class Chain:
    """The `hidden` layers, each with its curve, and then the `last` map."""

    hidden: tuple[tuple[Affine, Activation], ...]
    last: Affine

    @property
    def outputs(self) -> int:
        return len(self.last.bias)

    @property
    def maps(self) -> list[Affine]:
        return [*(affine for affine, _ in self.hidden), self.last]

    def then(self, affine: Affine) -> "Chain":
        return replace(self, last=self.last.then(affine))

    def after(self, affine: Affine) -> "Chain":
        """The chain that passes its inputs through `affine` first."""
        if not self.hidden:
            return Chain((), affine.then(self.last))
        (first, curve), *rest = self.hidden
        return Chain(((affine.then(first), curve), *rest), self.last)

    def curved(self, curve: Activation) -> "Chain":
        return Chain((*self.hidden, (self.last, curve)), Affine.identity(self.outputs))

    @property
    def ends_in_sigmoid(self) -> bool:
        weights, bias = self.last
        bare = weights.ndim == 1 and (weights == 1).all() and not bias.any()
        return bool(bare and self.hidden and self.hidden[-1][1] == "sigmoid")

    def before_last_sigmoid(self) -> "Chain":
        """The logits, if the chain ends in a bare sigmoid. Otherwise the chain itself."""
        return Chain(self.hidden[:-1], self.hidden[-1][0]) if self.ends_in_sigmoid else self

    def __call__(self, inputs: Array) -> Floats:
        def run(values: Floats) -> Floats:
            for affine, curve in self.hidden:
                values = unclipped(curve, affine(values))
            return self.last(values)

        return np.concatenate([run(chunk) for chunk in float_chunks(inputs, np.float64)])


def side_by_side(chains: Sequence[Chain]) -> Chain:
    """The outputs of chains with the same curves, in turn. Layers that all share stay single."""
    maps, parted = [], False
    for layer in zip(*(chain.maps for chain in chains), strict=True):
        if all(each is layer[0] for each in layer):
            maps.append(layer[0])
            continue
        matrices = [each.matrix for each in layer]
        weights = block_diag(*matrices) if parted else np.hstack(matrices)
        maps.append(Affine(weights, np.concatenate([each.bias for each in layer])))
        parted = True
    curves = [curve for _, curve in chains[0].hidden]
    return Chain(tuple(zip(maps[:-1], curves, strict=True)), maps[-1])
