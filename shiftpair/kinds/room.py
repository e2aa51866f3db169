"""Whether a device has room for a network that is not yet trained."""

from shiftpair_golden.options.export import ImportedExport
from shiftpair_golden.training.sizing import Room
from shiftpair_hw.options import WIDTHS, CoreOptions

_SIZING = {"device", "loadable", "bus_bits", *WIDTHS}


def sizing_options(core: CoreOptions, *, recording: bool) -> CoreOptions | None:
    """Those that decide whether a folded core fits, if there is a device."""
    if core.device is None or core.unrolled:
        return None
    names = (_SIZING | {"rate", "clock"} if recording else _SIZING) & core.stated.keys()
    return CoreOptions.of(**{name: core.stated[name] for name in names})


def room_in(core: CoreOptions, variance: bool | None = None) -> Room:
    # Amaranth is slow to load, and training without a device does not need it.
    from shiftpair_hw.output.generate import fitted

    exporting = ImportedExport.of(variance=variance)
    return lambda stand_in: fitted(stand_in.export(exporting), core)
