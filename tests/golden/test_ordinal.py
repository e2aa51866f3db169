from itertools import pairwise

import numpy as np
import pytest

from shiftpair_golden.errors import InputError
from shiftpair_golden.ordinal.levels import equal_cells, share_levels
from shiftpair_golden.ordinal.partitive import Partition
from shiftpair_golden.ordinal.thermometric import (
    level_probabilities,
    most_probable_level,
)
from shiftpair_golden.tasks.rejection import rejection_curve
from shiftpair_golden.tasks.thermometric_code import ThermometricCode
from shiftpair_golden.tasks.thermometric_losses import EntropicLoss


def test_independent_events_give_the_binomial_likelihood(rng):
    partition = Partition.where(4, lambda outcome: True)
    p, y = rng.random((50, 4)), rng.integers(0, 2, (50, 4))
    joint = np.where(partition.outcomes, p[:, None], 1 - p[:, None]).prod(axis=2)
    assert partition.marginals(joint) == pytest.approx(p)
    assert partition.likelihood(joint, y) == pytest.approx((p**y * (1 - p) ** (1 - y)).prod(axis=1))


def test_the_three_event_example(rng):
    partition = Partition.where(3, lambda y: (y[0] & y[1]) | (y[1] & y[2]) | (y[2] & y[0]))
    joint = rng.dirichlet(np.ones(4), 50)
    p, y = partition.marginals(joint), partition.outcomes[rng.integers(4, size=50)].astype(int)
    closed_form = ((1 - p) ** (1 - y)).prod(axis=1) * (p.sum(axis=1) - 2) ** (y.sum(axis=1) - 2)
    assert partition.likelihood(joint, y) == pytest.approx(closed_form)
    with pytest.raises(InputError, match=r"forbidden outcome \[1, 0, 0\]"):
        partition.likelihood(joint[:1], np.array([[1, 0, 0]]))


@pytest.mark.parametrize("n", [1, 2, 6])
def test_equations_2_and_3_and_the_recursive_form_agree(rng, n):
    partition = Partition.where(n, lambda y: all(a >= b for a, b in pairwise(y)))
    sums, level = rng.normal(size=(80, n)), rng.integers(n + 1, size=80)
    q, y = 1 / (1 + np.exp(-sums)), partition.outcomes[level].astype(int)
    joint = level_probabilities(q)
    p = partition.marginals(joint)
    ends = (1 - p[:, 0]) ** (1 - y[:, 0]) * p[:, -1] ** y[:, -1]
    second = ends * (joint[:, 1:-1] ** (y[:, :-1] * (1 - y[:, 1:]))).prod(axis=1)
    third = ends * ((p[:, :-1] - p[:, 1:]) ** (y[:, :-1] - y[:, 1:])).prod(axis=1)
    before = np.pad(y[:, :-1], ((0, 0), (1, 0)), constant_values=1)
    recursive = (q**y * (1 - q) ** (before - y)).prod(axis=1)
    for form in (second, third, recursive):
        assert form == pytest.approx(partition.likelihood(joint, y))
    loss = EntropicLoss(ThermometricCode(levels=[np.arange(n + 1)]))(sums, level[:, None])
    assert loss.value == pytest.approx(partition.entropic_loss(joint, y))


def test_targets_follow_the_papers_table_and_a_dash_gets_no_gradient():
    code, indices = ThermometricCode(levels=[[0, 1, 2, 3]]), np.arange(4)[:, None]
    targets, cared = code.targets(indices)
    rows = ["".join(row) for row in np.where(cared, targets.astype(int).astype(str), "-")]
    assert rows == ["0--", "10-", "110", "111"]
    assert ((EntropicLoss(code)(np.ones((4, 3)), indices).gradient != 0) == cared).all()


def test_mean_and_variance_are_those_of_the_level_probabilities(rng):
    code = ThermometricCode(levels=[[1, 2, 3, 4], [-7.5, 100], [1e6, 1e6 + 0.1, 1e6 + 3]])
    outputs = rng.random((40, 6))
    for quantity, levels in enumerate(code.levels):
        p = level_probabilities(outputs[:, code.layout.owner == quantity])
        mean = p @ levels
        assert p.sum(axis=1) == pytest.approx(1)
        assert code.mean(outputs)[:, quantity] == pytest.approx(mean, abs=1e-8)
        variance = (p * (levels - mean[:, None]) ** 2).sum(axis=1)
        assert code.variance(outputs)[:, quantity] == pytest.approx(variance)


def test_worked_means_and_variances():
    outputs = np.array([[2, 2, 1, 0], [2, 1, 1, 2], [1, 1, 1, 1], [0, 2, 2, 2]]) / 2
    code = ThermometricCode(levels=[range(5)])
    assert code.mean(outputs).ravel().tolist() == [2.5, 2, 15 / 16, 0]
    assert (256 * code.variance(outputs)).ravel().tolist() == [64, 384, 367, 0]


def test_the_early_stop_finds_the_likeliest_level_without_reading_further(rng):
    outputs = np.vstack([rng.random((500, 7)) ** 0.3, rng.integers(0, 3, (500, 7)) / 2])
    level, used = most_probable_level(outputs)
    assert (level == level_probabilities(outputs).argmax(axis=1)).all()
    assert used.mean() < 5
    unread = np.where(np.arange(7) < used[:, None], outputs, np.nan)
    assert (most_probable_level(unread)[0] == level).all()


def test_levels_are_shared_in_proportion_and_within_limits():
    assert share_levels(np.array([8.0, 4, 0.01]), 14).tolist() == [8, 4, 2]
    assert share_levels(np.array([8.0, 4, 0.01]), 14, most=6).tolist() == [6, 6, 2]
    with pytest.raises(InputError, match="cannot share 5"):
        share_levels(np.ones(3), 5)


def test_levels_lie_at_the_centres_of_cells():
    code = equal_cells(np.array([0.0]), np.array([8.0]), np.array([4]))
    assert code.levels[0].tolist() == [1, 3, 5, 7]
    assert code.nearest(np.array([[-5], [1.9], [2], [99]])).ravel().tolist() == [0, 0, 1, 3]


def test_rejection_drops_the_most_doubtful_first():
    curve = rejection_curve(np.arange(100) < 10, doubt=-np.arange(100.0))
    assert curve.failures_pct[[0, 5, 10, 90]] == pytest.approx([10, 500 / 95, 0, 0])
