"""How well a network answers on a user's own data, and where it goes wrong."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from shiftpair.reporting.drawing import BLUE, MUTED, Chart, rejection_chart
from shiftpair.reporting.evidence import Evidence, Section
from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.tasks.rejection import rejection_curve
from shiftpair_golden.training.trained import TrainedNetwork

MAX_CONFUSED = 24
_MAX_MISTAKES = 10
_MAX_DRAWN = 8
_MAX_POINTS = 1_500


def section(evidence: Evidence[TrainedNetwork]) -> Section:
    task, (fields, source) = evidence.trained.task(evidence.model), evidence.results()
    truth, answers, doubt = task.truth(evidence.test), task.answers(fields), task.doubt(fields)
    errors, constant = (task.errors(each, truth) for each in (answers, task.constant(truth)))
    facts, pictures = [], []
    for number, target in enumerate(evidence.test.targets):
        fact: dict[str, Any] = {
            "name": target.name,
            "error": float(errors[:, number].mean()),
            "constant_error": float(constant[:, number].mean()),
        }
        drawn, shown = {}, number < _MAX_DRAWN
        (labels, true), (_, read) = (task.labelled(number, each) for each in (truth, answers))
        if 0 < len(labels) <= MAX_CONFUSED:
            fact |= {"labels": labels, "confusion": confusion(true, read, len(labels))}
        elif labels:
            fact["mistakes"] = _commonest_mistakes(true, read, labels)
        elif shown:
            drawn["scatter"] = _scatter(truth[:, number], answers[:, number])
        if shown and doubt is not None and number < doubt.shape[1]:
            drawn["rejection"] = rejection_chart(
                rejection_curve(errors[:, number] / 100, doubt[:, number], max_pct=50),
                by="The most doubtful first",
                measure=f"{task.measure.title}, of the rest",
                mark=(100 * float(fields["reject"][:, number].mean()), "The core's reject flag"),
            )
        facts.append(fact)
        pictures.append(drawn)
    return Section({"targets": facts, "decisions_from": source}, {"targets": pictures})


def confusion(truth: Integers, read: Integers, count: int) -> list[list[int]]:
    """Counts by true and by read label. A true label of -1, unseen in training, is left out."""
    cells = (truth * count + read)[truth >= 0]
    counts: list[list[int]] = np.bincount(cells, minlength=count**2).reshape(count, -1).tolist()
    return counts


def _commonest_mistakes(
    truth: Integers, read: Integers, labels: Sequence[str]
) -> list[dict[str, Any]]:
    """For classes too many for a table of all pairs."""
    wrong = (truth != read) & (truth >= 0)
    pairs = Counter(zip(truth[wrong], read[wrong], strict=True))
    return [
        {"truth": labels[true], "answer": labels[given], "samples": count}
        for (true, given), count in pairs.most_common(_MAX_MISTAKES)
    ]


def _scatter(truth: Floats, given: Floats) -> Markup:
    chart, some = Chart(), slice(None, None, 1 + len(truth) // _MAX_POINTS)
    with chart.axes() as axes:
        ends = [truth[some].min(), truth[some].max()]
        axes.plot(ends, ends, color=MUTED, linestyle="--", linewidth=1)
        axes.plot(truth[some], given[some], ".", color=BLUE, alpha=0.45, markersize=4)
        axes.set(xlabel="True value", ylabel="The core's answer")
    return chart.svg
