"""What a user says about their data."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationInfo, field_validator

from shiftpair_golden.errors import require
from shiftpair_golden.options.base import Options, flag, option

EVERY_TARGET = ""

Names = str | Sequence[str] | None
Levels = int | tuple[str, ...]
"""How many levels to cut a target into, or the levels themselves, lowest first."""


def as_names(given: Names) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int | float) else given or ()))


def names_in(given: Names) -> tuple[str, ...]:
    """Names from "a,b", or from a list of such. A name with a comma in it is quoted."""
    records = csv.reader(
        [" ".join(part.splitlines()) for part in as_names(given)], skipinitialspace=True
    )
    return tuple(name.strip() for record in records for name in record)


def _picture_size(given: Any, info: ValidationInfo) -> str:
    """From "96x128", or a pair of numbers."""
    text = "x".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    fits = re.fullmatch(r"[1-9]\d{0,4}x[1-9]\d{0,4}", text)
    require(fits, f"{flag(str(info.field_name))} is rows by columns, as in 96x128; not {given!r}")
    return text


NameList = Annotated[tuple[str, ...], BeforeValidator(as_names)]


class CellOptions(Options):
    """Those that prediction takes too."""

    panel = "Data"

    decimal: Literal["point", "comma"] | None = option(
        None, "MARK", "'point' or 'comma'. The other marks thousands.", "from the cells"
    )
    missing: NameList = option((), "VALUES", "What else stands for no value, such as -9999.")


class DataOptions(CellOptions):
    target: NameList = option((), "COLUMNS", "What to predict, with commas between.")
    levels: dict[str, Levels] = option(
        {}, "LEVELS", "Lowest first, as low,medium,high; a count; or TARGET=LEVELS."
    )
    test: str | Path | None = option(
        None, "DATA", "Data to test on.", "DATA's test part, or a sixth"
    )
    time: str | None = option(None, "COLUMN", "When each row was taken. The latest are held out.")
    group: str | None = option(None, "COLUMN", "Whose each row is. Whole groups are held out.")
    window: int | None = option(
        None, "N", "DATA is a recording, and a sample is so many of its instants.", ge=2, le=65_536
    )
    hop: int | None = option(
        None, "N", "Instants from one window to the next.", "half a window", ge=1, le=1 << 24
    )
    split: Literal["random", "ordered"] | None = option(
        None,
        "WAY",
        "'ordered' holds out the last rows of a recording; 'random' any rows, even equal ones.",
        "from the rows",
    )
    ignore: NameList = option((), "COLUMNS", "Columns to leave out.")
    keep: NameList = option((), "COLUMNS", "Inputs that look like counters or times.")
    categorical: NameList = option((), "COLUMNS", "Columns whose numbers are only names.")
    drop_incomplete: bool = option(False, "", "Leave out the rows that lack a value.")
    keep_extremes: bool = option(False, "", "Values far from all others are real.")
    pictures: Literal["ink", "pixels"] | None = option(
        None, "WAY", "Read them as 'ink' or as 'pixels'.", "whichever suits them"
    )
    picture_size: Annotated[str, BeforeValidator(_picture_size)] | None = option(
        None, "SIZE", "Scale pictures to these rows and columns, as 96x128.", "their own"
    )
    box: Annotated[str, BeforeValidator(_picture_size)] | None = option(
        None, "SIZE", "The core takes binary pictures of this size, and boxes and scales their ink."
    )

    @field_validator("levels", mode="before")
    @classmethod
    def _by_target(cls, given: Any, info: ValidationInfo) -> dict[str, Levels]:
        targets = info.data.get("target", ())
        return _levels_by_target(given, names_in(targets) + targets)


def _levels_by_target(given: Any, targets: Sequence[str]) -> dict[str, Levels]:
    """From a count, "a,b,c", a list of levels, "TARGET=a,b,c" or a list of those, or a mapping."""
    if isinstance(given, Mapping):
        for name in given:
            require(
                name in (*targets, EVERY_TARGET),
                f"levels are given for {name!r}, which is not a target",
            )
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
