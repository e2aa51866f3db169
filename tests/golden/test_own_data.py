"""The recipes for tables, and what they are built from."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from shiftpair_golden.data.splitting import validation_folds
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.nn.fit import EarlyStopping, fit
from shiftpair_golden.nn.losses import squared_error
from shiftpair_golden.nn.network import Network, Precision
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.progress import silent
from shiftpair_golden.quantise.rounding import quantise
from shiftpair_golden.training.search import Space, Trial, search
from tests.support.tables import rows_of
from tests.support.training import assessed, exported, trained_on


@pytest.mark.slow
def test_the_defaults_learn_a_curved_function_from_500_rows():
    rows = rows_of(*make_friedman1(2500, noise=0.5, random_state=3))
    trained = trained_on("ordinal", rows[:500])
    stages = assessed(trained, rows[500:]).stages
    # The best straight line is off by 1.9, and the noise alone by 0.4.
    assert stages["layer 3"] < min(0.9, 1.02 * stages["float"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape",
    [
        {"hidden": (), "output_levels": 9},
        {"hidden": (16,), "hidden_bits": 1, "output_levels": 3},
        {"hidden": (12, 9, 7), "hidden_bits": 4, "activation": "sigmoid", "output_levels": 5},
    ],
    ids=str,
)
def test_any_shape_trains(rng, shape):
    x = rng.normal(size=(1500, 3))
    rows = rows_of(x, np.digitize(x[:, 0] - x[:, 1], [-1, 0, 1]))
    trained = trained_on("ordinal", rows[:1000], epochs=30, **shape)
    model = exported(trained)
    assert [layer.units for layer in model.layers] == [*shape["hidden"], 3]
    assert all(layer.top == 2 ** shape["hidden_bits"] - 1 for layer in model.layers[:-1])
    assert model.layers[-1].top == shape["output_levels"] - 1
    assert assessed(trained, rows[1000:]).scores["mae"] < 0.35  # a constant is off by 0.95


@pytest.mark.slow
def test_the_cores_variance_follows_the_noise(rng):
    x = rng.uniform(-1, 1, (8000, 2))
    noise = np.where(x[:, 1] > 0, 0.6, 0.15)
    rows = rows_of(x, 2 * x[:, 0] + rng.normal(0, noise))
    model = exported(trained_on("ordinal", rows[:6000], epochs=20, hidden=(24,)), reject_pct=50)
    fields = evaluate(model, rows[6000:].inputs(model.input))
    deviation, noisy = model.head.real_variances(fields["variance"]) ** 0.5, noise[6000:] > 0.5
    assert deviation[noisy].mean() == pytest.approx(0.6, rel=0.25)
    assert deviation[~noisy].mean() < 0.35  # sharing a value between two levels adds to it
    assert (fields["reject"][:, 0] == noisy).mean() > 0.8  # chance is 0.5


@pytest.mark.slow
def test_too_many_weights_or_too_few_rows_are_refused(rng):
    rows = rows_of(rng.random((20, 3000)))
    with pytest.raises(InputError, match="up to 4,194,304 weights"):
        trained_on("ordinal", rows, hidden=(2000,))
    with pytest.raises(InputError, match="10 rows or more, not 9"):
        trained_on("ordinal", rows[:9])


def test_gptq_beats_the_nearest_pairs_on_correlated_inputs(rng):
    inputs = rng.normal(size=(500, 10)) @ rng.normal(size=(10, 150)) + 3
    network = Network.random(np.zeros(150), [8], rng)
    exact, nearest = network(inputs), network(inputs, Precision(network.best_codebooks()))
    (codebook,) = network.best_codebooks()
    quantise(network, inputs, 8, [codebook])
    assert (codebook.round(network.layers[0].weights) == network.layers[0].weights).all()
    assert (network(inputs) - exact).std() < (nearest - exact).std() / 2


def test_validation_stops_a_run_and_restores_its_best_epoch(rng):
    network, seen, losses = Network.random(np.zeros(2), [1], rng), [], iter([3, 1, 2, 2, 2, 0])

    def judge():
        seen.append(network.layers[0].weights.copy())
        return next(losses)

    x, options = rng.random((9, 2)), {"loss": squared_error, "validation": EarlyStopping(judge, 3)}
    history = fit(network, x, x[:, :1], optimiser=Adam(epochs=6, rates=[1, 1]), rng=rng, **options)
    assert history == [3, 1, 2, 2, 2]
    assert (network.layers[0].weights == seen[1]).all()
    assert (seen[1] != seen[-1]).all()


@pytest.mark.parametrize(
    ("count", "sizes"), [(10, [2] * 3), (2400, [480] * 2), (250_000, [20_000])]
)
def test_folds_never_judge_by_rows_that_they_train_on(rng, count, sizes):
    folds = validation_folds(rows_of(np.arange(count)), seed=0)
    assert [len(validation) for _, validation in folds] == sizes
    assert all((np.sort(np.concatenate(fold)) == np.arange(count)).all() for fold in folds)


@pytest.mark.parametrize("least", [1 / 9, 1, 27])
def test_the_search_finds_the_least_loss_either_way(least):
    learner = SimpleNamespace(
        units="units",
        fit=lambda trial, *_: trial,
        outputs=lambda trial, rows: np.full(len(rows), 1 + np.log(trial.decay / least) ** 2),
        objective=SimpleNamespace(validation_loss=lambda outputs, rows: outputs.mean()),
    )
    space = Space(start=Trial((1,), 1, 1), size_gain=0, max_steps=0, step_gain=0)
    found = search(learner, space, rows_of(np.arange(20)), 0, silent)
    assert found.trial.decay == pytest.approx(least)
