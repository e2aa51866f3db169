"""What a report is made from, and what a kind's section adds to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from shiftpair.project import Result
from shiftpair_golden.arrays import Fields
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.training.trained import Trained


@dataclass(frozen=True)
class Evidence[Own: Trained]:
    """`rtl` holds the core's results for the first test samples, and `table` that step's result.

    Unless the core has `passed` its verification, its results may be none, or name no class.
    """

    trained: Own
    model: IntegerModel
    test: Dataset
    rtl: Fields | None
    passed: bool
    table: Result | None

    @property
    def verified_rtl(self) -> Fields | None:
        return self.rtl if self.passed else None

    def results(self) -> tuple[Fields, str]:
        """The results for every test sample, and where they are from."""
        if (rtl := self.verified_rtl) and len(rtl["status"]) == len(self.test):
            return rtl, "rtl"
        return evaluate(self.model, self.test.inputs(self.model.input)), "integer model"


@dataclass(frozen=True)
class Section:
    """`facts` go to the JSON too, and `pictures` only to the page."""

    facts: Result
    pictures: Mapping[str, Any]
