"""The layer of a float network, with a forward and a backward pass.

Arrays are (rows, units) in column order, so that each unit's rows lie together. A row is a sample
at one position, and a layer's inputs are the patches that its window sees.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from shiftpair_golden.archive import StoredArray, StoredFloats, StoredIntegers, optional
from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.model.connections import Connected, Geometry, Operation, Window
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.model.windows import by_channel, patches, products, terms
from shiftpair_golden.nn.activations import Activation, activate
from shiftpair_golden.nn.batch_norm import BatchNorm, Normalised


class Forward(NamedTuple):
    """What a forward pass gives, and what the backward pass needs of it."""

    inputs: Floats
    weights: Floats
    outputs: Floats
    slopes: Array | None
    batch: Normalised | None
    sums: Floats


class Backward(NamedTuple):
    """Gradients: each row's at the sums and the inputs, and their total at the parameters."""

    at_sums: Floats
    at_inputs: Floats | None
    of_parameters: list[Floats]


class FloatLayer(Connected):
    """`activation(norm((inputs - centre) @ weights) + bias + residual_gain * residual)`.

    Training changes it in place, unless it pools. The fixed centre speeds training, and keeps the
    rounding of weights from moving the mean sum. Where each unit has inputs of its own, the centre
    has the shape of the weights. With a `mask`, only the weights that it marks get a gradient.

    A unit's weights are doubled `channel_shifts` times before they are rounded, and halved after.
    The outputs are clipped to any `span`, which a quantised file states for each tensor. With
    `bits`, its codes have so many, whatever the other layers' have.
    """

    weights: StoredFloats
    bias: StoredFloats
    centre: StoredFloats
    activation: Activation | None
    mask: StoredArray | None = optional(None)
    norm: BatchNorm | None = optional(None)
    residual_gain: float = optional(1.0)
    channel_shifts: StoredIntegers | None = optional(None)
    span: tuple[float, float] | None = optional(None)
    bits: int | None = optional(None)

    @classmethod
    def plain(
        cls, weights: Floats, bias: Floats, activation: Activation | None, **fields: Any
    ) -> Self:
        """A layer whose centre is 0."""
        shared = fields.get("operation", "full") == "full"
        centre = np.zeros(len(weights) if shared else weights.shape, weights.dtype)
        return cls(weights=weights, bias=bias, centre=centre, activation=activation, **fields)

    @classmethod
    def random(
        cls,
        inputs: int,
        units: int,
        rng: np.random.Generator,
        activation: Activation | None,
        *,
        normalised: bool = False,
        **fields: Any,
    ) -> Self:
        weights = rng.normal(0, 1 / np.sqrt(inputs), (inputs, units)).astype(np.float32)
        norm = BatchNorm.fresh(units) if normalised else None
        return cls.plain(weights, np.zeros(units, np.float32), activation, norm=norm, **fields)

    @classmethod
    def pooling(
        cls,
        operation: Operation,
        window: Window,
        channels: int,
        activation: Activation | None,
        weight: float = 1.0,
        **fields: Any,
    ) -> Self:
        weights, bias = np.full((1, channels), weight, np.float32), np.zeros(channels, np.float32)
        return cls.plain(weights, bias, activation, operation=operation, window=window, **fields)

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[0])

    @property
    def units(self) -> int:
        return int(self.weights.shape[1])

    @property
    def parameters(self) -> list[Floats]:
        if self.pools:
            return []
        return [self.weights, self.bias, self.norm.gain] if self.norm else [self.weights, self.bias]

    @property
    def channel_scales(self) -> Floats | float:
        if self.channel_shifts is None:
            return 1.0
        gains: Floats = np.exp2(self.channel_shifts).astype(self.weights.dtype)
        return gains

    @property
    def scaled_weights(self) -> Floats:
        """Those that a codebook has to hold."""
        return self.weights if self.channel_shifts is None else self.weights * self.channel_scales

    def rounded_weights(self, codebook: Codebook) -> Floats:
        rounded = codebook.round(self.scaled_weights)
        return rounded if self.channel_shifts is None else rounded / self.channel_scales

    def weighed(self, point: Floats, weights: Floats) -> Floats:
        """Each unit's total at a `point` that has the shape of the centre."""
        totals: Floats = point @ weights if point.ndim == 1 else (point * weights).sum(axis=0)
        return totals

    def spread(self, by_channel: Floats) -> Floats:
        """A value for each channel of the source, laid over the weights."""
        if self.operation != "full":
            return by_channel[None]
        return np.tile(by_channel, self.inputs // len(by_channel))[:, None]

    def plain_bias(self, weights: Floats) -> Floats:
        """The bias for uncentred inputs, when `weights` stand in for the layer's own."""
        return self.bias - self.weighed(self.centre, weights)

    def folded(self) -> Self:
        """The same function, with the running statistics in the weights and the bias."""
        if not self.norm:
            return self
        scale = self.norm.scale
        bias = self.bias + (self.weighed(self.centre, self.weights) - self.norm.mean) * scale
        return self.model_copy(update={"weights": self.weights * scale, "bias": bias, "norm": None})

    def seen(self, source: Floats, place: Geometry) -> Floats:
        """Its inputs, from the table of its source."""
        return patches(source, place, -np.inf if self.operation == "max pool" else 0)

    def sums(
        self, inputs: Floats, weights: Floats | None = None, *, residual: Floats | None = None
    ) -> Floats:
        """By the running statistics."""
        weights = self.weights if weights is None else weights
        sums = products(terms(inputs, self), weights)
        if self.norm:
            sums -= self.norm.mean
            sums *= self.norm.scale
        sums += self.bias if self.norm else self.plain_bias(weights)
        return self._added(sums, residual)

    def forward(
        self,
        inputs: Floats,
        codebook: Codebook | None = None,
        bits: int | None = None,
        *,
        residual: Floats | None = None,
        training: bool = False,
    ) -> Forward:
        """Weights are rounded to `codebook`, and with `bits` the outputs are too."""
        weights, batch = self.rounded_weights(codebook) if codebook else self.weights, None
        if training and self.norm:
            sums, batch = self.norm.forward(products(terms(inputs, self), weights))
            sums += self.bias
            sums = self._added(sums, residual)
        else:
            sums = self.sums(inputs, weights, residual=residual)
        bits = bits and (self.bits or bits)
        outputs, slopes = activate(self.activation, sums, bits) if self.activation else (sums, None)
        if self.span:
            free, outputs = outputs, outputs.clip(*self.span)
            slopes = (free == outputs) * (True if slopes is None else slopes)
        return Forward(inputs, weights, outputs, slopes, batch, sums)

    def backward(self, forward: Forward, gradient: Floats, *, to_inputs: bool) -> Backward:
        """From the gradient at the outputs, which is used up. Rounding counts as identity."""
        if forward.slopes is not None:
            gradient *= forward.slopes
        at_products, of_parameters = gradient, []
        if not self.pools:
            of_parameters = [of_bias := gradient.sum(axis=0)]
            if self.norm:
                assert forward.batch, "the forward pass must be one of training"
                at_products, of_gain = self.norm.backward(forward.batch, gradient, of_bias)
                of_parameters.append(of_gain)
            fed = terms(forward.inputs, self)
            of_weights = fed @ at_products if fed.ndim == 2 else np.vecdot(fed, at_products.T)
            if not self.norm:
                of_weights -= self.centre.reshape(len(of_weights), -1) * of_bias
            if self.mask is not None:
                of_weights *= self.mask
            of_parameters.insert(0, of_weights)
        at_inputs = self._at_inputs(forward, at_products.T).T if to_inputs else None
        return Backward(gradient, at_inputs, of_parameters)

    def _added(self, sums: Floats, residual: Floats | None) -> Floats:
        if residual is not None:
            sums += self.residual_gain * residual
        return sums

    def _at_inputs(self, forward: Forward, gradient: Floats) -> Floats:
        """From (units, rows) to (inputs, rows)."""
        if self.operation == "full":
            # For a layer of one unit, `@` would not use BLAS.
            at_inputs: Floats = np.dot(forward.weights, gradient)
            return at_inputs
        taps = by_channel(forward.inputs, self.units)
        at_taps = np.broadcast_to(forward.weights[..., None] * gradient, taps.shape)
        if self.operation == "max pool":
            # Codes often tie, and then share the gradient.
            greatest = taps == taps.max(axis=0)
            at_taps = at_taps * greatest / greatest.sum(axis=0, dtype=gradient.dtype)
        return np.require(at_taps.reshape(-1, gradient.shape[1]), requirements="W")
