"""Mixtures for area. EM gives the start, and its scores are then pruned and rounded."""

from collections.abc import Callable

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.fences import fence_inputs
from shiftpair_golden.data.splitting import Fold
from shiftpair_golden.mixture.density import UNIT, costs, whole_window, with_fences
from shiftpair_golden.mixture.em import WARM_START
from shiftpair_golden.mixture.margin_loss import MarginLoss
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.mixture.tuning import network_of
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import Layer
from shiftpair_golden.nn.losses import FAINT, Measured, absolute_error, log_sum_exp
from shiftpair_golden.options.training import MixtureOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.classes import ClassObjective
from shiftpair_golden.training.area.cost import Prices
from shiftpair_golden.training.area.packed import Packed, Plain, Samples
from shiftpair_golden.training.area.recipe import MAX_ROWS, best_of, descent_for, one_layer

COMPONENT_LUTS = 20  # its bias, and its part in the search for the best
STEPS = 3_000
_EM_ROWS, _TEMPERATURE = 20_000, 0.3
_FOR_EACH_CLASS, _DENSITY_SIZES = (1, 2, 4), (4, 16)
_TEACHER_SIZE = 32
_SCORE_SPREAD, _PLAIN = 4, 20  # the deviation of normal scores in training, and a plain anomaly's
_FINER = 2  # the weights of the layer, for each in training


def pruned_mixture(
    data: Dataset,
    form: InputFormat,
    objective: ClassObjective,
    fold: Fold,
    options: MixtureOptions,
    progress: Progress,
) -> tuple[Mixture, Mixture]:
    """The mixture, and where it began."""
    classes, inputs = objective.targets, data.inputs(form).astype(bool)
    # Every class keeps a row to train on.
    rows = np.concatenate([np.unique(classes, return_index=True)[1], fold.train[:MAX_ROWS]])
    centre: Floats = inputs[rows].mean(axis=0, dtype=np.float32)
    train, validation = (
        Samples(inputs[own] - centre, classes[own]) for own in (rows, fold.validation)
    )
    prices, few = Prices.of(options.area, len(rows), noisy=True), rows[:_EM_ROWS]

    def attempt(size: int, rng: np.random.Generator) -> tuple[float, Mixture, Mixture]:
        start = WARM_START.fit(inputs[few], classes[few], size, rng)
        (layer,) = network_of(start, centre).layers
        loss = Plain(loss=MarginLoss(start.classes, margin=0, temperature=_TEMPERATURE))
        model = Packed([layer.weights], [layer.bias], loss)
        descent = descent_for(train, options.epochs, STEPS, rng)
        merit, model, _ = one_layer(model, descent, validation, prices, options)
        weights, bias = (each.astype(float) for each in model.network.parameters)
        core = start.model_copy(update={"used": weights != 0}).with_scores(
            weights, bias - centre @ weights
        )
        return merit + prices.lut * COMPONENT_LUTS * len(core), core, start

    sizes = [objective.outputs * each for each in _FOR_EACH_CLASS]
    return best_of(
        [options.components] if options.components else sizes, attempt, options.seed, progress
    )[1:]


def pruned_density(
    form: InputFormat,
    start: Callable[[int], Mixture],
    train: tuple[Array, Array],
    validation: tuple[Array, Array],
    prices: Prices,
    options: MixtureOptions,
    progress: Progress,
) -> tuple[Layer, Mixture]:
    """The layer of costs, and where it began. Samples are normal inputs, and made-up ones.

    It learns the scores of a full mixture. Telling the two sorts apart would be too easy.
    """
    centre: Floats = train[0].mean(axis=0, dtype=np.float32)
    watched = ~np.isin(np.arange(form.size), np.concatenate(fence_inputs(form)))

    def centred(mixture: Mixture) -> tuple[Floats, Floats]:
        weights, bias = costs(mixture, form)
        return weights * watched[:, None], bias + centre @ weights

    def scores(inputs: Array) -> Floats:
        return np.asarray(((inputs - centre) @ teacher[0] + teacher[1]).min(axis=1))

    teacher = centred(start(options.components or _TEACHER_SIZE))
    usual = scores(validation[0])
    middle, gain = np.median(usual), _SCORE_SPREAD / max(1, float(usual.std()))

    def samples(normal: Array, odd: Array) -> Samples:
        inputs = np.random.default_rng(options.seed).permutation(np.concatenate([normal, odd]))
        wanted = (gain * (scores(inputs) - middle)).astype(np.float32)
        return Samples((inputs - centre) * watched, wanted)

    known, fresh, book = samples(*train), samples(*validation), whole_window()

    def attempt(size: int, rng: np.random.Generator) -> tuple[float, Layer, Mixture]:
        weights, bias = centred(mixture := start(size))
        model = Packed([gain * weights], [gain * (bias - middle)], Plain(loss=_score_error))
        descent = descent_for(known, None, STEPS, rng)
        merit, model, _ = one_layer(model, descent, fresh, prices, options)
        weights, bias = (_FINER * each.astype(float) for each in model.network.parameters)
        weights = book.round(weights * watched[:, None])
        weights, bias = with_fences(weights, bias - centre @ weights, form)
        whole = np.rint(bias / UNIT).astype(np.int64)
        layer = Layer(
            codebook=book, weight_codes=book.nearest(weights), bias=whole, activation=None
        )
        return merit + prices.lut * COMPONENT_LUTS * len(mixture), layer, mixture

    sizes = [options.components] if options.components else _DENSITY_SIZES
    return best_of(sizes, attempt, options.seed, progress)[1:]


def _score_error(sums: Floats, wanted: Floats) -> Measured:
    """How far a soft minimum of the sums is off. Among plain anomalies that does not matter."""
    least, shares = log_sum_exp(-sums / _TEMPERATURE, FAINT)
    found = -_TEMPERATURE * least
    found = np.where(wanted > _PLAIN, found.clip(max=_PLAIN), found)
    value, slopes, _ = absolute_error(
        found / _SCORE_SPREAD, wanted.clip(max=_PLAIN) / _SCORE_SPREAD, 0.5
    )
    return Measured(value, shares * slopes[:, None] / _SCORE_SPREAD)
