"""What a user says about their data."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from shiftpair_golden.data.digits import Digits
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import InputError, choose, listed, require

USUAL_TARGETS = ("target", "label", "class")
EVERY_TARGET = ""
DECIMAL_MARKS = {"point": ".", "comma": ","}
_NOT_OPTIONS = ("targets", "targets_are", "like")
_OF_THE_MODEL = ("levels", "ignore", "keep", "categorical", "pictures")

Names = str | Sequence[str] | None
Levels = int | tuple[str, ...]
"""How many levels to cut a target into, or the levels themselves, lowest first."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """`levels` is keyed by target.

    Targets are `ordered` quantities, `classes` with no order, or `either`: numbers or any words.
    With `like`, the data is read into the columns, categories and picture of those samples.
    """

    targets: tuple[str, ...] = ()
    levels: Mapping[str, Levels] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    time: str | None = None
    group: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    drop_incomplete: bool = False
    keep_extremes: bool = False
    pictures: str | None = None
    targets_are: Literal["ordered", "classes", "either"] = "ordered"
    like: Digits | Rows | None = None

    def __post_init__(self) -> None:
        if self.pictures is not None:
            choose("way to read pictures", self.pictures, dict.fromkeys(["ink", "pixels"]))
        if self.decimal is not None:
            choose("decimal mark", self.decimal, DECIMAL_MARKS)

    @classmethod
    def of(cls, target: Names = None, levels: Any = None, **options: Any) -> Self:
        """From options as a user writes them. None leaves the default in force."""
        targets = as_names(target)
        lists = {each.name for each in fields(cls) if each.default == ()}
        given: dict[str, Any] = {
            name: as_names(value) if name in lists else value
            for name, value in options.items()
            if value is not None
        }
        by_target = _levels_by_target(levels, names_in(targets) + targets)
        return cls(targets=targets, levels=by_target, **given)

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Move the options that are about the data out of `options`."""
        own = ["target", *(each.name for each in fields(cls) if each.name not in _NOT_OPTIONS)]
        return cls.of(**{name: options.pop(name) for name in own if name in options})

    @property
    def stated(self) -> dict[str, Any]:
        """The options that the user gave."""
        options = {"target": self.targets} | vars(self)
        return {name: each for name, each in options.items() if each and name not in _NOT_OPTIONS}

    @property
    def stated_of_model(self) -> dict[str, Any]:
        """Those that shape a model's inputs and levels. The others say how to read one file."""
        return {name: each for name, each in self.stated.items() if name in _OF_THE_MODEL}

    @property
    def imported(self) -> bool:
        """Whether the data is for a finished network, which has settled what its inputs are."""
        return self.targets_are == "either"

    @property
    def wanted(self) -> tuple[str, ...]:
        """Names that the header should have."""
        if isinstance(self.like, Rows):
            return tuple(target.name for target in self.like.targets)
        return self.targets + names_in(self.targets) or USUAL_TARGETS

    def target_names(self, source: str, header: Sequence[str]) -> tuple[str, ...]:
        usual = tuple(name for name in header if name.lower() in USUAL_TARGETS)
        if not self.targets and len(usual) != 1:
            named = listed(filter(None, header))
            raise InputError(f"say with --target what to predict. {source} has {named}")
        return columns_in(self.targets, header) or usual

    def levels_of(self, target: str) -> Levels:
        own = (given for name, given in self.levels.items() if name.lower() == target.lower())
        return next(own, self.levels.get(EVERY_TARGET, ()))

    def words(self, target: str) -> tuple[str, ...]:
        """The target's stated levels, if they are labels and not places on a scale."""
        given = self.levels_of(target)
        if isinstance(given, int):
            return ()
        return given if self.targets_are == "classes" or not all(map(_is_number, given)) else ()


def as_names(given: Names) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int | float) else given or ()))


def names_in(given: Names) -> tuple[str, ...]:
    """Names from "a,b", or from a list of such. A name with a comma in it is quoted."""
    records = csv.reader(
        [" ".join(part.splitlines()) for part in as_names(given)], skipinitialspace=True
    )
    return tuple(name.strip() for record in records for name in record)


def columns_in(given: Sequence[str], header: Sequence[str]) -> tuple[str, ...]:
    """Like `names_in`, but a column's whole name is never cut at its commas."""
    return tuple(name for part in given for name in ([part] if part in header else names_in(part)))


def _levels_by_target(given: Any, targets: Sequence[str]) -> dict[str, Levels]:
    """From a count, "a,b,c", a list of levels, "TARGET=a,b,c" or a list of those, or a mapping."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        for name in given:
            require(name in targets, f"levels are given for {name!r}, which is not a target")
        return {name: _levels(each) for name, each in given.items()}
    parts = [str(given)] if isinstance(given, str | int) else list(map(str, given))
    owners = [next((t for t in targets if part.startswith(f"{t}=")), None) for part in parts]
    if not all(owners):
        return {EVERY_TARGET: _levels(parts[0] if len(parts) == 1 else parts)}
    return {
        str(owner): _levels(part.removeprefix(f"{owner}="))
        for owner, part in zip(owners, parts, strict=True)
    }


def _levels(given: Any) -> Levels:
    levels = names_in(str(given)) if isinstance(given, str | int) else tuple(map(str, given))
    count = int(levels[0]) if len(levels) == 1 and levels[0].isdecimal() else len(levels)
    require(2 <= count <= 256, f"a target has 2 to 256 levels, not {count}")
    return count if len(levels) == 1 else levels


def _is_number(text: str) -> bool:
    try:
        return abs(float(text)) < float("inf")
    except ValueError:
        return False
