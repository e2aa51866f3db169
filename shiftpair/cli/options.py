"""Each command's flags, made from its steps' options. None leaves the API's default in force."""

from collections.abc import Collection, Mapping
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Option, Typer
from typer.main import get_command

from shiftpair.options import (
    FAMILY_LETTERS,
    KIND_OPTIONS,
    ExploreOptions,
    ProveOptions,
    RunOptions,
    SimulationOptions,
    SizingOptions,
    UntilOptions,
    VerifyOptions,
)
from shiftpair_golden.options.base import Options, flag, option
from shiftpair_golden.options.data import CellOptions, DataOptions
from shiftpair_golden.options.export import (
    ImportedExport,
)
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_hw.options import BoardOptions, CoreOptions, SynthOptions

_TRAINING = {kind: each["options"] for kind, each in KIND_OPTIONS.items()}
_EXPORTS = {kind: each["export_options"] for kind, each in KIND_OPTIONS.items()}

Flags = dict[str, Any]


def parameters_of(command: str) -> list[Any]:
    """Typer makes parameters only from a function's signature, so this one stands in."""
    flags = _COMMANDS[command] | _JSON

    def stand_in() -> None: ...

    vars(stand_in)["__signature__"] = Signature(
        [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=flags[name])
            for name in flags
        ]
    )
    stand_in.__annotations__ = flags
    (lone := Typer(add_completion=False)).command(add_help_option=False)(stand_in)
    return get_command(lone).params


def _flags(model: type[Options], *, but: Collection[str] = ()) -> Flags:
    return _by_kind({"": model}, but=but)


def _by_kind(
    models: Mapping[str, type[Options]], *, but: Collection[str] = (), lists: Collection[str] = ()
) -> Flags:
    """The help of a flag that only some kinds take names them. Those in `lists` may be repeated."""
    found = {}
    for model in models.values():
        for name in model.model_fields.keys() - but:
            kinds = [kind for kind, each in models.items() if name in each.model_fields]
            only = f" For {', '.join(kinds)}." if len(kinds) < len(models) else ""
            panel = None if name == "seed" else model.panel
            found[name] = _flag(name, model.model_fields[name], only, panel, name in lists)
    order = [name for model in models.values() for name in model.model_fields]
    return {name: found[name] for name in order if name in found}


def _flag(name: str, field: FieldInfo, only: str, panel: str | None, repeated: bool) -> Any:
    extra: Any = field.json_schema_extra
    value, spelling = _value_type(field.annotation), flag(name)
    if field.annotation == bool | None:
        spelling += f"/--no-{spelling[2:]}"
    plain = value is not bool and isinstance(field.default, int | float | str)
    typed = Option(
        spelling,
        help=f"{field.description}{' Repeat it to try several.' * repeated}{only}",
        metavar=extra["metavar"] or None,
        show_default=extra["shown"] or (plain and str(field.default)),
        rich_help_panel=panel,
    )
    return Annotated[(list[value] if repeated else value) | None, typed]  # type: ignore[valid-type]


def _value_type(annotation: Any) -> Any:
    """What typer is to make of the text. The options' model parses all that is less plain."""
    if get_origin(annotation) in (tuple, dict):
        return list[str]
    if get_origin(annotation) is Literal:
        return type(get_args(annotation)[0])
    if type(None) in get_args(annotation):
        return _value_type(get_args(annotation)[0])
    return annotation if annotation in (bool, int, float, Path) else str


class _Writing(Options):
    force: bool = option(False, "", "Replace files of shiftpair's that you have edited.")


_JSON = {
    "as_json": Annotated[bool | None, Option("--json", help="Print the result as one JSON object.")]
}
_FORCE, _DATA, _EXPORT = _flags(_Writing), _flags(DataOptions), _by_kind(_EXPORTS)
_LATER = _flags(CoreOptions) | _flags(SimulationOptions) | _flags(UntilOptions) | _FORCE
_IMPORT = _flags(DataOptions, but=["categorical", "picture_size", "box", "window", "hop"])
_IMPORT |= _flags(ImportOptions) | _flags(ImportedExport)
_FAMILY = _by_kind(_TRAINING, but=["like"], lists=FAMILY_LETTERS)
_COMMANDS = {
    "build": _DATA | _by_kind(_TRAINING) | _EXPORT | _LATER,
    "import": _IMPORT | _LATER,
    "train": _DATA | _by_kind(_TRAINING) | _flags(SizingOptions) | _FORCE,
    "export": _EXPORT | _FORCE,
    "predict": _flags(CellOptions) | _FORCE,
    "verilog": _flags(CoreOptions) | _FORCE,
    "verify": _flags(VerifyOptions) | _FORCE,
    "prove": _flags(ProveOptions) | _FORCE,
    "synth": _flags(SynthOptions) | _FORCE,
    "board": _flags(BoardOptions) | _FORCE,
    "run": _flags(RunOptions),
    "table": {},
    "report": _FORCE,
    "update": _flags(UntilOptions) | _FORCE,
    "explore": _DATA | _FAMILY | _EXPORT | _flags(ExploreOptions) | _FORCE,
}
