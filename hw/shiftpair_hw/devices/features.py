"""Counts that a folded core's size grows with, read off its plan with no synthesis."""

from dataclasses import dataclass

import numpy as np

from shiftpair_golden.model.activations import Comparators, Table
from shiftpair_golden.model.heads import DecisionHead, ThermometricHead, ValueHead
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.devices.catalogue import Device
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.framing import whole

_FEW_WEIGHTS = 40


@dataclass(frozen=True)
class Memory:
    """`filled` is the share of its bits that are not padding."""

    depth: int
    width: int
    writable: bool
    filled: float = 1

    def blocks(self, device: Device) -> int:
        """0 if it is built from logic."""
        count = min(
            # A ROM's columns can share a block with columns from other rows.
            whole(self.depth, depth) * whole(self.width, width)
            if self.writable
            else whole(whole(self.depth, depth) * self.width, width)
            for depth, width in device.family.ram_shapes
        )
        worth = device.family.worth_a_block[self.writable]
        return count if self.depth * self.width > worth * count else 0


def in_large_ram(core: FoldedCore, device: Device) -> bool:
    depth, width = device.large_ram or (0, 0)
    return core.plan.loadable and core.plan.row_bits <= width and core.plan.rows <= depth


def memories(core: FoldedCore, device: Device) -> dict[str, Memory]:
    plan, head = core.plan, core.plan.model.head
    units = sum(len(layer.order) for layer in plan.layers)
    lists = {"inputs": (plan.layers[0].inputs, core.sample.shape.width)}
    if plan.hidden_size:
        lists["hidden"] = plan.hidden_size, plan.hidden_shape.width
    found = {
        name: Memory(NonZeroList.banks * size, size.bit_length() + bits * (bits > 1), True)
        for name, (size, bits) in lists.items()
    }
    if not in_large_ram(core, device):
        used = sum(layer.codes.size for layer in plan.model.layers) / (plan.rows * plan.lanes)
        found["weights"] = Memory(plan.rows, plan.row_bits, plan.loadable, used)
    found["biases"] = Memory(units, core.bias.contents.shape.width, plan.loadable)
    for name, section in core.result.sections.items():
        found[name] = Memory(FrameWriter.frames * section.count, section.record.size, True)
    if isinstance(head, ThermometricHead):
        bits = max(sum(each.steps) for each in head.quantities).bit_length()
        if not _equal_steps(head):
            found["steps"] = Memory(sum(head.sizes), bits, False)
            found["midpoints"] = Memory(
                len(head.sizes),
                max(head.sizes) * (bits + 1),
                False,
                np.mean(head.sizes).item() / max(head.sizes),
            )
        if head.variance_bits is not None:
            limits = core.head.contents
            found["limits"] = Memory(len(limits.words), limits.shape.width, plan.loadable)
    if isinstance(head, DecisionHead) and plan.model.layers[0].activation:
        found["scores"] = Memory(2 * len(head.classes), plan.sum_shape.width, True)
    return found


def features(core: FoldedCore, device: Device) -> dict[str, float]:
    return (
        _lanes(core)
        | _control(core)
        | _activations(core)
        | _head(core)
        | _logic_memories(core, device)
    )


def _lanes(core: FoldedCore) -> dict[str, float]:
    plan, books = core.plan, [layer.codebook for layer in core.plan.model.layers]
    x_bits = plan.x_shape.width + (plan.x_shape.width > 1)
    terms = sum(any(book.signs[:, term].any() for book in books) for term in range(2))
    shifts = 1 + max(int(book.shifts.max()) for book in books)
    addresses = plan.decoder.code_bits + (max(plan.decoder.book_of_layer)).bit_length()
    per_lane = {
        "term bits": terms * (x_bits + shifts),
        "shifter inputs": terms * x_bits * shifts,
        "signed operands": terms * x_bits * shifts * plan.x_shape.signed,
        "product bits": (terms - 1) * (x_bits + shifts),
        "total bits": plan.total_shape.width,
        "code bits": plan.decoder.code_bits,
        "decoder entries": plan.decoder.looked_up * 2 ** max(0, addresses - 4),
    }
    found: dict[str, float] = {name: plan.lanes * count for name, count in per_lane.items()}
    # A lane with few weights to choose from loses the shifts that none of them has.
    weights = [
        sum(each.inputs * sum(n > lane for n in each.passes) for each in plan.layers)
        for lane in range(plan.lanes)
    ]
    varied = plan.lanes if plan.loadable else sum(min(1, count / _FEW_WEIGHTS) for count in weights)
    return found | {"varied shifter inputs": varied * per_lane["shifter inputs"]}


def _control(core: FoldedCore) -> dict[str, float]:
    plan, sample = core.plan, core.sample
    slots = min(sample.slots_per_beat, sample.format.size)
    counters = [plan.rows, plan.lanes, sample.format.size, plan.hidden_size]
    image = core.image_shapes.values()
    return {
        "core": 1,
        "counter bits": sum(count.bit_length() for count in counters),
        "later layers": len(plan.layers) - 1,
        "sum bits": plan.sum_shape.width,
        "slots": slots,
        "slot bits": slots * sample.format.bits,
        "record bits": sum(each.record.size for each in core.result.sections.values()),
        "loader": plan.loadable,
        "loaded word bits": max((shape.width for _, shape in image), default=0),
    }


def _activations(core: FoldedCore) -> dict[str, float]:
    rules, width = [layer.activation for layer in core.plan.model.layers], core.plan.sum_shape.width
    tables = [r for r in rules if isinstance(r, Table) and r.entries != tuple(range(r.top + 1))]
    thresholds = sum(rule.top for rule in rules if isinstance(rule, Comparators))
    return {
        "activation bits": width * sum(rule is not None for rule in rules),
        "table steps": sum(np.count_nonzero(np.diff(table.entries)) for table in tables),
        "fixed thresholds": thresholds * (not core.plan.loadable),
        "loaded threshold bits": thresholds * width * core.plan.loadable,
    }


def _equal_steps(head: ThermometricHead) -> bool:
    return all(set(each.steps) == {1} for each in head.quantities)


def _head(core: FoldedCore) -> dict[str, float]:
    head = core.plan.model.head
    if not isinstance(head, ThermometricHead):
        contests = 0 if isinstance(head, ValueHead) else len(core.head.taps)
        return {"contest bits": contests * core.plan.sum_shape.width}
    bits, k = max(sum(q.steps) for q in head.quantities).bit_length(), head.probability_bits
    step_bits = max(max(each.steps) for each in head.quantities).bit_length() - 1
    moment = 0 if head.variance_bits is None else 2 * bits + head.variance_bits
    return {
        "mean bits": bits + head.fraction_bits,
        "mean copies": (bits + head.fraction_bits) * (k - 1),
        "midpoint bits": 0 if _equal_steps(head) else max(head.sizes) * bits,
        "moment bits": moment,
        "moment copies": moment * (k - 1),
        "growth copies": bool(moment) * step_bits * (bits + head.fraction_bits),
    }


def _logic_memories(core: FoldedCore, device: Device) -> dict[str, float]:
    found = dict.fromkeys(["logic ROM bits", "logic RAM bits", "bank bits"], 0.0)
    for memory in memories(core, device).values():
        if blocks := memory.blocks(device):
            depth = next(
                (d for d, w in device.family.ram_shapes if w * blocks <= 2 * memory.width), 0
            )
            found["bank bits"] += memory.width * (whole(memory.depth, depth or memory.depth) - 1)
        elif memory.writable:
            found["logic RAM bits"] += memory.width * whole(
                memory.depth, device.family.lut_ram_depth
            )
        elif memory.depth > 2:
            found["logic ROM bits"] += memory.depth * memory.width * memory.filled
    return found
