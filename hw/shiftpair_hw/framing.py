"""How samples and results lie in the beats of an AXI4-Stream frame."""

from dataclasses import dataclass
from enum import IntEnum

from amaranth import Shape
from amaranth.lib import data, stream

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.integer_model import InputFormat

WIDEST_BUS = 512


class Status(IntEnum):
    """The last field of every result."""

    OK = 0
    SHORT = 1
    LONG = 2


def check_bus(bits: int, unit: int = 8) -> None:
    if bits % unit or not 0 < bits <= WIDEST_BUS:
        raise InputError(
            f"the bus cannot be {bits} bits wide: give a multiple of {unit}, up to {WIDEST_BUS}"
        )


def beats(bus_bits: int) -> stream.Signature:
    return stream.Signature(data.StructLayout({"data": bus_bits, "last": 1}))


def whole(amount: int, unit: int) -> int:
    """How many of `unit` it takes to hold `amount`."""
    return -(-amount // unit)


@dataclass(frozen=True)
class InputFrame:
    """Input i lies in slot i, counted from bit 0 of the first beat. Spare bits are ignored."""

    format: InputFormat
    bus_bits: int

    def __post_init__(self) -> None:
        check_bus(self.bus_bits, max(8, self.slot_bits))

    @property
    def shape(self) -> Shape:
        return Shape(self.format.bits, self.format.signed)

    @property
    def slot_bits(self) -> int:
        return 1 << (self.format.bits - 1).bit_length()

    @property
    def slots_per_beat(self) -> int:
        return self.bus_bits // self.slot_bits

    @property
    def beats(self) -> int:
        return whole(self.format.size, self.slots_per_beat)


@dataclass(frozen=True)
class ResultFrame:
    """`records` records, then the status. Each fills whole beats, and each field whole bytes."""

    record: data.StructLayout
    records: int
    bus_bits: int

    @property
    def field_bytes(self) -> dict[str, int]:
        return {name: whole(field.width, 8) for name, field in self.record}

    @property
    def beats_per_record(self) -> int:
        return whole(8 * sum(self.field_bytes.values()), self.bus_bits)

    @property
    def beats(self) -> int:
        return self.records * self.beats_per_record + 1
