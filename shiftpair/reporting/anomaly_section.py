"""How the scores of normal samples and of anomalies lie about the alarm's limit."""

import numpy as np
from markupsafe import Markup

from shiftpair.reporting.drawing import BLUE, INK, MUTED, ORANGE, Chart
from shiftpair.reporting.evidence import Evidence, Section
from shiftpair_golden.arrays import Array
from shiftpair_golden.mixture.density import UNIT, TrainedDensity
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import AnomalyHead
from shiftpair_golden.tasks.anomaly import MIN_ALARMS, alarm_limit
from shiftpair_golden.training.trained import TrainedNetwork

_RATES = (0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 50)
_BINS = 40


def section(evidence: Evidence[TrainedDensity | TrainedNetwork]) -> Section:
    head, (fields, source) = evidence.model.head, evidence.results()
    assert isinstance(head, AnomalyHead)
    trained = evidence.trained
    held_out: Array
    if isinstance(trained, TrainedDensity):
        held_out = np.rint(trained.held_out.scores[:, 0] / UNIT)
    else:
        held_out = evaluate(evidence.model, trained.calibration)["score"][:, 0]
    normal, odd = (fields["score"][(evidence.test.truth != 0) == each] for each in (False, True))
    rates = [rate for rate in _RATES if (len(held_out) + 1) * rate >= 100 * MIN_ALARMS]
    limits = {rate: alarm_limit(held_out, rate) for rate in rates}
    facts = {
        "components": head.size if isinstance(trained, TrainedDensity) else None,
        "scores_from": source,
        "held_out_samples": len(held_out),
        "held_out_false_alarm_pct": _above(held_out, head.alarm_above),
        "limits": [
            {
                "asked_pct": rate,
                "alarm_above": limit,
                "false_alarm_pct": _above(normal, limit),
                "detected_pct": _above(odd, limit),
            }
            for rate, limit in limits.items()
        ],
    }
    return Section(facts, {"scores": _histogram(held_out, normal, odd, head.alarm_above)})


def _above(scores: Array, limit: int) -> float | None:
    return 100 * float((scores > limit).mean()) if len(scores) else None


def _histogram(held_out: Array, normal: Array, odd: Array, limit: int) -> Markup:
    """A fence would squeeze all else into one bin, so the last bin takes all that is higher."""
    low = min(each.min() for each in (held_out, normal, odd) if len(each))
    edges = np.linspace(low, limit + max(limit - low, _BINS), _BINS + 1)
    groups = {"Held out": (held_out, MUTED), "Normal": (normal, BLUE), "Anomalies": (odd, ORANGE)}
    chart = Chart()
    with chart.axes() as axes:
        for label, (scores, colour) in groups.items():
            if len(scores):
                counts, _ = np.histogram(np.minimum(scores, edges[-1]), edges)
                axes.stairs(100 * counts / len(scores), edges, color=colour, label=label, lw=1.5)
        axes.axvline(limit, color=INK, linestyle="--", label="The limit")
        axes.set(xlabel="Score; the last bin has all higher ones", ylabel="Samples (%)")
        axes.legend()
    return chart.svg
