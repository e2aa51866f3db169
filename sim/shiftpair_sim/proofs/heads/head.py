"""What the proofs need to know about a head."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from amaranth import Shape

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_sim.proofs.words import Words


class Tap(NamedTuple):
    """An input: the "sums" or the "codes" of a layer."""

    values: str
    layer: int


@dataclass(frozen=True)
class Output:
    """Records leave `latency` cycles after each group of `tap`, in the slots that its `ends` masks.

    Record n of a result is the next one of slot `slots[n]`. `fields` are its parts, from bit 0.
    The records of one that `is_string` are beats, which the manifest states as one string of bytes.
    """

    tap: str
    ends: Sequence[int]
    latency: int
    fields: Mapping[str, Shape]
    slots: Sequence[int] = (0,)
    is_string: bool = False

    @property
    def count(self) -> int:
        return len(self.slots)

    @property
    def slots_used(self) -> range:
        return range(max(self.slots) + 1)

    def records_before(self, slot: int) -> list[int]:
        """For each group, how many records this slot has begun to give."""
        return list(accumulate((mask >> slot & 1 for mask in self.ends[:-1]), initial=0))


class Part(NamedTuple):
    """A head within a head. It takes `groups` of a `slot`, and gives that slot of `output`."""

    head: Head
    groups: range
    slot: int = 0
    output: str = "o"


@dataclass(frozen=True, kw_only=True)
class Head:
    """The last layer's units come in `order`, in groups of `width`, at least `interval` apart.

    Each tap takes its number of `groups` for a sample. A weight image holds the `limits`.
    """

    definition: Any
    template: str
    says: str
    taps: Mapping[str, Tap]
    groups: Mapping[str, int]
    outputs: Mapping[str, Output]
    order: Sequence[int]
    width: int = 1
    interval: int = 1
    limits: Words = field(default_factory=lambda: Words([], Shape(1)))
    tables: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, Part] = field(default_factory=dict)
    has_step_proof: bool = False


class Surroundings(NamedTuple):
    """The layers' `sizes`, and what the manifest says of the last one's `width` and `order`."""

    sizes: Sequence[int]
    sum: Shape
    bus_bits: int
    width: int
    order: Sequence[int]

    @property
    def last_sums(self) -> dict[str, Tap]:
        return {"i": Tap("sums", len(self.sizes) - 1)}


class HeadKind(NamedTuple):
    """`ports` describes the folded head. `also_reads` names the tensors that the unrolled one may
    read beside the last layer's, where 0 is the sample."""

    ports: Callable[[Any, Surroundings], Head]
    also_reads: Callable[[IntegerModel], Sequence[int]] = lambda _model: ()


def ends_every(period: int, units: int) -> list[int]:
    """For each unit, 1 if it ends a `period` or is the last."""
    return [int(n % period == 0 or n == units) for n in range(1, units + 1)]
