# amaranth: UnusedElaboratable=no
"""The fastest folded core that fits a device."""

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.devices.catalogue import DEVICES, Device
from shiftpair_hw.devices.estimate import Estimate, estimate
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.folded.plan import MAX_LANES
from shiftpair_hw.framing import ceil_div
from shiftpair_hw.heads import HEADS

_MAX_UTILISATION = 0.85  # leaves room for the estimate's error, and for routing
_SPEED_TOLERANCE = 1.02


def likely_mhz(model: IntegerModel, device: Device) -> float:
    """About the clock that the model's folded core reaches."""
    return round(HEADS[model.head.kind].clock_share(model.head) * device.typical_mhz)


def fastest_that_fits(
    model: IntegerModel,
    device: Device,
    *,
    lanes: int | None = None,
    loadable: bool | None = None,
    bus_bits: int = 32,
) -> Estimate:
    """Chooses what is None. Weights are loadable only if they fit in no ROM.

    Of cores that are about as fast, the one with the fewest lanes is taken.
    """
    nearest = _best(model, device, lanes, loadable, bus_bits)
    if not (shortage := _shortage(nearest, device, lanes)):
        return nearest

    def holds(part: Device, lanes: int | None = lanes, loadable: bool | None = loadable) -> bool:
        return not _shortage(_best(model, part, lanes, loadable, bus_bits), part, lanes)

    remedies = []
    if lanes and holds(device, lanes=None):
        remedies.append(
            f"the lanes that --refit or 'shiftpair verilog DIR --device {device.name}' chooses"
        )
    if loadable is False and holds(device, loadable=True):
        remedies.append("--loadable")
    if nearest.block_rams > device.block_rams:
        remedies.append("training with --weight-bits 4 or fewer units")
    else:
        remedies.append("training with fewer bits or levels, or --no-variance")
    if other := next((each for each in DEVICES.values() if holds(each)), None):
        remedies.append(f"a device that holds it, such as the {other.name}")
    bits = sum(layer.weight_codes.size * layer.codebook.code_bits for layer in model.layers)
    raise InputError(
        f"the core does not fit: on {nearest.lanes} lanes it needs {shortage}. "
        f"Its weights are {bits:,} bits. What would help: {'; '.join(remedies)}"
    )


def _best(
    model: IntegerModel, device: Device, lanes: int | None, loadable: bool | None, bus_bits: int
) -> Estimate:
    """The fastest core that fits or, if none does, the one that comes nearest."""
    tried = []
    for loading in [False, True] if loadable is None else [loadable]:
        for count in [lanes] if lanes else _lane_counts(model):
            core = FoldedCore(model, lanes=count, bus_bits=bus_bits, loadable=loading)
            tried.append(estimate(core, device))
            if tried[-1].luts > device.luts:
                break
        if fitting := [each for each in tried if not _shortage(each, device, lanes)]:
            least = min(each.cycles for each in fitting)
            return next(each for each in fitting if each.cycles <= _SPEED_TOLERANCE * least)
    return min(tried, key=lambda e: max(e.luts / device.luts, e.block_rams / device.block_rams))


def _shortage(found: Estimate, device: Device, asked_lanes: int | None) -> str | None:
    """What runs out, if anything. Lanes that the user asked for may pass the estimate by 10%."""
    if found.block_rams > device.block_rams:
        return f"{found.block_rams:,} block RAMs, and the {device.name} has {device.block_rams}"
    cells = found.luts + int(found.flip_flops * device.family.unpacked_flip_flops)
    if cells > (1.1 if asked_lanes else _MAX_UTILISATION) * device.luts:
        return f"about {cells:,} logic cells, too many for the {device.name}'s {device.luts:,}"
    return None


def _lane_counts(model: IntegerModel) -> list[int]:
    """Those at which some layer takes one pass fewer, up to 16 passes, and some small ones."""
    widths = {layer.units for layer in model.layers}
    useful = {ceil_div(units, passes) for units in widths for passes in range(1, 17)}
    return sorted(
        n
        for n in useful | {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32}
        if n <= min(MAX_LANES, max(widths))
    )
