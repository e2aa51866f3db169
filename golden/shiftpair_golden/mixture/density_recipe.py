"""`anomaly`: structural EM on normal rows, sized by how well it tells them from made-up ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.fences import fenced_format, fences_crossed
from shiftpair_golden.data.raw import with_front_end, with_front_end_of
from shiftpair_golden.data.splitting import Fold, cross_folds, hold_out
from shiftpair_golden.errors import require
from shiftpair_golden.mixture.density import FENCE_COST, UNIT, TrainedDensity, cost_model
from shiftpair_golden.mixture.em import StructuralEm
from shiftpair_golden.mixture.for_area import pruned_density
from shiftpair_golden.mixture.recipes import MAX_COMPONENTS
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import AnomalyHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, check_weights
from shiftpair_golden.options.training import AnomalyOptions
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.tasks.anomaly import auc
from shiftpair_golden.tasks.task import HeldOut
from shiftpair_golden.training.area.cost import Prices
from shiftpair_golden.training.search import Space, Trial, search

_EM_ROWS, _EM_STEPS, _PRIOR = 20_000, 100, 0.1
_SIZES, _FIRST_SIZE, _ROWS_EACH, _GAIN = (1, 2, 4, 8, 16, 32, 64, 128), 64, 5, 0.03
_USUAL_WEIGHTS = 1 << 17  # half of what a UP5K's large RAM holds
_SWAPPED, _STRETCH = 0.25, 0.25
_MANY_ROWS, _FOLDS_OF_FEW, _FOLDS_OF_MANY = 5_000, 10, 4
_FEW_COLUMNS = 8
_LIMIT_ROWS, _LIMIT_SHARES = 500, (0.2, 0.5)


def train(
    data: Dataset, options: AnomalyOptions, progress: Progress, like: TrainedDensity | None
) -> TrainedDensity:
    """The result has the size of `like`. Its thresholds are its own: machines differ in range."""
    require(not data.truth.any(), "anomaly trains and validates on normal samples alone")
    require(data.columns, "no column is left to watch: each is a target or is ignored")
    require(np.ptp(data.values, axis=0).any(), "every row is the same, so there is nothing to fit")
    form = fenced_format(data)
    form = (
        with_front_end_of(like.input, form, data) if like else with_front_end(form, data, options)
    )
    learner = _Learner(data, form, options.seed)
    stated = like.size if like else options.components
    steady = zip(data.columns, np.ptp(data.by_column, axis=0), strict=True)
    known: dict[str, Any] = {
        "input": form,
        "steady": tuple(c.name for c, span in steady if not span and not c.categories),
    }
    if stated is not None:
        fits = 1 <= stated <= MAX_COMPONENTS
        require(fits, f"--components is 1 to {MAX_COMPONENTS:,}, not {stated:,}")
        check_weights(stated * learner.form.size)
    if options.area:
        return _for_area(learner, options, progress, known)
    if stated is None:
        found = search(learner, _space(len(data), learner.form.size), data, options.seed, progress)
        mixture, trial = found.model, found.trial
    else:
        rows = np.random.default_rng(options.seed).permutation(len(data))
        trial = Trial((stated,), _PRIOR, _EM_STEPS)
        mixture = learner.fit(trial, Fold(rows, rows[:0]), "Structural EM", progress)
    held_out = _held_out(learner, mixture, trial, progress)
    return TrainedDensity(mixture=mixture, size=stated or len(mixture), held_out=held_out, **known)


def _for_area(
    learner: _Learner, options: AnomalyOptions, progress: Progress, known: dict[str, Any]
) -> TrainedDensity:
    """Rows that the layer never saw set the limit."""
    data, form = learner.data, learner.form
    share = np.clip(_LIMIT_ROWS / len(data), *_LIMIT_SHARES)
    fold = hold_out(data, options.seed, share)
    train, fresh = data[fold.train[:_EM_ROWS]], data[fold.validation]

    def contrasted(rows: Dataset, copies: int) -> tuple[Array, Array]:
        normal = rows[np.tile(np.arange(len(rows)), copies)]
        return normal.inputs(form), learner.made_up(normal).inputs(form)

    def start(size: int) -> Mixture:
        return learner.fit(Trial((size,), _PRIOR, _EM_STEPS), fold, "", silent)

    samples = contrasted(train, -(-_EM_ROWS // 2 // len(train))), contrasted(fresh, 1)
    prices = Prices.of(options.area, len(samples[0][0]), noisy=True)
    layer, mixture = pruned_density(form, start, *samples, prices, options, progress)
    model = IntegerModel(input=form, layers=(layer,), head=AnomalyHead(size=layer.units))
    scores = UNIT * evaluate(model, fresh.inputs(form))["score"][:, 0]
    ordered = np.sort(scores + FENCE_COST * fences_crossed(data[fold.train], fresh))
    held_out = _as_held_out(ordered)
    return TrainedDensity(
        mixture=mixture, size=layer.units, held_out=held_out, thinned=layer, for_area=True, **known
    )


def _as_held_out(scores: Floats) -> HeldOut:
    return HeldOut(scores=scores[:, None], classes=np.zeros(len(scores), int))


def _em(trial: Trial) -> StructuralEm:
    return StructuralEm(floor=1e-5, prior=trial.decay, tolerance=1e-3, max_steps=trial.steps)


def _space(rows: int, inputs: int) -> Space:
    sizes = [size for size in _SIZES if size <= min(rows // _ROWS_EACH, _USUAL_WEIGHTS // inputs)]
    first = min(_FIRST_SIZE, sizes[-1])
    return Space(
        start=Trial((first,), _PRIOR, _EM_STEPS),
        decays=False,
        smaller=[(size,) for size in reversed(sizes) if size < first],
        larger=[(size,) for size in sizes if size > first],
        size_gain=_GAIN,
        max_steps=0,
        step_gain=0,
        refit=True,
    )


def _held_out(learner: _Learner, whole: Mixture, trial: Trial, progress: Progress) -> HeldOut:
    """Every row helps to set the limit, since a rate of 1% needs hundreds.

    With few columns, scores lie so close that another random start would move the limit, so each
    fold's EM goes on from the `whole` mixture. With many, that would remember the held-out rows.
    """
    data, scores, task = learner.data, [], "Scoring held-out samples"
    count = _FOLDS_OF_FEW if len(data) < _MANY_ROWS else _FOLDS_OF_MANY
    folds = cross_folds(data, learner.seed, count)
    for done, fold in enumerate(folds):
        progress(task, done, len(folds))
        if data.values.shape[1] <= _FEW_COLUMNS:
            mixture, _ = _em(trial).resume(whole, learner.inputs(fold))
        else:
            mixture = learner.fit(trial, fold, task, silent)
        fresh = data[fold.validation]
        own = learner.scores(mixture, fresh)
        # The model's own fences were placed with these rows in sight, and fresh rows may cross.
        scores.append(own + FENCE_COST * fences_crossed(data[fold.train], fresh))
    progress(task, len(folds), len(folds))
    # Rows of equal score cross a limit together, so it must hold for the model that ships too.
    held = np.concatenate([fold.validation for fold in folds])
    ordered = np.maximum(
        np.sort(np.concatenate(scores)), np.sort(learner.scores(whole, data[held]))
    )
    return _as_held_out(ordered)


@dataclass
class _Learner:
    """Its outputs are each row's score, and that of an anomaly made from the row."""

    data: Dataset
    form: InputFormat
    seed: int
    units: str = "components"

    @property
    def objective(self) -> _Learner:
        return self

    def inputs(self, fold: Fold) -> Array:
        return self.data[fold.train[:_EM_ROWS]].inputs(self.form).astype(bool)

    def fit(self, trial: Trial, fold: Fold, task: str, progress: Progress) -> Mixture:
        inputs, rng = self.inputs(fold), np.random.default_rng(self.seed)
        classes = np.zeros(len(inputs), int)
        return _em(trial).fit(inputs, classes, trial.size[0], rng, progress, task)

    def scores(self, mixture: Mixture, rows: Dataset) -> Floats:
        """The integer model's, in nats."""
        model = cost_model(mixture, self.form, len(mixture))
        parts = (rows[start : start + _EM_ROWS] for start in range(0, len(rows), _EM_ROWS))
        scores = [evaluate(model, part.inputs(self.form))["score"][:, 0] for part in parts]
        return UNIT * np.concatenate(scores)

    def outputs(self, model: Mixture, rows: Integers) -> Floats:
        normal = self.data[rows]
        both = normal, self.made_up(normal)
        return np.stack([self.scores(model, each) for each in both], axis=1)

    def validation_loss(self, outputs: Floats, rows: Integers) -> float:
        return 1 - auc(outputs[:, 0], outputs[:, 1])

    def made_up(self, normal: Dataset) -> Dataset:
        """Some of a row's values are another row's, and all lie a little further from the mean."""
        rng, values = np.random.default_rng(self.seed), normal.values
        others = self.data.values[rng.integers(len(self.data), size=len(values))]
        mixed = np.where(rng.random(values.shape) < _SWAPPED, others, values)
        numbers = np.tile([not each.categories for each in self.data.columns], self.form.repeats)
        stretched = mixed + _STRETCH * numbers * (mixed - self.data.values.mean(axis=0))
        return normal.model_copy(update={"values": stretched})
