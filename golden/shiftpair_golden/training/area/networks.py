"""Training a ReLU network for area, with the widths of its inputs and its hidden codes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.formats import scaled_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.nn.network import check_sizes
from shiftpair_golden.options.training import ClassifierOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.training.area.cost import USUAL_TERM_LUTS, Prices, live_units, term_luts
from shiftpair_golden.training.area.gradual import Gradual
from shiftpair_golden.training.area.lowering import lowered
from shiftpair_golden.training.area.packed import Criterion, Packed, Samples, at_least_one
from shiftpair_golden.training.area.pruning import JUDGED_ROWS, Descent, thin
from shiftpair_golden.training.area.recipe import (
    Attempt,
    best_of,
    descent_for,
    is_small,
    judged,
)
from shiftpair_golden.training.area.surgery import Surgeon
from shiftpair_golden.training.area.widths import with_hidden_bits
from shiftpair_golden.training.trained import MAX_CALIBRATION, TrainedNetwork


class Start(NamedTuple):
    hidden: tuple[int, ...]
    noise: float = 0


class _Encoded(NamedTuple):
    form: InputFormat
    centre: Floats
    train: Samples
    validation: Samples


class AreaTrainer:
    """`targets` gives what the criterion takes for some rows. A LUT weighs against each target.

    `parts` are rows to train on and to validate on. The inputs' scales follow from all the `data`.
    """

    def __init__(
        self,
        data: Dataset,
        parts: tuple[Dataset, Dataset],
        options: ClassifierOptions,
        targets: Callable[[Dataset], Array],
        *,
        noisy: bool,
    ) -> None:
        if data.encoding == "raster":
            options.refuse("ink, whose pixels are single bits", "input_bits")
        self._data, self._parts, self._options, self._targets = data, parts, options, targets
        self._prices = Prices.of(options.area * len(data.targets), len(self._parts[0]), noisy=noisy)
        self.encoded = cache(self._encode)

    def best(
        self,
        starts: Sequence[Start],
        criterion: Criterion,
        first_bias: Floats,
        steps: int,
        progress: Progress,
    ) -> Attempt:
        """`--hidden` takes the place of each start's units."""
        options, price = self._options, self._prices.lut
        finest = self.encoded(options.input_bits)

        def attempt(start: Start, rng: np.random.Generator) -> Attempt:
            hidden = start.hidden if options.hidden is None else options.hidden
            check_sizes(sizes := [finest.form.size, *hidden, len(first_bias)])
            weights = [rng.normal(0, shape[0] ** -0.5, shape) for shape in pairwise(sizes)]
            model = Packed(weights, [*map(np.zeros, hidden), first_bias], criterion)
            descent = descent_for(finest.train, options.epochs, steps, rng, start.noise)
            prices = [USUAL_TERM_LUTS if finest.form.bits > 1 else term_luts(1)]
            thin(
                model,
                descent,
                [self._prices.weight(each) for each in prices + [USUAL_TERM_LUTS] * len(hidden)],
            )
            model = model.without_dead_units()
            finish = self._by_surgery if is_small(model) and not start.noise else self._gradually
            model, narrow = finish(model, descent)
            return judged(model, narrow.validation, narrow.form.bits, price)

        return best_of(starts, attempt, options.seed, progress)

    def scores(self, attempt: Attempt, rows: Dataset) -> Floats:
        form, centre, *_ = self.encoded(attempt.input_bits)
        return attempt.model.passes(rows.inputs(form) * np.float32(form.unit) - centre)[-1].outputs

    def finished(
        self, layers: Sequence[FloatLayer], attempt: Attempt, **fields: Any
    ) -> TrainedNetwork:
        """`layers` are the attempt's, as its task restates them. Unread columns are left out."""
        form, centre, *_ = self.encoded(attempt.input_bits)
        if form.encoding == "table":
            read = at_least_one(live_units(attempt.model.network)[0])
            sizes = [rule.size for rule in form.columns]
            wanted = [each.any() for each in np.split(read, np.cumsum(sizes)[:-1])]
            rules = [rule for rule, kept in zip(form.columns, wanted, strict=True) if kept]
            kept = np.repeat(wanted, sizes)
            form = form.model_copy(update={"columns": tuple(rules), "size": int(kept.sum())})
            first = layers[0].model_copy(update={"weights": layers[0].weights[kept]})
            layers, centre = [first, *layers[1:]], centre[kept]
        network, codebooks = lowered(layers, centre, form.unit)
        return TrainedNetwork(
            input=form,
            network=network,
            codebooks=codebooks,
            hidden_bits=max((layer.bits or 1 for layer in layers), default=1),
            calibration=self._parts[0][:MAX_CALIBRATION].inputs(form),
            for_area=True,
            **fields,
        )

    def _by_surgery(self, model: Packed, descent: Descent) -> tuple[Packed, _Encoded]:
        options, price = self._options, self._prices.weight()
        Surgeon(model, descent.samples, price).prune()
        model = model.without_dead_units()
        narrow = self._narrowed(model, lambda samples: Surgeon(model, samples, price).tune(3))
        Surgeon(model, narrow.train, self._prices.lut * USUAL_TERM_LUTS).round(options.terms)
        model, samples = model.without_dead_units(), narrow.train.part(slice(4 * JUDGED_ROWS))
        return with_hidden_bits(
            model, samples, self._prices.lut, options.hidden_bits, is_rounded=True
        ), narrow

    def _gradually(self, model: Packed, descent: Descent) -> tuple[Packed, _Encoded]:
        options, price = self._options, self._prices.lut
        narrow = self._narrowed(model, lambda own: model.run(own.part(slice(JUDGED_ROWS))).loss)
        descent = replace(descent, samples=narrow.train)
        model = with_hidden_bits(
            model, descent.judged(), price, options.hidden_bits, is_rounded=False
        )
        prices = [self._prices.weight(term_luts(each)) for each in (narrow.form.bits, *model.bits)]
        Gradual(model, descent, prices, options.terms).run()
        return model, narrow

    def _narrowed(self, model: Packed, loss_on: Callable[[Samples], float]) -> _Encoded:
        """Take bits off the inputs while that pays, and leave `model` suited to what is left."""
        first, kept = model.network.layers[0].weights, self.encoded(self._options.input_bits)
        each_bit, best = self._prices.lut * np.count_nonzero(first), np.inf
        for bits in () if "input_bits" in self._options.stated else range(kept.form.bits, 1, -1):
            before, own = model.values.copy(), self.encoded(bits)
            coarse, fine = (each.train.inputs[:JUDGED_ROWS] for each in (own, kept))
            first *= ((coarse * fine).sum(axis=0) / np.square(coarse).sum(axis=0).clip(1e-9))[
                :, None
            ]
            if (found := loss_on(own.train) + each_bit * bits) > best:
                model.values[...] = before
                break
            kept, best = own, found
        return kept

    def _encode(self, bits: int) -> _Encoded:
        form = scaled_format(self._data, bits, lopsided=True)
        form = with_front_end(form, self._data, self._options)
        inputs = [part.inputs(form) * np.float32(form.unit) for part in self._parts]
        centre = inputs[0].mean(axis=0, dtype=float).astype(np.float32)
        train, validation = (
            Samples(np.ascontiguousarray(own - centre, np.float32), self._targets(part))
            for own, part in zip(inputs, self._parts, strict=True)
        )
        return _Encoded(form, centre, train, validation)
