"""The float network. Trainers fit it, importers build it, and the quantiser makes it integer."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from shiftpair_golden.archive import Frozen, optional
from shiftpair_golden.arrays import Array, Floats, float_chunks
from shiftpair_golden.model.integer_model import check_weights
from shiftpair_golden.model.shift_pairs import Codebook, best_codebook
from shiftpair_golden.nn.activations import Activation, code_step
from shiftpair_golden.nn.layers import Backward, Dense, Forward


@dataclass(frozen=True)
class Precision:
    """The quantisers in the forward pass. `steps` are those of each layer's units."""

    codebooks: Sequence[Codebook] | None = None
    hidden_bits: int | None = None
    steps: Sequence[Floats] | None = None


FLOAT = Precision()


def check_sizes(sizes: Sequence[int]) -> None:
    """`sizes` run from the inputs to the outputs."""
    check_weights(sum(inputs * units for inputs, units in pairwise(sizes)))


class Network(Frozen):
    """Takes input codes, each worth `input_scale`.

    The last layer gives bare sums: the task owns the output activation.
    """

    layers: tuple[Dense, ...]
    input_scale: float = optional(1.0)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        """Up to release 0.3.0, layers had `free` and `curve`, and the last one's was unused."""
        layers: Any = stored.get("layers", ()) if isinstance(stored, dict) else ()
        for layer in layers:
            if isinstance(layer, dict) and "activation" not in layer:
                activation, layer["mask"] = layer.pop("curve", "sigmoid"), layer.pop("free", None)
                layer["activation"] = None if layer is layers[-1] else activation
        return stored

    @classmethod
    def random(
        cls,
        centre: Floats,
        units: Sequence[int],
        rng: np.random.Generator,
        *,
        activation: Activation = "sigmoid",
        input_scale: float = 1.0,
    ) -> Self:
        """A fresh network for input codes whose mean is `centre`, in the float type of `centre`."""
        check_sizes([len(centre), *units])
        dtype, gain = centre.dtype, 2 if activation == "sigmoid" else 1
        layers = tuple(
            Dense(
                weights=rng.normal(0, gain / np.sqrt(inputs), (inputs, size)).astype(dtype),
                bias=np.zeros(size, dtype),
                centre=np.full(inputs, 0.5, dtype) if number > 1 else centre * input_scale,
                activation=activation if number < len(units) else None,
            )
            for number, (inputs, size) in enumerate(pairwise([len(centre), *units]), 1)
        )
        return cls(layers=layers, input_scale=input_scale)

    def tails(self, hidden_bits: int) -> list[Self]:
        """Item n is what is left after n layers. It takes the codes of the last of those."""
        steps = [code_step(each.activation, hidden_bits) for each in self.layers if each.activation]
        return [
            type(self)(layers=self.layers[number:], input_scale=step)
            for number, step in enumerate([self.input_scale, *steps])
        ]

    @property
    def parameters(self) -> list[Floats]:
        return [array for layer in self.layers for array in layer.parameters]

    @property
    def weights(self) -> list[Floats]:
        return [layer.weights for layer in self.layers]

    @property
    def sizes(self) -> list[int]:
        """From the inputs to the outputs."""
        return [len(self.layers[0].centre), *(len(layer.bias) for layer in self.layers)]

    def best_codebooks(self, bits: int = 8) -> tuple[Codebook, ...]:
        return tuple(best_codebook(layer.weights, bits) for layer in self.layers)

    def __call__(self, inputs: Array, precision: Precision = FLOAT) -> Floats:
        """The last sums, worked out a chunk of samples at a time."""
        chunks = float_chunks(inputs, self.layers[0].weights.dtype.type)
        return np.concatenate([self.forward(chunk, precision)[-1].outputs for chunk in chunks])

    def forward(self, inputs: Array, precision: Precision = FLOAT) -> list[Forward]:
        """Each layer's pass. The last one's outputs are the network's."""
        values: Floats = inputs.astype(self.layers[0].weights.dtype, copy=False)
        if self.input_scale != 1:
            values = values * self.input_scale
        passes = []
        for number, layer in enumerate(self.layers):
            codebook = precision.codebooks[number] if precision.codebooks else None
            steps = precision.steps[number] if precision.steps else None
            passes.append(layer.forward(values, codebook, precision.hidden_bits, steps))
            values = passes[-1].outputs
        return passes

    def backward(self, passes: Sequence[Forward], gradient: Floats) -> list[Floats]:
        """From the gradient at the last sums to those at `parameters`."""
        return [
            each for back in self.backward_passes(passes, gradient) for each in back.of_parameters
        ]

    def backward_passes(self, passes: Sequence[Forward], gradient: Floats) -> list[Backward]:
        """Each layer's, from the first to the last."""
        found: list[Backward] = []
        for number, layer in reversed(list(enumerate(self.layers))):
            found.insert(0, layer.backward(passes[number], gradient, to_inputs=number > 0))
            if found[0].at_inputs is not None:
                gradient = found[0].at_inputs
        return found
