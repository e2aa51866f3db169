"""A stack of dense layers with sigmoid hidden units, and back-propagation through it.

Arrays are (samples, units) in column order, so that each unit's samples lie together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from shiftpair_golden.archive import StoredArray, StoredFloats, Value
from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.model.shift_pairs import Codebook, best_window
from shiftpair_golden.training.sigmoid import on_levels, sigmoid


class Dense(Value):
    """`(inputs - centre) @ weights + bias`. Training changes the weights and bias in place.

    The fixed centre speeds training, and keeps the rounding of weights from moving the mean sum.
    With `free`, only the weights that it marks get a gradient.
    """

    weights: StoredFloats
    bias: StoredFloats
    centre: StoredFloats
    free: StoredArray | None = None

    def plain_bias(self, weights: Floats) -> Floats:
        """The bias for uncentred inputs, when `weights` stand in for the layer's own."""
        bias: Floats = self.bias - self.centre @ weights
        return bias


@dataclass(frozen=True)
class Precision:
    """The quantisers in the forward pass. Gradients pass straight through them."""

    codebooks: Sequence[Codebook] | None = None
    hidden_bits: int | None = None

    @property
    def hidden_levels(self) -> int | None:
        return None if self.hidden_bits is None else 1 << self.hidden_bits


FLOAT = Precision()
Backward = Callable[[Floats], list[Floats]]


class Network(Value):
    """The last layer gives bare sums: the loss, or the head, owns the output activation."""

    layers: tuple[Dense, ...]

    @classmethod
    def random(cls, centre: Floats, units: Sequence[int], rng: np.random.Generator) -> Self:
        """A fresh network for inputs whose mean is `centre`, in the float type of `centre`."""
        dtype = centre.dtype
        return cls(
            layers=tuple(
                Dense(
                    weights=rng.normal(0, 2 / np.sqrt(inputs), (inputs, size)).astype(dtype),
                    bias=np.zeros(size, dtype),
                    centre=np.full(inputs, 0.5, dtype) if number else centre,
                )
                for number, (inputs, size) in enumerate(pairwise([len(centre), *units]))
            )
        )

    @property
    def parameters(self) -> list[Floats]:
        return [array for layer in self.layers for array in (layer.weights, layer.bias)]

    @property
    def shape(self) -> str:
        sizes = [len(self.layers[0].centre), *(len(layer.bias) for layer in self.layers)]
        return "-".join(map(str, sizes))

    def best_windows(self) -> tuple[Codebook, ...]:
        return tuple(best_window(layer.weights) for layer in self.layers)

    def __call__(self, inputs: Array, precision: Precision = FLOAT) -> Floats:
        return self.forward(inputs, precision)[0]

    def forward(self, inputs: Array, precision: Precision = FLOAT) -> tuple[Floats, Backward]:
        """The last sums, and the map from a gradient at them to the gradients of `parameters`."""
        weights = [layer.weights for layer in self.layers]
        if precision.codebooks is not None:
            weights = [book.round(w) for book, w in zip(precision.codebooks, weights, strict=True)]
        feeds: list[Floats] = [inputs.astype(weights[0].dtype, copy=False)]
        smooth: list[Floats] = []
        for layer, used in zip(self.layers, weights, strict=True):
            sums = (used.T @ feeds[-1].T).T
            sums += layer.plain_bias(used)
            if layer is not self.layers[-1]:
                smooth.append(sigmoid(sums))
                feeds.append(on_levels(smooth[-1], precision.hidden_levels))

        def backward(gradient: Floats) -> list[Floats]:
            gradients: list[Floats] = []
            for number in reversed(range(len(self.layers))):
                of_bias = gradient.sum(axis=0)
                of_weights = feeds[number].T @ gradient
                of_weights -= self.layers[number].centre[:, None] * of_bias
                if (free := self.layers[number].free) is not None:
                    of_weights *= free
                gradients[:0] = of_weights, of_bias
                if number:
                    gradient = (weights[number] @ gradient.T).T
                    gradient *= smooth[number - 1] * (1 - smooth[number - 1])
            return gradients

        return sums, backward
