"""What a kind of model must supply for the steps to work on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from shiftpair.project import Result
from shiftpair_golden.archive import Archive
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress

Trained = TypeVar("Trained", bound=Archive)


@dataclass(frozen=True)
class Evidence(Generic[Trained]):
    """What a report is made from. `rtl` holds the core's results for the first test samples.

    `table` holds the result of the `table` step, if that has been run.
    """

    trained: Trained
    model: IntegerModel
    test: Digits
    rtl: Fields | None
    table: Result | None


@dataclass(frozen=True)
class Section:
    """A kind's part of the report: `facts` go to the JSON too, and `pictures` only to the page."""

    facts: Result
    pictures: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What a user may change in a preset. None keeps the preset's own."""

    epochs: int | None = None
    optimiser: str | None = None
    components: int | None = None

    def __post_init__(self) -> None:
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"training takes 1 or more epochs, not {self.epochs}")


def refuse(given: Mapping[str, Any], what: str) -> None:
    """An option that cannot take effect is an error, never ignored."""
    for name, value in given.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}")


class Kind(Protocol[Trained]):
    """Its report template is `reporting/templates/<name of the kind>.html`."""

    trained_type: type[Trained]
    needs_labels: bool

    def settings(self, preset: str, choices: Choices) -> Any:
        """A dataclass of all that training depends on, besides the data and the seed."""

    def train(self, digits: Digits, settings: Any, seed: int, progress: Progress) -> Trained: ...

    def check_export(self, **options: Any) -> None: ...

    def export(self, trained: Trained, **options: Any) -> IntegerModel: ...

    def score(self, trained: Trained, model: IntegerModel, test: Digits) -> dict[str, float]:
        """The integer model's headline figures."""

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        """The columns that `predict` writes, `prediction` first."""

    def section(self, evidence: Evidence[Trained]) -> Section: ...
