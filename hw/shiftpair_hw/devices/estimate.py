# amaranth: UnusedElaboratable=no
"""A folded core's size in an instant, and the fastest one that fits a device."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.devices.catalogue import DEVICES, Device
from shiftpair_hw.devices.features import features, in_large_ram, memories
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.folded.plan import MOST_LANES
from shiftpair_hw.framing import whole

COSTS = "costs.json"
_USABLE = 0.85  # of the logic cells: room for the estimate's error, and for routing
_AS_FAST = 1.02
# A decoder's loop takes a product in each cycle. These shares of the usual clock, by output levels
# and variance, are from routes on a UP5K.
_DECODER_SPEED = {(5, True): 0.8, (9, True): 0.65, (17, True): 0.55, (17, False): 0.85}


@dataclass(frozen=True)
class Estimate:
    """`cycles` is the worst-case interval. Zeros among the inputs and hidden codes shorten it."""

    lanes: int
    loadable: bool
    luts: int
    flip_flops: int
    block_rams: int
    large_ram: bool
    cycles: int

    def shortage(self, device: Device, usable: float = _USABLE) -> str | None:
        """What runs out, if anything does."""
        if self.block_rams > device.block_rams:
            return f"{self.block_rams:,} block RAMs, and the {device.name} has {device.block_rams}"
        cells = self.luts + int(self.flip_flops * device.family.lone_flip_flops)
        if cells > usable * device.luts:
            return f"about {cells:,} logic cells, too many for the {device.name}'s {device.luts:,}"
        return None

    def fits(self, device: Device, asked_lanes: int | None) -> bool:
        """Lanes that the user asked for get the benefit of the estimate's doubt."""
        return self.shortage(device, 1.1 if asked_lanes else _USABLE) is None


@cache
def _costs() -> dict[str, dict[str, dict[str, float]]]:
    """By family and resource, the cost of each feature, as `bench/estimator.py fit` found it."""
    return dict(json.loads((files(__package__) / COSTS).read_text()))


def estimate(core: FoldedCore, device: Device) -> Estimate:
    counts, costs = features(core, device), _costs()[device.family.name]
    luts, flip_flops = (
        round(sum(cost * counts.get(name, 0) for name, cost in costs[resource].items()))
        for resource in ("luts", "flip_flops")
    )
    return Estimate(
        lanes=core.plan.lanes,
        loadable=core.plan.loadable,
        luts=luts,
        flip_flops=flip_flops,
        block_rams=sum(each.blocks(device) for each in memories(core, device).values()),
        large_ram=in_large_ram(core, device),
        cycles=core.timing.interval,
    )


def likely_mhz(model: IntegerModel, device: Device) -> float:
    """About the clock that the model's folded core reaches."""
    if not isinstance(head := model.head, ThermometricHead):
        return device.usual_mhz
    share = _DECODER_SPEED.get((head.output_levels, head.variance_bits is not None), 1)
    return round(share * device.usual_mhz)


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
    tried = []
    for loading in [False, True] if loadable is None else [loadable]:
        found = list(_estimates(model, device, lanes, loading, bus_bits))
        if fitting := [each for each in found if each.fits(device, lanes)]:
            least = min(each.cycles for each in fitting)
            return next(each for each in fitting if each.cycles <= _AS_FAST * least)
        tried += found

    def holds(part: Device, lanes: int | None = lanes, loadable: bool | None = loadable) -> bool:
        return any(
            each.fits(part, lanes)
            for loading in ([False, True] if loadable is None else [loadable])
            for each in _estimates(model, part, lanes, loading, bus_bits)
        )

    nearest = min(tried, key=lambda e: max(e.luts / device.luts, e.block_rams / device.block_rams))
    cures = []
    if lanes and holds(device, lanes=None):
        cures.append(
            f"the lanes that --refit or 'shiftpair verilog DIR --device {device.name}' chooses"
        )
    if loadable is False and holds(device, loadable=True):
        cures.append("--loadable")
    if nearest.block_rams > device.block_rams:
        cures.append("training with --weight-bits 4 or fewer units")
    else:
        cures.append("training with fewer bits or levels, or --no-variance")
    if other := next((each for each in DEVICES.values() if holds(each)), None):
        cures.append(f"a device that holds it, such as the {other.name}")
    bits = sum(layer.codes.size * layer.codebook.code_bits for layer in model.layers)
    raise InputError(
        f"the core does not fit: on {nearest.lanes} lanes it needs {nearest.shortage(device)}. "
        f"Its weights are {bits:,} bits. What would help: {'; '.join(cures)}"
    )


def _estimates(
    model: IntegerModel, device: Device, lanes: int | None, loadable: bool, bus_bits: int
) -> Iterator[Estimate]:
    """On `lanes` or, if that is None, on more and more until the device's LUTs run out."""
    for count in [lanes] if lanes else _lane_counts(model):
        found = estimate(
            FoldedCore(model, lanes=count, bus_bits=bus_bits, loadable=loadable), device
        )
        yield found
        if found.luts > device.luts:
            return


def _lane_counts(model: IntegerModel) -> list[int]:
    """Those at which some layer takes one pass fewer, thinned out among the small and the close."""
    widths = {layer.units for layer in model.layers}
    useful = {whole(units, passes) for units in widths for passes in range(1, 17)}
    return sorted(
        n
        for n in useful | {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32}
        if n <= min(MOST_LANES, max(widths))
    )
