"""How closely an import's integer model follows its file."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.importing.trained import ImportedNetwork
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.options.export import ImportedExport


def agreement(
    trained: ImportedNetwork, test: Dataset, source: Array, sums: Array
) -> dict[str, Any]:
    """Against the `source`'s own answers for the `test` rows, and its last `sums`.

    Values differ by their root mean square, as a share of the source's about its own means.
    """
    is_score = trained.is_autoencoder
    model = trained.export(
        ImportedExport.of(**{"false_alarm_pct": 50} if is_score else {"reject_pct": 0})
    )
    answers = trained.task(model).answers(evaluate(model, test.inputs(model.input)))
    found: dict[str, Any] = {"compared_samples": len(test)}
    classes, parts = int(bool(trained.label_names)), []
    if classes:
        found["agreement_pct"] = 100 * float((answers[:, 0] == source[:, 0]).mean())
        scores = sums[:, : len(trained.label_names)]
        best = scores[np.arange(len(test)), answers[:, 0].astype(int)] == scores.max(axis=1)
        found["agreement_ties_apart_pct"] = 100 * float(best.mean())
        text = "it gives the file's class on {agreement_pct:.2f}%"
        if found["agreement_ties_apart_pct"] > found["agreement_pct"]:
            text += " ({agreement_ties_apart_pct:.2f}%, ties apart)"
        parts.append(text.format(**found))
    if answers.shape[1] > classes:
        ours, theirs = answers[:, classes:], source[:, classes:]
        if is_score:
            # A score has no unit, and one far past the limit may saturate at no cost.
            ours, theirs = rankdata(ours, axis=0), rankdata(theirs, axis=0)
        spread = np.sqrt(theirs.var(axis=0).mean()) or np.abs(theirs).max() or 1
        found["difference_pct"] = 100 * float(np.sqrt(np.square(ours - theirs).mean()) / spread)
        what = "scores' ranks" if is_score else "values"
        parts.insert(0, f"its {what} differ from the file's by {found['difference_pct']:.2f}%")
        parts[0] += " of their deviation" + " on all" * (not classes)
    kind = "made-up" if trained.samples == "made up" else "test"
    return found | {"agreement": f"{', and '.join(parts)} of {len(test):,} {kind} samples"}
