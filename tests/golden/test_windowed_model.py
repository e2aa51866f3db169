import csv
import io
import tracemalloc

import numpy as np
import pytest
from pydantic import ValidationError

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.activations import ChannelComparators, NearBest, Table
from shiftpair_golden.model.connections import TensorShape, Window
from shiftpair_golden.model.evaluate import evaluate, trace
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import window_codebook
from shiftpair_golden.model.weight_table import weight_table
from tests.support import reference
from tests.support.float_graphs import values_head
from tests.support.graph_models import random_graph_model
from tests.support.models import random_inputs

BYTE = Table(shift=0, first=0, entries=range(256))
POINT = Window(kernel=(1, 1))


def ones(inputs, units, activation=BYTE, **fields):
    """A layer whose weights are all 1."""
    numbers = {"weight_codes": np.ones((inputs, units), int), "bias": np.zeros(units, int)}
    return Layer(codebook=window_codebook(0), activation=activation, **numbers | fields)


def model_of(shape, *layers, bits=8, signed=False):
    form = InputFormat(size=np.prod(shape), bits=bits, signed=signed)
    head = values_head(layers[-1].units)
    return IntegerModel(input=form, input_shape=shape, layers=layers, head=head)


def total(shape):
    """A last layer: each channel's sum over the map."""
    window = Window.covering(TensorShape(*shape))
    return ones(1, shape[2], None, operation="sum pool", window=window)


@pytest.mark.parametrize("seed", range(80))
def test_every_sum_and_code_equals_plain_loops(rng, seed):
    model = random_graph_model(seed, most_values=80)
    inputs = random_inputs(model.input, rng, 3)
    traced = trace(model, inputs)
    for row, sample in enumerate(inputs):
        sums, codes = zip(*reference.layers(model, sample), strict=True)
        assert [each[row].tolist() for each in traced.sums] == list(sums)
        assert [each[row].tolist() for each in traced.activations] == list(filter(None, codes))
    for name, values in evaluate(model, inputs[:0]).items():
        assert values.shape == (0, *traced.fields[name].shape[1:])


def test_a_sample_gets_the_same_sums_in_any_chunk(rng):
    model = random_graph_model(3)
    inputs = np.tile(random_inputs(model.input, rng, 7)[:7], (3000, 1))
    for sums in trace(model, inputs).sums:
        assert (sums.reshape(3000, 7, -1) == sums[:7]).all()


def test_a_maximum_ignores_padding_and_is_0_with_nothing_else():
    window = Window(kernel=(2, 1), padding=((2, 1), (0, 0)))
    pool = ones(1, 1, operation="max pool", window=window)
    model = model_of((2, 1, 1), pool, total((4, 1, 1)), signed=True)
    assert trace(model, np.array([[-5, -3]])).sums[0].tolist() == [[0, -5, -3, -3]]


def test_a_channel_shift_rounds_down_before_the_residual_is_added():
    fields = {"channel_shifts": [0, 2], "residual": 0, "residual_shift": 3, "bias": [1, 1]}
    first = ones(1, 2, operation="depthwise", window=POINT, **fields)
    model = model_of((1, 1, 2), first, total((1, 1, 2)), signed=True)
    assert trace(model, np.array([[-6, -6]])).sums[0].tolist() == [[-5 - 48, -2 - 48]]


def test_a_pool_beyond_the_mantissa_of_float32_is_exact():
    inputs = np.full((1, 17 * 17), 65_535)
    model = model_of((17, 17, 1), total((17, 17, 1)), bits=16)
    assert evaluate(model, inputs)["value"].item() == 17 * 17 * 65_535


def test_64_layers_on_a_colour_picture_take_no_more_memory_for_more_samples():
    shape = TensorShape(128, 128, 3)
    window = Window.same(shape, (3, 3))
    centre = np.zeros((9, 3, 3), int)
    centre[4] = np.eye(3)
    layers = [ones(27, 3, window=window, weight_codes=centre.reshape(27, 3))] * 63
    model, inputs = model_of(shape, *layers, total(shape)), np.ones((6, shape.size), np.uint8)
    tracemalloc.start()
    values = evaluate(model, inputs)["value"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (values == 128 * 128).all()
    assert peak < 50 << 20


SMALL, HUGE = (4, 4, 2), (1024, 1024, 1)
WIDE = Window.same(TensorShape(*HUGE), (33, 33))
REFUSALS = {
    "up to 128 layers, not 129": lambda: model_of(
        SMALL, *[ones(2, 2, window=POINT)] * 128, total(SMALL)
    ),
    "up to 1,048,576 values, and layer 1 needs 1024x1024x2": lambda: model_of(
        HUGE, ones(1, 2, window=POINT), total((1024, 1024, 2))
    ),
    "up to 1,073,741,824 products": lambda: model_of(
        HUGE, ones(33 * 33, 1, window=WIDE), total(HUGE)
    ),
    "layer 1 is larger than its padded input, 4x4": lambda: model_of(
        SMALL, ones(10, 1, None, window=Window(kernel=(5, 1)))
    ),
    "layer 1 takes 3 inputs, not 2": lambda: model_of(
        SMALL, ones(3, 2, window=POINT), total(SMALL)
    ),
    "layer 1 has 3 units for 2 channels": lambda: model_of(SMALL, total((4, 4, 3))),
    "layer 1 reads a later tensor": lambda: model_of(
        SMALL, ones(2, 2, window=POINT, source=1), total(SMALL)
    ),
    "adds a tensor of 4x4x2 to one of 4x4x1": lambda: model_of(
        SMALL, ones(2, 1, window=POINT, residual=0), total((4, 4, 1))
    ),
    "a head cannot take a map of 4x4x2": lambda: model_of(SMALL, ones(2, 2, None, window=POINT)),
    "the last layer cannot add a residual": lambda: model_of(
        (1, 1, 2), ones(2, 2, None, residual=0)
    ),
    "a hidden layer needs codes": lambda: model_of(
        SMALL, ones(2, 2, None, window=POINT), total(SMALL)
    ),
    "only a dense network is near-best": lambda: model_of(
        SMALL, ones(2, 2, NearBest(gap=1), window=POINT), total(SMALL)
    ),
    "layer 1 need more than 48 bits": lambda: model_of(
        SMALL,
        ones(2, 2, window=POINT, residual=0, residual_shift=31, bias=[0, 1 << 40]),
        total(SMALL),
        bits=16,
    ),
    "max pool needs a window": lambda: ones(1, 2, operation="max pool"),
    "a shift of 0 to 15": lambda: ones(2, 2, channel_shifts=[0, 16]),
    "1 rows of thresholds for 2 units": lambda: ones(2, 2, ChannelComparators(thresholds=[[0]])),
    "thresholds must not fall": lambda: ChannelComparators(thresholds=[[1, 0]]),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_model_that_cannot_be_is_refused_with_the_reason(reason):
    with pytest.raises((InputError, ValidationError), match=reason):
        REFUSALS[reason]()


@pytest.mark.parametrize("seed", range(8))
def test_a_saved_model_and_its_weight_table_give_its_sums(rng, tmp_path, seed):
    (tmp_path / "model.npz").write_bytes(random_graph_model(seed, most_values=60).to_bytes())
    model = IntegerModel.load(tmp_path / "model.npz")
    assert model.to_bytes() == random_graph_model(seed, most_values=60).to_bytes()
    weights = [np.full(layer.weight_codes.shape, np.nan) for layer in model.layers]
    for row in csv.DictReader(io.StringIO(weight_table(model))):
        weights[int(row["layer"]) - 1][int(row["input"]), int(row["unit"])] = float(row["weight"])
    sample = random_inputs(model.input, rng, 3)[-1:]
    traced = trace(model, sample)
    tensors = [each[0].tolist() for each in (sample, *traced.activations)]
    for layer, place, table, sums in zip(
        model.layers, model.geometries, weights, traced.sums, strict=True
    ):
        pixels = list(reference.window_pixels(place, tensors[place.source], 0, 0))
        for unit in range(layer.units):
            inputs = reference.unit_inputs(layer, unit, pixels, place.input.channels)
            found = int(inputs @ table[:, unit] / 2.0**layer.codebook.lowest + layer.bias[unit])
            found >>= 0 if layer.channel_shifts is None else int(layer.channel_shifts[unit])
            if layer.residual is not None:
                found += tensors[layer.residual][unit] << layer.residual_shift
            assert found == sums[0, unit]
