"""Ways for the layers that are not yet rounded to make up for those that are, with no labels."""

from collections.abc import Callable

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.nn.fit import fit
from shiftpair_golden.nn.losses import squared_error
from shiftpair_golden.nn.network import Network, Precision
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.progress import Progress
from shiftpair_golden.quantise.rounding import damped_inverse, free_parameters, layer_inputs

_RATE = 0.02  # of the size of a layer's weights


def refitting(network: Network, inputs: Array, hidden_bits: int) -> Callable[[int], None]:
    """The next layer is fitted by least squares to the sums that it gives now."""
    exact = [
        layer.sums(layer_inputs(network, number, inputs, None))
        for number, layer in enumerate(network.layers)
    ]

    def tune(rounded: int) -> None:
        if rounded == len(exact):
            return
        feeds, layer = layer_inputs(network, rounded, inputs, hidden_bits), network.layers[rounded]
        missing, mean = exact[rounded] - layer.sums(feeds), feeds.mean(axis=0)
        change = damped_inverse((feeds - mean).T @ (feeds - mean)) @ ((feeds - mean).T @ missing)
        layer.weights[...] += change
        layer.bias[...] += missing.mean(axis=0) - (mean - layer.centre) @ change

    return tune


def distilling(
    network: Network,
    inputs: Array,
    hidden_bits: int,
    *,
    sums: Floats,
    epochs: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Callable[[int], None]:
    """Fine-tuning towards the float network's own `sums`, so that it stays the user's model."""

    def tune(rounded: int) -> None:
        sizes = [size for weights in network.weights for size in (float(weights.std()), 0.1)]
        free = zip(sizes, free_parameters(network, rounded), strict=True)
        fit(
            network,
            inputs,
            sums.astype(np.float32),
            loss=squared_error,
            optimiser=Adam(epochs=epochs, rates=[_RATE * s * f for s, f in free], warm_up=10),
            rng=rng,
            precision=Precision(hidden_bits=hidden_bits),
            task=f"Tuning with {rounded} of {len(network.layers)} layers as shift pairs",
            progress=progress,
        )

    return tune
