"""A core's size, estimated without synthesis."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from shiftpair_hw.core import Core, Memory
from shiftpair_hw.devices.catalogue import Device
from shiftpair_hw.framing import ceil_div

COSTS = "costs.json"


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


@cache
def _costs() -> dict[str, dict[str, dict[str, float]]]:
    """By family and resource, the cost of each feature, as `bench/estimator.py fit` found it."""
    return dict(json.loads((files(__package__) / COSTS).read_text()))


def estimate(core: Core, device: Device) -> Estimate:
    counts, costs = features(core, device), _costs()[device.family.name]
    luts, flip_flops = (
        round(sum(cost * counts.get(name, 0) for name, cost in costs[resource].items()))
        for resource in ("luts", "flip_flops")
    )
    memories = _outside_large_ram(core, device)
    return Estimate(
        lanes=core.lanes,
        loadable=core.loadable,
        luts=luts,
        flip_flops=flip_flops,
        block_rams=sum(block_rams(each, device) for each in memories.values()),
        large_ram="weights" not in memories,
        cycles=core.timing.interval,
    )


def block_rams(memory: Memory, device: Device) -> int:
    """0 if it is built from logic."""
    count = min(
        # A ROM's columns can share a block with columns from other rows.
        ceil_div(memory.depth, depth) * ceil_div(memory.width, width)
        if memory.writable
        else ceil_div(ceil_div(memory.depth, depth) * memory.width, width)
        for depth, width in device.family.ram_shapes
    )
    min_bits = device.family.min_bits_per_block[memory.writable]
    return count if memory.depth * memory.width > min_bits * count else 0


def _outside_large_ram(core: Core, device: Device) -> dict[str, Memory]:
    """Only loaded weights go into the large RAM."""
    memories, (depth, width) = core.memories(), device.large_ram or (0, 0)
    if core.loadable and memories["weights"].width <= width and memories["weights"].depth <= depth:
        del memories["weights"]
    return memories


def features(core: Core, device: Device) -> dict[str, float]:
    """The core's own counts, and the logic that its memories take on this device."""
    found = dict.fromkeys(["logic ROM bits", "logic RAM bits", "bank bits"], 0.0)
    for memory in _outside_large_ram(core, device).values():
        if blocks := block_rams(memory, device):
            depth = next(
                (d for d, w in device.family.ram_shapes if w * blocks <= 2 * memory.width), 0
            )
            found["bank bits"] += memory.width * (ceil_div(memory.depth, depth or memory.depth) - 1)
        elif memory.writable:
            found["logic RAM bits"] += memory.width * ceil_div(
                memory.depth, device.family.lut_ram_depth
            )
        elif memory.depth > 2:
            found["logic ROM bits"] += memory.depth * memory.width * memory.filled
    return core.cost_features() | found
