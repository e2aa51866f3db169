"""Training an ordinal model for area. Several attempts are made, and validation rows pick one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from shiftpair_golden.area.cost import TERM_LUTS, live_units, live_weights, luts
from shiftpair_golden.area.scorer import Examples, Scorer
from shiftpair_golden.area.surgery import Surgeon, clear_dead_units
from shiftpair_golden.area.thinning import thinned
from shiftpair_golden.area.widths import as_network, choose_steps
from shiftpair_golden.arrays import Bits, Floats
from shiftpair_golden.data.formats import check_input_bits, format_of, scaled_format
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import require
from shiftpair_golden.model.heads import Quantity, ThermometricHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import check_weights
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.search import batch_for, validation_folds
from shiftpair_golden.training.shape import weight_count
from shiftpair_golden.training.trained import MOST_CALIBRATION, TrainedNetwork, code_of
from shiftpair_golden.training.trials import check_rows, steps_in

_STARTS: list[tuple[int, ...]] = [(32,), (24, 12), (32,), (24, 12), (32,), (8,), ()]
_ATTEMPTS = 4  # from a shape that the user gave
_WIDEST_INPUTS = 8
_MOST_ROWS = 50_000
_PER_LUTS = 1_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A saving of 1,000 LUTs is worth a rise of `area` in the loss: about that share of the error.

    `hidden` and `hidden_bits` are the most that its units may keep. None is chosen from the data.
    """

    area: float
    hidden: tuple[int, ...] | None = None
    hidden_bits: int = 8
    input_bits: int | None = None
    terms: int = 2
    epochs: int | None = None

    def __post_init__(self) -> None:
        require(self.terms in (1, 2), f"a weight has 1 or 2 terms, not {self.terms}")
        if self.input_bits is not None:
            check_input_bits(self.input_bits)


@dataclass(frozen=True)
class _Attempt:
    """`merit` is the loss on the validation rows plus the price of the LUTs. Lower is better."""

    merit: float
    scorer: Scorer
    form: InputFormat
    hidden_bits: int


@one_thread
def train(
    rows: Rows,
    quantities: Sequence[Quantity],
    settings: Settings,
    *,
    seed: int,
    progress: Progress = silent,
) -> TrainedNetwork:
    check_rows(len(rows))
    trainer = _Trainer(rows, quantities, settings, np.random.default_rng(seed))
    starts = _STARTS if settings.hidden is None else [settings.hidden] * _ATTEMPTS
    attempts, task = [], "Training for area"
    for number, hidden in enumerate(starts):
        progress(task, number, len(starts))
        attempts.append(trainer.attempt(hidden, np.random.default_rng([seed, number])))
    progress(task, len(starts), len(starts))
    return trainer.finished(min(attempts, key=lambda attempt: attempt.merit))


class _Trainer:
    def __init__(
        self,
        rows: Rows,
        quantities: Sequence[Quantity],
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._quantities = settings, tuple(quantities)
        used, judged = validation_folds(len(rows), rng)[0]
        self._all, self._used, self._judged = rows, rows[used[:_MOST_ROWS]], rows[judged]
        # A weight must also earn more than noise would give it: Schwarz's criterion.
        chance = float(np.log(len(used))) / (2 * len(self._used) * TERM_LUTS)
        self._price = settings.area * len(quantities) / _PER_LUTS + chance
        self._encoded = cache(self._encode)

    def attempt(self, hidden: tuple[int, ...], rng: np.random.Generator) -> _Attempt:
        settings, count = self._settings, len(self._used)
        form, used, _ = self._encoded(settings.input_bits or _WIDEST_INPUTS)
        check_weights(weight_count(form.size, hidden, len(self._quantities)))
        batch = batch_for(count, settings.epochs) * (1 if settings.epochs else 2)
        usual = int(np.clip(count // 4, 1_000, 8_000))
        scorer = thinned(
            used,
            hidden,
            [len(each.steps) for each in self._quantities],
            price=self._price * TERM_LUTS,
            steps=steps_in(settings.epochs, count, batch) if settings.epochs else usual,
            batch=batch,
            rng=rng,
        )
        scorer = _without_dead_units(scorer, used)
        Surgeon(scorer, used, self._price).prune()
        scorer = _without_dead_units(scorer, used)
        if not settings.input_bits and form.bits > 1:
            form = self._narrow_inputs(scorer)
        _, used, judged = self._encoded(max(2, form.bits))
        Surgeon(scorer, used, self._price).round(settings.terms)
        scorer = _without_dead_units(scorer, used)
        widths, most = choose_steps(scorer, used, self._price, settings.hidden_bits)
        cost = luts(scorer, [np.full(form.size, form.bits), *widths])
        return _Attempt(scorer.run(judged).loss + self._price * cost, scorer, form, most)

    def finished(self, attempt: _Attempt) -> TrainedNetwork:
        """A table's columns that no weight reads are left out of the input format."""
        scorer, form = attempt.scorer, attempt.form
        centre, read = self._centre(form), _at_least_one(live_units(scorer)[0])
        if form.encoding == "table":
            sizes = [rule.size for rule in form.columns]
            wanted = [each.any() for each in np.split(read, np.cumsum(sizes)[:-1])]
            rules = [rule for rule, kept in zip(form.columns, wanted, strict=True) if kept]
            form = format_of(self._all, rules, form.bits, signed=form.signed)
            kept = np.repeat(wanted, sizes)
            scorer = scorer.keeping([kept, *(np.ones(size, bool) for size in scorer.sizes[1:])])
            scorer.steps, centre = attempt.scorer.steps, centre[kept]
        network, codebooks = as_network(scorer, centre, form.unit, attempt.hidden_bits)
        return TrainedNetwork(
            input=form,
            network=network,
            codebooks=codebooks,
            hidden_bits=attempt.hidden_bits,
            head=ThermometricHead(probability_bits=1, fraction_bits=0, quantities=self._quantities),
            calibration=self._used[:MOST_CALIBRATION].inputs(form),
        )

    def _narrow_inputs(self, scorer: Scorer) -> InputFormat:
        """Take bits off the inputs while that pays, and leave `scorer` tuned to what is left."""
        each_bit, best = self._price * live_weights(scorer)[0].sum(), np.inf
        for bits in range(_WIDEST_INPUTS, 1, -1):
            before = scorer.values.copy()
            loss = Surgeon(scorer, self._encoded(bits)[1], self._price).tune(3)
            if loss + each_bit * bits > best:
                scorer.values[...] = before
                return self._encoded(bits + 1)[0]
            best = loss + each_bit * bits
        return self._encoded(2)[0]

    def _encode(self, bits: int) -> tuple[InputFormat, Examples, Examples]:
        form = scaled_format(self._all, bits)
        centre, code = self._centre(form), code_of(self._quantities)

        def examples(rows: Rows) -> Examples:
            inputs = (rows.inputs(form) * np.float32(form.unit) - centre).astype(np.float32)
            return Examples(inputs.T, code.nearest(rows.truth).T.astype(np.intp)).part(slice(None))

        return form, examples(self._used), examples(self._judged)

    def _centre(self, form: InputFormat) -> Floats:
        centre: Floats = self._used.inputs(form).mean(axis=0) * form.unit
        return centre


def _without_dead_units(scorer: Scorer, examples: Examples) -> Scorer:
    clear_dead_units(scorer, examples)
    inputs, *others = live_units(scorer)
    return scorer.keeping([np.ones_like(inputs), *map(_at_least_one, others)])


def _at_least_one(marks: Bits) -> Bits:
    return marks if marks.any() else np.arange(len(marks)) == 0
