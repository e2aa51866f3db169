"""An ordinal model for area. Each quantity has a score, and each output compares it with a cut."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.splitting import validation_folds
from shiftpair_golden.model.heads import Quantity, ThermometricHead
from shiftpair_golden.nn.activations import code_step
from shiftpair_golden.nn.layers import FloatLayer
from shiftpair_golden.options.training import OrdinalOptions
from shiftpair_golden.ordinal.score_losses import ScoreLoss
from shiftpair_golden.ordinal.targets import cut_at
from shiftpair_golden.progress import Progress
from shiftpair_golden.training.area.networks import AreaTrainer, Start
from shiftpair_golden.training.area.packed import Packed, Samples
from shiftpair_golden.training.area.recipe import parts_of
from shiftpair_golden.training.trained import TrainedNetwork

_STARTS = [Start(hidden) for hidden in [(32,), (24, 12), (32,), (24, 12), (32,), (8,), ()]]
_CERTAIN = 64.0  # the sum of an output that is on, so that even in floating point it is 1
_CODES_A_LEVEL, _STEPS_AN_ERROR, _SCORE_BITS = 2.5, 3, (5, 8)
_TOP = 3.875  # the score of a real target's greatest value: the top code of 5 bits


def train(
    data: Dataset, quantities: Sequence[Quantity], options: OrdinalOptions, progress: Progress
) -> TrainedNetwork:
    """A real target whose levels nobody stated gets one for each code of its score."""
    cuts = [
        len(each.steps) * bool(each.labels or target.levels)
        for each, target in zip(quantities, data.targets, strict=True)
    ]
    parts = parts_of(data, validation_folds(data, options.seed)[0])
    trainer = AreaTrainer(data, parts, options, partial(_targets, quantities, cuts), noisy=False)
    targets = trainer.encoded(options.input_bits).train.targets
    first_bias = np.where(cuts, 0, np.median(targets, axis=0))
    steps = int(np.clip(len(targets) // 4, 1_000, 8_000))
    best = trainer.best(_STARTS, ScoreLoss.starting(targets, cuts), first_bias, steps, progress)
    bits = _score_bits(best.model, trainer.encoded(best.input_bits).validation, cuts)
    codes = np.arange(1 << bits) * code_step("relu", bits)
    final = [
        each if count else cut_at(each.name, _values(each, codes))
        for each, count in zip(quantities, cuts, strict=True)
    ]
    head = ThermometricHead(probability_bits=1, fraction_bits=0, quantities=tuple(final))
    return trainer.finished(_with_cuts(best.model, bits), best, head=head)


def _targets(quantities: Sequence[Quantity], cuts: Sequence[int], rows: Dataset) -> Floats:
    """The nearest level's index. With no cuts, the place among the levels, as a score."""
    places = [
        np.interp(values, each.real_levels, np.arange(len(each.levels)))
        for each, values in zip(quantities, rows.truth.T, strict=True)
    ]
    gains = [_TOP / len(each.steps) for each in quantities]
    return np.where(
        cuts, np.floor(np.transpose(places) + 0.5), np.transpose(places) * gains
    ).astype(np.float32)


def _values(quantity: Quantity, scores: Floats) -> Floats:
    """What a real target's scores stand for. The last step goes on past the top."""
    levels = quantity.real_levels
    levels = np.append(levels, 2 * levels[-1] - levels[-2])
    values: Floats = np.interp(scores / _TOP * len(quantity.steps), np.arange(len(levels)), levels)
    return values


def _score_bits(model: Packed, validation: Samples, cuts: Sequence[int]) -> int:
    errors = np.abs(model.passes(validation.inputs)[-1].outputs - validation.targets).mean(axis=0)
    real = _STEPS_AN_ERROR * _TOP / errors.clip(1e-6)
    codes = np.where(cuts, _CODES_A_LEVEL * np.add(cuts, 1), real.clip(2 ** _SCORE_BITS[0]))
    return int(min(np.ceil(np.log2(codes.max())), _SCORE_BITS[1]))


def _with_cuts(model: Packed, bits: int) -> list[FloatLayer]:
    """The scores become a last hidden layer. A power of two spreads the cuts over its codes."""
    *hidden, last = model.network.layers
    step, top, gains, lifts, firsts = code_step("relu", bits), (1 << bits) - 1, [], [], []
    for cuts in model.criterion.parameters[:-1]:
        if len(cuts):
            own = 2.0 ** math.ceil(math.log2(max(float(np.ptp(cuts)), 1e-2) / max(1, top - 2)))
            # The first code that is above each cut. The lowest cut moves to code 1.
            above = np.ceil(cuts / own)
        else:
            own, above = step, np.arange(1.0, top + 1)
        gains.append(step / own)
        lifts.append(step * (1 - above[0]))
        firsts.append((above - above[0] + 1).clip(max=top))
    scores = FloatLayer.plain(last.weights * gains, last.bias * gains + lifts, "relu", bits=bits)
    owners = np.repeat(np.eye(len(firsts)), list(map(len, firsts)), axis=1)
    bias = _CERTAIN * (1 - 2 * np.concatenate(firsts))
    return [*hidden, scores, FloatLayer.plain(owners * 2 * _CERTAIN / step, bias, None)]
