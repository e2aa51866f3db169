"""The members of a family: a ladder of sizes, each at a few precisions."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from shiftpair.files import digest
from shiftpair.kinds.kind import Member, Trainer
from shiftpair.options import FAMILY_LETTERS
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.options.layers import CHOSEN, layers_text, parse_layers, tidy_layers
from shiftpair_golden.options.training import hidden_widths
from shiftpair_golden.training.architecture import WIDTHS, input_shape, usual_layers

MAX_MEMBERS = 1_000
_KIND_OF_NETWORK = {"hidden", "layers", "activation", "preset", "area"}
_NOT_FOR_AREA = ("layers", "output_levels", "weight_bits")


def family(trainer: Trainer, data: Dataset, options: Mapping[str, Any]) -> dict[str, Member]:
    """The members by name. Each of `options` replaces the family's own values for it.

    An option in `FAMILY_LETTERS` may be a list, and every combination of such lists is a member.
    """
    lists = {name: _values(name, value) for name, value in options.items() if value is not None}
    if trainer.areas and "area" not in lists and _suits_area(data, lists):
        lists["area"] = [0, *trainer.areas]
    count = prod(map(len, lists.values()))
    require(count <= MAX_MEMBERS, f"a family has up to {MAX_MEMBERS:,} members, not {count:,}")
    usual, members = _usual(trainer, data, lists), []
    for values in product(*lists.values()):
        asked = dict(zip(lists, values, strict=True))
        area = asked.pop("area", 0)
        if asked.get("layers") in CHOSEN and not area:
            del asked["layers"]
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


def convolves(trainer: Trainer, options: Mapping[str, Any]) -> bool:
    """Whether every member takes convolutions on pictures, and so can take them whole."""
    names = _KIND_OF_NETWORK & trainer.options.model_fields.keys()
    lists = {name: _values(name, options[name]) for name in names if options.get(name) is not None}
    asked = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
    return all(trainer.options.of(**each).convolves for each in asked)


def _sizes(trainer: Trainer, data: Dataset, lists: Mapping[str, list[Any]]) -> list[Member]:
    stated = lists.get("layers", [])
    if not set(stated) <= set(CHOSEN) or len(stated) > 1:
        for word in set(stated) & set(CHOSEN):
            raise InputError(f"--layers {word} is a family of its own. Give no other --layers")
        return [{}]
    asked = {name: each if name in FAMILY_LETTERS else each[0] for name, each in lists.items()}
    if not convolves(trainer, asked) or (data.encoding == "table" and not stated):
        return trainer.sizes(data)
    shape = input_shape(data, stated or ["conv"])
    return [{"layers": layers_text(usual_layers(shape, each))} for each in WIDTHS[:-2:2]]


def _usual(trainer: Trainer, data: Dataset, lists: Mapping[str, list[Any]]) -> list[Member]:
    members = [size | bits for size in _sizes(trainer, data, lists) for bits in trainer.precisions]
    for member in members if data.encoding == "raster" else ():
        member.pop("input_bits", None)
    return members


def _values(name: str, value: Any) -> list[Any]:
    listed = name in FAMILY_LETTERS and isinstance(value, Sequence) and not isinstance(value, str)
    values = list(value) if listed else [value]
    require(values, f"give {name} one value or more")
    if name == "hidden":
        return [",".join(map(str, hidden_widths(each))) or "none" for each in values]
    return list(map(tidy_layers, values)) if name == "layers" else values


def _name(member: Member) -> str:
    if "layers" in member:
        # The whole text would be too long for the name of a folder.
        units = [each.units for each in parse_layers(member["layers"]) if each.units][:6]
        mark = digest(member["layers"].encode())[:6]
        member = member | {"layers": f"{','.join(map(str, units))}_{mark}"}
    parts = (f"{letter}{member[name]}" for name, letter in FAMILY_LETTERS.items() if name in member)
    return "-".join(parts).replace(",", "x").replace("+", "")
