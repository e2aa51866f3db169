"""The layers of a float network, each with a forward and a backward pass.

Arrays are (samples, units) in column order, so that each unit's samples lie together.
"""

from typing import NamedTuple

import numpy as np

from shiftpair_golden.archive import Frozen, StoredArray, StoredFloats, optional
from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nn.activations import Activation, activate


class Forward(NamedTuple):
    """What a forward pass gives, and what the backward pass needs of it."""

    inputs: Floats
    weights: Floats
    outputs: Floats
    slopes: Array | None


class Backward(NamedTuple):
    """Gradients: each sample's at the sums and the inputs, and their total at the parameters."""

    at_sums: Floats
    at_inputs: Floats | None
    of_parameters: list[Floats]


class Dense(Frozen):
    """`activation((inputs - centre) @ weights + bias)`. Training changes it in place.

    The fixed centre speeds training, and keeps the rounding of weights from moving the mean sum.
    With a `mask`, only the weights that it marks get a gradient.
    """

    weights: StoredFloats
    bias: StoredFloats
    centre: StoredFloats
    activation: Activation | None
    mask: StoredArray | None = optional(None)

    @property
    def parameters(self) -> list[Floats]:
        return [self.weights, self.bias]

    def plain_bias(self, weights: Floats) -> Floats:
        """The bias for uncentred inputs, when `weights` stand in for the layer's own."""
        bias: Floats = self.bias - self.centre @ weights
        return bias

    def sums(self, inputs: Floats, weights: Floats | None = None) -> Floats:
        weights = self.weights if weights is None else weights
        sums: Floats = (weights.T @ inputs.T).T
        sums += self.plain_bias(weights)
        return sums

    def forward(
        self,
        inputs: Floats,
        codebook: Codebook | None = None,
        bits: int | None = None,
        steps: Floats | None = None,
    ) -> Forward:
        """Weights are rounded to `codebook`, and outputs to `bits` or to each unit's own step."""
        weights = codebook.round(self.weights) if codebook else self.weights
        sums = self.sums(inputs, weights)
        outputs, slopes = activate(self.activation, sums, bits) if self.activation else (sums, None)
        if steps is not None:
            outputs = np.rint(outputs / steps) * steps
        return Forward(inputs, weights, outputs, slopes)

    def backward(self, forward: Forward, gradient: Floats, *, to_inputs: bool) -> Backward:
        """From the gradient at the outputs, which is used up. Rounding counts as identity."""
        if forward.slopes is not None:
            gradient *= forward.slopes
        of_bias = gradient.sum(axis=0)
        of_weights = forward.inputs.T @ gradient
        of_weights -= self.centre[:, None] * of_bias
        if self.mask is not None:
            of_weights *= self.mask
        # For a layer of one unit, `@` would not use BLAS.
        at_inputs = np.dot(forward.weights, gradient.T).T if to_inputs else None
        return Backward(gradient, at_inputs, [of_weights, of_bias])
