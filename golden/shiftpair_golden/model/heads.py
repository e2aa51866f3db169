"""What turns the layers' values into a result."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Protocol, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from shiftpair_golden.archive import Frozen, optional
from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.errors import require
from shiftpair_golden.model.activations import Sum

MAX_LEVELS = 256


class Quantity(Frozen):
    """An ordinal quantity. Its integer level v stands for the real value `offset + scale * v`.

    With `labels`, which name the levels, the answer is a level. Without, it is the mean. A variance
    over `reject_above` sets the reject flag.
    """

    name: str
    levels: tuple[int, ...] = Field(min_length=2, max_length=MAX_LEVELS)
    scale: FiniteFloat = 1.0
    offset: FiniteFloat = 0.0
    labels: tuple[str, ...] = optional(())
    reject_above: Annotated[int, Field(ge=0)] | None = optional(None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(min(self.steps) > 0, f"the levels of {self.name!r} must rise: {self.levels}")
        require(max(map(abs, self.levels)) < 1 << 24, "a level has at most 24 bits")
        require(len(self.labels) in (0, len(self.levels)), "every level needs a label, or none")
        return self

    @property
    def real_levels(self) -> Floats:
        levels: Floats = self.offset + self.scale * np.array(self.levels)
        return levels

    @property
    def steps(self) -> tuple[int, ...]:
        """v_j+1 - v_j, one for each output."""
        return tuple(high - low for low, high in pairwise(self.levels))


class LayerOutline(Protocol):
    """What a head asks of the layers before it. `top` is the greatest code, or 0 for bare sums."""

    @property
    def units(self) -> int: ...

    @property
    def top(self) -> int: ...

    @property
    def codes(self) -> range: ...

    @property
    def activation(self) -> object: ...

    @property
    def operation(self) -> str: ...

    @property
    def is_dense(self) -> bool: ...


def _check_outputs(wanted: int, last: LayerOutline) -> None:
    require(wanted == last.units, f"the head takes {wanted} outputs, not {last.units}")


def _check_sums(wanted: int, last: LayerOutline) -> None:
    require(last.activation is None, "the head takes sums, so the last layer has no codes")
    _check_outputs(wanted, last)


class _Head(Frozen):
    @property
    def fixed_parts(self) -> dict[str, object]:
        """What a loadable core holds in its logic. The names are part of the image's signature."""
        return {}


class ThermometricHead(_Head):
    """Eq. (4) in fixed point. Output j gives g_j = 2^k f_j, with k = `probability_bits`.

    With F = `fraction_bits`, start from M = 0 and take, for j = n .. 1,
    `M = (g_j * (M + (step_j << F))) >> k`. The shift rounds down, and drops nothing when F >= k n.
    The mean is `M + (v_1 << F)`. The level is the index of the nearest v_j, and a tie goes up.

    With G = `variance_bits` fraction bits, eq. (5) follows too. From S = Q = 0, each step first
    takes `c = step_j * (2 M + (step_j << F)) << G - F`, `S = g_j * (S + c) >> k` and
    `Q = g_j * g_j * (Q + c) >> 2 k`. The variance is `S - Q`, which no rounding can make negative.
    It is exact when F >= k n and G >= 2 k n.
    """

    kind: Literal["thermometric"] = "thermometric"
    probability_bits: int = Field(ge=1, le=4)
    fraction_bits: int = Field(ge=0, le=32)
    quantities: tuple[Quantity, ...] = Field(min_length=1)
    variance_bits: int | None = optional(None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.variance_bits is not None:
            fits = self.fraction_bits <= self.variance_bits <= self.most_variance_bits
            require(fits, f"the variance cannot have {self.variance_bits} fraction bits")
        return self

    def check_layers(self, layers: Sequence[LayerOutline]) -> None:
        certain, last = 1 << self.probability_bits, layers[-1]
        fits = last.activation and last.codes[0] == 0 and last.top <= certain
        require(fits, f"the head takes codes up to {certain}")
        require(last.operation == "full", f"the head cannot follow a {last.operation} layer")
        _check_outputs(sum(self.sizes), last)

    @property
    def fixed_parts(self) -> dict[str, object]:
        return {
            "the levels": [quantity.levels for quantity in self.quantities],
            "the decoder's bits": (self.probability_bits, self.fraction_bits, self.variance_bits),
        }

    @property
    def output_levels(self) -> int:
        return (1 << self.probability_bits) + 1

    @property
    def most_variance_bits(self) -> int:
        """The most that keep every product of eq. (5) within 63 bits."""
        span = max(sum(quantity.steps) for quantity in self.quantities)
        return 62 - 2 * (span.bit_length() + self.probability_bits)

    @property
    def sizes(self) -> list[int]:
        """The number of outputs of each quantity."""
        return [len(quantity.steps) for quantity in self.quantities]

    def real_values(self, means: Integers) -> Floats:
        """What (samples, quantities) fixed-point means stand for."""
        scale, offset = np.array([(each.scale, each.offset) for each in self.quantities]).T
        values: Floats = offset + np.ldexp(scale, -self.fraction_bits) * means
        return values

    def real_variances(self, variances: Integers) -> Floats:
        scale = np.array([each.scale for each in self.quantities])
        real: Floats = np.ldexp(scale**2, -(self.variance_bits or 0)) * variances
        return real


class DecisionHead(_Head):
    """The first layer's sums are the scores of components, and component m is of `classes[m]`.

    The winning component has the greatest score. The margin is its lead over the best component of
    any other class, and a margin under `reject_below` sets the reject flag. With one layer the
    class is the winner's. With more, it is the last layer's unit with the greatest sum. Every tie
    goes to the earlier unit. With `features`, the result also carries the first layer's codes.
    Without `margin`, it has neither that nor the flag.
    """

    kind: Literal["decision"] = "decision"
    labels: tuple[str, ...]
    classes: tuple[int, ...]
    reject_below: int = Field(ge=0)
    features: bool = False
    margin: bool = optional(True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.labels) >= 2, "a decision needs two or more classes")
        require(set(self.classes) == set(range(len(self.labels))), "every class needs a component")
        return self

    def check_layers(self, layers: Sequence[LayerOutline]) -> None:
        components, first = len(self.classes), layers[0]
        require(all(layer.is_dense for layer in layers), "a decision follows dense layers only")
        require(components == first.units, f"{components} classes for {first.units} components")
        require(first.codes == range(2) or not self.features, "features are codes of one bit")
        _check_outputs(len(self.labels) if len(layers) > 1 else components, layers[-1])

    @property
    def fixed_parts(self) -> dict[str, object]:
        own = {"the components' classes": self.classes, "the features": self.features}
        return own | ({} if self.margin else {"the margin": False})


class ClassHead(_Head):
    """The class is the last layer's unit with the greatest sum, and a tie goes to the earlier.

    The margin is its lead over the next, and a margin under `reject_below` sets the reject flag.
    Without `margin`, the result has neither.
    """

    kind: Literal["class"] = "class"
    labels: tuple[str, ...] = Field(min_length=2)
    reject_below: int = Field(default=0, ge=0)
    margin: bool = optional(True)

    @property
    def fixed_parts(self) -> dict[str, object]:
        return {} if self.margin else {"the margin": False}

    @property
    def size(self) -> int:
        return len(self.labels)

    def check_layers(self, layers: Sequence[LayerOutline]) -> None:
        _check_sums(self.size, layers[-1])


class Scale(Frozen):
    """The sum s stands for `offset + scale * s`."""

    name: str
    scale: FiniteFloat
    offset: FiniteFloat = 0.0


class ValueHead(_Head):
    """The result is the last layer's sums."""

    kind: Literal["value"] = "value"
    values: tuple[Scale, ...] = Field(min_length=1)

    @property
    def size(self) -> int:
        return len(self.values)

    def check_layers(self, layers: Sequence[LayerOutline]) -> None:
        _check_sums(self.size, layers[-1])

    def real_values(self, sums: Array) -> Floats:
        scale, offset = np.array([(each.scale, each.offset) for each in self.values]).T
        values: Floats = offset + scale * sums
        return values


class ClassValueHead(_Head):
    """The last layer's first sums are the scores of a `ClassHead`, and the rest are values."""

    kind: Literal["class and values"] = "class and values"
    labels: tuple[str, ...] = Field(min_length=2)
    reject_below: int = Field(default=0, ge=0)
    values: tuple[Scale, ...] = Field(min_length=1)

    @property
    def size(self) -> int:
        return len(self.labels) + len(self.values)

    @property
    def class_head(self) -> ClassHead:
        return ClassHead(labels=self.labels, reject_below=self.reject_below)

    @property
    def value_head(self) -> ValueHead:
        return ValueHead(values=self.values)

    @property
    def fixed_parts(self) -> dict[str, object]:
        return {"the number of classes": len(self.labels)}

    def check_layers(self, layers: Sequence[LayerOutline]) -> None:
        _check_sums(self.size, layers[-1])


class AnomalyHead(_Head):
    """The score is the least of the last layer's `size` sums. One over `alarm_above` is an alarm.

    Each sum is how badly one account of normal data fits the sample: minus the log-likelihood of a
    mixture's component or, as the only sum, a reconstruction's error.
    """

    kind: Literal["anomaly"] = "anomaly"
    size: int = Field(ge=1)
    alarm_above: Sum = 0

    def check_layers(self, layers: Sequence[LayerOutline]) -> None:
        _check_sums(self.size, layers[-1])


Head = Annotated[
    ThermometricHead | DecisionHead | ClassHead | ValueHead | ClassValueHead | AnomalyHead,
    Field(discriminator="kind"),
]
