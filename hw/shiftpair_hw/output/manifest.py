"""`manifest.json`: all that a bench or a driver needs to talk to a core."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError

from shiftpair_golden.archive import Value, first_fault, optional
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.heads import Quantity, Scale
from shiftpair_golden.model.input_format import Picture, Rule

MANIFEST = "manifest.json"
IMAGE = "weights.bin"

Identifier = Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Port(Value):
    name: Identifier
    direction: Literal["input", "output"]
    bits: int


class Reset(Value):
    name: Identifier
    active_low: bool


class SampleFormat(Value):
    """Input i is the low `bits` of slot i, in a little-endian string of `frame_bytes` bytes.

    `columns` and `picture` say how to make the inputs, as in the model's `InputFormat`.
    """

    size: int
    bits: int
    signed: bool
    slot_bits: int
    frame_bytes: int
    encoding: str
    columns: tuple[Rule, ...] = optional(())
    picture: Picture | None = optional(None)


class ResultField(Value):
    """Element i is the little-endian integer of `bytes` bytes at byte `offset + i * stride`."""

    name: str
    offset: int
    stride: int
    count: int
    bytes: int
    signed: bool
    fraction_bits: int
    meaning: str


class ResultFormat(Value):
    """Bytes outside the fields are 0."""

    frame_bytes: int
    fields: tuple[ResultField, ...]
    status_codes: dict[str, int]
    quantities: tuple[Quantity, ...] = ()
    labels: tuple[str, ...] = ()
    reject_below: int | None = None
    values: tuple[Scale, ...] = optional(())


class Probes(Value):
    """The top module's `probe_*` wires show each layer's units in turn, in these orders."""

    sum_bits: int
    sum_signed: bool
    unit_orders: tuple[tuple[int, ...], ...]


class Load(Value):
    """The file `image` goes to the `load_*` port as one frame, a byte a beat.

    It starts with `signature`, in hexadecimal, as does that of any model that the core can hold.
    """

    image: FileName
    image_bytes: int
    signature: str


class Manifest(Value):
    """An `unrolled` core has no lanes, no weight rows and no probes."""

    format: Literal["shiftpair core"] = "shiftpair core"
    version: Literal[1] = 1
    name: Identifier
    files: tuple[FileName, ...]
    model_sha256: str
    shape: str
    lanes: int
    bus_bits: int
    weight_rows: int
    weight_row_bits: int
    reset: Reset
    ports: tuple[Port, ...]
    sample: SampleFormat
    result: ResultFormat
    worst_latency_cycles: int
    worst_interval_cycles: int
    probes: Probes | None = optional(None)
    unrolled: bool = optional(False)
    loader: Load | None = optional(None)
    device: str | None = optional(None)

    @classmethod
    def load(cls, rtl: Path) -> Self:
        """Read the manifest in the folder `rtl`."""
        path = rtl / MANIFEST
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InputError(f"{path} is not a core's manifest: {first_fault(error)}") from None
