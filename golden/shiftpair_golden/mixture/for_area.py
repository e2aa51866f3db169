"""Mixtures for area. EM gives the start, and its scores are then thinned and rounded."""

from collections.abc import Callable

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.fences import fence_inputs
from shiftpair_golden.data.splitting import Fold
from shiftpair_golden.mixture.density import UNIT, costs, whole_window, with_fences
from shiftpair_golden.mixture.em import StructuralEm
from shiftpair_golden.mixture.margin_loss import MarginLoss
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.mixture.tuning import network_of
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import Layer
from shiftpair_golden.nn.losses import FAINT, Measured, log_sum_exp
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.options.training import MixtureOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.classes import ClassObjective
from shiftpair_golden.training.area.cost import Prices
from shiftpair_golden.training.area.packed import Packed, Plain, Samples
from shiftpair_golden.training.area.pruning import JUDGED_ROWS
from shiftpair_golden.training.area.recipe import MAX_ROWS, best_of, descent_for, one_layer

COMPONENT_LUTS = 20  # its bias, and its part in the search for the best
STEPS = 3_000
_EM_ROWS, _TEMPERATURE = 20_000, 0.3
_FOR_EACH_CLASS, _DENSITY_SIZES = (1, 2, 4), (2, 8, 24)
_SCORE_SPREAD, _FINER = 3, 2  # of log odds at the start; and the nats that one then counts as


def thin_mixture(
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
        start = StructuralEm(floor=0.01, tolerance=1e-3).fit(inputs[few], classes[few], size, rng)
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


def thin_density(
    form: InputFormat,
    start: Callable[[int], Mixture],
    train: tuple[Array, Array],
    validation: tuple[Array, Array],
    prices: Prices,
    options: MixtureOptions,
    progress: Progress,
) -> tuple[Layer, Mixture]:
    """The layer of costs, and where it began. Samples are normal inputs, and made-up ones."""
    fences = np.concatenate(fence_inputs(form))
    centre: Floats = train[0].mean(axis=0, dtype=np.float32)
    watched = ~np.isin(np.arange(form.size), fences)

    def samples(normal: Array, odd: Array) -> Samples:
        inputs = (np.concatenate([normal, odd]) - centre) * watched
        order = np.random.default_rng(options.seed).permutation(len(inputs))
        return Samples(inputs, np.repeat([0, 1], [len(normal), len(odd)])).part(order)

    known, fresh, book = samples(*train), samples(*validation), whole_window()

    def attempt(size: int, rng: np.random.Generator) -> tuple[float, Layer, Mixture]:
        mixture = start(size)
        weights, bias = costs(mixture, form)
        weights, bias = weights * watched[:, None], bias + centre @ weights
        scores = (known.inputs[:JUDGED_ROWS] @ weights + bias).min(axis=1)
        gain = _SCORE_SPREAD / (scores.std() or 1)
        model = Packed(
            [gain * weights], [gain * (bias - np.median(scores))], Plain(loss=_alarm_loss)
        )
        merit, model, _ = one_layer(
            model, descent_for(known, None, STEPS, rng), fresh, prices, options
        )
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


def _alarm_loss(sums: Floats, is_odd: Array) -> Measured:
    """Cross-entropy, where a soft minimum of the sums is the log odds of an anomaly."""
    least, shares = log_sum_exp(-sums / _TEMPERATURE, FAINT)
    odds = -_TEMPERATURE * least
    value = np.logaddexp(0, np.where(is_odd, -odds, odds)).sum()
    slopes = (sigmoid(odds.clip(FAINT, -FAINT)) - is_odd).astype(np.float32)
    return Measured(float(value), shares * slopes[:, None])
