"""Error against rejection: how well a model's own doubt picks out its failures."""

from dataclasses import dataclass

import numpy as np

from shiftpair_golden.arrays import Array, Floats


@dataclass(frozen=True)
class RejectionCurve:
    """The failures among the accepted samples, in %, as the most doubtful ones are rejected."""

    rejected_pct: Floats
    failures_pct: Floats


def rejection_curve(failed: Array, doubt: Array, max_pct: int = 90) -> RejectionCurve:
    """One point for each whole percentage. Among equal doubts the later samples go first.

    `failed` says whether each sample failed, or by how much.
    """
    rejected = np.arange(max_pct + 1, dtype=float)
    kept = np.maximum(1, np.rint(len(failed) * (1 - rejected / 100))).astype(int)
    failures = np.cumsum(failed[np.argsort(doubt, kind="stable")])
    return RejectionCurve(rejected, 100 * failures[kept - 1] / kept)
