"""What a kind of model must supply for the steps to work on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from shiftpair.kinds.choices import Choices
from shiftpair.project import Result
from shiftpair_golden.archive import Archive
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.loading import Samples
from shiftpair_golden.data.request import Request
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress

Trained = TypeVar("Trained", bound=Archive)
"""An archive with `export(**options)`, `score(model, test)` and `stages(model, test)`."""


@dataclass(frozen=True)
class Evidence(Generic[Trained]):
    """What a report is made from. `rtl` holds the core's results for the first test samples.

    `table` holds the result of the `table` step, if that has been run.
    """

    trained: Trained
    model: IntegerModel
    test: Samples
    rtl: Fields | None
    table: Result | None

    def results(self) -> tuple[Fields, bool]:
        """The results for every test sample, and whether they are the simulated core's own."""
        if self.rtl and len(self.rtl["status"]) == len(self.test):
            return self.rtl, True
        return evaluate(self.model, self.test.inputs(self.model.input)), False


@dataclass(frozen=True)
class Section:
    """A kind's part of the report: `facts` go to the JSON too, and `pictures` only to the page."""

    facts: Result
    pictures: Mapping[str, Any]


class Kind(Protocol[Trained]):
    """`template` names its page in `reporting/templates`."""

    trained_type: type[Trained]
    template: str

    def check_export(self, **options: Any) -> None: ...

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        """The columns that `predict` writes, `prediction` first."""

    def section(self, evidence: Evidence[Trained]) -> Section: ...


class Trainer(Kind[Trained], Protocol[Trained]):
    def read(
        self, data: str, test: str | None, request: Request, seed: int
    ) -> tuple[Samples, Samples]:
        """Samples to train on, and samples to test on."""

    def settings(self, preset: str, choices: Choices, samples: Any, request: Request, /) -> Any:
        """A dataclass of all that training depends on, besides the samples and the seed."""

    def train(
        self,
        samples: Any,
        settings: Any,
        seed: int,
        progress: Progress,
        like: Trained | None = None,
        /,
    ) -> Trained:
        """The result keeps all of `like` that a loadable core holds fixed."""
