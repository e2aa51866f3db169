"""From a trained float network to the integer model."""

import math
from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.activations import Activation, Comparators, Table
from shiftpair_golden.model.heads import Quantity, ThermometricHead
from shiftpair_golden.model.integer_model import InputFormat, IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.ordinal.thermometric import ThermometricCode
from shiftpair_golden.training.network import Network
from shiftpair_golden.training.sigmoid import level_boundaries

OUTPUT_LEVELS = (3, 5, 9, 17)
_UNEQUAL_LEVEL_SPAN = 255
_MOST_FRACTION_BITS = 24


def export(
    network: Network,
    code: ThermometricCode,
    *,
    input_format: InputFormat,
    names: Sequence[str],
    codebooks: Sequence[Codebook],
    hidden_bits: int,
    output_levels: int,
) -> IntegerModel:
    """Round each weight to its nearest shift pair, and restate the rest in integers."""
    if output_levels not in OUTPUT_LEVELS:
        raise InputError(f"outputs have 3, 5, 9 or 17 levels, not {output_levels}")
    layers = []
    input_scale = 1.0
    for dense, codebook in zip(network.layers, codebooks, strict=True):
        # What one count of the sum is worth. The scale of hidden codes ends here, not in weights.
        unit = math.ldexp(input_scale, codebook.lowest)
        bias = dense.plain_bias(codebook.round(dense.weights).astype(np.float64))
        activation: Activation = (
            _comparators(output_levels, unit)
            if dense is network.layers[-1]
            else _sigmoid_table(hidden_bits, unit)
        )
        layers.append(
            Layer(
                codebook=codebook,
                codes=codebook.nearest(dense.weights),
                bias=np.rint(bias / unit).astype(np.int64),
                activation=activation,
            )
        )
        input_scale = 1 / ((1 << hidden_bits) - 1)
    probability_bits = output_levels.bit_length() - 1
    head = ThermometricHead(
        probability_bits=probability_bits,
        fraction_bits=min(probability_bits * int(code.layout.sizes.max()), _MOST_FRACTION_BITS),
        quantities=tuple(map(_quantity, names, code.levels)),
    )
    return IntegerModel(input=input_format, layers=tuple(layers), head=head)


def _comparators(levels: int, unit: float) -> Comparators:
    return Comparators(thresholds=tuple(map(math.ceil, level_boundaries(levels) / unit)))


def _sigmoid_table(bits: int, unit: float) -> Table:
    """Entries lie about 1/8 apart in the float sum, and closer for codes of over 5 bits."""
    shift = max(0, math.floor(-math.log2(unit)) - max(3, bits - 2))
    steps_up = np.rint(np.ceil(level_boundaries(1 << bits) / unit) / (1 << shift)).astype(int)
    indices = np.arange(steps_up[0] - 1, steps_up[-1] + 1)
    entries = np.searchsorted(steps_up, indices, side="right")
    return Table(shift=shift, first=int(indices[0]), entries=tuple(entries.tolist()))


def _quantity(name: str, levels: Floats) -> Quantity:
    """Equal steps become 0, 1, 2 and so on. Unequal ones are rounded to about 8 bits."""
    steps = np.diff(levels)
    if np.allclose(steps, steps[0], rtol=1e-6, atol=0):
        whole = np.arange(len(levels))
    else:
        # A step that rounds to nothing is raised to one count, and the span leaves room for that.
        spare = max(_UNEQUAL_LEVEL_SPAN, 4 * len(steps)) - len(steps)
        whole = np.rint((levels - levels[0]) * spare / steps.sum()).astype(int)
        whole = np.concatenate([[0], np.cumsum(np.maximum(np.diff(whole), 1))])
    scale = float(steps.sum() / whole[-1])
    return Quantity(name=name, levels=tuple(whole.tolist()), scale=scale, offset=float(levels[0]))
