"""From a float network and its codebooks to integer layers."""

import math
from collections.abc import Sequence

import numpy as np

from shiftpair_golden.model.activations import Table
from shiftpair_golden.model.integer_model import Layer
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nn.activations import Activation, code_boundaries, code_step
from shiftpair_golden.nn.network import Network


def integer_layers(
    network: Network, codebooks: Sequence[Codebook], hidden_bits: int
) -> tuple[tuple[Layer, ...], float]:
    """Round each weight to its nearest shift pair, and restate the rest in integers.

    Also gives what one count of the last sums is worth.
    """
    layers = []
    input_scale = network.input_scale
    for dense, codebook in zip(network.layers, codebooks, strict=True):
        # The scale of hidden codes ends here, not in weights.
        unit = math.ldexp(input_scale, codebook.lowest)
        bias = dense.plain_bias(codebook.round(dense.weights).astype(np.float64))
        table = None
        if dense.activation:
            table, lift = _table(dense.activation, hidden_bits, unit)
            bias, input_scale = bias + lift, code_step(dense.activation, hidden_bits)
        layers.append(
            Layer(
                codebook=codebook,
                weight_codes=codebook.nearest(dense.weights),
                bias=np.rint(bias / unit).astype(np.int64),
                activation=table,
            )
        )
    return tuple(layers), unit


def _table(activation: Activation, bits: int, unit: float) -> tuple[Table, float]:
    """The table, and what to add to the biases so that its steps fall in the right places.

    A ReLU's steps are equal, so half a step makes them the edges of the entries. A sigmoid's
    entries lie about 1/8 apart in the float sum, and closer for codes of over 5 bits.
    """
    step = code_step(activation, bits)
    lift, spacing = (step / 2, step) if activation == "relu" else (0, 2.0 ** -max(3, bits - 2))
    shift = max(0, math.floor(math.log2(spacing / unit)))
    counts = np.ceil((code_boundaries(activation, bits) + lift) / unit)
    steps_up = np.rint(counts / (1 << shift)).astype(int)
    indices = np.arange(steps_up[0] - 1, steps_up[-1] + 1)
    entries = np.searchsorted(steps_up, indices, side="right")
    return Table(shift=shift, first=int(indices[0]), entries=tuple(entries.tolist())), lift
