"""Rounding a layer's weights so that their errors cancel on real inputs."""

from collections.abc import Callable, Sequence

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.model.shift_pairs import Codebook, best_codebook
from shiftpair_golden.nn.network import Network

_DAMPING = 0.003
_BLOCK = 64


def quantise(
    network: Network,
    inputs: Array,
    hidden_bits: int,
    weights: int | Sequence[Codebook],
    tune: Callable[[int], object],
) -> tuple[tuple[Codebook, ...], tuple[Network, ...]]:
    """Put one layer after another on shift pairs, in place. `inputs` are typical samples.

    `weights` are the bits of a code, or the very codebooks to use. `tune` is told how many layers
    are rounded, and lets the rest make up for them. Gives the codebooks, and for each layer the
    network from there on, as it stood before that layer was rounded.
    """
    codebooks, tails = [], [network.model_copy(deep=True)]
    for number, layer in enumerate(network.layers):
        tune(number)
        if number:
            tails.append(network.tails(hidden_bits)[number].model_copy(deep=True))
        book = (
            best_codebook(layer.weights, weights) if isinstance(weights, int) else weights[number]
        )
        round_layer(network, number, inputs, hidden_bits, book)
        codebooks.append(book)
    tune(len(codebooks))
    return tuple(codebooks), tuple(tails)


def free_parameters(network: Network, rounded: int) -> list[bool]:
    """Which of the network's parameters may still move, once so many layers are rounded."""
    return [free for number in range(len(network.layers)) for free in (number >= rounded, True)]


def round_layer(
    network: Network, number: int, inputs: Array, hidden_bits: int, codebook: Codebook
) -> None:
    """Put layer `number`, counted from 0, on shift pairs, in place. `inputs` are typical samples.

    Inputs take their turn, and those still to come make up for each one's rounding error, as in
    Frantar and Alistarh's GPTQ (2022). The bias makes up for what is left of its mean.
    """
    feeds = layer_inputs(network, number, inputs, hidden_bits)
    layer, mean = network.layers[number], feeds.mean(axis=0)
    covariance = (feeds - mean).T @ (feeds - mean)
    order = np.argsort(-covariance.diagonal(), kind="stable")
    rounded = np.empty(layer.weights.shape)
    rounded[order] = _gptq(layer.weights[order], covariance[np.ix_(order, order)], codebook)
    layer.bias[...] += (mean - layer.centre) @ (layer.weights - rounded)
    layer.weights[...] = rounded


def layer_inputs(network: Network, number: int, inputs: Array, hidden_bits: int | None) -> Floats:
    feeds: Floats = inputs * network.input_scale
    for layer in network.layers[:number]:
        feeds = layer.forward(feeds, bits=hidden_bits).outputs
    return feeds


def damped_inverse(covariance: Floats) -> Floats:
    damping = _DAMPING * covariance.diagonal().mean() or 1
    return np.linalg.inv(covariance + damping * np.eye(len(covariance)))


def _gptq(weights: Floats, covariance: Floats, codebook: Codebook) -> Floats:
    inverse = damped_inverse(covariance)
    spread = np.linalg.cholesky((inverse + inverse.T) / 2)
    spread /= spread.diagonal()
    rounded, errors = weights.astype(float), np.zeros(weights.shape)
    for start in range(0, len(weights), _BLOCK):
        block = slice(start, start + _BLOCK)
        rounded[block] -= spread[block, :start] @ errors[:start]
        for row in range(start, min(start + _BLOCK, len(weights))):
            wanted = rounded[row] - spread[row, start:row] @ errors[start:row]
            rounded[row] = codebook.round(wanted)
            errors[row] = wanted - rounded[row]
    return rounded
