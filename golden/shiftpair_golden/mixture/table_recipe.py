"""A mixture for a table or for plain pixels, with its size chosen on validation rows."""

from dataclasses import dataclass

import numpy as np

from shiftpair_golden.arrays import Bits, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.splitting import Fold
from shiftpair_golden.mixture.em import WARM_START
from shiftpair_golden.mixture.margin_loss import MarginLoss
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.mixture.tuning import network_of, tuned_mixture
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import MAX_WEIGHTS
from shiftpair_golden.nn.fit import fit
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.options.training import MixtureOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.task import Objective
from shiftpair_golden.training.search import (
    Found,
    Space,
    Trial,
    batch_for,
    epochs_in,
    search,
    steps_in,
)

_EM_ROWS = 20_000
_RATE, _MARGIN = 2e-2, 1.0
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 2.0, 0.2
_MAX_COMPONENTS, _MAX_STEPS, _GAIN = 1_024, 8_000, 0.02

Fitted = tuple[Mixture, Mixture | None]
"""A mixture, and where its tuning began."""


def search_mixture(
    data: Dataset,
    form: InputFormat,
    objective: Objective,
    options: MixtureOptions,
    fixed: Integers | None,
    progress: Progress,
) -> Found[Fitted]:
    """`fixed` gives each component's class. The preset `paper` is pure EM."""
    classes, rows, tuned = objective.outputs, len(data), options.preset != "paper"
    most = min(_MAX_COMPONENTS, MAX_WEIGHTS // form.size)
    sizes = [classes * each for each in (2, 4, 8, 16, 32) if classes * each <= most] or [classes]
    if stated := options.components if fixed is None else len(fixed):
        sizes = [stated]
    batch = batch_for(rows, options.epochs)
    steps = steps_in(options.epochs, rows, batch) if options.epochs else 1_000
    space = Space(
        start=Trial((sizes[0],), min(0.3, 300 / rows), steps),
        decays=tuned,
        larger=[(size,) for size in sizes[1:]],
        size_gain=_GAIN,
        max_steps=min(_MAX_STEPS, rows) if tuned and not options.epochs else 0,
        step_gain=_GAIN,
    )
    inputs = data.inputs(form).astype(bool)
    learner = _Learner(objective, inputs, fixed, batch, options.seed, tuned)
    return search(learner, space, data, options.seed, progress)


@dataclass
class _Learner:
    objective: Objective
    inputs: Bits
    fixed: Integers | None
    batch: int
    seed: int
    tuned: bool
    units: str = "components"

    def fit(self, trial: Trial, fold: Fold, task: str, progress: Progress) -> Fitted:
        rng, classes = np.random.default_rng(self.seed), self.objective.targets
        # Every class keeps a row to train on.
        firsts = np.unique(classes, return_index=True)[1]
        rows = np.concatenate([firsts, np.setdiff1d(fold.train, firsts, assume_unique=True)])
        few = rows[:_EM_ROWS] if self.tuned else rows
        components = trial.size[0] if self.fixed is None else self.fixed
        start = WARM_START.fit(self.inputs[few], classes[few], components, rng)
        if not self.tuned:
            return start, None

        rows = rows[: len(firsts) + trial.steps * self.batch]
        inputs = self.inputs[rows]
        network = network_of(start, inputs.mean(axis=0, dtype=np.float32))
        loss = MarginLoss(start.classes, margin=_MARGIN, temperature=_FIRST_TEMPERATURE)

        def harden(done: float) -> None:
            loss.temperature = max(_FIRST_TEMPERATURE * (1 - done), _LAST_TEMPERATURE)

        epochs = max(4, epochs_in(trial.steps, len(rows), self.batch))
        adam = Adam(epochs=epochs, rates=[_RATE] * 2, batch=self.batch, weight_decay=trial.decay)
        fit(
            network,
            inputs,
            classes[rows],
            loss=loss,
            optimiser=adam,
            rng=rng,
            between_epochs=harden,
            task=task,
            progress=progress,
        )
        return tuned_mixture(start, network, network.layers[0].weights), start

    def outputs(self, model: Fitted, rows: Integers) -> Floats:
        return model[0].class_scores(self.inputs[rows])
