"""`manifest.json`: all that a bench or a driver needs to talk to a core."""

from math import gcd
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from shiftpair_golden.archive import Frozen, first_fault, optional
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.model.connections import Operation, TensorShape, Window
from shiftpair_golden.model.heads import Quantity, Scale
from shiftpair_golden.model.input_format import Box, FileCodes, Raw, Rule, Sliding
from shiftpair_hw.framing import Flag, Status

MANIFEST = "manifest.json"
IMAGE = "weights.bin"
HEAD_KEYS = ("quantities", "labels", "reject_below", "values", "alarm_above")
"""The keys of a `ResultFormat` that are copied from the model's head."""
STATUS_CODES = {status.name.lower(): status.value for status in Status}
STATUS_FLAGS = {str(flag.name).lower(): flag.value for flag in Flag}

Identifier = Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
Count = Annotated[int, Field(ge=1, lt=1 << 31)]


class Port(Frozen):
    name: Identifier
    direction: Literal["input", "output"]
    bits: Count


class Reset(Frozen):
    name: Identifier
    active_low: bool


class Slots(Frozen):
    """Value i is the low `bits` of slot i, in a little-endian string of `frame_bytes` bytes.

    Where the values are in `groups`, each group has an equal part of the bytes to itself.
    """

    size: Count
    bits: int = Field(ge=1, le=24)
    signed: bool
    slot_bits: Count
    frame_bytes: Count
    groups: Count = optional(1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        fits = self.bits <= self.slot_bits and self.size * self.slot_bits <= 8 * self.frame_bytes
        require(fits, "the inputs do not fit their slots, or the slots their frame")
        even = not (self.size % self.groups or self.frame_bytes % self.groups)
        require(even, "the groups are not all alike")
        return self

    @property
    def group_bytes(self) -> int:
        return self.frame_bytes // self.groups


class SampleFormat(Slots):
    """What the port takes. The other keys say what it is made from, as in `InputFormat`."""

    encoding: str
    columns: tuple[Rule, ...] = optional(())
    picture: TensorShape | None = optional(None)
    file_codes: FileCodes | None = optional(None)
    window: Sliding | None = optional(None)
    raw: Raw | None = optional(None)
    box: Box | None = optional(None)

    @property
    def slides(self) -> bool:
        return bool(self.raw and self.window)


class FrontEnd(Frozen):
    """It gives these `inputs` to the module `NAME__network`, which has this timing.

    The status of a result is a code, plus any of the `status_flags`. A recording's instants may
    come every `cycles_per_instant` for ever.
    """

    inputs: Slots
    network_latency_cycles: Count
    network_interval_cycles: Count
    status_flags: dict[str, int]
    cycles_per_instant: int = optional(0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.status_flags.items() <= STATUS_FLAGS.items(), f"the flags are {STATUS_FLAGS}")
        return self


class ResultField(Frozen):
    """Element i is the little-endian integer of `bytes` bytes at byte `offset + i * stride`."""

    name: str
    offset: int = Field(ge=0)
    stride: Count
    count: Count
    bytes: int = Field(ge=1, le=8)
    signed: bool
    fraction_bits: int
    meaning: str


class ResultFormat(Frozen):
    """Bytes outside the fields are 0."""

    frame_bytes: Count
    fields: tuple[ResultField, ...]
    status_codes: dict[str, int]
    quantities: tuple[Quantity, ...] = ()
    labels: tuple[str, ...] = ()
    reject_below: int | None = None
    values: tuple[Scale, ...] = optional(())
    alarm_above: int | None = optional(None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for each in self.fields:
            end = each.offset + (each.count - 1) * each.stride + each.bytes
            require(end <= self.frame_bytes, f"the field {each.name!r} ends outside the frame")
        require(any(each.name == "status" for each in self.fields), "there is no status field")
        require(self.status_codes == STATUS_CODES, f"the status codes are {STATUS_CODES}")
        return self


class Probes(Frozen):
    """The top module's `probe_*` wires show each layer's units in these orders, at each position.

    A wire holds `drain` values, the first lowest, and its `_valid` has a bit for each. A unit of -1
    is an idle lane, whose value means nothing. A lone code may be narrower than `code_bits`.
    """

    sum_bits: int = Field(ge=1, le=48)
    sum_signed: bool
    code_bits: Annotated[int, Field(ge=1, le=13)] = optional(13)
    code_signed: bool = optional(False)
    unit_orders: tuple[tuple[int, ...], ...]


def layer_text(operation: Operation, window: Window | None) -> str:
    """Such as "3x3 convolution, stride 2x2". Padding is top, bottom, left and right."""
    if window is None:
        return "dense"
    parts = [
        "{}x{} ".format(*window.kernel) + ("convolution" if operation == "full" else operation)
    ]
    for name, pair in (("stride", window.stride), ("dilation", window.dilation)):
        parts += [f"{name} {pair[0]}x{pair[1]}"] * (pair != (1, 1))
    if any(sides := [*window.padding[0], *window.padding[1]]):
        parts.append("padding " + "/".join(map(str, sides if len(set(sides)) > 1 else sides[:1])))
    return ", ".join(parts)


class LayerSchedule(Frozen):
    """What a layer of a folded core reads, and how the core works through it.

    A pass takes `pass_units` of its units, and `drain` of them leave every `interval` cycles.
    `address` is the word of the map memory at which its output starts.
    """

    operation: Operation
    source: int
    residual: int | None
    window: Window | None
    input: TensorShape
    output: TensorShape
    pass_units: Count
    drain: Count
    interval: Count = optional(1)
    address: int | None
    worst_cycles: int

    @property
    def text(self) -> str:
        return layer_text(self.operation, self.window)


class Load(Frozen):
    """The file `image` goes to the `load_*` port as one frame, a byte a beat.

    It starts with `signature`, in hexadecimal, as does that of any model that the core can hold.
    """

    image: FileName
    image_bytes: Count
    signature: str


class Register(Frozen):
    offset: int = Field(ge=0)
    access: str
    meaning: str


class StatusBit(Frozen):
    mask: Count
    meaning: str


class Bus(Frozen):
    """Registers of 32 bits at byte offsets, before the module `NAME__stream`."""

    name: str
    identity: int
    registers: dict[Identifier, Register]
    status_bits: dict[Identifier, StatusBit]


class Manifest(Frozen):
    """An `unrolled` core has no lanes, no weight rows, no probes and no `layers`.

    Each of the `inputs_per_cycle` ways has a store of `weight_rows` rows. The map memory has
    `map_words` words, each of `map_word` values of `map_bits` bits, and with `large_maps` it has
    one port. The sample's map starts at the word `sample_address`.
    Cores from release 0.4.0 and earlier state no `layers` either.
    """

    format: Literal["shiftpair core"] = "shiftpair core"
    version: Literal[1] = 1
    name: Identifier
    files: tuple[FileName, ...] = Field(min_length=1)
    model_sha256: str
    shape: str
    lanes: int
    bus_bits: Count = Field(multiple_of=8)
    weight_rows: int
    weight_row_bits: int
    reset: Reset
    ports: tuple[Port, ...]
    sample: SampleFormat
    result: ResultFormat
    worst_latency_cycles: Count
    worst_interval_cycles: Count
    inputs_per_cycle: Count = optional(1)
    drain: Count = optional(1)
    map_word: int = optional(0)
    map_words: int = optional(0)
    map_bits: int = optional(0)
    large_maps: bool = optional(False)
    sample_address: int = optional(0)
    layers: tuple[LayerSchedule, ...] = optional(())
    probes: Probes | None = optional(None)
    unrolled: bool = optional(False)
    loader: Load | None = optional(None)
    device: str | None = optional(None)
    power_up_cycles: Annotated[int, Field(ge=0, lt=1 << 16)] = optional(0)
    front_end: FrontEnd | None = optional(None)
    frame_by_count: bool = optional(False)
    bus: Bus | None = optional(None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        frames = self.sample.frame_bytes, self.result.frame_bytes
        require(not any(8 * each % self.bus_bits for each in frames), "a frame is whole beats")
        return self

    @property
    def checks_lengths(self) -> bool:
        """Whether a frame can be short or long."""
        return not (self.sample.slides or self.frame_by_count)

    @property
    def model_word(self) -> int:
        """What the register `model` shows. It is the same for all that a loadable core can hold."""
        return int((self.loader.signature if self.loader else self.model_sha256)[:8], 16)

    @property
    def stream(self) -> Self:
        """Of the module with AXI4-Stream ports. Behind a bus, its `ports` are not stated."""
        return self._inner("stream") if self.bus else self

    def _inner(self, module: str, **changed: object) -> Self:
        top = self.name if self.ports else self.name.removesuffix("__stream")
        name = f"{top}__{module}"
        own = {"name": name, "reset": Reset(name="rst", active_low=False), "ports": (), "bus": None}
        return self.model_copy(update=own | changed)

    @property
    def network(self) -> Self:
        """Of the module behind the front end, which takes inputs. Its `ports` are not stated."""
        if not (front := self.front_end):
            return self.stream
        return self._inner(
            "network",
            sample=SampleFormat(**dict(front.inputs), encoding="codes"),
            worst_latency_cycles=front.network_latency_cycles,
            worst_interval_cycles=front.network_interval_cycles,
            power_up_cycles=0,
            front_end=None,
            frame_by_count=False,
        )

    @property
    def beat_cycles(self) -> int:
        """The least cycles from one beat of a port to its next. Release 0.4.0's took two."""
        return 1 if self.layers or self.unrolled else 2

    @property
    def sample_beat_cycles(self) -> int:
        """Likewise for a sample, whose inputs may have to pass into the words of a map."""
        slots, split = divmod(self.bus_bits, self.sample.slot_bits)
        if not self.map_word:
            return self.beat_cycles
        return slots + 1 if split else slots // gcd(slots, self.map_word)

    @property
    def beats_in(self) -> int:
        return 8 * self.sample.frame_bytes // self.bus_bits

    @property
    def beats_out(self) -> int:
        return 8 * self.result.frame_bytes // self.bus_bits

    @classmethod
    def load(cls, rtl: Path) -> Self:
        """Read the manifest in the folder `rtl`."""
        path = rtl / MANIFEST
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InputError(f"{path} is not a core's manifest: {first_fault(error)}") from None
