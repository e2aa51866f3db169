"""What turns the layers' values into a result."""

from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from shiftpair_golden.archive import Value, require
from shiftpair_golden.arrays import Floats, Integers


class Quantity(Value):
    """An ordinal quantity. Its integer level v stands for the real value `offset + scale * v`."""

    name: str
    levels: tuple[int, ...] = Field(min_length=2, max_length=256)
    scale: FiniteFloat = 1.0
    offset: FiniteFloat = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(min(self.steps) > 0, f"the levels of {self.name!r} must rise: {self.levels}")
        require(max(map(abs, self.levels)) < 1 << 24, "a level has at most 24 bits")
        return self

    @property
    def steps(self) -> tuple[int, ...]:
        """v_j+1 - v_j, one for each output."""
        return tuple(high - low for low, high in pairwise(self.levels))


class ThermometricHead(Value):
    """Eq. (4) in fixed point. Output j gives g_j = 2^k f_j, with k = `probability_bits`.

    With F = `fraction_bits`, start from M = 0 and take, for j = n .. 1,
    `M = (g_j * (M + (step_j << F))) >> k`. The shift rounds down, and drops nothing when F >= k n.
    The mean is `M + (v_1 << F)`. The level is the index of the nearest v_j, and a tie goes up.
    """

    kind: Literal["thermometric"] = "thermometric"
    probability_bits: int = Field(ge=1, le=4)
    fraction_bits: int = Field(ge=0, le=32)
    quantities: tuple[Quantity, ...] = Field(min_length=1)

    @property
    def sizes(self) -> list[int]:
        """The number of outputs of each quantity."""
        return [len(quantity.steps) for quantity in self.quantities]

    def real_values(self, means: Integers) -> Floats:
        """What (samples, quantities) fixed-point means stand for."""
        scale, offset = np.array([(each.scale, each.offset) for each in self.quantities]).T
        values: Floats = offset + np.ldexp(scale, -self.fraction_bits) * means
        return values


class DecisionHead(Value):
    """The first layer's sums are the scores of components, and component m is of `classes[m]`.

    The winning component has the greatest score. The margin is its lead over the best component of
    any other class, and a margin under `reject_below` sets the reject flag. With one layer the
    class is the winner's. With more, it is the last layer's unit with the greatest sum. Every tie
    goes to the earlier unit. With `features`, the result also carries the first layer's codes.
    """

    kind: Literal["decision"] = "decision"
    labels: tuple[str, ...]
    classes: tuple[int, ...]
    reject_below: int = Field(ge=0)
    features: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.labels) >= 2, "a decision needs two or more classes")
        require(set(self.classes) == set(range(len(self.labels))), "every class needs a component")
        return self


Head = Annotated[ThermometricHead | DecisionHead, Field(discriminator="kind")]
