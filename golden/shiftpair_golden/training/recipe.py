"""Training a network for a task on a user's own data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.formats import scaled_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.data.splitting import ENOUGH_VALIDATION, Fold
from shiftpair_golden.errors import require
from shiftpair_golden.model.heads import Head
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nn.fit import EarlyStopping, Noisy, fit
from shiftpair_golden.nn.network import Network, Precision
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.options.layers import LayerSpec, layers_text, parse_layers
from shiftpair_golden.options.training import ClassifierOptions, TrainOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.quantise.rounding import free_parameters, quantise
from shiftpair_golden.tasks.catalogue import task_of
from shiftpair_golden.tasks.task import Objective, RoundingLoss
from shiftpair_golden.training.convolutional import train_convolutions
from shiftpair_golden.training.search import (
    USUAL_BATCH,
    Size,
    Space,
    Trial,
    batch_for,
    epochs_in,
    search,
    steps_in,
)
from shiftpair_golden.training.sizing import Room, largest_that_fits
from shiftpair_golden.training.trained import TrainedNetwork, calibration_rows
from shiftpair_golden.training.widening import Widths, widened

_SIGMOID_RATE = 4e-2
_TUNING_RATE, _TUNING_STEPS = 1 / 20, 1 / 10  # as parts of the first phase's
WIDTHS = ((32, 16), (64, 32), (128, 64), (256, 128))
_SIZE_GAIN, _STEP_GAIN = 0.05, 0.005  # each width has four times the weights of the last
_EARLY_STOPPING_ROWS = 1_000
_MANY_ROWS = 10_000
_MAX_ROTATED = 64  # units of a layer; wider ones gain nothing


@dataclass(frozen=True, kw_only=True)
class Preset:
    """How a kind trains, and the `Space` that its search tries, from `widths[first]` and `noise`.

    `input_gain` is a power of two, by which the inputs count for more than their format's unit.
    With a `rotated_rate`, a small ReLU network takes Adam's rotated steps, and needs far fewer.
    """

    relu_rate: float = 1e-2
    input_gain: int = 1
    batch: int = USUAL_BATCH
    widths: Sequence[Size] = WIDTHS
    first: int = 1
    noise: float = 0
    noises: Sequence[float] = ()
    rows_per_step: int = 5
    max_steps: int = 16_000
    standard_errors: float = 0
    head_start: float = 0
    validation_rows: int = ENOUGH_VALIDATION
    refit: bool = False
    rotated_rate: float | None = None


def train_network(
    data: Dataset,
    head: Head,
    objective: Objective,
    options: ClassifierOptions,
    preset: Preset,
    progress: Progress,
    like: TrainedNetwork | None = None,
    room: Room | None = None,
) -> TrainedNetwork:
    """The result keeps the input format, the layers and the codebooks of `like`.

    With `room`, it tries no size that the device cannot hold.
    """
    if data.encoding == "raster":
        options.refuse("ink, whose pixels are single bits", "input_bits")
    if like:
        options = options.model_copy(update=_options_of(like))
    if takes_windows(data, options):
        return train_convolutions(data, head, objective, options, progress, like, room)
    require(
        options.preset != "large",
        "--preset large is for convolutions: on pictures, or with --layers conv or conv1d",
    )
    if options.layers not in (None, "dense"):
        hidden = tuple(layer.units for layer in parse_layers(str(options.layers)))
        options = options.model_copy(update={"hidden": hidden})
    form = like.input if like else scaled_format(data, options.input_bits)
    form = form if like else with_front_end(form, data, options)
    learner = _Learner(data, form, objective, options, preset)

    def trained(network: Network, codebooks: Sequence[Codebook], **more: Any) -> TrainedNetwork:
        return TrainedNetwork(
            input=form,
            network=network,
            codebooks=tuple(codebooks),
            hidden_bits=options.hidden_bits,
            head=head,
            layers=layers_text(LayerSpec("dense", units) for units in network.sizes[1:-1]),
            **more,
        )

    def stand_in(size: Size) -> TrainedNetwork:
        network = learner.fresh(size)
        codebooks = network.best_codebooks(options.weight_bits)
        return trained(network, codebooks, calibration=learner.inputs[:2])

    sizes = preset.widths if options.hidden is None else [options.hidden]
    sizes = sizes[: 1 + largest_that_fits(sizes, stand_in, room)]
    space = _space(len(data), learner.batch, options, preset, sizes)
    found = search(learner, space, data, options.seed, progress)
    fold, held_out = found.fold, objective.held_out(found.outputs, found.rows)
    rows = calibration_rows(fold, form)
    typical = learner.inputs[rows]

    def quantised(widths: Widths) -> TrainedNetwork:
        network = found.model.model_copy(deep=True)
        tune = partial(learner.tune, network, found.trial, fold, progress)
        weights = like.codebooks if like else widths.weight_bits
        codebooks, _ = quantise(network, typical, options.hidden_bits, weights, tune)
        return trained(network, codebooks, calibration=typical, held_out=held_out)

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


def is_one_run(rows: int, options: ClassifierOptions) -> bool:
    """Whoever states the size and the epochs wants no search, and many rows need little care."""
    return bool(options.epochs) and options.hidden is not None and rows >= _MANY_ROWS


def takes_windows(data: Dataset, options: TrainOptions) -> bool:
    """Pictures and recordings do by default, and a table only if `--layers` says so."""
    return options.convolves and (data.encoding != "table" or "layers" in options.stated)


def _options_of(like: TrainedNetwork) -> dict[str, object]:
    if like.network.input_shape is None:
        return layer_options(like.network, like.hidden_bits)
    return {"layers": like.layers, "hidden_bits": like.hidden_bits}


def layer_options(network: Network, hidden_bits: int) -> dict[str, object]:
    """The options that give a network with the same layers."""
    return {
        "hidden": tuple(network.sizes[1:-1]),
        "hidden_bits": hidden_bits,
        "activation": network.layers[0].activation or "relu",
    }


def _space(
    rows: int, batch: int, options: ClassifierOptions, preset: Preset, sizes: Sequence[Size]
) -> Space:
    usual = int(np.clip(rows // preset.rows_per_step, 1_000, 4_000))
    steps = steps_in(options.epochs, rows, batch) if options.epochs else usual
    first = min(preset.first, len(sizes) - 1)
    return Space(
        start=Trial(sizes[first], min(1, 1_000 / rows), steps, preset.noise),
        decays=not is_one_run(rows, options),
        noises=() if is_one_run(rows, options) else preset.noises,
        smaller=sizes[:first][::-1],
        larger=sizes[first + 1 :],
        size_gain=_SIZE_GAIN,
        max_steps=0 if options.epochs else min(preset.max_steps, 4 * rows),
        step_gain=_STEP_GAIN,
        standard_errors=preset.standard_errors,
        head_start=preset.head_start,
        validation_rows=preset.validation_rows,
        refit=preset.refit,
    )


class _Learner:
    units = "hidden units"

    def __init__(
        self,
        data: Dataset,
        form: InputFormat,
        objective: Objective,
        options: ClassifierOptions,
        preset: Preset,
    ) -> None:
        self.objective, self._options = objective, options
        self._input_scale = form.unit * preset.input_gain
        self._rate = preset.relu_rate if options.activation == "relu" else _SIGMOID_RATE
        # A trial that is to be run again, with no validation samples, is judged as it ends.
        self._stops_early = not preset.refit
        self._rotated_rate = preset.rotated_rate if options.activation == "relu" else None
        self.inputs: Array = data.inputs(form)
        self.batch = batch_for(len(data), options.epochs, preset.batch)
        self._centre = self.inputs.mean(axis=0).astype(np.float32)
        self._deviations = self.inputs[:: 1 + len(data) // 10_000].std(axis=0, dtype=np.float32)
        # Coarse codes are learned with from the start. Fine ones change too little to matter.
        bits = options.hidden_bits
        self._precision = Precision(hidden_bits=bits if bits < 5 else None)

    def fresh(self, size: Size) -> Network:
        return Network.random(
            self._centre,
            [*size, self.objective.outputs],
            np.random.default_rng(self._options.seed),
            activation=self._options.activation,
            input_scale=self._input_scale,
        )

    def fit(self, trial: Trial, fold: Fold, task: str, progress: Progress) -> Network:
        network = self.fresh(trial.size)
        network.layers[-1].bias[:] = self.objective.first_bias(fold.train[:50_000])
        rates = [self._rate_for(network)] * len(network.parameters)
        self._run(network, trial, fold, rates, task, progress, quantised=False)
        return network

    def outputs(self, network: Network, rows: Integers) -> Floats:
        return network(self.inputs[rows], self._precision)

    def tune(
        self, network: Network, trial: Trial, fold: Fold, progress: Progress, rounded: int
    ) -> None:
        """A short run through the quantisers, of all but the weights of the `rounded` layers."""
        rate = self._rate_for(network) * _TUNING_RATE
        rates = [rate * free for free in free_parameters(network, rounded)]
        short = replace(trial, steps=round(trial.steps * _TUNING_STEPS))
        task = f"Tuning with {rounded} of {len(network.layers)} layers as shift pairs"
        self._run(network, short, fold, rates, task, progress, quantised=True)

    def _rate_for(self, network: Network) -> float:
        return self._rotated_rate_for(network) or self._rate

    def _rotated_rate_for(self, network: Network) -> float | None:
        return self._rotated_rate if max(network.sizes) <= _MAX_ROTATED else None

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
        stops = self._stops_early and len(fold.validation) >= _EARLY_STOPPING_ROWS
        fit(
            network,
            Noisy(inputs, trial.noise * self._deviations, rng) if trial.noise else inputs,
            objective.targets[train],
            loss=partial(objective.loss, quantised=quantised),
            optimiser=Adam(
                epochs=epochs,
                rates=rates,
                batch=self.batch,
                weight_decay=trial.decay,
                warm_up=1 + min(100, trial.steps // 10),
                rotated=not quantised and self._rotated_rate_for(network) is not None,
            ),
            rng=rng,
            precision=precision,
            validation=stopping if stops else None,
            task=task,
            progress=progress,
        )
