"""Training a network with windows: with batch norms, and then with its weights as shift pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.formats import scaled_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.data.splitting import Fold, validation_folds
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.heads import ClassHead, Head
from shiftpair_golden.nn.fit import fit
from shiftpair_golden.nn.network import FLOAT, Network, Precision
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.options.layers import CHOSEN, FILTERS, LayerSpec, layers_text, parse_layers
from shiftpair_golden.options.training import ClassifierOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.catalogue import task_of
from shiftpair_golden.tasks.task import Objective
from shiftpair_golden.training.architecture import WIDTHS, fresh_network, input_shape, usual_layers
from shiftpair_golden.training.distortions import Distorted, harmless, mirrored
from shiftpair_golden.training.filter_bank import (
    INPUT_BITS,
    MIN_LENGTH,
    FilterBank,
    behind_filters,
    usual_filters,
)
from shiftpair_golden.training.search import Found, Space, Trial, epochs_in, search, steps_in
from shiftpair_golden.training.sizing import Room, fits, largest_that_fits
from shiftpair_golden.training.trained import TrainedNetwork, calibration_rows

_NARROW_BITS, _WIDE_BITS = 4, 8
_FINE_BITS = 6  # such weights lose less by rounding than by tuning without their norms
_RATE = 1e-2
_WEIGHT_RATE = 0.01  # in tuning, as a part of the root mean square of a layer's weights
_BIAS_RATE = 3e-3
_TUNING_SHARE, _SETTLING_SHARE = 0.22, 0.03  # of a run
_SPARSITY = 0.02  # the loss that a layer's mean activation adds
_MIN_STEPS, _MIN_TRIAL_STEPS, _TRIAL_SHARE = 400, 120, 1 / 24
_VALUE_WORK = 60  # products that take as long as one value of a patch or a map
_FEW_ROWS, _MAX_REFIT_ROWS, _MAX_VALIDATION = 300, 10_000, 2_000
_BANK_ROWS = 512
_PLAIN_GAIN = 0.2  # distortions pay late, so a short run without them must win by this much
# A whole run learns few samples by heart, if a short one leaves this much of a constant's error.
_HARD, _STRONGER = 0.4, 1.6


@dataclass(frozen=True, kw_only=True)
class _Effort:
    """A run takes `epochs`, unless that is more `work`, in products. `weight_bits` is the least."""

    widths: Sequence[Sequence[int]]
    epochs: int
    work: float
    weight_bits: int = _NARROW_BITS
    deep: bool = False


_USUAL = _Effort(widths=WIDTHS[:-2], epochs=120, work=6e12)
_RECORDING = replace(_USUAL, work=1.1e12)  # its choice of a filter bank takes time too
_LARGE = _Effort(widths=WIDTHS, epochs=240, work=2e13, weight_bits=_FINE_BITS, deep=True)


class _Fitted(NamedTuple):
    """`exact` has the float weights, from which `network` was tuned for its `precision`."""

    exact: Network
    network: Network
    precision: Precision


def train_convolutions(
    data: Dataset,
    head: Head,
    objective: Objective,
    options: ClassifierOptions,
    progress: Progress,
    like: TrainedNetwork | None,
    room: Room | None,
) -> TrainedNetwork:
    make = partial(_Learner, data, head, objective, options, like, room)
    choice = data.window and data.window.length >= MIN_LENGTH and not options.layers
    if choice and not options.stated.keys() & {"weight_bits", "hidden_bits"}:
        learner = _better([make, partial(make, filtered=True)], data, options.seed, progress)
    else:
        learner = make()
    found = search(learner, learner.space(), data, options.seed, progress)
    typical = data[calibration_rows(found.fold, learner.form)].inputs(learner.form)
    held_out = objective.held_out(found.outputs, found.rows)
    return learner.trained(found.model, typical).model_copy(update={"held_out": held_out})


def _better(
    makers: Sequence[Callable[[], _Learner]], data: Dataset, seed: int, progress: Progress
) -> _Learner:
    """Of those that the device has room for, the one with the least loss after a short run."""
    learners, faults = [], []
    for make in makers:
        try:
            learners.append(make())
        except InputError as fault:
            faults.append(fault)
    if not learners:
        raise faults[0]
    (fold,) = validation_folds(data, seed, 1, _MAX_VALIDATION)

    def loss(learner: _Learner) -> float:
        task = f"Trying {'a filter bank' if learner.bank else 'convolutions alone'}"
        fitted = learner.fit(learner.space().start, fold, task, progress)
        outputs = learner.outputs(fitted, fold.validation)
        return learner.objective.validation_loss(outputs, fold.validation)

    return min(learners, key=loss)


class _Learner:
    """Behind a filter `bank`, its networks and its `inputs` start at the bank's output."""

    units = "channels"

    def __init__(
        self,
        data: Dataset,
        head: Head,
        objective: Objective,
        options: ClassifierOptions,
        like: TrainedNetwork | None,
        room: Room | None,
        *,
        filtered: bool = False,
    ) -> None:
        self.objective, self._data, self._head = objective, data, head
        self._like, self._room, self._task = like, room, task_of(head)
        self._effort = (
            _LARGE if options.preset == "large" else _RECORDING if data.window else _USUAL
        )
        text = options.layers or "conv"
        stated = [] if text in CHOSEN else parse_layers(text)
        self._shape = input_shape(data, [each.kind for each in stated] or [text])
        channels = self._shape.channels if self._shape.positions > 1 else None
        filtered |= bool(stated) and stated[0].kind == FILTERS
        if filtered:
            options = options.with_defaults(input_bits=INPUT_BITS)
        # A signal's network is small, so fine codes cost little, and need no tuning.
        if filtered or data.window:
            options = options.with_defaults(weight_bits=_WIDE_BITS, hidden_bits=_WIDE_BITS)
        self._options = options
        if like:
            self.form = like.input
        else:
            form = scaled_format(data, options.input_bits, channels, straight=filtered)
            self.form = with_front_end(form, data, options)
        if data.window or not channels:
            self._shape = self._shape._replace(channels=self.form.size // self._shape.positions)
        self.inputs: Array = data.inputs(self.form)
        self.bank, self._filters = None, []
        if filtered:
            self._filters = stated[:1] or [usual_filters(self._shape.rows)]
            self.bank = FilterBank.fitted(
                self._filters[0],
                self._shape,
                self.inputs[:: 1 + len(data) // _BANK_ROWS],
                self.form.unit,
                Precision(like.codebooks if like else None, options.hidden_bits),
                options.weight_bits,
            )
            self.inputs, self._shape = self.bank.codes(self.form, self.inputs), self.bank.shape
        widths = self._effort.widths
        if len(data) < _FEW_ROWS and self._effort is not _LARGE:
            widths = widths[:2]
        pooled = bool(data.window) and isinstance(head, ClassHead)
        usual = partial(usual_layers, self._shape, deep=self._effort.deep, pooled=pooled)
        ladder = (
            [behind_filters(stated) if filtered else stated] if stated else list(map(usual, widths))
        )
        self._layers = ladder[largest_that_fits(ladder, self._stand_in, room)]
        self._batch = int(np.clip(len(data) // 400, 32, 128))
        self._steps = self._full_steps()

    def space(self) -> Space:
        steps = min(self._steps, max(_MIN_TRIAL_STEPS, round(self._steps * _TRIAL_SHARE)))
        size = tuple(each.units for each in self._layers if each.units)
        decay = float(np.clip(500 / len(self._data), 0.02, 0.3))
        return Space(
            start=Trial(size, decay, steps, noise=int(self._shape.positions > 1)),
            decays=False,
            plain_gain=_PLAIN_GAIN,
            size_gain=0,
            max_steps=0,
            step_gain=0,
            standard_errors=0.5,
            validation_rows=1,
            max_validation=_MAX_VALIDATION,
            refit=len(self._data) <= _MAX_REFIT_ROWS,
            follow=self._follow,
        )

    def _full_steps(self) -> int:
        rows = len(self._data)
        network = self._fresh(self._layers)
        if self._options.epochs:
            return steps_in(self._options.epochs, rows, self._batch)
        work = 0
        for layer, place in zip(network.layers, network.geometries, strict=True):
            patch = place.window.taps * place.input.channels
            products = layer.weights.size + _VALUE_WORK * (patch + layer.units)
            work += products * place.output.positions
        # A run on few rows is made twice.
        affordable = self._effort.work / work / self._batch / (1 + (rows <= _MAX_REFIT_ROWS))
        wanted = max(_MIN_STEPS, steps_in(self._effort.epochs, rows, self._batch))
        return max(1, round(min(wanted, affordable)))

    def _follow(self, found: Found[_Fitted]) -> Trial | None:
        """The whole run after the short ones, and then one with wider codes, if it needs them."""
        task, rows, model = self._task, found.rows, found.model
        truth, answers = task.truth(self._data[rows]), task.float_answers(found.outputs)
        if found.trial.bits is None:
            mirrors = tuple(
                axis
                for axis in (0, 1)
                if self._shape[axis] > 1
                and not self._data.window
                and harmless(task, truth, answers, self._answers(model.exact, rows, axis))
            )
            own, constant = (
                task.errors(each, truth).mean() for each in (answers, task.constant(truth))
            )
            hard = len(self._data) <= _MAX_REFIT_ROWS and own > _HARD * constant
            whole = replace(found.trial, steps=self._steps, mirrors=mirrors, bits=_NARROW_BITS)
            return replace(whole, noise=whole.noise * _STRONGER) if hard else whole
        fixed = self._like or self._options.stated.keys() & {"weight_bits", "hidden_bits"}
        if fixed or found.trial.bits == _WIDE_BITS:
            return None
        if not task.rounding_loss(self._answers(model.exact, rows), answers, truth).is_over_limit():
            return None
        wide = self._stand_in(self._layers, _WIDE_BITS)
        return replace(found.trial, bits=_WIDE_BITS) if fits(wide, self._room) else None

    def _answers(self, network: Network, rows: Integers, mirror: int | None = None) -> Array:
        inputs = self.inputs[rows]
        seen = inputs if mirror is None else mirrored(inputs, self._shape, mirror)
        return self._task.float_answers(network(seen))

    def _fresh(self, layers: Sequence[LayerSpec]) -> Network:
        rng = np.random.default_rng(self._options.seed)
        step = self.bank.step if self.bank else None
        return fresh_network(self.form, self._shape, layers, self.objective.outputs, rng, step)

    def _with_bits(self, bits: int) -> ClassifierOptions:
        weight_bits = max(bits, self._effort.weight_bits)
        return self._options.with_defaults(weight_bits=weight_bits, hidden_bits=bits)

    def _precision(self, network: Network, bits: int) -> Precision:
        options = self._with_bits(bits)
        if self._like:
            return Precision(self._like.codebooks[-len(network.layers) :], options.hidden_bits)
        return Precision(network.best_codebooks(options.weight_bits), options.hidden_bits)

    def _stand_in(self, layers: Sequence[LayerSpec], bits: int = _NARROW_BITS) -> TrainedNetwork:
        network = self._fresh(layers).folded()
        untrained = _Fitted(network, network, self._precision(network, bits))
        return self.trained(untrained, self._data[:2].inputs(self.form), layers)

    def trained(
        self, fitted: _Fitted, typical: Array, layers: Sequence[LayerSpec] = ()
    ) -> TrainedNetwork:
        bank, stated = self.bank, self._options.layers
        whole = bank.before if bank else lambda network: network
        chosen = layers_text([*self._filters, *(layers or self._layers)])
        return TrainedNetwork(
            input=self.form,
            network=whole(fitted.network),
            codebooks=(*(bank.codebooks if bank else ()), *(fitted.precision.codebooks or ())),
            hidden_bits=fitted.precision.hidden_bits or 0,
            head=self._head,
            calibration=typical,
            tails=(whole(fitted.exact),),
            layers=chosen if stated in (None, *CHOSEN) else stated,
        )

    def outputs(self, fitted: _Fitted, rows: Integers) -> Floats:
        return fitted.network(self.inputs[rows], fitted.precision)

    def fit(self, trial: Trial, fold: Fold, task: str, progress: Progress) -> _Fitted:
        rng = np.random.default_rng(self._options.seed)
        run = partial(self._run, trial=trial, fold=fold, rng=rng, progress=progress)
        network = self._fresh(self._layers)
        network.layers[-1].bias[:] = self.objective.first_bias(fold.train[:50_000])
        # With coarse codes from the start, the norms' gains learn to fill their range.
        coded = (
            Precision(hidden_bits=self._with_bits(trial.bits).hidden_bits) if trial.bits else FLOAT
        )
        share = 1 - (_TUNING_SHARE + _SETTLING_SHARE) * bool(trial.bits)
        run(network, [_RATE] * len(network.parameters), share, coded, task)
        exact = network.centred(self.inputs[calibration_rows(fold, self.form)[:512]])
        if not trial.bits:
            return _Fitted(exact, exact, FLOAT)
        network, precision = exact.model_copy(deep=True), self._precision(exact, trial.bits)
        # Some weights flip between two codes to the end, so at last the biases move alone.
        phases = [
            ("tuning its shift pairs", _WEIGHT_RATE, _TUNING_SHARE),
            ("settling its biases", 0, _SETTLING_SHARE),
        ]
        bits = min(each.code_bits for each in precision.codebooks or ())
        # Wide weights lose so little that settling would move the answers more than rounding.
        for name, rate, share in phases[(bits >= _FINE_BITS) + (bits >= _WIDE_BITS) :]:
            rates = [
                rate * float(np.square(each).mean()) ** 0.5 if each.ndim == 2 else _BIAS_RATE
                for each in network.parameters
            ]
            run(network, rates, share, precision, f"{task}: {name}")
        return _Fitted(exact, network, precision)

    def _run(
        self,
        network: Network,
        rates: Sequence[float],
        share: float,
        precision: Precision,
        task: str,
        *,
        trial: Trial,
        fold: Fold,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        steps = round(trial.steps * share)
        # A short run over many rows takes only as many as it has steps for.
        train = rng.permutation(fold.train)[: max(1, steps) * self._batch]
        quantised = precision.codebooks is not None
        fit(
            network,
            Distorted(
                self.inputs[train],
                self._shape,
                rng,
                strength=trial.noise,
                mirrors=trial.mirrors,
                boxed=self.form.takes_ink and self._shape == self._data.shape,
                # A quantity is often a size or an angle.
                rigid=not isinstance(self._head, ClassHead),
            ),
            self.objective.targets[train],
            loss=partial(self.objective.loss, quantised=quantised),
            optimiser=Adam(
                epochs=epochs_in(steps, len(train), self._batch),
                rates=rates,
                batch=self._batch,
                weight_decay=0 if quantised else trial.decay,
                warm_up=1 + min(100, steps // 10),
            ),
            rng=rng,
            precision=precision,
            penalty=_sparsity(network),
            task=task,
            progress=progress,
        )


def _sparsity(network: Network) -> Callable[[int, Floats], float | None]:
    """An input of 0 costs the core no cycle, so each ReLU that a window reads is pulled down."""
    windows = zip(network.layers, network.geometries, strict=True)
    read = {place.source for layer, place in windows if layer.window and not layer.pools}
    pulls = {
        tensor - 1: _SPARSITY / network.tensors[tensor].size
        for tensor in read - {0}
        if network.layers[tensor - 1].activation == "relu"
    }
    return lambda number, outputs: pulls.get(number)
