"""From a start to a model whose weights are all shift pairs. Validation rows pick among starts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.splitting import Fold
from shiftpair_golden.options.training import AreaOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.training.area.cost import Prices, luts, term_luts
from shiftpair_golden.training.area.gradual import Gradual
from shiftpair_golden.training.area.packed import Packed, Samples
from shiftpair_golden.training.area.pruning import Descent, thin
from shiftpair_golden.training.search import batch_for, steps_in

MAX_ROWS = 50_000
_SMALL = 400


class Attempt(NamedTuple):
    """`merit` is the loss on the validation rows plus the price of the LUTs. Lower is better."""

    merit: float
    model: Packed
    input_bits: int


def parts_of(data: Dataset, fold: Fold) -> tuple[Dataset, Dataset]:
    return data[fold.train[:MAX_ROWS]], data[fold.validation]


def descent_for(
    samples: Samples, epochs: int | None, steps: int, rng: np.random.Generator, noise: float = 0
) -> Descent:
    rows = len(samples.inputs)
    batch = batch_for(rows, epochs) * (1 if epochs else 2)
    return Descent(samples, steps_in(epochs, rows, batch) if epochs else steps, batch, rng, noise)


def is_small(model: Packed) -> bool:
    return int(np.count_nonzero(model.weights)) <= _SMALL


def judged(model: Packed, validation: Samples, bits: int, price: float) -> Attempt:
    """For a `model` that is rounded, and inputs of so many `bits`."""
    model = model.without_dead_units()
    cost = price * luts(model.network, [bits, *model.bits])
    return Attempt(model.run(validation).loss + cost, model, bits)


def one_layer(
    model: Packed, descent: Descent, validation: Samples, prices: Prices, options: AreaOptions
) -> Attempt:
    """For a mixture's scores, whose inputs are single bits."""
    each = [prices.weight(term_luts(1))]
    thin(model, descent, each)
    Gradual(model, descent, each, options.terms).run()
    return judged(model, validation, 1, prices.lut)


def best_of[Start, Found: tuple[float, *tuple[object, ...]]](
    starts: Sequence[Start],
    attempt: Callable[[Start, np.random.Generator], Found],
    seed: int,
    progress: Progress,
) -> Found:
    """Each attempt starts with its merit."""
    attempts, task = [], "Training for area"
    for number, start in enumerate(starts):
        progress(task, number, len(starts))
        attempts.append(attempt(start, np.random.default_rng([seed, number])))
    progress(task, len(starts), len(starts))
    return min(attempts, key=lambda each: each[0])
