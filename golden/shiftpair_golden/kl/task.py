"""Costa's digit task, judged by the wrong bits of the rebuilt images."""

from dataclasses import dataclass

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Fields, Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nist.normalise import normalise
from shiftpair_golden.tasks.measures import WRONG_BITS
from shiftpair_golden.tasks.ordinal import Ordinal
from shiftpair_golden.tasks.rejection import rejection_curve
from shiftpair_golden.tasks.task import Scores
from shiftpair_golden.tasks.thermometric_code import ThermometricCode


@dataclass(frozen=True)
class Coefficients(Ordinal):
    """All coefficients together make one target, the image."""

    measure = WRONG_BITS
    transform: KarhunenLoeve

    def truth(self, data: Dataset) -> Floats:
        """Stage c: the coefficients that NIST's pipeline gives."""
        return self.transform.coefficients(normalise(data.rasters))

    def answers(self, fields: Fields) -> Array:
        return self.head.real_values(fields["mean"])

    def errors(self, answers: Array, truth: Array) -> Floats:
        return self.transform.wrong_bits_pct(np.broadcast_to(answers, truth.shape), truth)[:, None]

    def doubt(self, fields: Fields) -> None:
        """Each coefficient has a reject flag, and the image has none."""

    def scores(self, fields: Fields, truth: Array) -> Scores:
        """With a variance, also kl1's failures, before and after rejecting half."""
        found = super().scores(fields, truth)
        if "variance" in fields:
            failed = first_coefficient_failed(self.code, self.answers(fields), truth)
            failures = rejection_curve(failed, fields["variance"][:, 0]).failures_pct.tolist()
            found |= {"failures_pct": failures[0], "failures_after_half_pct": failures[50]}
        return found

    def columns(self, fields: Fields) -> dict[str, Array]:
        levels = np.array([" ".join(map(str, row)) for row in fields["level"].tolist()])
        found: dict[str, Array] = {"kl": self.answers(fields).round(6)}
        if "variance" in fields:
            found["variance_kl"] = self.head.real_variances(fields["variance"])
            found["reject_kl"] = fields["reject"]
        return {"prediction": levels} | {
            f"{title}{n}": column for title in found for n, column in enumerate(found[title].T, 1)
        }


def first_coefficient_failed(code: ThermometricCode, estimate: Floats, truth: Floats) -> Bits:
    """A failure is an estimate more than one step from the truth."""
    failed: Bits = np.abs(estimate[:, 0] - truth[:, 0]) > np.diff(code.levels[0]).mean()
    return failed
