"""The options of an export, for each kind of model."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from shiftpair_golden.errors import InputError, require
from shiftpair_golden.options.base import Options, option

USUAL_FALSE_ALARM_PCT = 1


def _priors(given: Any) -> Any:
    """From "equal", "trained", "ok=9,fault=1", or a mapping."""
    if given in ("equal", "trained"):
        return given
    try:
        stated = isinstance(given, str)
        pairs = [part.rsplit("=", 1) for part in given.split(",")] if stated else given.items()
        priors = {str(label).strip(): float(prior) for label, prior in pairs}
    except ValueError, TypeError, AttributeError:
        priors = {}
    if not priors or not all(0 < prior < float("inf") for prior in priors.values()):
        raise InputError(
            "--priors is 'equal', 'trained', or a positive number for each class, as in "
            f"ok=9,fault=1; not {given!r}"
        )
    return priors


class ExportOptions(Options):
    panel = "Results"

    reject_pct: float = option(5, "PERCENT", "Share of samples to flag as doubtful.", ge=0, lt=100)
    accept_poor: bool = option(
        False, "", "Go on with a model that fails its checks, such as against the constant answer."
    )

    def for_area(self) -> Self:
        """With the defaults of a model that was trained for area."""
        return self


class OrdinalExport(ExportOptions):
    variance: bool | None = option(
        None, "", "Give the variance and a reject flag.", "on above 3 output levels"
    )


class ClassExport(ExportOptions):
    priors: Annotated[str | dict[str, float], BeforeValidator(_priors)] | None = option(
        None,
        "PRIORS",
        "How the decision weighs classes: 'equal', 'trained', or as in ok=9,fault=1.",
        "equal if a class is rare",
    )
    false_alarm_pct: float | None = option(
        None, "PERCENT", "Of two classes: the share of normal samples to alarm on.", gt=0, lt=100
    )
    alarm: str | None = option(None, "CLASS", "The class that is an alarm.", "a much rarer one")
    margin: bool | None = option(
        None, "", "Give a class's margin and the reject flag.", "on, but off with --area"
    )

    def for_area(self) -> Self:
        """A margin takes more logic than the class itself, so it must be asked for."""
        return self.with_defaults(margin=bool(self.stated.get("reject_pct")))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.margin is False and self.stated.get("reject_pct"):
            raise InputError("--reject-pct needs --margin")
        if self.false_alarm_pct:
            self.refuse("a decision that --false-alarm-pct sets", "priors")
        else:
            require(self.alarm is None, "--alarm needs --false-alarm-pct")
        return self


class MixtureExport(ClassExport):
    rule: Literal["best", "features"] = option(
        "best", "NAME", "Class by the 'best' component, or by 'features'."
    )
    features: bool = option(False, "", "Put the binary features in the result.")

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if self.rule == "features":
            self.refuse("--rule features", "false_alarm_pct")
        return self


class AnomalyExport(ExportOptions):
    false_alarm_pct: float = option(
        USUAL_FALSE_ALARM_PCT,
        "PERCENT",
        "Share of normal samples to alarm on, where there are only those or two classes.",
        "1 for anomaly",
        gt=0,
        lt=100,
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.refuse("anomaly, whose flag is the alarm. Give --false-alarm-pct", "reject_pct")
        return self


class ImportedExport(OrdinalExport, ClassExport):
    """Which of these apply follows from the graph's head."""
