"""The options of training, of which each kind takes some."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shiftpair_golden.data.request import names_in
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.model.shift_pairs import check_weight_bits
from shiftpair_golden.ordinal.targets import check_spacing
from shiftpair_golden.training.hidden import curve_named
from shiftpair_golden.training.shape import Shape

SHAPE = ("hidden", "hidden_bits", "activation", "output_levels", "weight_bits")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What a user may change in a preset. None keeps the preset's own."""

    epochs: int | None = None
    optimiser: str | None = None
    components: int | None = None
    hidden: str | int | Sequence[int] | None = None
    hidden_bits: int | None = None
    activation: str | None = None
    output_levels: int | None = None
    weight_bits: int | None = None
    input_bits: int | None = None
    spacing: str | None = None
    area: float | None = None
    terms: int | None = None

    def __post_init__(self) -> None:
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"training takes 1 or more epochs, not {self.epochs}")
        check_weight_bits(8 if self.weight_bits is None else self.weight_bits)
        check_spacing(self.spacing)
        require(0 <= (self.area or 0) <= 1_000, f"--area is 0 to 1000, as in 0.1; not {self.area}")

    def shaped(self, shape: Shape) -> Shape:
        changes: dict[str, Any] = {
            "hidden": None if self.hidden is None else widths_in(self.hidden),
            "hidden_bits": self.hidden_bits,
            "curve": None if self.activation is None else curve_named(self.activation),
            "output_levels": self.output_levels,
            "weight_bits": self.weight_bits,
        }
        return replace(shape, **given(changes))


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def refuse(options: Mapping[str, Any], what: str, *, but: Sequence[str] = ()) -> None:
    """An option that cannot take effect is an error, never ignored."""
    for name in given(options):
        if name not in but:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}")


def widths_in(hidden: str | int | Sequence[int]) -> tuple[int, ...]:
    texts = names_in(str(hidden)) if isinstance(hidden, str | int) else tuple(map(str, hidden))
    if texts == ("none",):
        return ()
    whole = all(text.isdecimal() for text in texts)
    require(whole, f"--hidden lists each layer's units, as in 64,32, or is 'none'; not {hidden!r}")
    return tuple(map(int, texts))
