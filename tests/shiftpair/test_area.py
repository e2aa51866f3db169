"""Training for area, from its gradients to a verified unrolled core."""

import numpy as np
import pytest

from shiftpair import OrdinalRegressor
from shiftpair_golden.errors import InputError
from shiftpair_golden.ordinal.area.cost import terms_in
from shiftpair_golden.ordinal.area.packed import Packed, Samples
from shiftpair_golden.ordinal.area.proportional_odds import ProportionalOdds
from shiftpair_sim.runs import run_cocotb
from shiftpair_sim.stimulus.scenarios import REAL
from tests.support.files import dut_in

X = np.random.default_rng(0).random((900, 6))
Y = np.rint(8 * np.abs(X[:, 0] - 0.5) + 3 * X[:, 1])
TRAIN, TEST = slice(700), slice(700, None)


def fitted(y=Y, **options):
    options = {"area": 0.1, "hidden": [12], "epochs": 30} | options
    return OrdinalRegressor(**options).fit(X[TRAIN], y[TRAIN])


@pytest.fixture(scope="module")
def small():
    return fitted()


@pytest.fixture
def packed(rng):
    weights, biases = (
        [rng.normal(0, 0.5, (3, 4)), rng.normal(0, 0.5, (4, 2))],
        [np.ones(4), np.ones(2)],
    )
    head = ProportionalOdds([np.array([-1, 0, 1]), np.array([0.3])], np.array([0.2, -0.4]))
    samples = Samples(rng.normal(size=(40, 3)), rng.integers([4, 2], size=(40, 2)))
    return Packed(weights, biases, head), samples


def test_the_gradient_is_that_of_the_loss(packed):
    model, samples = packed
    start, found, rises = model.values.copy(), model.run(samples).gradient(), []
    for nudge in np.eye(len(start)) * 1e-3:
        for side in (1, -1):
            model.values[...] = start + side * nudge
            rises.append(side * model.run(samples).loss / 2e-3)
    assert found == pytest.approx(np.reshape(rises, (-1, 2)).sum(axis=1), abs=5e-3)


def test_the_curvature_is_the_outer_product_of_single_samples_gradients(packed):
    model, samples = packed
    free = np.arange(len(model.values)) != 5
    each = np.array([model.run(samples.part([n])).gradient()[free] for n in range(40)])
    assert model.curvature(samples, free) == pytest.approx(each.T @ each / 40, abs=1e-5)


def test_unused_columns_and_dead_units_are_gone(small):
    model = small.model_
    assert [rule.name for rule in model.input.columns] == ["x0", "x1"]
    assert model.layers[0].units < 8
    for layer in model.layers:
        assert layer.weights.any(axis=0).all()
        assert layer.weights.any(axis=1).all()
    assert np.abs(small.predict(X[TEST]) - Y[TEST]).mean() < 0.2


def test_a_higher_price_gives_fewer_terms_and_narrower_inputs(small):
    smaller = fitted(area=20, terms=1).model_
    terms = [terms_in(model.layers[0].weights) for model in (small.model_, smaller)]
    assert terms[1].sum() < terms[0].sum()
    assert smaller.input.bits < small.model_.input.bits
    assert not any(layer.codebook.signs[:, 1].any() for layer in smaller.layers)


def test_two_levels_that_can_be_told_apart_exactly():
    y = (X[:, 2] > 0.5).astype(int)
    assert (fitted(y).predict(X[TEST]) != y[TEST]).mean() < 0.03


def test_such_models_unroll_with_no_decoder(small, tmp_path):
    models = {
        "one": small.model_,
        "two": fitted(np.stack([Y**2, X[:, 3]], axis=1)).model_,
        "constant": fitted(area=1_000).model_,
    }
    duts = [
        dut_in(tmp_path / name, model, samples=100, name=name, unrolled=True)
        for name, model in models.items()
    ]
    found = run_cocotb(duts, [REAL])
    assert found.passed, (found.first_faulty, found.errors)
    assert not any("_rise" in dut.sources[0].read_text() for dut in duts[:2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"area": -1}, "--area is 0 to"),
        ({"area": float("nan")}, "--area is a finite number"),
        ({"area": 0, "terms": 1}, "--terms needs"),
        ({"terms": 3}, "--terms is 1 to 2"),
        ({"output_levels": 5}, "--output-levels does not apply"),
        ({"activation": "sigmoid"}, "sigmoids do not apply"),
        ({"epochs": 1, "reject_pct": 5}, "no variance"),
    ],
    ids=str,
)
def test_what_cannot_take_effect_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fitted(**options)


def test_narrow_hidden_codes_leave_the_score_its_levels():
    error = np.abs(fitted(hidden_bits=2).predict(X[TEST]) - Y[TEST]).mean()
    assert error < 0.7 * np.abs(Y - np.median(Y)).mean()
