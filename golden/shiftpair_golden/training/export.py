"""From a trained float network to the integer model."""

import math
from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.errors import require
from shiftpair_golden.model.activations import Activation, Comparators, Table
from shiftpair_golden.model.heads import Head, Quantity, ThermometricHead, ValueHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.training.hidden import Curve, code_boundaries, code_step
from shiftpair_golden.training.network import Network
from shiftpair_golden.training.sigmoid import level_boundaries

_UNEQUAL_LEVEL_SPAN = 255
_MOST_EXACT_BITS = 24
_ROUNDED_BITS = 10


def check_output_levels(levels: int) -> None:
    require(levels in (3, 5, 9, 17), f"outputs have 3, 5, 9 or 17 levels, not {levels}")


def export(
    network: Network,
    head: Head,
    *,
    input_format: InputFormat,
    codebooks: Sequence[Codebook],
    hidden_bits: int,
) -> IntegerModel:
    """Round each weight to its nearest shift pair, and restate the rest in integers.

    The scales of a `ValueHead` come in as those of the float sums.
    """
    layers = []
    input_scale = network.input_scale
    for dense, codebook in zip(network.layers, codebooks, strict=True):
        # What one count of the sum is worth. The scale of hidden codes ends here, not in weights.
        unit = math.ldexp(input_scale, codebook.lowest)
        bias = dense.plain_bias(codebook.round(dense.weights).astype(np.float64))
        activation: Activation | None = None
        if dense is not network.layers[-1]:
            activation, lift = _table(dense.curve, hidden_bits, unit)
            bias, input_scale = bias + lift, code_step(dense.curve, hidden_bits)
        elif isinstance(head, ThermometricHead):
            boundaries = level_boundaries(head.output_levels) / unit
            activation = Comparators(thresholds=tuple(map(math.ceil, boundaries)))
        layers.append(
            Layer(
                codebook=codebook,
                codes=codebook.nearest(dense.weights),
                bias=np.rint(bias / unit).astype(np.int64),
                activation=activation,
            )
        )
    if isinstance(head, ValueHead):
        scaled = (each.model_copy(update={"scale": each.scale * unit}) for each in head.values)
        head = ValueHead(values=tuple(scaled))
    return IntegerModel(input=input_format, layers=tuple(layers), head=head)


def _table(curve: Curve, bits: int, unit: float) -> tuple[Table, float]:
    """The table, and what to add to the biases so that its steps fall in the right places.

    A ReLU's steps are equal, so half a step makes them the edges of the entries. A sigmoid's
    entries lie about 1/8 apart in the float sum, and closer for codes of over 5 bits.
    """
    step = code_step(curve, bits)
    lift, spacing = (step / 2, step) if curve == "relu" else (0, 2.0 ** -max(3, bits - 2))
    shift = max(0, math.floor(math.log2(spacing / unit)))
    counts = np.ceil((code_boundaries(curve, bits) + lift) / unit)
    steps_up = np.rint(counts / (1 << shift)).astype(int)
    indices = np.arange(steps_up[0] - 1, steps_up[-1] + 1)
    entries = np.searchsorted(steps_up, indices, side="right")
    return Table(shift=shift, first=int(indices[0]), entries=tuple(entries.tolist())), lift


def thermometric_head(quantities: Sequence[Quantity], output_levels: int) -> ThermometricHead:
    """The paper's three levels give an exact mean. Finer ones would need too many bits for that."""
    check_output_levels(output_levels)
    bits = output_levels.bit_length() - 1
    exact = bits * max(len(quantity.steps) for quantity in quantities)
    return ThermometricHead(
        probability_bits=bits,
        fraction_bits=min(exact, _MOST_EXACT_BITS if bits == 1 else _ROUNDED_BITS),
        quantities=tuple(quantities),
    )


def quantity_near(name: str, levels: Floats, span: int = _UNEQUAL_LEVEL_SPAN) -> Quantity:
    """Equal steps become 0, 1, 2 and so on. Unequal ones are rounded to about `span` counts."""
    steps = np.diff(levels)
    if np.allclose(steps, steps[0], rtol=1e-6, atol=0):
        whole = np.arange(len(levels))
    else:
        # A step that rounds to nothing is raised to one count, and the span leaves room for that.
        spare = max(span, 4 * len(steps)) - len(steps)
        whole = np.rint((levels - levels[0]) * spare / steps.sum()).astype(int)
        whole = np.concatenate([[0], np.cumsum(np.maximum(np.diff(whole), 1))])
    scale = float(steps.sum() / whole[-1])
    return Quantity(name=name, levels=tuple(whole.tolist()), scale=scale, offset=float(levels[0]))
