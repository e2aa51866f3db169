"""How samples and results lie in the beats of an AXI4-Stream frame, and when they come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

from amaranth import Shape
from amaranth.lib import data, stream, wiring

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.input_format import InputFormat, Sent
from shiftpair_hw.logic import flow, group, shape_for

MAX_BUS_BITS = 512


class Status(IntEnum):
    """The last field of every result."""

    OK = 0
    SHORT = 1
    LONG = 2


class Flag(IntFlag):
    """What a front end adds to the status."""

    SATURATED = 4
    OVERRUN = 8


def check_bus(bits: int) -> None:
    if bits % 8 or not 0 < bits <= MAX_BUS_BITS:
        raise InputError(
            f"the bus cannot be {bits} bits wide: give a multiple of 8, up to {MAX_BUS_BITS}"
        )


def beats(bus_bits: int) -> stream.Signature:
    return stream.Signature(data.StructLayout({"data": bus_bits, "last": 1}))


def ceil_div(amount: int, unit: int) -> int:
    """How many of `unit` it takes to hold `amount`."""
    return -(-amount // unit)


@dataclass(frozen=True)
class InputFrame:
    """Input i lies in slot i, counted from bit 0 of the first beat. Spare bits are ignored.

    Each group of what is `Sent` starts a beat.
    """

    format: InputFormat | Sent
    bus_bits: int

    @property
    def shape(self) -> Shape:
        return Shape(self.format.bits, self.format.signed)

    @property
    def slot_bits(self) -> int:
        return 1 << (self.format.bits - 1).bit_length()

    @property
    def slots_per_beat(self) -> int:
        """The most that end in one beat."""
        return ceil_div(self.bus_bits, self.slot_bits)

    @property
    def splits_slots(self) -> bool:
        """Slots of two bytes on a bus of an odd number: every other beat ends within a slot."""
        return self.bus_bits % self.slot_bits != 0

    def inputs_before(self, beat: int) -> int:
        return beat * self.bus_bits // self.slot_bits

    @property
    def groups(self) -> int:
        return self.format.groups if isinstance(self.format, Sent) else 1

    @property
    def group_beats(self) -> int:
        return ceil_div(self.format.size // self.groups * self.slot_bits, self.bus_bits)

    @property
    def beats(self) -> int:
        return self.groups * self.group_beats


@dataclass(frozen=True)
class Section:
    """`count` records of a result. Each fills whole beats, and each of its fields whole bytes.

    With `string_bytes`, the records have one field and join up into a string of that many bytes.
    With `slots`, records are made side by side: record n is the next one of slot `slots[n]`.
    """

    record: data.StructLayout
    count: int
    meanings: Mapping[str, str]
    fraction_bits: Mapping[str, int] = field(default_factory=dict)
    string_bytes: int = 0
    slots: Sequence[int] = ()

    @property
    def counts(self) -> list[int]:
        """How many of the records each slot makes."""
        if not self.slots:
            return [self.count]
        return [self.slots.count(slot) for slot in range(max(self.slots) + 1)]

    def queues(self, name: str) -> dict[str, int]:
        """`counts`, by the names of the writer's queues for the section `name`."""
        counts = self.counts
        return {f"{name}_{slot}" if counts[1:] else name: n for slot, n in enumerate(counts)}

    @property
    def port(self) -> wiring.Signature:
        """What carries the records to the writer: a bit of `valid` and a record for each slot."""
        if (width := len(self.counts)) == 1:
            return flow(self.record)
        payload = group(self.record, width)
        return wiring.Signature({"payload": wiring.Out(payload), "valid": wiring.Out(width)})

    @property
    def field_bytes(self) -> dict[str, int]:
        return {name: ceil_div(member.width, 8) for name, member in self.record}


STATUS = Section(
    data.StructLayout({"status": shape_for(Status)}),
    count=1,
    meanings={"status": "Whether the sample's frame had the right length."},
)


@dataclass(frozen=True)
class ResultFrame:
    """Named sections, in the order they are sent."""

    sections: Mapping[str, Section]
    bus_bits: int

    def beats_per_record(self, section: Section) -> int:
        return ceil_div(8 * sum(section.field_bytes.values()), self.bus_bits)

    @property
    def beats(self) -> int:
        return sum(each.count * self.beats_per_record(each) for each in self.sections.values())


@dataclass(frozen=True)
class Timing:
    """Cycles, with a source and a sink that never stall.

    From an idle core, frame n of a run, counted from 0, has its last result beat taken at most
    `latency + n * interval` cycles after the run's first input beat.
    """

    latency: int
    interval: int
