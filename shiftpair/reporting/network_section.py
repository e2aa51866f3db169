"""How well a network answers on a user's own data, and where it goes wrong."""

from typing import Any

import numpy as np
from markupsafe import Markup

from shiftpair.kinds.kind import Evidence, Section
from shiftpair.reporting.drawing import BLUE, MUTED, Chart, rejection_chart
from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.model.heads import Head, ThermometricHead, ValueHead
from shiftpair_golden.rejection import rejection_curve
from shiftpair_golden.training.trained import TrainedNetwork, answers, code_of, errors_of

MOST_CONFUSED = 24
_MOST_DRAWN = 8
_MOST_POINTS = 1_500


def network_section(evidence: Evidence[TrainedNetwork]) -> Section:
    test, head = evidence.test, evidence.model.head
    assert isinstance(test, Rows)
    fields, from_rtl = evidence.results()
    given = answers(head, fields)
    errors, classes = errors_of(head, given, test.truth), "class" in fields
    facts, pictures = [], []
    for number, target in enumerate(test.targets):
        truth, own = test.truth[:, number], errors[:, number]
        usual = np.bincount(truth.astype(int)).argmax() if classes else np.median(truth)
        fact: dict[str, Any] = {
            "name": target.name,
            "error": float(own.mean()),
            "constant_error": float(errors_of(head, np.asarray(usual), truth).mean()),
        }
        drawn, shown = {}, number < _MOST_DRAWN
        labels, true, read = _on_levels(head, number, truth, given[:, number])
        if 0 < len(labels) <= MOST_CONFUSED:
            fact |= {"labels": labels, "confusion": confusion(true, read, len(labels))}
        elif shown and not classes:
            drawn["scatter"] = _scatter(truth, given[:, number])
        if shown and "reject" in fields:
            doubt = -fields["margin"][:, 0] if classes else fields["variance"][:, number]
            drawn["rejection"] = rejection_chart(
                rejection_curve(own / 100, doubt, most_pct=50),
                by=f"Rejected by {'margin' if classes else 'variance'}",
                measure="Error among the rest (%)" if classes else "Mean error of the rest",
                mark=(100 * float(fields["reject"][:, number].mean()), "The core's reject flag"),
            )
        facts.append(fact)
        pictures.append(drawn)
    source = "rtl" if from_rtl else "integer model"
    return Section({"targets": facts, "decisions_from": source}, {"targets": pictures})


def confusion(truth: Integers, read: Integers, count: int) -> list[list[int]]:
    """Counts by true and by read label. A true label of -1, unseen in training, is left out."""
    cells = (truth * count + read)[truth >= 0]
    counts: list[list[int]] = np.bincount(cells, minlength=count**2).reshape(count, -1).tolist()
    return counts


def _on_levels(
    head: Head, number: int, truth: Floats, given: Array
) -> tuple[tuple[str, ...], Integers, Integers]:
    """The target's labels, if any, and the positions of the truth and the answers in them."""
    if isinstance(head, ThermometricHead):
        quantity = head.quantities[number]
        nearest = code_of((quantity,)).nearest
        return quantity.labels, nearest(truth[:, None])[:, 0], nearest(given[:, None])[:, 0]
    if isinstance(head, ValueHead):
        return (), np.empty(0, int), np.empty(0, int)
    return head.labels, truth.astype(int), given


def _scatter(truth: Floats, given: Floats) -> Markup:
    chart, some = Chart(), slice(None, None, 1 + len(truth) // _MOST_POINTS)
    with chart.axes() as axes:
        ends = [truth[some].min(), truth[some].max()]
        axes.plot(ends, ends, color=MUTED, linestyle="--", linewidth=1)
        axes.plot(truth[some], given[some], ".", color=BLUE, alpha=0.45, markersize=4)
        axes.set(xlabel="True value", ylabel="The core's answer")
    return chart.svg
