"""Counts that a folded core's size grows with, read off its plan with no synthesis."""

from collections.abc import Iterable

import numpy as np

from shiftpair_golden.model.activations import Comparators, NearBest, Table
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.core import Memory
from shiftpair_hw.folded.plan import Plan
from shiftpair_hw.framing import InputFrame, ResultFrame

_FEW_WEIGHTS = 40


def memories(
    plan: Plan, sample: InputFrame, result: ResultFrame, biases: Contents
) -> dict[str, Memory]:
    lists = {"inputs": (plan.layers[0].inputs, sample.shape.width)}
    if plan.hidden_size:
        lists["hidden"] = plan.hidden_size, plan.hidden_shape.width
    found = {
        name: Memory(NonZeroList.banks * size, size.bit_length() + bits * (bits > 1), True)
        for name, (size, bits) in lists.items()
    }
    used = sum(layer.weight_codes.size for layer in plan.model.layers) / (plan.rows * plan.lanes)
    found["weights"] = Memory(plan.rows, plan.row_bits, plan.loadable, used)
    found["biases"] = Memory(len(biases.words), biases.shape.width, plan.loadable)
    for name, section in result.sections.items():
        found[name] = Memory(FrameWriter.frames * section.count, section.record.size, True)
    if isinstance((first := plan.model.layers[0]).activation, NearBest):
        found["scores"] = Memory(2 * first.units, plan.sum_shape.width, True)
    return found


def features(
    plan: Plan, sample: InputFrame, result: ResultFrame, loaded: Iterable[Contents]
) -> dict[str, float]:
    """`loaded` are the parts of the weight image but the weights, which are slow to pack."""
    slots = min(sample.slots_per_beat, sample.format.size)
    counters = [plan.rows, plan.lanes, sample.format.size, plan.hidden_size]
    rules, width = [layer.activation for layer in plan.model.layers], plan.sum_shape.width
    tables = [r for r in rules if isinstance(r, Table) and r.entries != tuple(range(r.top + 1))]
    thresholds = sum(rule.top for rule in rules if isinstance(rule, Comparators))
    return _lanes(plan) | {
        "core": 1,
        "counter bits": sum(count.bit_length() for count in counters),
        "sum bits": plan.sum_shape.width,
        "slots": slots,
        "slot bits": slots * sample.format.bits,
        "record bits": sum(each.record.size for each in result.sections.values()),
        "loader": plan.loadable,
        "loaded word bits": max([plan.row_bits * plan.loadable, *(p.shape.width for p in loaded)]),
        "activation bits": width * sum(rule is not None for rule in rules),
        "table steps": sum(np.count_nonzero(np.diff(table.entries)) for table in tables),
        "fixed thresholds": thresholds * (not plan.loadable),
        "loaded threshold bits": thresholds * width * plan.loadable,
    }


def _lanes(plan: Plan) -> dict[str, float]:
    books = [layer.codebook for layer in plan.model.layers]
    x_bits = plan.x_shape.width + (plan.x_shape.width > 1)
    terms = sum(any(book.signs[:, term].any() for book in books) for term in range(2))
    shifts = 1 + max(int(book.shifts.max()) for book in books)
    addresses = plan.decoder.code_bits + (max(plan.decoder.book_of_layer)).bit_length()
    per_lane = {
        "term bits": terms * (x_bits + shifts),
        "shifter inputs": terms * x_bits * shifts,
        "signed operands": terms * x_bits * shifts * plan.x_shape.signed,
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
