"""What turns a unit's integer sum into a small unsigned code."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from shiftpair_golden.archive import Frozen
from shiftpair_golden.errors import require

SUM_BITS = 48
"""The widest sum, sign included. Float64 holds it exactly."""

Code = Annotated[int, Field(ge=0, le=255)]
Sum = Annotated[int, Field(ge=-(1 << SUM_BITS - 1), lt=1 << SUM_BITS - 1)]


class Table(Frozen):
    """`entries[clamp((sum >> shift) - first, 0, len(entries) - 1)]`. The shift rounds down."""

    kind: Literal["table"] = "table"
    shift: int = Field(ge=0, lt=SUM_BITS)
    first: Sum
    entries: tuple[Code, ...] = Field(min_length=1, max_length=4096)

    @property
    def top(self) -> int:
        """The greatest code."""
        return max(self.entries)


class Comparators(Frozen):
    """The number of `thresholds` that the sum reaches (sum >= threshold)."""

    kind: Literal["comparators"] = "comparators"
    thresholds: tuple[Sum, ...] = Field(min_length=1, max_length=255)

    @model_validator(mode="after")
    def _check(self) -> Self:
        rising = all(low <= high for low, high in pairwise(self.thresholds))
        require(rising, f"thresholds must not fall: {self.thresholds}")
        return self

    @property
    def top(self) -> int:
        """The greatest code."""
        return len(self.thresholds)


class NearBest(Frozen):
    """1 where a sum is at most `gap` below the greatest sum of its layer: Grim's binary feature."""

    kind: Literal["near best"] = "near best"
    gap: Sum = Field(ge=0)

    @property
    def top(self) -> int:
        """The greatest code."""
        return 1


Activation = Annotated[Table | Comparators | NearBest, Field(discriminator="kind")]
