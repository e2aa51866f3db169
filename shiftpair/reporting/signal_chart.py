"""A stretch of a recording, with the truth and the core's answer for each of its windows."""

from typing import Any

import numpy as np

from shiftpair.reporting.drawing import BLUE, GREEN, MUTED, ORANGE, Chart
from shiftpair.reporting.evidence import Evidence
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.evaluate import evaluate

_WINDOWS, _CANDIDATES, _POINTS, _LABEL_LETTERS = 60, 2_000, 900, 24
_COLOURS = (BLUE, GREEN, MUTED)


def signal_chart(evidence: Evidence[Any]) -> dict[str, Any]:
    """Of the first test windows, the run in which the truth changes most often."""
    test, fields = evidence.test[:_CANDIDATES], evidence.verified_rtl
    if fields:
        test = evidence.test[: len(fields["status"])]
    labels, truth, answers = _truth_and_answers(
        evidence, test, fields or evaluate(evidence.model, test.inputs(evidence.model.input))
    )
    changes = np.cumsum(np.diff(truth, prepend=truth[0]) != 0)
    count = min(_WINDOWS, len(test))
    first = int((changes[count - 1 :] - changes[: len(test) - count + 1]).argmax())
    shown = slice(first, first + count)
    instants, ends = _joined(test[shown])
    chart, edges = Chart(), np.arange(0, len(instants), 1 + len(instants) // _POINTS)
    with chart.axes(11, 4.6, rows=2) as signal:
        for column, values, colour in zip(test.columns, instants.T, _COLOURS, strict=False):
            # The least and the greatest of each few instants keep a fast signal's outline.
            outline = [each.reduceat(values, edges) for each in (np.minimum, np.maximum)]
            points = np.repeat(edges, 2), np.column_stack(outline).ravel()
            signal.plot(*points, color=colour, linewidth=0.6, label=_plain(column.name))
        signal.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(_COLOURS))
        below = signal.figure.axes[1]
        below.plot(ends, truth[shown], "o", color=MUTED, fillstyle="none", label="Truth")
        below.plot(ends, answers[shown], ".", color=ORANGE, label="Answer")
        if labels:
            used = np.unique([truth[shown], answers[shown]])
            below.set_yticks(used, [_plain(labels[each]) for each in used])
        below.set(xlabel="Instants")
        below.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return {"chart": chart.svg, "windows": count, "simulated": bool(fields)}


def _plain(text: str) -> str:
    """Matplotlib reads a formula between two dollars."""
    return text[:_LABEL_LETTERS].replace("$", r"\$")


def _truth_and_answers(
    evidence: Evidence[Any], test: Dataset, fields: Fields
) -> tuple[tuple[str, ...], Array, Array]:
    """Of the first target: positions in its labels, or with no labels, its values."""
    if "alarm" in fields:
        return ("normal", "anomaly"), test.truth[:, 0].astype(int), fields["alarm"][:, 0]
    task = evidence.trained.task(evidence.model)
    truth, answers = task.truth(test), task.answers(fields)
    (labels, true), (_, read) = (task.labelled(0, each) for each in (truth, answers))
    return ((*labels, "unseen"), true, read) if labels else ((), truth[:, 0], answers[:, 0])


def _joined(windows: Dataset) -> tuple[Array, Array]:
    """Their instants, with those that two windows share only once, and where each window ends."""
    assert windows.window
    assert windows.row is not None
    length, steps = windows.window.length, np.diff(windows.row, prepend=windows.row[0])
    overlaps = (steps > 0) & (steps < length)
    if windows.group is not None:
        overlaps[1:] &= windows.group[1:] == windows.group[:-1]
    fresh = np.where(overlaps, steps, length)
    parts = zip(windows.values.reshape(len(windows), length, -1), fresh, strict=True)
    return np.concatenate([each[-count:] for each, count in parts]), np.cumsum(fresh) - 1
