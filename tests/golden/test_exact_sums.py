"""The short cuts of exact evaluation, at the edges where each stops being safe."""

from itertools import product

import numpy as np
import pytest

from shiftpair_golden.model.activations import Table
from shiftpair_golden.model.evaluate import activate
from shiftpair_golden.model.exact_sums import exact_sums
from shiftpair_golden.model.integer_model import Layer
from shiftpair_golden.model.shift_pairs import window_codebook


@pytest.mark.parametrize("units", [1, 2, 5])
@pytest.mark.parametrize("inputs", [range(2), range(-4, 4)], ids=["bits", "signed"])
def test_sums_are_exact_on_both_sides_of_the_limit_for_sharing_a_float(rng, units, inputs):
    corners = np.array(list(product((inputs[0], inputs[-1]), repeat=6)))
    for window in range(5, 15):
        book = window_codebook(0, window)
        codes = rng.integers(len(book.pairs), size=(6, units))
        layer = Layer(
            codebook=book, weight_codes=codes, bias=rng.integers(-99, 99, units), activation=None
        )
        expected = corners @ layer.weights + layer.bias
        sums = exact_sums(layer, inputs, int(np.abs(layer.reach(inputs)).max()) + 99)
        assert (sums(corners) == expected).all()


@pytest.mark.parametrize("entries", [(0,), (0, 0, 3, 3, 7), (0, 2, 1), (1, 2), (0, 8)])
def test_a_table_of_any_form_gives_its_entries(entries):
    sums = np.arange(-40, 40, dtype=np.int32)[:, None]
    expected = np.array(entries)[np.clip((sums >> 2) + 3, 0, len(entries) - 1)]
    assert (activate(Table(shift=2, first=-3, entries=entries), sums) == expected).all()
