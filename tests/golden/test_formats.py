"""From values to input codes, and from a target to its levels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftpair_golden.data.dataset import Column
from shiftpair_golden.data.formats import binary_format, scaled_format
from shiftpair_golden.errors import InputError
from shiftpair_golden.ordinal.targets import quantity_for
from tests.support.tables import rows_of

COLUMNS = st.lists(
    st.floats(-1e30, 1e30) | st.sampled_from([0, 1]), min_size=2, max_size=40
).filter(lambda values: np.ptp(values) > 1e-30)


@given(COLUMNS, st.integers(2, 16))
def test_codes_keep_the_order_fill_their_range_and_saturate(values, bits):
    form = scaled_format(rows_of(values), bits)
    codes = rows_of([-1e99, *sorted(values), 1e99]).inputs(form)[:, 0].astype(int)
    assert (np.diff(codes) >= 0).all()
    assert codes[0] == codes[1] in (0, -form.codes[-1])
    assert codes[-1] == codes[-2] == form.codes[-1]


@given(COLUMNS)
def test_thermometer_bits_fall_and_tell_the_ends_apart(values):
    bits = rows_of(sorted(values)).inputs(binary_format(rows_of(values))).astype(int)
    assert (np.diff(bits, axis=1) <= 0).all()
    assert (bits[0].max(), bits[-1].min()) == (0, 1)


@pytest.mark.parametrize("draw", ["standard_cauchy", "lognormal", "standard_normal"])
def test_the_bulk_of_any_column_gets_many_codes(rng, draw):
    values = getattr(rng, draw)(size=5000)
    values[0] = 1e9
    rows = rows_of(np.sort(values))
    assert len(np.unique(rows.inputs(scaled_format(rows, 8))[500:-500])) > 100


def test_constant_columns_get_no_input_and_a_common_floor_gets_0():
    rows = rows_of([[7, 0], [7, 0], [7, 5]])
    assert rows.inputs(scaled_format(rows, 8)).tolist() == [[0], [0], [127]]
    with pytest.raises(InputError, match="no column is left"):
        scaled_format(rows_of([7, 7]), 8)


def levels_of(values, levels=(), spacing=None):
    quantity = quantity_for(Column(name="y", levels=levels), np.array(values, float), spacing)
    return quantity.real_levels.round(6).tolist(), quantity.labels


def test_a_few_values_are_the_levels():
    assert levels_of([-2.5, 0, 10] * 9) == ([-2.5, 0, 10], ("-2.5", "0", "10"))
    assert levels_of([1, 3] * 9, ("1", "2", "3")) == ([1, 2, 3], ("1", "2", "3"))


def test_real_values_are_cut_as_asked():
    squares = np.arange(101) ** 2
    assert levels_of(squares, 3, "equal") == ([0, 5000, 10000], ())
    assert levels_of(squares, 3, "quantile")[0] == pytest.approx([0, 2500, 10000], rel=0.01)
    assert levels_of(squares, ("0", "10", "1e4"))[0] == pytest.approx([0, 10, 1e4], rel=0.01)
    with pytest.raises(InputError, match="must rise"):
        levels_of(squares, ("5", "1"))
