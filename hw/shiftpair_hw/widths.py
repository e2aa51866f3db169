"""The widths of sums, from the worst case over all legal inputs."""

import numpy as np
from amaranth import Shape, signed

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.blocks.bias_adder import bias_shape
from shiftpair_hw.logic import shape_for


def sum_shapes(model: IntegerModel, loadable: bool) -> tuple[Shape, Shape]:
    """What holds any unit's total for any legal input, before its bias and after.

    If `loadable`, that is for any weights of the same codebooks, and any biases that can be loaded.
    """
    layers = list(zip(model.layers, model.input_ranges, strict=True))
    biases = np.concatenate([layer.bias for layer in model.layers])
    if loadable:
        total = shape_for(
            sign * layer.inputs * int(np.abs(layer.codebook.values).max()) * max(-x[0], x[-1])
            for layer, x in layers
            for sign in (-1, 1)
        )
        return total, signed(bias_shape(biases.tolist(), total, loadable).width + 1)
    totals = np.hstack([np.stack(layer.reach(inputs)) for layer, inputs in layers])
    sums = totals + biases
    return shape_for([totals.min(), totals.max()]), shape_for([sums.min(), sums.max()])
