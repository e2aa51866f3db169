"""A stack of dense layers and back-propagation through it.

Arrays are (samples, units) in column order, so that each unit's samples lie together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from shiftpair_golden.archive import StoredArray, StoredFloats, Value, optional
from shiftpair_golden.arrays import Array, Floats, float_chunks
from shiftpair_golden.model.shift_pairs import Codebook, best_codebook
from shiftpair_golden.training.hidden import Curve, code_step, respond


class Dense(Value):
    """`(inputs - centre) @ weights + bias`. Training changes the weights and bias in place.

    The fixed centre speeds training, and keeps the rounding of weights from moving the mean sum.
    With `free`, only the weights that it marks get a gradient. A last layer's `curve` is unused.
    """

    weights: StoredFloats
    bias: StoredFloats
    centre: StoredFloats
    free: StoredArray | None = None
    curve: Curve = optional("sigmoid")

    def __call__(self, inputs: Floats) -> Floats:
        sums: Floats = inputs @ self.weights + self.plain_bias(self.weights)
        return sums

    def plain_bias(self, weights: Floats) -> Floats:
        """The bias for uncentred inputs, when `weights` stand in for the layer's own."""
        bias: Floats = self.bias - self.centre @ weights
        return bias


@dataclass(frozen=True)
class Precision:
    """The quantisers in the forward pass. Gradients pass straight through them."""

    codebooks: Sequence[Codebook] | None = None
    hidden_bits: int | None = None


FLOAT = Precision()
Backward = Callable[[Floats], list[Floats]]


class Network(Value):
    """Takes input codes, each worth `input_scale`.

    The last layer gives bare sums: the loss, or the head, owns the output activation.
    """

    layers: tuple[Dense, ...]
    input_scale: float = optional(1.0)

    @classmethod
    def random(
        cls,
        centre: Floats,
        units: Sequence[int],
        rng: np.random.Generator,
        *,
        curve: Curve = "sigmoid",
        input_scale: float = 1.0,
    ) -> Self:
        """A fresh network for input codes whose mean is `centre`, in the float type of `centre`."""
        dtype, gain = centre.dtype, 2 if curve == "sigmoid" else 1
        layers = tuple(
            Dense(
                weights=rng.normal(0, gain / np.sqrt(inputs), (inputs, size)).astype(dtype),
                bias=np.zeros(size, dtype),
                centre=np.full(inputs, 0.5, dtype) if number else centre * input_scale,
                curve=curve,
            )
            for number, (inputs, size) in enumerate(pairwise([len(centre), *units]))
        )
        return cls(layers=layers, input_scale=input_scale)

    def tails(self, hidden_bits: int) -> list[Self]:
        """Item n is what is left after n layers. It takes the codes of the last of those."""
        steps = [self.input_scale, *(code_step(each.curve, hidden_bits) for each in self.layers)]
        return [
            type(self)(layers=self.layers[n:], input_scale=steps[n])
            for n in range(len(self.layers))
        ]

    @property
    def parameters(self) -> list[Floats]:
        return [array for layer in self.layers for array in (layer.weights, layer.bias)]

    @property
    def shape(self) -> str:
        sizes = [len(self.layers[0].centre), *(len(layer.bias) for layer in self.layers)]
        return "-".join(map(str, sizes))

    def best_codebooks(self, bits: int = 8) -> tuple[Codebook, ...]:
        return tuple(best_codebook(layer.weights, bits) for layer in self.layers)

    def __call__(self, inputs: Array, precision: Precision = FLOAT) -> Floats:
        """The last sums, worked out a chunk of samples at a time."""
        rounded = self.model_copy(update={"layers": self._rounded(precision)})
        precision = Precision(hidden_bits=precision.hidden_bits)
        chunks = float_chunks(inputs, self.layers[0].weights.dtype.type)
        return np.concatenate([rounded.forward(chunk, precision)[0] for chunk in chunks])

    def _rounded(self, precision: Precision) -> tuple[Dense, ...]:
        if precision.codebooks is None:
            return self.layers
        return tuple(
            layer.model_copy(update={"weights": book.round(layer.weights)})
            for book, layer in zip(precision.codebooks, self.layers, strict=True)
        )

    def forward(self, inputs: Array, precision: Precision = FLOAT) -> tuple[Floats, Backward]:
        """The last sums, and the map from a gradient at them to the gradients of `parameters`."""
        weights = [layer.weights for layer in self._rounded(precision)]
        feeds: list[Floats] = [inputs.astype(weights[0].dtype, copy=False)]
        if self.input_scale != 1:
            feeds[0] = feeds[0] * self.input_scale
        slopes: list[Array] = []
        for layer, used in zip(self.layers, weights, strict=True):
            sums = (used.T @ feeds[-1].T).T
            sums += layer.plain_bias(used)
            if layer is not self.layers[-1]:
                values, slope = respond(layer.curve, sums, precision.hidden_bits)
                feeds.append(values)
                slopes.append(slope)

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
                    gradient *= slopes[number - 1]
            return gradients

        return sums, backward
