"""Training Costa's network on a user's own data, with the settings chosen on validation rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.formats import check_input_bits, scaled_format
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.model.heads import Quantity
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import check_weights
from shiftpair_golden.ordinal.thermometric import ThermometricCode
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.export import thermometric_head
from shiftpair_golden.training.fit import Validation, fit
from shiftpair_golden.training.losses import Decoder, absolute_error, log_odds_start
from shiftpair_golden.training.network import Network, Precision
from shiftpair_golden.training.optimisers import Adam
from shiftpair_golden.training.rounding import round_in_turn
from shiftpair_golden.training.search import batch_for, validation_folds
from shiftpair_golden.training.shape import Shape, weight_count
from shiftpair_golden.training.trained import MOST_CALIBRATION, TrainedNetwork
from shiftpair_golden.training.trials import Search, Trial, check_rows, epochs_in, in_turn, steps_in

_ENTROPIC, _JUDGED_ENTROPIC = 0.3, 0.1  # weights of the loss that keeps the variance true
_RATES = {"relu": 1e-2, "sigmoid": 4e-2}
_TUNING_RATE, _TUNING_STEPS = 1 / 20, 1 / 10  # as parts of the first phase's
_WIDTHS = [(32, 16), (64, 32), (128, 64), (256, 128)]
_MOST_STEPS = 16_000

_Trial = Trial[tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With no `epochs`, training is made longer for as long as validation shows a gain."""

    shape: Shape
    input_bits: int = 8
    epochs: int | None = None

    def __post_init__(self) -> None:
        check_input_bits(self.input_bits)


DEFAULT = Settings(shape=Shape(hidden=None, hidden_bits=8, curve="relu", output_levels=17))


@one_thread
def train(
    rows: Rows,
    quantities: Sequence[Quantity],
    settings: Settings = DEFAULT,
    *,
    seed: int,
    progress: Progress = silent,
    like: TrainedNetwork | None = None,
) -> TrainedNetwork:
    """The result keeps the input format and the codebooks of `like`."""
    check_rows(len(rows))
    form = like.input if like else scaled_format(rows, settings.input_bits)
    trainer = _Trainer(rows, form, quantities, settings, seed)
    folds = validation_folds(len(rows), np.random.default_rng(seed))

    @cache
    def tried(trial: _Trial) -> tuple[float, Network]:
        task = trial.task(f"{', '.join(map(str, trial.size)) or 'no'} hidden units")
        runs = [trainer.in_float(trial, task, *fold) for fold in in_turn(folds, progress)]
        return float(np.mean([loss for loss, _ in runs])), runs[0][1]

    best = _search(tried, trainer, len(rows))
    used, judged = folds[0]
    network = tried(best)[1]
    if len(folds) > 1:
        # Where rows are few, the last run needs them all.
        used, judged = np.arange(len(rows)), judged[:0]
        network = trainer.in_float(best, "Training on all rows", used, judged, progress)[1]
    typical = trainer.inputs[np.concatenate([judged, used])[:MOST_CALIBRATION]]
    codebooks = round_in_turn(
        network,
        typical,
        settings.shape.hidden_bits,
        lambda free: trainer.quantised(network, best, used, judged, free, progress),
        like.codebooks if like else settings.shape.weight_bits,
    )
    return TrainedNetwork(
        input=form,
        network=network,
        codebooks=codebooks,
        hidden_bits=settings.shape.hidden_bits,
        head=thermometric_head(quantities, settings.shape.output_levels),
        calibration=typical,
    )


def _search(
    tried: Callable[[_Trial], tuple[float, Network]], trainer: "_Trainer", rows: int
) -> _Trial:
    hidden, epochs = trainer.settings.shape.hidden, trainer.settings.epochs
    usual = int(np.clip(rows // 5, 1_000, 4_000))
    steps = steps_in(epochs, rows, trainer.batch) if epochs else usual
    start = Trial(_WIDTHS[1] if hidden is None else hidden, min(1, 1_000 / rows), steps)
    search = Search(start, lambda trial: tried(trial)[0])
    search.decays()
    # Each width has four times the weights of the last, so it must earn them.
    if hidden is None and not search.sizes(_WIDTHS[:1], gain=-0.005):
        search.sizes(_WIDTHS[2:], gain=0.05)
    if not epochs:
        search.longer_runs(min(_MOST_STEPS, 4 * rows), gain=0.005)
    return search.best


class _Trainer:
    """Targets are scaled to a mean distance of 1 from their median, so that one rate suits all."""

    def __init__(
        self,
        rows: Rows,
        form: InputFormat,
        quantities: Sequence[Quantity],
        settings: Settings,
        seed: int,
    ) -> None:
        self.settings, self._seed = settings, seed
        self._outputs = sum(len(each.steps) for each in quantities)
        check_weights(weight_count(form.size, settings.shape.hidden or _WIDTHS[1], self._outputs))
        self.inputs: Array = rows.inputs(form)
        self.batch = batch_for(len(rows), settings.epochs)
        self._input_scale = form.unit
        middle = np.median(rows.truth, axis=0)
        spread = np.abs(rows.truth - middle).mean(axis=0)
        self._truth: Floats = ((rows.truth - middle) / spread).astype(np.float32)
        levels = zip(quantities, middle, spread, strict=True)
        self._code = ThermometricCode(levels=tuple((q.real_levels - m) / s for q, m, s in levels))
        self._decoder = Decoder(self._code, self._truth.dtype)

    def in_float(
        self, trial: _Trial, task: str, used: Integers, judged: Integers, progress: Progress
    ) -> tuple[float, Network]:
        """A new network, and its error on the `judged` rows."""
        shape, rng = self.settings.shape, np.random.default_rng(self._seed)
        network = Network.random(
            self.inputs.mean(axis=0).astype(np.float32),
            [*trial.size, self._outputs],
            rng,
            curve=shape.curve,
            input_scale=self._input_scale,
        )
        network.layers[-1].bias[:] = log_odds_start(self._code, self._truth[used[:50_000]])
        # Coarse codes are learned with from the start. Fine ones change too little to matter.
        bits = shape.hidden_bits if shape.hidden_bits < 5 else None
        levels = shape.output_levels if shape.output_levels < 9 else None
        rates = [_RATES[shape.curve]] * len(network.parameters)
        loss = self._fit(network, trial, used, judged, rates, bits, levels, task, progress)
        return loss, network

    def quantised(
        self,
        network: Network,
        trial: _Trial,
        used: Integers,
        judged: Integers,
        free: list[bool],
        progress: Progress,
    ) -> None:
        shape = self.settings.shape
        rates = [_RATES[shape.curve] * _TUNING_RATE * each for each in free]
        short = replace(trial, steps=round(trial.steps * _TUNING_STEPS))
        task = f"Tuning with {free.count(False)} of {len(network.layers)} layers as shift pairs"
        bits, levels = shape.hidden_bits, shape.output_levels
        self._fit(network, short, used, judged, rates, bits, levels, task, progress)

    def _fit(
        self,
        network: Network,
        trial: _Trial,
        used: Integers,
        judged: Integers,
        rates: list[float],
        hidden_bits: int | None,
        output_levels: int | None,
        task: str,
        progress: Progress,
    ) -> float:
        precision, truth = Precision(hidden_bits=hidden_bits), self._truth[judged]
        # A short run over many rows takes only as many as it has steps for.
        rng = np.random.default_rng(self._seed)
        used = rng.permutation(used)[: max(1, trial.steps) * self.batch]
        epochs = epochs_in(trial.steps, len(used), self.batch)
        # The best epoch of a falling rate comes late, so only a long rise is a reason to stop.
        patience = 2 + epochs // 2
        error = self._decoder.then(absolute_error, output_levels, _JUDGED_ENTROPIC)

        def validation_error() -> float:
            return error(network(self.inputs[judged], precision), truth).value / len(judged)

        history = fit(
            network,
            self.inputs[used],
            self._truth[used],
            loss=self._decoder.then(absolute_error, output_levels, _ENTROPIC),
            loss_parameters=self._decoder.parameters,
            optimiser=Adam(
                epochs=epochs,
                rates=[*rates, 0, 0],
                batch=self.batch,
                weight_decay=trial.decay,
                warm_up=1 + min(100, trial.steps // 10),
            ),
            rng=rng,
            precision=precision,
            validation=Validation(validation_error, patience) if len(judged) >= 1_000 else None,
            task=task,
            progress=progress,
        )
        return validation_error() if len(judged) else history[-1]
