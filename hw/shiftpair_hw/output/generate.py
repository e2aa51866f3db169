# amaranth: UnusedElaboratable=no
"""From an integer model to the files of an `rtl/` folder."""

import gc
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amaranth import Shape
from amaranth.lib.wiring import In

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.axi import AxiCore
from shiftpair_hw.blocks.loader import SIGNATURE_BYTES
from shiftpair_hw.core import Core
from shiftpair_hw.devices.catalogue import device_named
from shiftpair_hw.devices.estimate import Estimate
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.folded.fitting import fastest_that_fits, likely_mhz
from shiftpair_hw.folded.plan import DEFAULT_LANES
from shiftpair_hw.framing import ResultFrame, ceil_div
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.manifest import (
    IMAGE,
    MANIFEST,
    STATUS_CODES,
    Load,
    Manifest,
    Port,
    Reset,
    ResultField,
    ResultFormat,
    SampleFormat,
)
from shiftpair_hw.output.verilog import to_verilog
from shiftpair_hw.templates import templates_of
from shiftpair_hw.unrolled.core import UnrolledCore


def fitted(model: IntegerModel, options: CoreOptions) -> Estimate | None:
    """The folded core that the options' device gets, if they name one."""
    if options.device is None or options.unrolled:
        return None
    given: dict[str, Any] = {"lanes": options.lanes, "bus_bits": options.bus_bits}
    return fastest_that_fits(
        model, device_named(options.device), loadable=options.loadable, **given
    )


def constraint_mhz(model: IntegerModel, options: CoreOptions) -> float:
    """With no device, the clock that the slowest one is likely to reach."""
    return options.clock or likely_mhz(model, device_named(options.device or "up5k"))


def core_for(model: IntegerModel, options: CoreOptions, fit: Estimate | None) -> Core:
    if options.unrolled:
        return UnrolledCore(model, bus_bits=options.bus_bits)
    return FoldedCore(
        model,
        lanes=fit.lanes if fit else options.lanes or DEFAULT_LANES,
        bus_bits=options.bus_bits,
        store_latency=options.store_latency,
        loadable=fit.loadable if fit else bool(options.loadable),
        ram_style="huge" if fit and fit.large_ram else None,
    )


@contextmanager
def _without_collection() -> Iterator[None]:
    """A netlist is millions of live objects, and searching them for garbage takes a quarter of
    the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collection()
def generate(
    model: IntegerModel, options: CoreOptions, fit: Estimate | None = None
) -> dict[str, bytes]:
    """The Verilog, the manifest, the data sheet and any weight image, by file name.

    A caller that has the result of `fitted` gives it as `fit`, which saves the search.
    """
    core = core_for(model, options, fit or fitted(model, options))
    image = core.image() if core.loadable else None
    device = options.device if core.memories() else None
    cycles = device_named(device).family.power_up_cycles if device else 0
    top = AxiCore(core, aresetn=options.aresetn, power_up_cycles=cycles)
    verilog = to_verilog(top, options.name)
    manifest = _manifest(model, core, top, options, image)
    templates = templates_of(__package__, text=_markdown_text)
    texts = {
        manifest.files[0]: verilog,
        MANIFEST: manifest.model_dump_json(indent=1) + "\n",
        "datasheet.md": templates.get_template("datasheet.md.j2").render(core=manifest),
    }
    files = {name: text.encode() for name, text in texts.items()}
    return files | ({IMAGE: image} if image else {})


def _markdown_text(text: str) -> str:
    """A user's words, on one line, with nothing in them that Markdown or HTML would act on."""
    return re.sub(
        r"[^\w .,:%/()-]|(?<![^\W_])_|_(?![^\W_])", lambda mark: f"&#{ord(mark[0])};", text
    )


def _manifest(
    model: IntegerModel, core: Core, top: AxiCore, options: CoreOptions, image: bytes | None
) -> Manifest:
    bus_bits = core.sample.bus_bits
    beat_bytes = bus_bits // 8
    return Manifest(
        name=options.name,
        files=(f"{options.name}.v",),
        model_sha256=hashlib.sha256(model.to_bytes()).hexdigest(),
        shape=model.shape,
        bus_bits=bus_bits,
        reset=Reset(name=top.reset_name, active_low=options.aresetn),
        ports=tuple(
            Port(name=name, direction="input" if port.flow == In else "output", bits=port.shape)
            for name, port in top.signature.members.items()
        ),
        sample=SampleFormat(
            **model.input.model_dump(),
            slot_bits=core.sample.slot_bits,
            frame_bytes=core.sample.beats * beat_bytes,
        ),
        result=ResultFormat(
            frame_bytes=ceil_div(core.result.beats * core.result.bus_bits, bus_bits) * beat_bytes,
            fields=tuple(_result_fields(core.result)),
            status_codes=STATUS_CODES,
            **model.head.model_dump(include={"quantities", "labels", "reject_below", "values"}),
        ),
        worst_latency_cycles=core.timing.latency,
        worst_interval_cycles=core.timing.interval,
        device=options.device,
        power_up_cycles=top.power_up_cycles,
        lanes=core.lanes,
        loader=_loader(image) if image else None,
        **core.structure(),
    )


def _loader(image: bytes) -> Load:
    return Load(image=IMAGE, image_bytes=len(image), signature=image[:SIGNATURE_BYTES].hex())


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
