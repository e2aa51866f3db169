"""The stimulus reaches what it is for, through windows, pools and residuals."""

import numpy as np
import pytest

from shiftpair_golden.model.connections import TensorShape, Window
from shiftpair_golden.model.evaluate import trace
from shiftpair_sim.stimulus.corners import corner_inputs
from shiftpair_sim.stimulus.extremes import extreme_inputs
from shiftpair_sim.stimulus.gradients import pull_back
from shiftpair_sim.stimulus.layer_goals import borders
from tests.support.graph_models import Outline, convolution, graph_model, small_convolutional_model
from tests.support.models import random_inputs

ODD = Window(kernel=(3, 2), stride=(2, 1), dilation=(1, 2), padding=((2, 0), (0, 1)))


@pytest.mark.parametrize("operation", ["full", "depthwise", "sum pool"])
def test_a_push_comes_back_as_the_slope_of_the_sums(operation, rng):
    model = graph_model((5, 4, 3), [Outline(2, ODD, operation), Outline(2)])
    sums = trace(model, np.eye(61, 60, dtype=int)).sums[0]
    push = rng.normal(size=(2, sums.shape[1]))
    slopes = push @ (sums[:-1] - sums[-1]).T
    slopes /= np.abs(slopes).mean(axis=1, keepdims=True)
    assert pull_back(model, 0, push) == pytest.approx(slopes, abs=1e-4)


def test_a_push_comes_back_through_a_residual_too(rng):
    model = graph_model((4, 3, 2), [convolution(2, residual=0), Outline(2)])
    sums = trace(model, np.eye(25, 24, dtype=int)).sums[0]
    push = rng.normal(size=(1, 24))
    slopes = push @ (sums[:-1] - sums[-1]).T
    assert np.corrcoef(pull_back(model, 0, push), slopes)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("operation", ["full", "depthwise", "max pool", "sum pool"])
def test_each_unit_of_a_first_layer_meets_both_extremes_in_few_samples(operation, rng):
    model = graph_model((9, 8, 3), [Outline(5, ODD, operation), Outline(2)], signed=True)
    layer, inputs = model.layers[0], extreme_inputs(model, [0], 100, rng)
    sums = trace(model, inputs).sums[0].reshape(-1, layer.units) - layer.bias
    assert np.array_equal([sums.min(axis=0), sums.max(axis=0)], model.reaches[0])
    assert len(inputs) <= 2


def test_the_borders_and_the_inside_cover_a_map():
    masks = borders(TensorShape(4, 3, 2)).reshape(5, 4, 3, 2)
    assert masks.sum(axis=0)[..., 1].tolist() == [[2, 1, 2], [1, 1, 1], [1, 1, 1], [2, 1, 2]]
    assert [each.all() for each in (masks[0, 0], masks[1, -1], masks[3, :, -1])] == [True] * 3


def test_the_search_fills_and_empties_maps_and_meets_each_channels_thresholds(rng):
    first = convolution(2, activation="channel comparators", bits=2, signed=True)
    pool = Outline(window=ODD, operation="max pool")
    model = graph_model((4, 3, 6), [first, pool, Outline(3)])
    traced = trace(model, corner_inputs(model, random_inputs(model.input, rng, 8), rng, 400))
    signs = np.sign(traced.activations[0])
    assert {sign for sign in (-1, 0, 1) if (signs == sign).all(axis=1).any()} == {-1, 0, 1}
    for channel, steps in enumerate(model.layers[0].activation.thresholds):
        assert {*steps, *steps - 1} <= set(traced.sums[0][:, channel::2].ravel())


def test_the_search_keeps_to_its_number_of_samples(rng):
    model = small_convolutional_model()
    assert 4 < len(corner_inputs(model, random_inputs(model.input, rng, 8), rng, 8)) <= 8
