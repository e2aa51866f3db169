"""Training a network for a task on a user's own data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.formats import scaled_format
from shiftpair_golden.data.splitting import Fold
from shiftpair_golden.model.heads import Head
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.nn.fit import EarlyStopping, fit
from shiftpair_golden.nn.network import Network, Precision
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.options.training import ClassifierOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.quantise.rounding import free_parameters, quantise
from shiftpair_golden.tasks.catalogue import task_of
from shiftpair_golden.tasks.task import Objective, RoundingLoss
from shiftpair_golden.training.search import (
    Size,
    Space,
    Trial,
    batch_for,
    epochs_in,
    search,
    steps_in,
)
from shiftpair_golden.training.trained import MAX_CALIBRATION, TrainedNetwork
from shiftpair_golden.training.widening import Widths, widened

_RATES = {"relu": 1e-2, "sigmoid": 4e-2}
_TUNING_RATE, _TUNING_STEPS = 1 / 20, 1 / 10  # as parts of the first phase's
_WIDTHS = [(32, 16), (64, 32), (128, 64), (256, 128)]
_SIZE_GAIN, _STEP_GAIN = 0.05, 0.005  # each width has four times the weights of the last
_MAX_STEPS = 16_000
_EARLY_STOPPING_ROWS = 1_000


@dataclass(frozen=True, kw_only=True)
class Preset:
    """What a kind's search tries. The widest network is tried from `widest_from` samples on."""

    noises: Sequence[float] = ()
    widest_from: int = 0
    refit: bool = False


def train_network(
    data: Dataset,
    head: Head,
    objective: Objective,
    options: ClassifierOptions,
    preset: Preset,
    progress: Progress,
    like: TrainedNetwork | None = None,
) -> TrainedNetwork:
    """The result keeps the input format, the layers and the codebooks of `like`."""
    if data.encoding == "raster":
        options.refuse("ink, whose pixels are single bits", "input_bits")
    if like:
        options = options.model_copy(update=layer_options(like.network, like.hidden_bits))
    form = like.input if like else scaled_format(data, options.input_bits)
    learner = _Learner(data, form, objective, options)
    space = _space(len(data), learner.batch, options, preset)
    found = search(learner, space, data, options.seed, progress)
    fold, held_out = found.fold, objective.held_out(found.outputs, found.rows)
    rows = np.concatenate([fold.validation, fold.train])[:MAX_CALIBRATION]
    typical = learner.inputs[rows]

    def quantised(widths: Widths) -> TrainedNetwork:
        network = found.model.model_copy(deep=True)
        tune = partial(learner.tune, network, found.trial, fold, progress)
        weights = like.codebooks if like else widths.weight_bits
        codebooks, _ = quantise(network, typical, options.hidden_bits, weights, tune)
        return TrainedNetwork(
            input=form,
            network=network,
            codebooks=codebooks,
            hidden_bits=options.hidden_bits,
            head=head,
            calibration=typical,
            held_out=held_out,
        )

    # Whoever asks for few bits of one kind wants a small core.
    fixed = like or options.stated.keys() & {"weight_bits", "hidden_bits", "output_levels"}
    return widened(
        quantised,
        data[rows],
        task_of(head).float_answers(found.model(typical)),
        RoundingLoss.is_over_limit,
        weight_bits=options.weight_bits if fixed else None,
        input_bits=form.bits,
    )


def layer_options(network: Network, hidden_bits: int) -> dict[str, object]:
    """The options that give a network with the same layers."""
    return {
        "hidden": tuple(network.sizes[1:-1]),
        "hidden_bits": hidden_bits,
        "activation": network.layers[0].activation or "relu",
    }


def _space(rows: int, batch: int, options: ClassifierOptions, preset: Preset) -> Space:
    usual, chosen = int(np.clip(rows // 5, 1_000, 4_000)), options.hidden is None
    steps = steps_in(options.epochs, rows, batch) if options.epochs else usual
    size: Size = _WIDTHS[1] if options.hidden is None else options.hidden
    return Space(
        start=Trial(size, min(1, 1_000 / rows), steps),
        noises=preset.noises,
        smaller=_WIDTHS[:1] * chosen,
        larger=_WIDTHS[2 : None if rows >= preset.widest_from else -1] * chosen,
        size_gain=_SIZE_GAIN,
        max_steps=0 if options.epochs else min(_MAX_STEPS, 4 * rows),
        step_gain=_STEP_GAIN,
        refit=preset.refit,
    )


@dataclass(frozen=True)
class _Noisy:
    """Stands for `inputs`. Each draw adds normal noise of these `deviations`."""

    inputs: Array
    deviations: Floats
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, chosen: Integers) -> Floats:
        noise = self.rng.standard_normal((len(chosen), len(self.deviations)), np.float32)
        noise *= self.deviations
        noise += self.inputs[chosen]
        return noise


class _Learner:
    units = "hidden units"

    def __init__(
        self, data: Dataset, form: InputFormat, objective: Objective, options: ClassifierOptions
    ) -> None:
        self.objective, self._options, self._input_scale = objective, options, form.unit
        self.inputs: Array = data.inputs(form)
        self.batch = batch_for(len(data), options.epochs)
        self._centre = self.inputs.mean(axis=0).astype(np.float32)
        self._deviations = self.inputs[:: 1 + len(data) // 10_000].std(axis=0, dtype=np.float32)
        # Coarse codes are learned with from the start. Fine ones change too little to matter.
        bits = options.hidden_bits
        self._precision = Precision(hidden_bits=bits if bits < 5 else None)

    def fit(self, trial: Trial, fold: Fold, task: str, progress: Progress) -> Network:
        network = Network.random(
            self._centre,
            [*trial.size, self.objective.outputs],
            np.random.default_rng(self._options.seed),
            activation=self._options.activation,
            input_scale=self._input_scale,
        )
        network.layers[-1].bias[:] = self.objective.first_bias(fold.train[:50_000])
        rates = [_RATES[self._options.activation]] * len(network.parameters)
        self._run(network, trial, fold, rates, task, progress, quantised=False)
        return network

    def outputs(self, network: Network, rows: Integers) -> Floats:
        return network(self.inputs[rows], self._precision)

    def tune(
        self, network: Network, trial: Trial, fold: Fold, progress: Progress, rounded: int
    ) -> None:
        """A short run through the quantisers, of all but the weights of the `rounded` layers."""
        rate = _RATES[self._options.activation] * _TUNING_RATE
        rates = [rate * free for free in free_parameters(network, rounded)]
        short = replace(trial, steps=round(trial.steps * _TUNING_STEPS))
        task = f"Tuning with {rounded} of {len(network.layers)} layers as shift pairs"
        self._run(network, short, fold, rates, task, progress, quantised=True)

    def _run(
        self,
        network: Network,
        trial: Trial,
        fold: Fold,
        rates: list[float],
        task: str,
        progress: Progress,
        *,
        quantised: bool,
    ) -> None:
        precision = (
            Precision(hidden_bits=self._options.hidden_bits) if quantised else self._precision
        )
        rng, objective = np.random.default_rng(self._options.seed), self.objective
        # A short run over many rows takes only as many as it has steps for.
        train = rng.permutation(fold.train)[: max(1, trial.steps) * self.batch]
        inputs, epochs = self.inputs[train], epochs_in(trial.steps, len(train), self.batch)

        def validation_loss() -> float:
            sums = network(self.inputs[fold.validation], precision)
            return objective.validation_loss(sums, fold.validation, quantised=quantised)

        # The best epoch of a falling rate comes late, so only a long rise is a reason to stop.
        stopping = EarlyStopping(validation_loss, patience=2 + epochs // 2)
        fit(
            network,
            _Noisy(inputs, trial.noise * self._deviations, rng) if trial.noise else inputs,
            objective.targets[train],
            loss=partial(objective.loss, quantised=quantised),
            optimiser=Adam(
                epochs=epochs,
                rates=rates,
                batch=self.batch,
                weight_decay=trial.decay,
                warm_up=1 + min(100, trial.steps // 10),
            ),
            rng=rng,
            precision=precision,
            validation=stopping if len(fold.validation) >= _EARLY_STOPPING_ROWS else None,
            task=task,
            progress=progress,
        )
