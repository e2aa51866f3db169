"""Quantises a network again with wider codes, for as long as rounding loses too much."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import Head, ThermometricHead, ValueHead
from shiftpair_golden.training.trained import TrainedNetwork, answers, errors_of

_MARGIN = 0.5  # of the limit, since fresh samples lose more than those that guided the rounding
_WORTH_IT = 0.8  # of the narrower model's distance from the float one


class Widths(NamedTuple):
    """With no `input_bits`, the quantiser chooses."""

    weight_bits: int
    input_bits: int | None


def allowed_loss(head: Head, float_error: float, truth: Floats) -> float:
    """How far rounding may raise the error in %, or the mean absolute error."""
    if not isinstance(head, ThermometricHead | ValueHead):
        return 0.5
    constant_error = float(np.abs(truth - np.median(truth, axis=0)).mean())
    return 0.05 * float_error + 0.01 * constant_error


def widened(
    quantise: Callable[[Widths], TrainedNetwork],
    calibration: Rows,
    float_answers: Array,
    *,
    weight_bits: int | None,
    input_bits: int | None,
) -> TrainedNetwork:
    """The first model that is well within the limit, or else the last that was a clear gain.

    Bits that are given stay as they are.
    """
    table, truth = calibration.encoding == "table", calibration.truth
    ladder = [
        Widths(weight_bits or 8, input_bits),
        Widths(weight_bits or 10, input_bits),
        Widths(weight_bits or 10, input_bits or (16 if table else None)),
    ]
    best, least = None, np.inf
    for widths in dict.fromkeys(ladder):
        trained = quantise(widths)
        model = trained.export()
        given = answers(model.head, evaluate(model, calibration.inputs(model.input)))
        before, after, apart = (
            _means(model.head, errors_of(model.head, *pair), truth)
            for pair in ((float_answers, truth), (given, truth), (given, float_answers))
        )
        columns = np.broadcast_to(truth.T, (len(before), len(truth)))
        limits = np.array([allowed_loss(model.head, *e) for e in zip(before, columns, strict=True)])
        if (after - before <= _MARGIN * limits).all():
            return trained
        distance = (apart / np.where(limits, limits, 1)).max()
        if distance < _WORTH_IT * least:
            best, least = trained, distance
    assert best is not None
    return best


def balanced_mean(losses: Array, truth: Floats) -> float:
    """The mean of each class's mean, for (samples,) `losses`."""
    _, classes, counts = np.unique(truth[:, 0], return_inverse=True, return_counts=True)
    return float((np.bincount(classes, losses) / counts).mean())


def _means(head: Head, errors: Floats, truth: Floats) -> Floats:
    """Each target's, or the plain and the balanced one: nothing small or rare is outweighed."""
    if isinstance(head, ThermometricHead | ValueHead):
        return np.asarray(errors.mean(axis=0))
    return np.array([errors.mean(), balanced_mean(errors[:, 0], truth)])
