"""What a kind of model must supply for the steps to work on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from shiftpair.project import Result
from shiftpair_golden.archive import Archive
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.model.evaluate import Fields
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress

Trained = TypeVar("Trained", bound=Archive)


@dataclass(frozen=True)
class Evidence(Generic[Trained]):
    """What a report is made from. `rtl` holds the core's results for the first test samples."""

    trained: Trained
    model: IntegerModel
    test: Digits
    rtl: Fields | None


@dataclass(frozen=True)
class Section:
    """A kind's part of the report: `facts` go to the JSON too, and `pictures` only to the page."""

    facts: Result
    pictures: Mapping[str, Any]


class Kind(Protocol[Trained]):
    """Its report template is `reporting/templates/<name of the kind>.html`."""

    trained_type: type[Trained]

    def settings(self, preset: str, *, epochs: int | None, optimiser: str) -> Any:
        """A dataclass of all that training depends on, besides the data and the seed."""

    def train(self, digits: Digits, settings: Any, seed: int, progress: Progress) -> Trained: ...

    def export(self, trained: Trained) -> IntegerModel: ...

    def score(self, trained: Trained, model: IntegerModel, test: Digits) -> dict[str, float]:
        """The integer model's headline figures."""

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        """The columns that `predict` writes, `prediction` first."""

    def section(self, evidence: Evidence[Trained]) -> Section: ...
