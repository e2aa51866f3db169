"""The float network. Trainers fit it, importers build it, and the quantiser makes it integer."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from shiftpair_golden.archive import Frozen, optional
from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.errors import require
from shiftpair_golden.model.connections import Geometry, TensorShape, geometries
from shiftpair_golden.model.integer_model import MAX_SHIFT, check_weights
from shiftpair_golden.model.shift_pairs import Codebook, best_codebook, best_placed, shared_codebook
from shiftpair_golden.model.windows import flat, samples_at_once, scattered, table_of, terms
from shiftpair_golden.nn.activations import Activation, code_step
from shiftpair_golden.nn.layers import Backward, FloatLayer, Forward


@dataclass(frozen=True)
class Precision:
    """The quantisers in the forward pass."""

    codebooks: Sequence[Codebook] | None = None
    hidden_bits: int | None = None


FLOAT = Precision()

Penalty = Callable[[int, Floats], Array | float | None]
"""From a hidden layer's index and its outputs to what is added to the gradient there."""

_CHUNK = 1024  # samples of a dense network that stay in the processor's cache


def check_sizes(sizes: Sequence[int]) -> None:
    """`sizes` run from the inputs to the outputs."""
    check_weights(sum(inputs * units for inputs, units in pairwise(sizes)))


class Network(Frozen):
    """Takes input codes, each worth `input_scale`.

    The last layer gives bare sums: the task owns the output activation. Without an `input_shape`,
    the inputs are one row of a table.
    """

    layers: tuple[FloatLayer, ...]
    input_scale: float = optional(1.0)
    input_shape: TensorShape | None = optional(None)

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
            FloatLayer(
                weights=rng.normal(0, gain / np.sqrt(inputs), (inputs, size)).astype(dtype),
                bias=np.zeros(size, dtype),
                centre=np.full(inputs, 0.5, dtype) if number > 1 else centre * input_scale,
                activation=activation if number < len(units) else None,
            )
            for number, (inputs, size) in enumerate(pairwise([len(centre), *units]), 1)
        )
        return cls(layers=layers, input_scale=input_scale)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Without what is cached, which other layers would make stale."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_construct(**(deepcopy(fields) if deep else fields) | dict(update or {}))

    def with_layers(self, layers: Sequence[FloatLayer]) -> Self:
        return self.model_copy(update={"layers": tuple(layers)})

    @cached_property
    def is_dense(self) -> bool:
        """Whether it is a plain chain of dense layers."""
        return all(layer.is_dense for layer in self.layers)

    @cached_property
    def geometries(self) -> list[Geometry]:
        first = self.layers[0]
        row = TensorShape(1, 1, first.inputs if first.operation == "full" else first.units)
        return geometries(self.input_shape or row, self.layers)

    @property
    def tensors(self) -> list[TensorShape]:
        """The input's shape, and then that of each layer's output."""
        places = self.geometries
        return [places[0].input, *(each.output for each in places)]

    def steps(self, hidden_bits: int) -> list[float]:
        """What one count is worth in the input, and in each hidden tensor."""
        hidden = [(layer.activation, layer.bits or hidden_bits) for layer in self.layers[:-1]]
        steps = [code_step(activation, bits) for activation, bits in hidden if activation]
        require(len(steps) == len(hidden), "a hidden layer with no activation has no codes")
        return [self.input_scale, *steps]

    def tails(self, hidden_bits: int) -> list[Self]:
        """Item n is what is left after n layers. It takes the codes of the last of those.

        Only a dense network is cut so.
        """
        steps = self.steps(hidden_bits)[1:] if self.is_dense else []
        cut = (type(self)(layers=self.layers[n:], input_scale=s) for n, s in enumerate(steps, 1))
        return [self, *cut]

    def folded(self) -> Self:
        """A copy with the same function, and no batch norm."""
        return self.with_layers([layer.folded() for layer in self.layers]).model_copy(deep=True)

    def centred(self, inputs: Array) -> Self:
        """A folded copy with the same function, and each centre at its mean over the `inputs`."""
        layers = list(self.folded().layers)
        means = [np.zeros(layer.centre.shape) for layer in layers]
        for chunk in self.chunks(inputs):
            for mean, layer, done in zip(means, layers, self.passes(chunk), strict=True):
                mean += terms(done.inputs, layer).mean(axis=-1) * len(chunk) / len(inputs)
        for layer, mean in zip(layers, means, strict=True):
            if not layer.pools:
                layer.bias[...] += layer.weighed(mean - layer.centre, layer.weights)
                layer.centre[...] = mean
        return self.with_layers(layers)

    def with_channel_shifts(self) -> Self:
        """Each hidden unit's greatest weight is shifted up to about its layer's greatest."""
        layers = []
        for layer in self.layers[:-1]:
            sizes = np.abs(layer.weights).max(axis=0).astype(float)
            room = np.log2((sizes.max() or 1) / np.where(sizes, sizes, sizes.max() or 1))
            shifts = np.floor(room).clip(0, MAX_SHIFT // 2).astype(np.int64)
            layers.append(layer.model_copy(update={"channel_shifts": shifts}))
        return self.with_layers([*layers, self.layers[-1]])

    @property
    def parameters(self) -> list[Floats]:
        return [array for layer in self.layers for array in layer.parameters]

    @property
    def weights(self) -> list[Floats]:
        return [layer.weights for layer in self.layers]

    @property
    def sizes(self) -> list[int]:
        """From the inputs to the outputs."""
        if self.is_dense:
            return [self.layers[0].inputs, *(layer.units for layer in self.layers)]
        return [each.size for each in self.tensors]

    def best_codebook(self, number: int, bits: int) -> Codebook:
        """In a network that is not dense, all layers have the same pairs, and share a decoder."""
        weights = self.layers[number].scaled_weights
        if self.is_dense:
            return best_codebook(weights, bits)
        return best_placed(weights, shared_codebook(bits))

    def best_codebooks(self, bits: int = 8) -> tuple[Codebook, ...]:
        return tuple(self.best_codebook(number, bits) for number in range(len(self.layers)))

    def chunks(self, inputs: Array) -> Iterator[Array]:
        """A few samples at a time, so that memory does not grow with their number."""
        count = _CHUNK if self.is_dense else samples_at_once(self.geometries)
        return (inputs[start : start + count] for start in range(0, len(inputs), count))

    def __call__(self, inputs: Array, precision: Precision = FLOAT) -> Floats:
        """The last sums, as (samples, values)."""
        found = []
        for chunk in self.chunks(inputs):
            (last,) = deque(self.passes(chunk, precision), maxlen=1)
            found.append(last.outputs if self.is_dense else flat(last.outputs, self.tensors[-1]))
        return np.concatenate(found)

    def forward(
        self, inputs: Array, precision: Precision = FLOAT, *, training: bool = False
    ) -> list[Forward]:
        """Each layer's pass. The last one's outputs are the network's."""
        return list(self.passes(inputs, precision, training=training))

    def passes(
        self, inputs: Array, precision: Precision = FLOAT, *, training: bool = False
    ) -> Iterator[Forward]:
        """One after another. In `training`, batch norms take the statistics of these inputs."""
        places = None if self.is_dense else self.geometries
        values = table_of(inputs, places[0].input) if places else inputs
        values = values.astype(self.layers[0].weights.dtype, copy=False)
        tensors = [values if self.input_scale == 1 else values * self.input_scale]
        for number, layer in enumerate(self.layers):
            done = layer.forward(
                layer.seen(tensors[places[number].source], places[number])
                if places
                else tensors[-1],
                precision.codebooks[number] if precision.codebooks else None,
                precision.hidden_bits,
                residual=None if layer.residual is None else tensors[layer.residual],
                training=training,
            )
            tensors.append(done.outputs)
            yield done

    def backward(
        self, passes: Sequence[Forward], gradient: Floats, penalty: Penalty | None = None
    ) -> list[Floats]:
        """From the gradient at the last sums to those at `parameters`."""
        found = self.backward_passes(passes, gradient, penalty)
        return [each for back in found for each in back.of_parameters]

    def backward_passes(
        self, passes: Sequence[Forward], gradient: Floats, penalty: Penalty | None = None
    ) -> list[Backward]:
        """Each layer's, from the first to the last."""
        places = None if self.is_dense else self.geometries
        found: list[Backward] = []
        at_tensors = {len(passes): gradient}
        for number in reversed(range(len(passes))):
            layer, done = self.layers[number], passes[number]
            source = places[number].source if places else number
            if number + 1 not in at_tensors:
                at_tensors[number + 1] = np.zeros_like(done.outputs)
            gradient = at_tensors.pop(number + 1)
            if penalty and found and (extra := penalty(number, done.outputs)) is not None:
                gradient += extra
            back = layer.backward(done, gradient, to_inputs=source > 0)
            if (part := back.at_inputs) is not None:
                _add(at_tensors, source, scattered(part, places[number]) if places else part)
            if layer.residual:
                _add(at_tensors, layer.residual, layer.residual_gain * back.at_sums)
            found.append(back._replace(at_inputs=None) if places else back)
        return found[::-1]


def _add(gradients: dict[int, Floats], tensor: int, part: Floats) -> None:
    gradients[tensor] = gradients[tensor] + part if tensor in gradients else part
