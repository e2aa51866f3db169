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
from shiftpair_golden.data.splitting import validation_folds
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.nn.network import check_sizes
from shiftpair_golden.options.training import ClassifierOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.training.area.cost import live_units, lut_price, term_luts
from shiftpair_golden.training.area.lowering import lowered
from shiftpair_golden.training.area.packed import Criterion, Packed, Samples, at_least_one
from shiftpair_golden.training.area.pruning import JUDGED_ROWS, thin
from shiftpair_golden.training.area.recipe import Attempt, best_of, descent_for, parts_of, rounded
from shiftpair_golden.training.area.widths import with_hidden_bits
from shiftpair_golden.training.trained import MAX_CALIBRATION, TrainedNetwork

_USUAL_BITS = 5  # before the widths are known
_MENDED = 0.3  # the share of the harm of narrow inputs that training on them then undoes


class Start(NamedTuple):
    hidden: tuple[int, ...]
    noise: float = 0


class _Encoded(NamedTuple):
    form: InputFormat
    centre: Floats
    train: Samples
    validation: Samples


class AreaTrainer:
    """`targets` gives what the criterion takes for some rows. A LUT weighs against each target."""

    def __init__(
        self, data: Dataset, options: ClassifierOptions, targets: Callable[[Dataset], Array]
    ) -> None:
        if data.encoding == "raster":
            options.refuse("ink, whose pixels are single bits", "input_bits")
        self._data, self._options, self._targets = data, options, targets
        self.fold = validation_folds(data, options.seed)[0]
        self._parts = parts_of(data, self.fold)
        self._price = lut_price(options.area * len(data.targets), len(self._parts[0]))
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
        options, price = self._options, self._price
        finest = self.encoded(options.input_bits)
        stated = "input_bits" in options.stated or finest.form.bits == 1

        def attempt(start: Start, rng: np.random.Generator) -> Attempt:
            hidden = start.hidden if options.hidden is None else options.hidden
            check_sizes(sizes := [finest.form.size, *hidden, len(first_bias)])
            weights = [rng.normal(0, shape[0] ** -0.5, shape) for shape in pairwise(sizes)]
            model = Packed(weights, [*map(np.zeros, hidden), first_bias], criterion)
            descent = descent_for(finest.train, options.epochs, steps, rng, start.noise)
            widths = [finest.form.bits if stated else _USUAL_BITS, *[_USUAL_BITS] * len(hidden)]
            thin(model, descent, [price * term_luts(each) for each in widths])
            model = model.without_dead_units()
            narrow = finest if stated else self._narrowed(model)
            descent = replace(descent, samples=narrow.train)
            model = with_hidden_bits(model, descent.judged(), price, options.hidden_bits)
            return rounded(
                model, descent, narrow.validation, narrow.form.bits, price, options.terms
            )

        return best_of(starts, attempt, options.seed, progress)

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

    def _narrowed(self, model: Packed) -> _Encoded:
        """The inputs whose bits pay for their LUTs. `model` is scaled to take them."""
        first, finest = model.network.layers[0].weights, self.encoded(self._options.input_bits)
        start, offers = first.copy(), []
        for bits in range(2, finest.form.bits + 1):
            own = self.encoded(bits).train.part(slice(JUDGED_ROWS))
            fine = finest.train.inputs[:JUDGED_ROWS]
            gains = (own.inputs * fine).sum(axis=0) / np.square(own.inputs).sum(axis=0).clip(1e-9)
            first[...] = start * gains[:, None]
            cost = self._price * np.count_nonzero(start) * term_luts(bits)
            offers.append(((1 - _MENDED) * model.run(own).loss + cost, bits, first.copy()))
        _, bits, first[...] = min(offers, key=lambda offer: offer[0])
        return self.encoded(bits)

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
