"""The base of every step's options. Flags, keywords and estimator parameters follow from these."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from shiftpair_golden.errors import InputError


def option(default: Any, metavar: str, text: str, shown: str = "", **limits: Any) -> Any:
    """A field with its help. `shown` describes a default that is not simply `default`."""
    extra = {"metavar": metavar, "shown": shown}
    return Field(default, description=text, json_schema_extra={**extra}, **limits)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Options(BaseModel):
    """`panel` is the heading that `--help` shows them under."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
    panel: ClassVar[str | None] = None

    def __init__(self, /, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise InputError(self._explain(error.errors()[0])) from None

    @classmethod
    def of(cls, what: str = "this step", /, **options: Any) -> Self:
        """None leaves a default in force. An option that `what` lacks is an error."""
        stated = {name: value for name, value in options.items() if value is not None}
        for name in sorted(stated.keys() - cls.model_fields.keys()):
            raise InputError(f"{flag(name)} does not apply to {what}")
        return cls(**stated)

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Move this model's own options out of `options`."""
        return cls.of(**{name: options.pop(name) for name in cls.model_fields if name in options})

    @property
    def stated(self) -> dict[str, Any]:
        """What the user gave, as JSON holds it."""
        return self.model_dump(mode="json", exclude_unset=True, fallback=str)

    def with_defaults(self, **defaults: Any) -> Self:
        """A preset: `defaults` stand where the user stated nothing."""
        unstated = {name: defaults[name] for name in defaults.keys() - self.model_fields_set}
        return self.model_copy(update=unstated)

    def refuse(self, what: str, *names: str) -> None:
        """An option that cannot take effect is an error, never ignored."""
        for name in names:
            if name in self.model_fields_set:
                raise InputError(f"{flag(name)} does not apply to {what}")

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
        name = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            return f"there is no option {name!r}"
        limits = cls.model_fields[name].metadata
        low = [each.ge for each in limits if hasattr(each, "ge")]
        high = [each.le for each in limits if hasattr(each, "le")]
        allowed = fault["msg"].removeprefix("Input should be ")
        if low and fault["type"] in ("greater_than_equal", "less_than_equal"):
            allowed = f"{low[0]:,} to {high[0]:,}" if high else f"{low[0]:,} or more"
        return f"{flag(name)} is {allowed}, not {fault['input']!r}"
