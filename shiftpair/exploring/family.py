"""The members of a family: a ladder of sizes, each at a few precisions."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from shiftpair.kinds.kind import Member, Trainer
from shiftpair.options import FAMILY_LETTERS
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import require
from shiftpair_golden.options.training import hidden_widths

MAX_MEMBERS = 1_000
_AREAS = (0.01, 0.03, 0.1, 0.3, 1.0)
_NOT_FOR_AREA = ("output_levels", "weight_bits")


def family(trainer: Trainer, data: Dataset, options: Mapping[str, Any]) -> dict[str, Member]:
    """The members by name. Each of `options` replaces the family's own values for it.

    An option in `FAMILY_LETTERS` may be a list, and every combination of such lists is a member.
    """
    lists = {name: _values(name, value) for name, value in options.items() if value is not None}
    if "area" in trainer.options.model_fields.keys() - lists and _suits_area(data, lists):
        lists["area"] = [0, *_AREAS]
    count = prod(map(len, lists.values()))
    require(count <= MAX_MEMBERS, f"a family has up to {MAX_MEMBERS:,} members, not {count:,}")
    usual, members = _usual(trainer, data), []
    for values in product(*lists.values()):
        asked = dict(zip(lists, values, strict=True))
        area = asked.pop("area", 0)
        if not area and any(lists.get("area", ())):
            asked.pop("terms", None)
        # Training for area chooses its own size and precisions.
        members += [asked | {"area": area}] if area else [each | asked for each in usual]
    return {_name(member): member for member in members}


def _suits_area(data: Dataset, lists: Mapping[str, list[Any]]) -> bool:
    """On pictures it would take far longer than all the other members."""
    usual = {"preset": ["default"], "activation": ["relu"]}
    relu = all(lists.get(name, values) == values for name, values in usual.items())
    return data.encoding == "table" and relu and not any(name in lists for name in _NOT_FOR_AREA)


def _usual(trainer: Trainer, data: Dataset) -> list[Member]:
    members = [size | bits for size in trainer.sizes(data) for bits in trainer.precisions]
    for member in members if data.encoding == "raster" else ():
        member.pop("input_bits", None)
    return members


def _values(name: str, value: Any) -> list[Any]:
    listed = name in FAMILY_LETTERS and isinstance(value, Sequence) and not isinstance(value, str)
    values = list(value) if listed else [value]
    require(values, f"give {name} one value or more")
    if name == "hidden":
        return [",".join(map(str, hidden_widths(each))) or "none" for each in values]
    return values


def _name(member: Member) -> str:
    parts = (f"{letter}{member[name]}" for name, letter in FAMILY_LETTERS.items() if name in member)
    return "-".join(parts).replace(",", "x").replace("+", "")
