"""The integer model: an input format, dense layers of shift pairs, and a head."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from shiftpair_golden.archive import Archive, Frozen, StoredIntegers, stored_as
from shiftpair_golden.arrays import Integers
from shiftpair_golden.errors import require
from shiftpair_golden.model.activations import SUM_BITS, Activation, NearBest
from shiftpair_golden.model.heads import Head
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.shift_pairs import Codebook

MAX_WEIGHTS = 1 << 22


def check_weights(count: int) -> None:
    require(count <= MAX_WEIGHTS, f"a network has up to {MAX_WEIGHTS:,} weights, not {count:,}")


class Layer(Frozen):
    """`activation(inputs @ weights + bias)`, with (inputs, units) `weight_codes`.

    A last layer whose head reads its sums needs no activation.
    """

    codebook: Codebook
    weight_codes: StoredIntegers = stored_as("codes")
    bias: StoredIntegers
    activation: Activation | None

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(
            self.weight_codes.ndim == 2 and self.weight_codes.size,
            "codes must be an (inputs, units) table",
        )
        known = 0 <= self.weight_codes.min() <= self.weight_codes.max() < len(self.codebook.pairs)
        require(known, "a weight's code is not in the codebook")
        require(self.bias.shape == (self.units,), f"{self.bias.size} biases for {self.units} units")
        return self

    @property
    def inputs(self) -> int:
        return int(self.weight_codes.shape[0])

    @property
    def units(self) -> int:
        return int(self.weight_codes.shape[1])

    @property
    def top(self) -> int:
        """The greatest code."""
        return self.activation.top if self.activation else 0

    @cached_property
    def weights(self) -> Integers:
        """(inputs, units), in units of 2^lowest."""
        weights: Integers = self.codebook.values[self.weight_codes]
        weights.flags.writeable = False
        return weights

    def reach(self, inputs: range) -> tuple[Integers, Integers]:
        """Each unit's least and greatest sum, without its bias, over all inputs in the range.

        The range holds 0, so every partial sum, in any order, lies within these too.
        """
        ends = np.stack([self.weights * inputs[0], self.weights * inputs[-1]])
        return ends.min(axis=0).sum(axis=0), ends.max(axis=0).sum(axis=0)


class IntegerModel(Archive):
    """All that fixes a core's results. Every trainer ends in one, and hardware reads only this."""

    format_name = "a shiftpair integer model"

    input: InputFormat
    layers: tuple[Layer, ...] = Field(min_length=1)
    head: Head

    @model_validator(mode="after")
    def _check(self) -> Self:
        size = self.input.size
        for number, layer in enumerate(self.layers, 1):
            require(layer.inputs == size, f"layer {number} takes {layer.inputs} inputs, not {size}")
            require(
                self.magnitudes[number - 1] < 1 << SUM_BITS - 1,
                f"the sums of layer {number} need more than {SUM_BITS} bits",
            )
            size = layer.units
        require(all(layer.activation for layer in self.layers[:-1]), "a hidden layer needs codes")
        later = [layer.activation for layer in self.layers[1:]]
        require(not any(isinstance(each, NearBest) for each in later), "only layer 1 is near-best")
        self.head.check_layers(self.layers)
        return self

    def with_head(self, head: Head) -> Self:
        return type(self)(input=self.input, layers=self.layers, head=head)

    @property
    def input_ranges(self) -> list[range]:
        """The values that each layer's inputs can take."""
        return [self.input.codes, *(range(layer.top + 1) for layer in self.layers[:-1])]

    @cached_property
    def magnitudes(self) -> list[int]:
        """For each layer, a bound on the size of any sum of its terms and bias."""
        return [
            int(np.abs(layer.reach(inputs)).max()) + max(map(abs, layer.bias.tolist()))
            for layer, inputs in zip(self.layers, self.input_ranges, strict=True)
        ]

    @property
    def shape(self) -> str:
        """Such as "640-64-256"."""
        return "-".join(map(str, [self.input.size, *(layer.units for layer in self.layers)]))
