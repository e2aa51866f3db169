import tracemalloc
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.errors import InputError
from shiftpair_golden.mixture import features, recipes
from shiftpair_golden.mixture.em import StructuralEm
from shiftpair_golden.mixture.export import score_layer
from shiftpair_golden.mixture.margin_loss import MarginLoss
from shiftpair_golden.mixture.presets import PRESETS
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.model.evaluate import trace
from shiftpair_golden.model.shift_pairs import best_window
from tests.support.training import assessed, exported, trained_on

SPACE = np.array(list(product((0, 1), repeat=9)))


@pytest.fixture
def mixture(rng):
    """Six components of three classes. None uses the last two pixels."""
    used = (rng.random((9, 6)) < 0.7) & (np.arange(9) < 7)[:, None]
    means, background = rng.uniform(0.05, 0.95, (9, 6)), rng.uniform(0.2, 0.8, 9)
    return Mixture.of(background, means, used, rng.dirichlet(np.ones(6)), np.arange(6) // 2)


def joint(mixture):
    """P(x, m) over the whole space, as a plain product of probabilities."""
    means = mixture.means
    factors = np.where(SPACE[:, :, None], means, 1 - means)
    return factors.prod(axis=1) * np.exp(mixture.log_weights)


def information(table):
    return (table * np.log(table / np.outer(table.sum(axis=1), table.sum(axis=0)))).sum()


def merged(table, keys):
    """The joint table once points with the same features cannot be told apart."""
    groups = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    return np.array([table[groups == group].sum(axis=0) for group in np.unique(groups)])


def test_posteriors_and_decisions_equal_enumeration(mixture):
    table, scores = joint(mixture), mixture.scores(SPACE)
    posteriors = table / table.sum(axis=1, keepdims=True)
    by_class = posteriors.reshape(-1, 3, 2).sum(axis=2)
    assert table.sum() == pytest.approx(1)
    assert mixture.means[-1] == pytest.approx(mixture.background[-1])
    assert np.exp(features.log_posteriors(scores)) == pytest.approx(posteriors)
    assert mixture.class_posteriors(scores) == pytest.approx(by_class)
    assert (mixture.decide(SPACE) == by_class.argmax(axis=1)).all()
    assert (features.binary(scores, 0.1) == (posteriors >= 0.1)).all()
    assert mixture.log_likelihood(SPACE) == pytest.approx(np.log(table.sum(axis=1)).mean())


def test_log_posteriors_keep_all_the_information_in_fewer_points(mixture):
    table = joint(mixture)
    transformed = merged(table, features.log_posteriors(mixture.scores(SPACE)).round(9))
    assert len(transformed) <= len(table) / 4
    assert information(transformed) == pytest.approx(information(table), abs=1e-12)


@pytest.mark.parametrize(("delta", "epsilon"), [(0.001, 0.03), (0.1, 0.05), (0.01, 0.15)])
def test_rounded_features_lose_less_than_the_papers_bound(rng, delta, epsilon):
    # With two components the features lie on a curve, so rounding really does merge points.
    means = rng.uniform(0.05, 0.95, (9, 2))
    mixture = Mixture.of(np.full(9, 0.5), means, means > 0, np.array([0.4, 0.6]), np.arange(2))
    table, scores = joint(mixture), mixture.scores(SPACE)
    exact = features.regularised(scores, mixture.log_weights, delta)
    posteriors = table / table.sum(axis=1, keepdims=True)
    assert np.exp(exact) == pytest.approx(posteriors + delta * table.sum(axis=0))
    loss = information(table) - information(merged(table, np.rint(exact / (2 * epsilon))))
    assert 1e-9 < loss < delta + 2 * epsilon < information(table)


@pytest.mark.parametrize("share", [0.1, 0.5, 1.0])
def test_the_likelihood_never_falls(mnist, rng, share):
    em = StructuralEm(
        share=share, floor=0.02, dead_below=0, tolerance=-np.inf, max_steps=25, dtype=np.float64
    )
    inputs, background = mnist.train[:400].values, em.clip(mnist.test.values.mean(axis=0))
    fitted, history = em.run(inputs, background, 6, rng)
    assert len(history) == 25
    assert np.diff([*history, fitted.log_likelihood(inputs)]).min() > -1e-9
    assert history[-1] > history[0] + 5
    assert fitted.used.sum() == round(share * 640 * 6)


def test_a_known_mixture_and_its_structure_are_recovered(rng):
    used = np.arange(30)[:, None] // 10 == np.arange(3)
    means = np.where(used, rng.choice([0.1, 0.9], (30, 3)), 0.5)
    weights = np.array([0.2, 0.3, 0.5])
    inputs = rng.random((20_000, 30)) < means.T[rng.choice(3, 20_000, p=weights)]
    em = StructuralEm(share=1 / 3, tolerance=1e-7)
    runs = [em.run(inputs, np.full(30, 0.5), 3, rng) for _ in range(5)]
    fitted, history = max(runs, key=lambda run: run[1][-1])
    order = np.argsort(fitted.log_weights)
    assert len(history) < em.max_steps
    assert (fitted.used[:, order] == used).all()
    assert fitted.means[:, order] == pytest.approx(means, abs=0.02)
    assert np.exp(fitted.log_weights[order]) == pytest.approx(weights, abs=0.02)


def test_the_best_of_several_starts_is_kept(mnist):
    inputs, classes = mnist.train[:300].values, np.zeros(300, int)
    one, five = (
        StructuralEm(starts=n).fit(inputs, classes, 5, np.random.default_rng(1)) for n in (1, 5)
    )
    assert five.log_likelihood(inputs) > one.log_likelihood(inputs)


def test_a_dead_component_is_dropped(mixture):
    weights = np.where(np.arange(6) == 2, -50, mixture.log_weights)
    after, _ = StructuralEm().step(mixture.model_copy(update={"log_weights": weights}), SPACE, 20)
    assert after.classes.tolist() == [0, 0, 1, 2, 2]
    assert np.exp(after.log_weights).sum() == pytest.approx(1)


def test_memory_does_not_grow_with_samples_times_components(rng):
    inputs, em = rng.random((60_000, 16)) < 0.5, StructuralEm()
    start = em.start(inputs, np.full(16, 0.5), 300, rng)
    tracemalloc.start()
    em.step(start, inputs, kept=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 300 * 4 / 8


def test_the_feature_classifier_counts_across_chunks():
    on, classes = np.array([[1, 0], [1, 1], [0, 1], [0, 1], [0, 1]]), np.array([0, 0, 1, 1, 1])
    classifier = features.feature_classifier([on[:3], on[3:]], classes)
    assert classifier.means == pytest.approx(np.array([[2.5 / 3, 0.5 / 4], [1.5 / 3, 3.5 / 4]]))
    assert (classifier.decide(on) == classes).all()


def test_new_scores_make_a_proper_mixture(mixture, rng):
    log_odds, bias = mixture.log_odds * 0.3, rng.normal(size=6)
    tuned = mixture.with_scores(log_odds, bias)
    assert joint(tuned).sum() == pytest.approx(1)
    assert np.ptp(tuned.scores(SPACE) - (SPACE @ log_odds + bias)) < 1e-12


def test_the_exported_layer_gives_the_scores(mixture):
    book = best_window(mixture.log_odds)
    exact = mixture.with_scores(book.round(mixture.log_odds), mixture.bias)
    layer, unit = score_layer(exact, book, threshold=0.1), 2.0**book.lowest
    assert np.ptp((SPACE @ layer.weights + layer.bias) * unit - exact.scores(SPACE)) <= unit
    assert layer.activation.gap * unit <= np.log(10) < (layer.activation.gap + 1) * unit


def test_the_margin_loss_has_the_gradient_of_its_value(rng):
    loss = MarginLoss(np.array([0, 0, 0, 1, 2, 2]), margin=1.5, temperature=0.6)
    scores, truth = rng.normal(size=(4, 6)), np.array([0, 1, 2, 0])
    for place in np.ndindex(scores.shape):
        nudge = np.zeros_like(scores)
        nudge[place] = 1e-6
        slope = (loss(scores + nudge, truth).value - loss(scores - nudge, truth).value) / 2e-6
        assert loss(scores, truth).gradient[place] == pytest.approx(slope, abs=1e-6)


@pytest.mark.slow
def test_tuning_beats_em_with_the_same_parameters(mnist, monkeypatch):
    small, check = PRESETS["small"], mnist.train[-4000:]
    preset = replace(small, share=0.6, tuning=replace(small.tuning, epochs=30, copies=4))
    monkeypatch.setitem(PRESETS, "default", preset)
    trained = trained_on("mixture", mnist.train[:6000])
    assert not trained.core.log_odds[~trained.em.used].any()
    em_error = 100 * (trained.em.decide(check.values) != check.labels.astype(int)).mean()
    for rule in ("best", "features"):
        score = assessed(trained, check, rule=rule, reject_pct=10).scores
        assert score["accepted_error_pct"] < 0.7 * score["error_pct"]
        assert score["error_pct"] < 0.7 * em_error
        own = assessed(trained, trained.validation, rule=rule, reject_pct=10).scores
        assert 7 < own["rejected_pct"] <= 10
    winners = trace(exported(trained), check.values).fields["component"][:, 0]
    assert (winners == trained.core.scores(check.values).argmax(axis=1)).mean() > 0.98
    assert assessed(trained, check, reject_pct=0).scores["rejected_pct"] == 0


def test_the_papers_table(mnist, monkeypatch):
    sizes = [replace(PRESETS["paper"], components=n, share=0.5) for n in (10, 40)]
    monkeypatch.setattr(recipes, "PAPER_SIZES", sizes)
    few, many = recipes.paper_table(
        Split(train=mnist.train[:3000], test=mnist.train[-1000:]), seed=0
    )
    assert (few["components"], few["parameters"], many["parameters_pct"]) == (10, 5120, 50)
    assert many["error_pct"] < few["error_pct"] < 20
    assert many["feature_entropy_bits"] < 20 < many["entropy_bits"] < few["entropy_bits"]
    assert 1 < many["features_on"] < 1.5
    assert many["largest_posterior"] > 0.95


def test_one_class_or_too_few_components_are_refused(mnist):
    digits = mnist.train[:100]
    with pytest.raises(InputError, match="needs two"):
        trained_on("mixture", Dataset.of_rasters(digits.rasters, np.full(100, 7)), preset="paper")
    with pytest.raises(InputError, match="10 classes take 10 to 4,096 components, not 9"):
        trained_on("mixture", digits, preset="paper", components=9)
