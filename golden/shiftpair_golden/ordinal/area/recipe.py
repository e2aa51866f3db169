"""Training an ordinal model for area. Several attempts are made, and validation rows pick one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from shiftpair_golden.arrays import Bits, Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.formats import scaled_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.data.splitting import validation_folds
from shiftpair_golden.model.heads import Quantity, ThermometricHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.nn.network import Precision, check_sizes
from shiftpair_golden.options.training import OrdinalOptions
from shiftpair_golden.ordinal.area.cost import TERM_LUTS, live_units, live_weights, luts
from shiftpair_golden.ordinal.area.packed import Packed, Samples
from shiftpair_golden.ordinal.area.pruning import pruned
from shiftpair_golden.ordinal.area.surgery import Surgeon, clear_dead_units
from shiftpair_golden.ordinal.area.widths import choose_steps, lowered
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.ordinal import Ordinal
from shiftpair_golden.training.search import batch_for, steps_in
from shiftpair_golden.training.trained import MAX_CALIBRATION, TrainedNetwork

_STARTS: list[tuple[int, ...]] = [(32,), (24, 12), (32,), (24, 12), (32,), (8,), ()]
_ATTEMPTS = 4  # from a shape that the user gave
_MAX_INPUT_BITS = 8
_MAX_ROWS = 50_000
_PER_LUTS = 1_000


@dataclass(frozen=True)
class _Attempt:
    """`merit` is the loss on the validation rows plus the price of the LUTs. Lower is better."""

    merit: float
    model: Packed
    steps: list[Floats]
    form: InputFormat
    hidden_bits: int


def train(
    data: Dataset, quantities: Sequence[Quantity], options: OrdinalOptions, progress: Progress
) -> TrainedNetwork:
    """A saving of 1,000 LUTs is worth a rise of `area` in the loss: about that share of the error.

    `hidden` and `hidden_bits` are the most that its units may keep.
    """
    trainer, seed = _Trainer(data, quantities, options), options.seed
    starts = _STARTS if options.hidden is None else [options.hidden] * _ATTEMPTS
    attempts, task = [], "Training for area"
    for number, hidden in enumerate(starts):
        progress(task, number, len(starts))
        attempts.append(trainer.attempt(hidden, np.random.default_rng([seed, number])))
    progress(task, len(starts), len(starts))
    return trainer.finished(min(attempts, key=lambda attempt: attempt.merit))


class _Trainer:
    def __init__(
        self, data: Dataset, quantities: Sequence[Quantity], options: OrdinalOptions
    ) -> None:
        self._options, self._quantities = options, tuple(quantities)
        self._head = ThermometricHead(
            probability_bits=1, fraction_bits=0, quantities=self._quantities
        )
        train, validation = validation_folds(data, options.seed)[0]
        self._all, self._train, self._validation = data, data[train[:_MAX_ROWS]], data[validation]
        # A weight must also earn more than noise would give it: Schwarz's criterion.
        chance = float(np.log(len(train))) / (2 * len(self._train) * TERM_LUTS)
        self._price = options.area * len(quantities) / _PER_LUTS + chance
        self._encoded = cache(self._encode)

    def attempt(self, hidden: tuple[int, ...], rng: np.random.Generator) -> _Attempt:
        options, count = self._options, len(self._train)
        form, train, _ = self._encoded(options.input_bits)
        check_sizes([form.size, *hidden, len(self._quantities)])
        batch = batch_for(count, options.epochs) * (1 if options.epochs else 2)
        usual = int(np.clip(count // 4, 1_000, 8_000))
        model = pruned(
            train,
            hidden,
            [len(each.steps) for each in self._quantities],
            price=self._price * TERM_LUTS,
            steps=steps_in(options.epochs, count, batch) if options.epochs else usual,
            batch=batch,
            rng=rng,
        )
        model = _without_dead_units(model)
        Surgeon(model, train, self._price).prune()
        model = _without_dead_units(model)
        if "input_bits" not in options.stated and form.bits > 1:
            form = self._narrow_inputs(model)
        _, train, validation = self._encoded(max(2, form.bits))
        Surgeon(model, train, self._price).round(options.terms)
        model = _without_dead_units(model)
        steps, widths, most = choose_steps(model, train, self._price, options.hidden_bits)
        cost = luts(model.network, [np.full(form.size, form.bits), *widths])
        loss = model.run(validation, Precision(steps=steps)).loss
        return _Attempt(loss + self._price * cost, model, steps, form, most)

    def finished(self, attempt: _Attempt) -> TrainedNetwork:
        """A table's columns that no weight reads are left out of the input format."""
        model, form = attempt.model, attempt.form
        centre, read = self._centre(form), _at_least_one(live_units(model.network)[0])
        if form.encoding == "table":
            sizes = [rule.size for rule in form.columns]
            wanted = [each.any() for each in np.split(read, np.cumsum(sizes)[:-1])]
            rules = [rule for rule, kept in zip(form.columns, wanted, strict=True) if kept]
            size = sum(rule.size for rule in rules)
            form = form.model_copy(update={"columns": tuple(rules), "size": size})
            kept = np.repeat(wanted, sizes)
            units = (np.ones(size, bool) for size in model.network.sizes[1:])
            model, centre = model.keeping([kept, *units]), centre[kept]
        network, codebooks = lowered(model, attempt.steps, centre, form.unit, attempt.hidden_bits)
        return TrainedNetwork(
            input=form,
            network=network,
            codebooks=codebooks,
            hidden_bits=attempt.hidden_bits,
            head=self._head,
            calibration=self._train[:MAX_CALIBRATION].inputs(form),
        )

    def _narrow_inputs(self, model: Packed) -> InputFormat:
        """Take bits off the inputs while that pays, and leave `model` tuned to what is left."""
        each_bit, best = self._price * live_weights(model.network)[0].sum(), np.inf
        for bits in range(_MAX_INPUT_BITS, 1, -1):
            before = model.values.copy()
            loss = Surgeon(model, self._encoded(bits)[1], self._price).tune(3)
            if loss + each_bit * bits > best:
                model.values[...] = before
                return self._encoded(bits + 1)[0]
            best = loss + each_bit * bits
        return self._encoded(2)[0]

    def _encode(self, bits: int) -> tuple[InputFormat, Samples, Samples]:
        # A scaler for each column would be larger than many such a core.
        options = self._options.with_defaults(front_end=False)
        form = with_front_end(scaled_format(self._all, bits), self._all, options)
        centre, code = self._centre(form), Ordinal(self._head).code

        def samples(rows: Dataset) -> Samples:
            inputs = rows.inputs(form) * np.float32(form.unit) - centre
            levels = code.nearest(rows.truth)
            return Samples(np.asfortranarray(inputs, np.float32), np.asfortranarray(levels))

        return form, samples(self._train), samples(self._validation)

    def _centre(self, form: InputFormat) -> Floats:
        centre: Floats = self._train.inputs(form).mean(axis=0) * form.unit
        return centre


def _without_dead_units(model: Packed) -> Packed:
    clear_dead_units(model.network)
    inputs, *others = live_units(model.network)
    return model.keeping([np.ones_like(inputs), *map(_at_least_one, others)])


def _at_least_one(marks: Bits) -> Bits:
    return marks if marks.any() else np.arange(len(marks)) == 0
