"""How a user's samples become the integer codes that a core takes."""

import math
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, FiniteFloat, model_validator

from shiftpair_golden.archive import Frozen, optional
from shiftpair_golden.errors import require
from shiftpair_golden.model.connections import TensorShape

RANGE_MARGIN = 0.1
MAX_RAW_BITS, MAX_BOX_SIDE = 24, 256


def _widened(low: float, high: float) -> tuple[float, float]:
    """Fresh samples fall a little outside the extremes of training, and are none the worse."""
    margin = RANGE_MARGIN * high - RANGE_MARGIN * low
    return low - margin, high + margin


class Scaled(Frozen):
    """One input: the straight lines through the points (`knots`, `codes`), rounded half up.

    A value outside the knots saturates at the first or the last code.
    """

    kind: Literal["scaled"] = "scaled"
    name: str
    knots: tuple[FiniteFloat, ...] = Field(min_length=2)
    codes: tuple[int, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.knots) == len(self.codes), f"{self.name!r} needs a code for each knot")
        rising = all(low < high for low, high in pairwise(self.knots))
        require(rising, f"the knots of {self.name!r} must rise")
        return self

    @property
    def size(self) -> int:
        return 1

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that is in the model's range."""
        return _widened(self.knots[0], self.knots[-1])


class Ramp(NamedTuple):
    """`base + ((value - start) * gain >> shift)`, with the value held to `length` past `start`.

    A gain is 0 to 7, which takes two adders. A negative shift is one to the left.
    """

    start: int
    length: int = 0
    base: int = 0
    gain: int = 0
    shift: int = 0

    @property
    def top(self) -> int:
        return self.base + (self.length * self.gain << max(0, -self.shift) >> max(0, self.shift))


class Shifted(Frozen):
    """One input, from a whole number: the last of the `ramps` that it reaches, or the first."""

    kind: Literal["shifted"] = "shifted"
    name: str
    ramps: tuple[Ramp, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        joined = all(a.start + a.length == b.start for a, b in pairwise(self.ramps))
        require(joined, f"each ramp of {self.name!r} must start where the one before ends")
        for each in self.ramps:
            sound = each.length >= 0 and 0 <= each.gain <= 7 and -16 <= each.shift <= 32
            require(sound, f"{self.name!r} cannot have the ramp {tuple(each)}")
        return self

    @property
    def size(self) -> int:
        return 1

    @property
    def codes(self) -> tuple[int, ...]:
        return tuple(code for each in self.ramps for code in (each.base, each.top))

    @property
    def limits(self) -> tuple[float, float]:
        return self.ramps[0].start, self.ramps[-1].start + self.ramps[-1].length


class OneHot(Frozen):
    """An input for each category: `hot` for the sample's own, and 0 for the others."""

    kind: Literal["one-hot"] = "one-hot"
    name: str
    categories: tuple[str, ...] = Field(min_length=1)
    hot: int

    @property
    def size(self) -> int:
        return len(self.categories)

    @property
    def codes(self) -> tuple[int, ...]:
        return (0, self.hot)

    @property
    def limits(self) -> None:
        return None


class Thermometer(Frozen):
    """An input for each threshold: 1 where `value >= threshold`.

    `span` is the least and the greatest value in training. A model without one has no range.
    """

    kind: Literal["thermometer"] = "thermometer"
    name: str
    thresholds: tuple[FiniteFloat, ...] = Field(min_length=1)
    span: tuple[FiniteFloat, FiniteFloat] | None = optional(None)

    @property
    def size(self) -> int:
        return len(self.thresholds)

    @property
    def codes(self) -> tuple[int, ...]:
        return (0, 1)

    @property
    def limits(self) -> tuple[float, float] | None:
        return _widened(*self.span) if self.span else None


Rule = Annotated[Scaled | Shifted | OneHot | Thermometer, Field(discriminator="kind")]


class FileCodes(Frozen):
    """A quantised file's own integer q, of this NumPy `type`, is the input `q - zero_point`."""

    type: Literal["int8", "uint8", "int16", "uint16"]
    zero_point: int


class Sliding(Frozen):
    """A sample is `length` instants of a recording, and the next one starts `hop` instants later.

    Instants are `period` apart, in the unit of the column `time`, or in seconds for dates and
    sound. No window crosses a gap in that column, or a change in the column `group`.
    """

    length: int = Field(ge=1)
    hop: int = Field(ge=1)
    period: float | None = Field(None, gt=0)
    time: str | None = None
    group: str | None = None


def values_in(bits: int, signed: bool) -> range:
    low = -(1 << bits - 1) if signed else 0
    return range(low, low + (1 << bits))


class Raw(Frozen):
    """The core takes an integer of `bits` for each rule, and makes the inputs itself.

    For the columns that are named in `whole`, that is the value. For any other it is a level, which
    the sender finds: the code, the number of thresholds reached, or the category's position.
    """

    bits: int = Field(ge=2, le=MAX_RAW_BITS)
    signed: bool
    whole: tuple[str, ...] = ()

    @property
    def values(self) -> range:
        return values_in(self.bits, self.signed)


class Box(Frozen):
    """The core takes a `picture` of 1 for ink, and scales the ink's box to the `raster` itself.

    Both are rows and columns. Of n rows, row i covers those of a box of h rows from `i * h // n` to
    below `(i + 1) * h // n`, and at least the first. Likewise the columns. A pixel of the raster is
    ink if any that it covers is, so that no stroke is lost.
    """

    picture: tuple[int, int]
    raster: tuple[int, int]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for sides in (self.picture, self.raster):
            fits = 2 <= min(sides) <= max(sides) <= MAX_BOX_SIDE
            require(fits, f"a boxed picture has 2 to {MAX_BOX_SIDE} rows and columns, not {sides}")
        return self


class Sent(NamedTuple):
    """A sample on the core's port: `groups` of `count` integers, each group from a new beat."""

    count: int  # type: ignore[assignment]
    bits: int
    signed: bool
    groups: int = 1

    @property
    def size(self) -> int:
        return self.count * self.groups

    @property
    def values(self) -> range:
        return values_in(self.bits, self.signed)


class InputFormat(Frozen):
    """`size` integers of `bits` bits each. `encoding` says what they are made from.

    A "table" has a rule in `columns` for each column that it uses, in the order of the inputs. With
    "pixels", the one rule there serves each byte of a `picture` in turn. Pixels run row by row
    from the top left, each as 1 grey byte or as red, green and blue. With "windows", the
    rules serve each instant of the `window` in turn, from the oldest. An imported model may take a
    column twice, and may have `file_codes`. With `raw` or `box`, the core has a front end, which
    makes the inputs from what is `sent`, and also slides the window.
    """

    size: int = Field(ge=1)
    bits: int = Field(ge=1, le=16)
    signed: bool = False
    encoding: Literal["codes", "raster", "normalised raster", "table", "pixels", "windows"] = (
        "codes"
    )
    columns: tuple[Rule, ...] = optional(())
    picture: TensorShape | None = optional(None)
    file_codes: FileCodes | None = optional(None)
    window: Sliding | None = optional(None)
    raw: Raw | None = optional(None)
    box: Box | None = optional(None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require((self.encoding == "pixels") == bool(self.picture), "only pixels have a picture")
        require(min(self.picture or [1]) >= 1, f"a picture cannot have the shape {self.picture}")
        require((self.encoding == "windows") == bool(self.window), "only windows have a window")
        made = sum(rule.size for rule in self.columns) * self.repeats
        wanted = self.size if self.encoding in ("table", "pixels", "windows") else 0
        require(made == wanted, f"the columns make {made} inputs, not {wanted}")
        require(not self.picture or len(self.columns) == 1, "all pixels share one rule")
        for rule in self.columns:
            fits = all(code in self.codes for code in rule.codes)
            require(fits, f"the codes of {rule.name!r} need more than {self.bits} bits")
            whole = bool(self.raw and rule.name in self.raw.whole)
            suits = isinstance(rule, Shifted | Thermometer) if whole else rule.kind != "shifted"
            require(suits, f"the {rule.kind} rule does not suit the numbers of {rule.name!r}")
        require(not self.raw or self.encoding in ("table", "windows"), "only columns can be raw")
        if self.box:
            fills = self.encoding == "raster" and math.prod(self.box.raster) == self.size
            require(fills and self.bits == 1, "a box is scaled to a raster of all the inputs")
        return self

    @property
    def has_front_end(self) -> bool:
        return bool(self.raw or self.box)

    @property
    def sent(self) -> Sent:
        if self.raw:
            return Sent(len(self.columns), self.raw.bits, self.raw.signed, self.repeats)
        if self.box:
            return Sent(math.prod(self.box.picture), 1, signed=False)
        return Sent(self.size, self.bits, self.signed)

    @property
    def repeats(self) -> int:
        """How many times a sample uses each rule."""
        return self.picture.size if self.picture else self.window.length if self.window else 1

    @property
    def codes(self) -> range:
        return values_in(self.bits, self.signed)

    @property
    def unit(self) -> float:
        """What one count is worth to a float network, so that inputs are about 1 in size."""
        return 1.0 if self.bits == 1 else 2.0 ** (2 * self.signed - self.bits)

    @property
    def takes_ink(self) -> bool:
        return self.encoding in ("raster", "normalised raster")
