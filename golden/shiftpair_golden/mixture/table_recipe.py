"""Training a mixture on a table or on plain pixels, with its size chosen on validation rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from shiftpair_golden.arrays import Bits, Floats, Integers
from shiftpair_golden.data.formats import binary_format
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import require
from shiftpair_golden.mixture.em import StructuralEm
from shiftpair_golden.mixture.margin_loss import MarginLoss
from shiftpair_golden.mixture.recipes import (
    check_components,
    codebook_like,
    components_like,
    finished,
    label_positions,
)
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.mixture.trained import TrainedMixture
from shiftpair_golden.mixture.tuning import network_of, tuned_mixture
from shiftpair_golden.model.integer_model import MOST_WEIGHTS
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.fit import fit
from shiftpair_golden.training.optimisers import Adam
from shiftpair_golden.training.search import batch_for, validation_folds
from shiftpair_golden.training.sigmoid import sigmoid
from shiftpair_golden.training.trials import Search, Trial, check_rows, epochs_in, in_turn, steps_in

_EM_ROWS = 20_000
_RATE, _MARGIN = 2e-2, 1.0
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 2.0, 0.2
_MOST_STEPS = 8_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What is None is chosen on validation. Without `tuned`, it is the paper's pure EM."""

    components: int | None = None
    epochs: int | None = None
    tuned: bool = True
    weight_bits: int = 8


@one_thread
def train(
    rows: Rows,
    settings: Settings,
    *,
    seed: int,
    progress: Progress = silent,
    like: TrainedMixture | None = None,
) -> TrainedMixture:
    check_rows(len(rows))
    require(len(rows.targets) == 1, "a mixture has one --target")
    form = like.input if like else binary_format(rows)
    inputs = rows.inputs(form).astype(bool)
    labels, classes = label_positions(rows)
    sizes = [len(labels) * each for each in (2, 4, 8, 16, 32)]
    sizes = [n for n in sizes if n <= min(1024, MOST_WEIGHTS // form.size)] or [len(labels)]
    if settings.components is not None:
        sizes = [settings.components]
    if like:
        sizes = [len(like.core)]
    check_components(sizes[0], len(labels), form.size)
    # Every class keeps a row to train on.
    firsts = np.unique(classes, return_index=True)[1]
    folds = validation_folds(len(rows), np.random.default_rng(seed))
    batch = batch_for(len(rows), settings.epochs)

    def fitted(
        trial: Trial[int], used: Integers, task: str, progress: Progress
    ) -> tuple[Mixture, Mixture | None]:
        rng = np.random.default_rng(seed)
        used = np.concatenate([firsts, np.setdiff1d(used, firsts, assume_unique=True)])
        few = used[:_EM_ROWS] if settings.tuned else used
        em = StructuralEm(floor=0.01, tolerance=1e-3)
        start = em.fit(inputs[few], classes[few], components_like(like, labels, trial.size), rng)
        if not settings.tuned:
            return start, None
        used = used[: len(firsts) + trial.steps * batch]
        return _tune(start, inputs[used], classes[used], trial, batch, rng, task, progress), start

    @cache
    def tried(trial: Trial[int]) -> tuple[Floats, tuple[Mixture, Mixture | None]]:
        """Each validation row's lead of its own class, and the first fold's mixture."""
        task = trial.task(f"{trial.size} components")
        runs = [fitted(trial, used, task, share) for used, _, share in in_turn(folds, progress)]
        leads = [
            _leads(mixture, inputs[judged], classes[judged])
            for (mixture, _), (_, judged) in zip(runs, folds, strict=True)
        ]
        return np.concatenate(leads), runs[0]

    steps = steps_in(settings.epochs, len(rows), batch) if settings.epochs else 1_000
    first = Trial(sizes[0], min(0.3, 300 / len(rows)), steps)
    search = Search(first, lambda trial: _smooth_error(tried(trial)[0]))
    if settings.tuned:
        search.decays()
    search.sizes(sizes[1:], gain=0.02)
    if settings.tuned and not settings.epochs:
        search.longer_runs(min(_MOST_STEPS, len(rows)), gain=0.02)
    leads, (core, start) = tried(search.best)
    if len(folds) > 1:
        core, start = fitted(search.best, np.arange(len(rows)), "Training on all rows", progress)
    judged = np.concatenate([judged for _, judged in folds])
    codebook = codebook_like(like, settings.weight_bits)(core.log_odds)
    trained = finished(core, start, codebook, form, rows, rows[np.sort(judged)])
    return trained.model_copy(update={"margins": np.abs(leads) if len(folds) > 1 else None})


def _tune(
    start: Mixture,
    inputs: Bits,
    classes: Integers,
    trial: Trial[int],
    batch: int,
    rng: np.random.Generator,
    task: str,
    progress: Progress,
) -> Mixture:
    network = network_of(start, inputs.mean(axis=0, dtype=np.float32))
    loss = MarginLoss(start.classes, margin=_MARGIN, temperature=_FIRST_TEMPERATURE)

    def harden(done: float) -> None:
        loss.temperature = max(_FIRST_TEMPERATURE * (1 - done), _LAST_TEMPERATURE)

    epochs = max(4, epochs_in(trial.steps, len(inputs), batch))
    fit(
        network,
        inputs,
        classes,
        loss=loss,
        optimiser=Adam(epochs=epochs, rates=[_RATE] * 2, batch=batch, weight_decay=trial.decay),
        rng=rng,
        between_epochs=harden,
        task=task,
        progress=progress,
    )
    return tuned_mixture(start, network, network.layers[0].weights)


def _leads(mixture: Mixture, inputs: Bits, classes: Integers) -> Floats:
    scores, own = mixture.scores(inputs), mixture.classes == classes[:, None]
    right, wrong = (np.where(each, scores, -np.inf).max(axis=1) for each in (own, ~own))
    leads: Floats = right - wrong
    return leads


def _smooth_error(leads: Floats) -> float:
    """The share of errors, with near ties counted in part, which steadies it on few rows."""
    return float(sigmoid(-leads / (0.1 * np.abs(leads).mean() or 1)).mean())
