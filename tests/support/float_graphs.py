"""Random float networks with windows, pools and residuals."""

import numpy as np

from shiftpair_golden.model.heads import Scale, ValueHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.nn.activations import Curve
from shiftpair_golden.nn.batch_norm import BatchNorm
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.nn.network import Network
from shiftpair_golden.quantise.export import integer_layers
from tests.support.graph_models import random_graph_model

TANH = Curve.of(np.tanh)
LEAKY = Curve.of(lambda x: np.maximum(x, x / 10), [0])


def values_head(count, scale=1.0):
    return ValueHead(values=[Scale(name=f"v{n}", scale=scale) for n in range(count)])


def exported(network, codebooks, hidden_bits, form=None):
    """The integer model, and what one count of its last sums is worth."""
    layers, unit = integer_layers(network, codebooks, hidden_bits)
    form = form or InputFormat(size=network.sizes[0], bits=4)
    head = values_head(layers[-1].units, unit)
    return IntegerModel(input=form, input_shape=network.input_shape, layers=layers, head=head), unit


def random_graph(seed, activations, *, normalised=False, most_values=60):
    """Connected like `random_graph_model`. Each hidden layer draws one of the `activations`."""
    model, rng = (
        random_graph_model(seed, head="value", most_values=most_values),
        np.random.default_rng(seed),
    )
    layers = []
    for layer in model.layers:
        hidden, units = layer is not model.layers[-1], layer.units
        weights = rng.normal(
            0, (layer.inputs * layer.terms_per_weight) ** -0.5, layer.weights.shape
        )
        activation = activations[rng.integers(len(activations))] if hidden else None
        gain, mean, variance = rng.uniform(0.5, 1.5, (3, units))
        norm = BatchNorm(gain=gain, mean=mean - 1, variance=variance)
        made = FloatLayer.plain(
            weights,
            rng.normal(0.2, 0.3, units),
            activation,
            norm=norm if normalised and not layer.pools else None,
            residual_gain=2.0 ** rng.integers(-1, 2),
            **layer.connections,
        )
        made.centre[...] = rng.normal(0, 0.2, made.centre.shape)
        layers.append(made)
    return Network(layers=layers, input_shape=model.input_shape)
