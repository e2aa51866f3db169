"""How a decision weighs its classes: an offset to each one's score, set on held-out samples."""

from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.nn.losses import cross_entropy
from shiftpair_golden.options.export import ClassExport, ExportOptions
from shiftpair_golden.tasks.task import HeldOut

_RARE = 10  # times fewer samples than the commonest class has
_CLEARLY_RARER = 2
_SHARPNESS = (0.05, 20)  # the deviations that calibrated scores may have


def rare_classes(frequencies: Floats) -> Integers:
    return np.flatnonzero(frequencies * _RARE < frequencies.max())


def with_usual_priors(options: ExportOptions, held_out: HeldOut | None) -> ExportOptions:
    """Where a class is rare, the decision weighs all equally, unless the user has set it."""
    frequencies = held_out.frequencies if held_out else None
    if frequencies is None or "false_alarm_pct" in options.stated:
        return options
    return options.with_defaults(priors="equal") if len(rare_classes(frequencies)) else options


def score_offsets(
    labels: Sequence[str], held_out: HeldOut | None, options: ClassExport
) -> Floats | None:
    """What to add to the classes' scores. None leaves the decision as it was trained."""
    if options.priors == "trained" or not (options.priors or options.false_alarm_pct):
        return None
    if held_out is None or held_out.frequencies is None:
        raise InputError(
            "this model kept no scores of each class to set its decision by. Train or import it "
            "again, on data that holds every class"
        )
    if options.false_alarm_pct:
        alarm = _alarm_class(labels, held_out.frequencies, options.alarm)
        return _false_alarm_offsets(held_out, alarm, options.false_alarm_pct / 100)
    ratios = prior_ratios(labels, held_out.frequencies, options)
    return prior_offsets(held_out.scores, held_out.classes, ratios)


def prior_ratios(labels: Sequence[str], frequencies: Floats, options: ClassExport) -> Floats:
    """Each class's stated prior over its share of the training data."""
    priors = np.ones(len(labels))
    if isinstance(options.priors, dict):
        require(
            sorted(options.priors) == sorted(labels),
            f"--priors names {listed(options.priors)}, and the classes are {listed(labels)}",
        )
        priors = np.array([options.priors[label] for label in labels])
    ratios: Floats = priors / priors.sum() / frequencies
    return ratios


def prior_offsets(scores: Floats, classes: Integers, ratios: Floats) -> Floats:
    """Bayes's rule, after a temperature and offsets have made the scores into log-probabilities."""
    # SciPy is slow to load, and most exports need no priors.
    from scipy.optimize import minimize

    deviation = float((scores - scores.mean(axis=1, keepdims=True)).std()) or 1
    scaled = scores.astype(float) / deviation

    def loss(parameters: Floats) -> tuple[float, Floats]:
        sharpness, offsets = parameters[0], parameters[1:]
        value, gradient, _ = cross_entropy(sharpness * scaled + offsets, classes)
        # A weak pull to 0 holds the offset of a class that these samples lack.
        of_offsets = gradient.sum(axis=0) + offsets / 4
        value += float(offsets @ offsets) / 8
        return value, np.append(np.vdot(gradient, scaled), of_offsets)

    start = np.append(np.clip(deviation, *_SHARPNESS), np.zeros(len(ratios)))
    bounds = [_SHARPNESS, *[(None, None)] * len(ratios)]
    best = minimize(loss, start, jac=True, bounds=bounds).x
    offsets: Floats = (best[1:] + np.log(ratios)) * deviation / best[0]
    return offsets


def _alarm_class(labels: Sequence[str], frequencies: Floats, stated: str | None) -> int:
    require(len(labels) == 2, f"--false-alarm-pct is for two classes, not {len(labels)}")
    if stated is None and frequencies.max() >= _CLEARLY_RARER * frequencies.min():
        return int(frequencies.argmin())
    require(stated in labels, f"say with --alarm which of {listed(labels)} is the alarm")
    return labels.index(str(stated))


def _false_alarm_offsets(held_out: HeldOut, alarm: int, rate: float) -> Floats:
    normal = held_out.scores[held_out.classes != alarm]
    require(
        len(normal) * rate >= 1,
        f"--false-alarm-pct {100 * rate:g} takes {np.ceil(1 / rate):,.0f} normal validation "
        f"samples to set, and there are {len(normal):,}. Give more data, or a higher rate",
    )
    offsets = np.zeros(2)
    offsets[alarm] = -np.quantile(normal[:, alarm] - normal[:, 1 - alarm], 1 - rate)
    return offsets
