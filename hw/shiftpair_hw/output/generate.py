# amaranth: UnusedElaboratable=no
"""From an integer model to the files of an `rtl/` folder."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from shiftpair_golden.errors import require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.axi import AxiCore
from shiftpair_hw.blocks.flash_reader import MAX_FLASH_BYTES, FlashReader
from shiftpair_hw.bus import BUSES
from shiftpair_hw.bus.core import BusCore
from shiftpair_hw.core import Core
from shiftpair_hw.devices.catalogue import device_named
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.folded.fitting import Fit, Pace, best_that_fits
from shiftpair_hw.frontend.core import with_front_end
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.comments import PORT_MEANINGS
from shiftpair_hw.output.describe import describe, on_bus
from shiftpair_hw.output.manifest import IMAGE, MANIFEST
from shiftpair_hw.output.verilog import to_verilog
from shiftpair_hw.templates import templates_of
from shiftpair_hw.unrolled.core import UnrolledCore

_USUAL_RATE_HZ, _CRYSTAL_MHZ = 1_000, 12
_DEFAULT_DEVICE = "up5k"  # for the clock and the flash offset, when the options name none


def fitted(model: IntegerModel, options: CoreOptions) -> Fit | None:
    """The folded core that the options' device gets, if they name one."""
    if options.device is None or options.unrolled:
        return None
    device = device_named(options.device)
    return best_that_fits(
        model,
        device,
        loadable=options.loadable,
        bus_bits=options.bus_bits,
        pace=_pace(model, options),
        **options.widths,
    )


def _pace(model: IntegerModel, options: CoreOptions) -> Pace | None:
    """A sensor gains nothing from a core that is faster than it."""
    window = model.input.window
    if not (window and model.input.raw):
        return None
    # Only a sound's period is sure to be in seconds.
    known = options.rate or (1 / window.period if window.period and not window.time else None)
    return Pace(known or _USUAL_RATE_HZ, options.clock or _CRYSTAL_MHZ, required=bool(known))


def constraint_mhz(options: CoreOptions) -> float:
    """With no device, the clock that the slowest one is likely to reach."""
    return options.clock or device_named(options.device or _DEFAULT_DEVICE).typical_mhz


def core_for(model: IntegerModel, options: CoreOptions, fit: Fit | None) -> Core:
    if options.rate is not None:
        slides = model.input.raw and model.input.window
        require(slides and fit, "--rate sizes a recording's folded core, and needs a --device")
    if options.unrolled:
        return with_front_end(UnrolledCore(model, bus_bits=options.bus_bits), model.input)
    chosen: dict[str, Any] = options.widths | {"loadable": bool(options.loadable)}
    network = FoldedCore(
        model,
        bus_bits=options.bus_bits,
        store_latency=options.store_latency,
        **(fit.keywords if fit else chosen),
    )
    return with_front_end(network, model.input, large_window=bool(fit and fit.large_window))


@contextmanager
def _gc_disabled() -> Iterator[None]:
    """A netlist is millions of live objects, and searching them for garbage takes a quarter of
    the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def generate(model: IntegerModel, options: CoreOptions, fit: Fit | None = None) -> dict[str, bytes]:
    """The Verilog, the manifest, the data sheet and any weight image, by file name.

    A caller that has the result of `fitted` gives it as `fit`, which saves the search.
    """
    with _gc_disabled():
        return files_of(model, core_for(model, options, fit or fitted(model, options)), options)


def files_of(model: IntegerModel, core: Core, options: CoreOptions) -> dict[str, bytes]:
    image = core.image() if core.loadable else None
    device = options.device if core.memories() else None
    cycles = device_named(device).family.power_up_cycles if device else 0
    slides, port = "has_room" in core.flags, BUSES.get(options.bus)
    require(
        not (slides and options.frame_by_count),
        "--frame-by-count does not apply to a recording, whose core needs no tlast",
    )
    stream = AxiCore(
        core,
        aresetn=options.aresetn and not port,
        power_up_cycles=cycles,
        by_count=options.frame_by_count or bool(port and not slides),
    )
    manifest, top = describe(model, core, stream, options, image), stream
    if port:
        size = len(image or b"")
        top = BusCore(
            stream, port(), model=manifest.model_word, image_bytes=size, aresetn=options.aresetn
        )
        manifest = on_bus(manifest, top, options)
    verilog = to_verilog(top, options.name)
    templates = templates_of(__package__, text=_markdown_text)
    texts = {
        manifest.files[0]: verilog,
        MANIFEST: manifest.model_dump_json(indent=1) + "\n",
        "datasheet.md": templates.get_template("datasheet.md.j2").render(
            core=manifest, meanings=PORT_MEANINGS, protocol=top.protocol, usage=port and port.usage
        ),
    }
    if image and not port:
        texts[f"{options.name}_flash.v"] = _flash_reader(options, len(image))
    else:
        options.refuse("a core with no load port", "flash_offset")
    files = {name: text.encode() for name, text in texts.items()}
    return files | ({IMAGE: image} if image else {})


def _flash_reader(options: CoreOptions, size: int) -> str:
    usual = device_named(options.device or _DEFAULT_DEVICE).flash_offset
    offset = usual if options.flash_offset is None else options.flash_offset
    require(
        offset + size <= MAX_FLASH_BYTES,
        "the weight image must end within the flash's first 16 MiB",
    )
    return to_verilog(FlashReader(offset=offset, size=size), f"{options.name[:58]}_flash")


def _markdown_text(text: str) -> str:
    """A user's words, on one line, with nothing in them that Markdown or HTML would act on."""
    return re.sub(
        r"[^\w .,:%/()-]|(?<![^\W_])_|_(?![^\W_])", lambda mark: f"&#{ord(mark[0])};", text
    )
