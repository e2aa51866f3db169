"""The manifest of a core that has been built."""

import hashlib
from collections.abc import Iterator
from typing import Any

from amaranth import Shape
from amaranth.lib.wiring import In

from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.axi import AxiCore
from shiftpair_hw.blocks.loader import SIGNATURE_BYTES
from shiftpair_hw.bus.core import BusCore
from shiftpair_hw.bus.registers import IDENTITY, REGISTERS, STATUS_BITS, WORD_BITS
from shiftpair_hw.core import Core
from shiftpair_hw.framing import InputFrame, ResultFrame, ceil_div
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.manifest import (
    HEAD_KEYS,
    IMAGE,
    STATUS_CODES,
    STATUS_FLAGS,
    Bus,
    FrontEnd,
    Load,
    Manifest,
    Port,
    Register,
    Reset,
    ResultField,
    ResultFormat,
    SampleFormat,
    Slots,
    StatusBit,
)


def describe(
    model: IntegerModel, core: Core, top: AxiCore, options: CoreOptions, image: bytes | None
) -> Manifest:
    bus_bits, loader = core.sample.bus_bits, None
    if image:
        loader = Load(image=IMAGE, image_bytes=len(image), signature=image[:SIGNATURE_BYTES].hex())
    beat_bytes = bus_bits // 8
    return Manifest(
        name=options.name,
        files=(f"{options.name}.v",),
        model_sha256=hashlib.sha256(model.to_bytes()).hexdigest(),
        shape=model.shape,
        bus_bits=bus_bits,
        **_interface(top),
        frame_by_count=top.by_count,
        sample=SampleFormat(**model.input.model_dump() | _slots(core.sample)),
        result=ResultFormat(
            frame_bytes=ceil_div(core.result.beats * core.result.bus_bits, bus_bits) * beat_bytes,
            fields=tuple(_result_fields(core.result)),
            status_codes=STATUS_CODES,
            **model.head.model_dump(include=set(HEAD_KEYS)),
        ),
        worst_latency_cycles=core.timing.latency,
        worst_interval_cycles=core.timing.interval,
        device=options.device,
        power_up_cycles=top.power_up_cycles,
        lanes=core.lanes,
        loader=loader,
        front_end=_front_end(core, model.input),
        **core.structure(),
    )


def on_bus(stream: Manifest, top: BusCore, options: CoreOptions) -> Manifest:
    """From the manifest of the module behind the registers."""
    registers = {
        name: Register(offset=number * WORD_BITS // 8, **each._asdict())
        for number, (name, each) in enumerate(REGISTERS.items())
    }
    bits = {
        name: StatusBit(mask=1 << number, meaning=meaning)
        for number, (name, meaning) in enumerate(STATUS_BITS.items())
    }
    bus = Bus(name=options.bus, identity=IDENTITY, registers=registers, status_bits=bits)
    return stream.model_copy(update=_interface(top) | {"bus": bus})


def _interface(top: AxiCore | BusCore) -> dict[str, Any]:
    ports = tuple(
        Port(name=name, direction="input" if port.flow == In else "output", bits=port.shape)
        for name, port in top.signature.members.items()
    )
    return {
        "reset": Reset(name=top.reset_name, active_low=top.reset_name == "aresetn"),
        "ports": ports,
    }


def _slots(frame: InputFrame) -> dict[str, Any]:
    found = {name: getattr(frame.format, name) for name in ("size", "bits", "signed")}
    found |= {"slot_bits": frame.slot_bits, "groups": frame.groups}
    return found | {"frame_bytes": frame.beats * frame.bus_bits // 8}


def _front_end(core: Core, form: InputFormat) -> FrontEnd | None:
    if core.network is None:
        return None
    raised = {"saturated": form.raw, "overrun": form.window}
    return FrontEnd(
        inputs=Slots(**_slots(core.network.sample)),
        network_latency_cycles=core.network.timing.latency,
        network_interval_cycles=core.network.timing.interval,
        status_flags={name: flag for name, flag in STATUS_FLAGS.items() if raised[name]},
        cycles_per_instant=core.cycles_per_instant,
    )


def _result_fields(frame: ResultFrame) -> Iterator[ResultField]:
    start = 0
    for section in frame.sections.values():
        offset, stride = start, frame.beats_per_record(section) * frame.bus_bits // 8
        for name, size in section.field_bytes.items():
            string = section.string_bytes
            yield ResultField(
                name=name,
                offset=offset,
                stride=1 if string else stride,
                count=string or section.count,
                bytes=1 if string else size,
                signed=Shape.cast(section.record[name].shape).signed,
                fraction_bits=section.fraction_bits.get(name, 0),
                meaning=section.meanings[name],
            )
            offset += size
        start += stride * section.count
