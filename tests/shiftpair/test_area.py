"""Training for area, from its gradients to a verified unrolled core."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import shiftpair
from shiftpair import AnomalyDetector, Classifier, MixtureClassifier, OrdinalRegressor
from shiftpair_golden.errors import InputError
from shiftpair_golden.ordinal.score_losses import ScoreLoss
from shiftpair_golden.training.area.cost import terms_in
from shiftpair_golden.training.area.packed import Packed, Samples
from shiftpair_sim.proofs.prove import prove
from shiftpair_sim.runs import run_cocotb
from shiftpair_sim.stimulus.scenarios import REAL
from tests.support.files import dut_in
from tests.support.models import random_decision_model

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
    head = ScoreLoss([np.array([-1, 0, 1]), np.array([]), np.array([0.2, -0.4])])
    targets = np.stack([rng.integers(4, size=40), rng.random(40)], axis=1)
    samples = Samples(rng.normal(size=(40, 3)), targets)
    return Packed(weights, biases, head), samples


def test_the_gradient_is_that_of_the_loss(packed):
    model, samples = packed
    start, found, rises = model.values.copy(), model.run(samples).gradient() / 40, []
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


@pytest.mark.slow
def test_a_higher_price_gives_fewer_terms_and_narrower_inputs(small):
    smaller = fitted(area=20, terms=1).model_
    terms = [terms_in(model.layers[0].weights) for model in (small.model_, smaller)]
    assert terms[1].sum() < terms[0].sum()
    assert smaller.input.bits < small.model_.input.bits
    assert not any(layer.codebook.signs[:, 1].any() for layer in smaller.layers)


@pytest.mark.slow
def test_two_levels_that_can_be_told_apart_exactly():
    y = (X[:, 2] > 0.5).astype(int)
    assert (fitted(y).predict(X[TEST]) != y[TEST]).mean() < 0.03


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_narrow_hidden_codes_leave_the_score_its_levels():
    error = np.abs(fitted(hidden_bits=2).predict(X[TEST]) - Y[TEST]).mean()
    assert error < 0.7 * np.abs(Y - np.median(Y)).mean()


@pytest.mark.slow
def test_a_real_target_loses_little_to_its_levels():
    y = 30 * X[:, 0] + 5 * X[:, 1]
    assert np.abs(fitted(y, area=0.01).predict(X[TEST]) - y[TEST]).mean() < 0.25
    assert len(fitted(y, levels=5).model_.head.quantities[0].levels) == 5


CLASSES = np.digitize(X[:, 0] - X[:, 1], [-0.3, 0.3])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "size"), [(Classifier, {"hidden": [8]}), (MixtureClassifier, {"components": 6})]
)
def test_classes_for_area_have_no_margin_unless_it_is_asked_for(tmp_path, kind, size):
    found = kind(area=0.2, epochs=40, **size).fit(X[TRAIN], CLASSES[TRAIN])
    model = found.model_
    assert (found.predict(X[TEST]) != CLASSES[TEST]).mean() < 0.2
    assert np.count_nonzero(model.layers[0].weights) < model.layers[0].weights.size * 0.8
    with pytest.raises(InputError, match="no reject flag"):
        found.rejects(X[TEST])
    cores = {"unrolled": {"unrolled": True}, "folded": {"lanes": 2, "loadable": True}}
    duts = [dut_in(tmp_path / name, model, name=name, **own) for name, own in cores.items()]
    assert run_cocotb(duts, [REAL]).passed
    assert not any(f.name == "margin" for dut in duts for f in dut.manifest.result.fields)

    found.save(tmp_path / "p", X[TEST], CLASSES[TEST])
    assert "rejected_pct" not in shiftpair.export(tmp_path / "p")["test"]
    shiftpair.verilog(tmp_path / "p", unrolled=True)
    shiftpair.report(tmp_path / "p")
    assert shiftpair.export(tmp_path / "p", reject_pct=30)["test"]["rejected_pct"] > 2
    with pytest.raises(InputError, match="--reject-pct needs --margin"):
        shiftpair.export(tmp_path / "p", margin=False, reject_pct=30)


@pytest.mark.slow
@pytest.mark.parametrize("drain", [1, 2])
def test_a_folded_head_with_no_margin_is_proved(tmp_path, drain):
    model = random_decision_model(components=6)
    model = model.with_head(model.head.model_copy(update={"margin": False}))
    dut = dut_in(tmp_path, model, lanes=4, drain=drain, loadable=drain == 1)
    assert [each.failure for each in prove(dut, only=["decoder"]) if each.name == "decoder"] == [
        None
    ]


@pytest.mark.slow
def test_an_anomaly_model_for_area_keeps_its_fences_and_its_rate(rng):
    def rows(count):
        return rng.normal(size=(count, 1)) + 0.1 * rng.normal(size=(count, 3))

    found = AnomalyDetector(area=0.1, components=6, false_alarm_pct=5).fit(rows(2_000))
    (layer,), fresh = found.model_.layers, rows(1_000)
    assert np.count_nonzero(layer.weights) < layer.weights.size / 4
    assert 0.02 < (found.predict(fresh) < 0).mean() < 0.09
    assert (found.predict(fresh * [1, -1, 1]) < 0).mean() > 0.6
    assert (found.predict(np.add(fresh, [0, 0, 50])) < 0).all()


@pytest.mark.slow
def test_a_taught_classifier_learns_from_few_rows_of_skewed_columns_and_words(rng):
    table = pd.DataFrame({"load": rng.lognormal(0, 2, 900), "side": rng.choice(["a", "b"], 900)})
    truth = np.where((table.load > 1) ^ (table.side == "a"), "worn", "sound")
    truth[table.load > 30] = "cut"
    found = Classifier(area=0.05, hidden=[12]).fit(table[:200], truth[:200])
    right = found.predict(table[200:]) == truth[200:]
    assert right.mean() > 0.88
    assert right[truth[200:] == "cut"].mean() > 0.5


@pytest.mark.slow
def test_a_table_that_is_fitted_without_error_is_not_pruned_to_nothing():
    pixels, digits = load_digits(return_X_y=True)
    found = Classifier(area=0.01).fit(pixels[::2], digits[::2])
    assert (found.predict(pixels[1::2]) != digits[1::2]).mean() < 0.07
