"""The members of a family: a ladder of sizes, each at a few precisions."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from shiftpair.kinds.choices import given, widths_in
from shiftpair_golden.data.loading import Samples
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import require

Member = dict[str, Any]
"""Options of `train`."""

MOST_MEMBERS = 1_000
LETTERS = {
    "hidden": "h",
    "components": "c",
    "input_bits": "i",
    "hidden_bits": "b",
    "output_levels": "l",
    "weight_bits": "w",
    "area": "a",
}
"""The options that a family varies, and what stands for each in a member's name."""

_HIDDEN = {"ordinal": ["8", "16", "16,8", "32,16", "64,32"], "kl": ["32", "64", "128"]}
_COMPONENTS_A_CLASS = (1, 2, 4, 8, 16)
_PRECISIONS: dict[str, list[Member]] = {
    "ordinal": [
        {"input_bits": 5, "hidden_bits": 3, "output_levels": 5, "weight_bits": 3},
        {"input_bits": 6, "hidden_bits": 4, "output_levels": 9, "weight_bits": 4},
        {"input_bits": 8, "hidden_bits": 8, "output_levels": 17, "weight_bits": 8},
    ],
    "kl": [
        {"hidden_bits": 2, "output_levels": 3, "weight_bits": 4},
        {"hidden_bits": 2, "output_levels": 3, "weight_bits": 8},
        {"hidden_bits": 4, "output_levels": 9, "weight_bits": 4},
    ],
    "mixture": [{"weight_bits": bits} for bits in (3, 4, 8)],
}
_AREAS = (0.01, 0.03, 0.1, 0.3, 1.0)
_NOT_FOR_AREA = ("output_levels", "weight_bits")


def family(
    kind: str, samples: Samples, options: Mapping[str, Any], preset: str = "default"
) -> dict[str, Member]:
    """The members by name. Each of `options` replaces the family's own values for it.

    An option in `LETTERS` may be a list, and every combination of such lists is a member.
    """
    lists = {name: _values(name, value) for name, value in given(options).items()}
    if kind == "ordinal" and "area" not in lists and _suits_area(samples, lists, preset):
        lists["area"] = [0, *_AREAS]
    count = prod(map(len, lists.values()))
    require(count <= MOST_MEMBERS, f"a family has up to {MOST_MEMBERS:,} members, not {count:,}")
    usual, members = _usual(kind, samples), []
    for values in product(*lists.values()):
        asked = dict(zip(lists, values, strict=True))
        area = asked.pop("area", 0)
        if not area and any(lists.get("area", ())):
            asked.pop("terms", None)
        # Training for area chooses its own size and precisions.
        members += [asked | {"area": area}] if area else [each | asked for each in usual]
    return {_name(member): member for member in members}


def _suits_area(samples: Samples, lists: Mapping[str, list[Any]], preset: str) -> bool:
    """On pictures it would take far longer than all the other members."""
    table = isinstance(samples, Rows) and samples.encoding == "table"
    relu = preset == "default" and lists.get("activation", ["relu"]) == ["relu"]
    return table and relu and not any(name in lists for name in _NOT_FOR_AREA)


def _usual(kind: str, samples: Samples) -> list[Member]:
    sizes: list[Member]
    if kind in _HIDDEN:
        sizes = [{"hidden": hidden} for hidden in _HIDDEN[kind]]
    else:
        classes = len(np.unique(np.asarray(samples.labels)))
        sizes = [{"components": classes * each} for each in _COMPONENTS_A_CLASS]
    members = [size | precision for size in sizes for precision in _PRECISIONS[kind]]
    if isinstance(samples, Rows) and samples.encoding == "raster":
        return [given(member | {"input_bits": None}) for member in members]
    return members


def _values(name: str, value: Any) -> list[Any]:
    listed = name in LETTERS and isinstance(value, Sequence) and not isinstance(value, str)
    values = list(value) if listed else [value]
    require(values, f"give {name} one value or more")
    if name == "hidden":
        return [",".join(map(str, widths_in(each))) or "none" for each in values]
    return values


def _name(member: Member) -> str:
    parts = (f"{letter}{member[name]}" for name, letter in LETTERS.items() if name in member)
    return "-".join(parts).replace(",", "x").replace("+", "")
