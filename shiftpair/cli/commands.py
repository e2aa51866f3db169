"""What the commands change in typer's classes."""

from functools import cached_property
from typing import Any

from typer.core import TyperCommand, TyperGroup, TyperOption


def _bare(parameters: list[Any]) -> list[Any]:
    """Typer shows `<bool>` beside a flag, its own --help too, as if the flag took a value."""
    for each in parameters:
        if isinstance(each, TyperOption) and each.is_flag:
            each.metavar = ""
    return parameters


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare(super().get_params(ctx))


class StepCommand(Command):
    """Its flags load on first use, so that `shiftpair --help` does not wait for pydantic."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._own: list[Any] = vars(self).pop("params")

    @cached_property
    def params(self) -> list[Any]:  # type: ignore[override]
        from shiftpair.cli.options import parameters_of

        return self._own + parameters_of(str(self.name))


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _bare(super().get_params(ctx))
