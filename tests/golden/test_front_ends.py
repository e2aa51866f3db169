"""The golden front ends, against plain Python, and the choice of a raw format."""

import numpy as np
import pytest

from shiftpair_golden.data.dataset import Column, Dataset
from shiftpair_golden.data.formats import binary_format, scaled_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.evaluate_inputs import boxed, inputs_from, saturated
from shiftpair_golden.model.input_format import Box
from shiftpair_golden.model.steps import steps_of
from shiftpair_golden.options.training import TrainOptions
from shiftpair_sim.stimulus.raw_values import hard_values
from tests.support.front_ends import fronted_designs


def stepped(form, values):
    """One sample through the steps, as their docstring states it."""
    values, codes, code, flagged = list(values), [], 0, False
    for step in steps_of(form) * form.repeats:
        past = values[0] - step.start
        if past >= 0 or step.guards_below:
            code = step.base + int(min(max(past, 0), step.length) * step.gain * 2.0**-step.shift)
        flagged |= (step.guards_below and past < 0) or (step.guards_above and past > step.length)
        if step.ends_input:
            codes, code = [*codes, code], 0
        values = values[step.ends_column :]
    return codes, flagged


def test_the_steps_are_the_rules(rng):
    forms = [each.model.input for each in fronted_designs(n for n in range(60) if n % 4 < 3)]
    for form in (each for each in forms if each.raw):
        sent = hard_values(form, rng, 40)
        codes, flags = zip(*(stepped(form, row) for row in sent.tolist()), strict=True)
        assert inputs_from(form, sent).tolist() == list(codes)
        assert saturated(form, sent).tolist() == list(flags)


@pytest.mark.parametrize("picture", [(28, 28), (5, 70), (2, 2)])
def test_a_raster_pixel_is_ink_if_any_in_its_cell_is(rng, picture):
    box = Box(picture=picture, raster=(32, 20))
    pictures = rng.random((20, *picture)) < rng.choice([0, 0.01, 0.05, 0.3], (20, 1, 1))
    for ink, raster in zip(pictures, boxed(box, pictures.reshape(20, -1)), strict=True):
        rows, columns = np.nonzero(ink) if ink.any() else ([0], [0])
        crop = ink[min(rows) : max(rows) + 1, min(columns) : max(columns) + 1]
        down, across = (
            [
                slice(n * side // cells, max(n * side // cells + 1, (n + 1) * side // cells))
                for n in range(cells)
            ]
            for side, cells in zip(crop.shape, box.raster, strict=True)
        )
        assert raster.tolist() == [crop[r, c].any() for r in down for c in across]


def table(**columns):
    values = np.column_stack(list(columns.values())).astype(float)
    names = tuple(Column(name=name) for name in columns)
    return Dataset(columns=names, values=values, truth=values[:, :0])


def chosen(rows, bits=8, **options):
    return with_front_end(scaled_format(rows, bits), rows, TrainOptions(**options))


@pytest.mark.parametrize(
    ("low", "high", "port"),
    [
        (-900, 900, (16, True)),
        (0, 65535, (16, False)),
        (-70_000, 9, (24, True)),
        (9e6, 16e6, (24, False)),
    ],
)
def test_counts_get_the_usual_port_that_holds_them(rng, low, high, port):
    rows = table(adc=[low, high, *rng.integers(low, high, 500)])
    form = chosen(rows)
    assert (form.raw.bits, form.raw.signed) == port
    codes = rows.inputs(form)[np.argsort(rows.values[:, 0]), 0].astype(int)
    assert (np.diff(codes) >= 0).all()
    assert np.ptp(codes) > 160
    assert not saturated(form, rows.sent(form)).any()


def test_a_heavy_tail_keeps_its_resolution_and_a_floor_its_zero(rng):
    rows = table(tail=np.exp(rng.normal(6, 1.5, 4000)).round(), floor=rng.poisson(0.3, 4000))
    tail, floor = rows.inputs(chosen(rows)).T
    assert np.unique(tail, return_counts=True)[1].max() < 120
    assert ((floor == 0) == (rows.values[:, 1] == 0)).all()


def test_other_columns_keep_their_codes_beside_counts(rng):
    rows = table(adc=rng.integers(0, 4096, 300), volts=rng.normal(size=300))
    for plain in (scaled_format(rows, 8), binary_format(rows)):
        form = with_front_end(plain, rows, TrainOptions())
        assert form.raw.whole == ("adc",)
        assert (rows.inputs(form)[:, -1] == rows.inputs(plain)[:, -1]).all()
    assert (rows.inputs(form) == rows.inputs(plain)).all()


def test_flags_and_reals_alone_get_no_front_end(rng):
    rows = table(flag=rng.integers(0, 2, 300), volts=rng.normal(size=300))
    assert chosen(rows).raw is None
    assert chosen(rows, front_end=True).raw.whole == ("flag",)
    assert chosen(table(adc=np.arange(300)), front_end=False).raw is None


def test_too_few_raw_bits_are_refused():
    with pytest.raises(InputError, match="--raw-bits 8 cannot hold the values of 'adc'"):
        chosen(table(adc=np.arange(300)), raw_bits=8)
