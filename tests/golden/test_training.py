from dataclasses import replace

import numpy as np
import pytest

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError
from shiftpair_golden.kl.pixel_error import PixelError
from shiftpair_golden.kl.presets import PRESETS
from shiftpair_golden.model.evaluate import trace
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nn.fit import fit
from shiftpair_golden.nn.losses import absolute_error, cross_entropy, squared_error
from shiftpair_golden.nn.network import Network, Precision
from shiftpair_golden.nn.optimisers import Adam, Vogl
from shiftpair_golden.nn.sigmoid import on_levels, sigmoid
from shiftpair_golden.options.export import OrdinalExport
from shiftpair_golden.ordinal.targets import quantity_near
from shiftpair_golden.quantise.export import integer_layers
from shiftpair_golden.tasks.ordinal import Ordinal, thermometric_head
from shiftpair_golden.tasks.task import Calibration
from shiftpair_golden.tasks.thermometric_code import ThermometricCode
from shiftpair_golden.tasks.thermometric_losses import Decoder, EntropicLoss
from tests.support.training import assessed, exported, trained_on

CODE = ThermometricCode(levels=[[0, 1, 3, 3.5], [-1, 1], [2, 3, 4]])


def test_a_lone_quantity_gets_the_gradients_that_it_gets_among_others(rng):
    sums, truth = rng.normal(size=(9, 6)), 4 * rng.random((9, 3))
    among, alone = (
        Decoder(code, np.dtype(float)).then(absolute_error, 5, 0.5)(sums[:, :n], truth[:, :count])
        for code, n, count in ((CODE, 6, 3), (ThermometricCode(levels=CODE.levels[:1]), 3, 1))
    )
    np.testing.assert_allclose(alone.gradient, among.gradient[:, :3], rtol=1e-12)
    for own, shared in zip(alone.of_parameters, among.of_parameters, strict=True):
        np.testing.assert_allclose(own, shared[: len(own)], rtol=1e-12)


@pytest.mark.parametrize(
    ("hidden", "activation"), [([], "sigmoid"), ([4, 3, 5], "sigmoid"), ([4, 3], "relu")]
)
@pytest.mark.parametrize(
    "name", ["squared", "entropic", "decoded", "pixels", "calibrated", "softmax"]
)
def test_gradients_match_finite_differences(rng, hidden, activation, name):
    inputs, decoder = rng.random((9, 5)), Decoder(CODE, np.dtype(float))
    network = Network.random(
        inputs.mean(axis=0), [*hidden, 6], rng, activation=activation, input_scale=2
    )
    pixels = PixelError(KarhunenLoeve(mean=rng.random(8), basis=rng.normal(0, 0.1, (8, 3))))
    loss, targets, own = {
        "squared": (squared_error, rng.random((9, 6)), []),
        "entropic": (EntropicLoss(CODE), rng.integers([4, 2, 3], size=(9, 3)), []),
        "decoded": (decoder.then(squared_error, None), rng.random((9, 3)), decoder.parameters),
        "pixels": (decoder.then(pixels, None), rng.random((9, 3)), decoder.parameters),
        "calibrated": (decoder.then(absolute_error, None, 0.5), 4 * rng.random((9, 3)), []),
        "softmax": (cross_entropy, rng.integers(6, size=9), []),
    }[name]
    passes = network.forward(inputs)
    measured = loss(passes[-1].outputs, targets)
    gradients = [*network.backward(passes, measured.gradient), *measured.of_parameters[: len(own)]]
    for parameter, gradient in zip(network.parameters + own, gradients, strict=True):
        for place in np.ndindex(parameter.shape):
            values = []
            for nudge in (1e-6, -2e-6, 1e-6):
                parameter[place] += nudge
                values.append(loss(network(inputs), targets).value)
            assert gradient[place] == pytest.approx((values[0] - values[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize(
    "optimiser",
    [
        Adam(epochs=150, rates=[0.1] * 4, batch=32),
        Adam(epochs=150, rates=[0.1] * 4, batch=32, rotated=True),
        Vogl(epochs=500),
    ],
    ids=["Adam", "SOAP", "Vogl"],
)
def test_each_optimiser_learns_xor(rng, optimiser):
    inputs = rng.integers(0, 2, (128, 2))
    targets = inputs[:, :1] ^ inputs[:, 1:]
    network = Network.random(inputs.mean(axis=0), [6, 1], rng)
    loss = EntropicLoss(ThermometricCode(levels=[[0, 1]]))
    history = fit(network, inputs, targets, loss=loss, optimiser=optimiser, rng=rng)
    assert history[-1] < 0.02 < history[0]
    assert ((network(inputs) > 0) == targets).all()


def test_rotated_steps_are_not_slowed_by_inputs_that_go_together(rng):
    inputs = rng.normal(size=(512, 1)) + 0.05 * rng.normal(size=(512, 8))
    targets = (inputs[:, :4] - inputs[:, 4:]) / 0.05

    def last_loss(rotated):
        network = Network.random(inputs.mean(axis=0), [4], np.random.default_rng(1))
        adam = Adam(epochs=30, rates=[0.3] * 2, batch=32, rotated=rotated)
        return fit(network, inputs, targets, loss=squared_error, optimiser=adam, rng=rng)[-1]

    assert last_loss(True) < last_loss(False) / 10


def test_vogl_takes_back_a_step_that_is_far_too_long(rng):
    x = np.ones(1)

    def bowl(chosen):
        return float(x @ x), [2 * x]

    losses = Vogl(epochs=200, rate=100).run(bowl, [x], 1, rng)
    assert (next(losses), x[0]) == (1, 1)
    assert min(losses) < 1e-4


@pytest.mark.parametrize(("hidden_bits", "output_levels"), [(1, 3), (2, 3), (4, 9), (8, 17)])
@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_the_integer_model_follows_the_quantised_network(
    rng, activation, hidden_bits, output_levels
):
    inputs = rng.integers(0, 2, (400, 60))
    network = Network.random(inputs.mean(axis=0), [30, 20, 6], rng, activation=activation)
    for layer in network.layers:
        layer.bias[:] = rng.normal(size=len(layer.bias))
    books = network.best_codebooks()
    task = Ordinal(
        thermometric_head(list(map(quantity_near, "abc", CODE.levels, strict=True)), output_levels)
    )
    layers, unit = integer_layers(network, books, hidden_bits)
    form, options = InputFormat(size=60, bits=1), OrdinalExport(variance=False)
    model = task.export(form, layers, Calibration(None, unit), options)
    outputs = on_levels(sigmoid(network(inputs, Precision(books, hidden_bits))), output_levels)
    traced = trace(model, inputs)
    codes = traced.activations[-1] / (output_levels - 1)
    assert (codes == outputs).mean() > 0.9
    assert model.head.real_values(traced.fields["mean"]) == pytest.approx(
        CODE.mean(codes), abs=0.01
    )
    assert model.head.quantities[2].levels == (0, 1, 2)
    if activation == "relu" and hidden_bits < 8:
        assert model.layers[1].activation.entries == tuple(range(2**hidden_bits))


@pytest.mark.slow
def test_training_in_the_loop_beats_quantising_afterwards(mnist, monkeypatch):
    monkeypatch.setitem(PRESETS, "default", replace(PRESETS["default"], distorted_copies=1))
    trained = trained_on("kl", mnist.train[:6000], epochs=18)
    ours, papers = (
        assessed(trained.model_copy(update={"core": each}), mnist.train[-2000:]).scores
        for each in (trained.core, trained.paper_recipe)
    )
    assert ours["wrong_bits_pct"] < papers["wrong_bits_pct"] - 0.5 < 9
    assert papers["wrong_bits_pct"] < papers["constant_wrong_bits_pct"] / 2
    assert exported(trained).shape == "640-64-256"
    assert trained.least_squares.network.sizes == [640, 82, 64]


@pytest.mark.slow
def test_the_seed_fixes_the_result(mnist):
    first, again, other = (
        trained_on("kl", mnist.train[:200], epochs=1, seed=seed).to_bytes() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_too_few_or_too_alike_digits_are_refused(mnist):
    with pytest.raises(InputError, match="over 64 digits, not 64"):
        trained_on("kl", mnist.train[:64], preset="paper")
    alike = Dataset.of_rasters(np.tile(mnist.train[:5].rasters, (40, 1, 1)))
    with pytest.raises(InputError, match="too much alike"):
        trained_on("kl", alike, preset="paper")
