"""Counts that a folded core's size grows with, read off its plan with no synthesis."""

from collections.abc import Iterable, Sequence

import numpy as np
from amaranth.utils import exact_log2

from shiftpair_golden.model.activations import ChannelComparators, Comparators, NearBest, Table
from shiftpair_hw.blocks.activations import ActivationUnit
from shiftpair_hw.blocks.bias_adder import BiasAdder
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.nonzero_list import NonZeroList, list_slots
from shiftpair_hw.core import Memory
from shiftpair_hw.folded.plan import Plan
from shiftpair_hw.framing import InputFrame, ResultFrame
from shiftpair_hw.logic import shape_for
from shiftpair_hw.maps.residual_adder import queue_depth
from shiftpair_hw.maps.walks import MapLayout

_FEW_WEIGHTS = 40


def bulk_memories(
    plan: Plan, large_weight_bits: int, large_maps: bool, map_spill: int
) -> dict[str, Memory]:
    """The weights, the lists and the maps."""
    model, maps = plan.model, plan.maps
    lists = {} if maps else {"inputs": (plan.layers[0].rows, model.input.bits)}
    if plan.hidden_size:
        lists["hidden"] = plan.hidden_size, plan.hidden_shape.width
    places = plan.rows * plan.lanes * plan.ways
    used = sum(layer.weight_codes.size for layer in model.layers) / places
    found = {}
    for way in range(plan.ways):
        for name, (size, bits) in lists.items():
            entry = shape_for([size - 1]).width + bits * (bits > 1)
            found[f"{name}{way}"] = Memory(NonZeroList.banks * list_slots(size), entry, True)
        if rest := plan.row_bits - large_weight_bits:
            found[f"weights{way}"] = Memory(plan.rows, rest, plan.loadable, used)
        if large_weight_bits:
            found[f"large weights{way}"] = Memory(plan.rows, large_weight_bits, True, large=True)
    if maps:
        found["maps"] = Memory(
            maps.words, maps.word * maps.bits - map_spill, True, large=large_maps
        )
    if maps and map_spill:
        found["spilled maps"] = Memory(maps.words, map_spill, True)
    if maps and maps.residual_group:
        found["residuals"] = Memory(queue_depth(maps), maps.residual_group * maps.bits, True)
    return found


def small_memories(
    plan: Plan, bias: BiasAdder, activations: Sequence[ActivationUnit], result: ResultFrame
) -> dict[str, Memory]:
    model, found = plan.model, {}
    for name, section in result.sections.items():
        for queue, count in section.queues(name).items():
            found[queue] = Memory(FrameWriter.frames * count, section.record.size, True)
    tables = {"biases": bias.contents} | {
        f"thresholds{number}": unit.contents
        for number, (unit, layer) in enumerate(zip(activations, model.layers, strict=False))
        if isinstance(layer.activation, ChannelComparators)
    }
    for name, table in tables.items():
        found[name] = Memory(len(table.words), table.shape.width, plan.loadable)
    if isinstance((first := model.layers[0]).activation, NearBest):
        found["scores"] = Memory(2 * first.units, plan.sum_shape.width, True)
    return found


def features(
    plan: Plan,
    sample: InputFrame,
    result: ResultFrame,
    activations: Sequence[ActivationUnit],
    loaded: Iterable[Contents],
) -> dict[str, float]:
    """`loaded` are the parts of the weight image but the weights, which are slow to pack."""
    slots, width = min(sample.slots_per_beat, sample.format.size), plan.sum_shape.width
    per_way = [plan.rows, plan.hidden_size, 0 if plan.maps else plan.layers[0].rows]
    rules = dict(zip(activations, (layer.activation for layer in plan.model.layers), strict=False))
    steps = thresholds = compared = 0
    for unit, rule in rules.items():
        if isinstance(rule, Table) and set(np.diff(rule.entries)) - {1}:
            steps += unit.width * int(np.count_nonzero(np.diff(rule.entries)))
        elif isinstance(rule, Comparators) and not plan.loadable:
            thresholds += unit.width * rule.top
        elif isinstance(rule, Comparators | ChannelComparators):
            compared += unit.width * (rule.top - rule.bottom)
    scaled = any(layer.channel_shifts is not None for layer in plan.model.layers)
    sections = result.sections.values()
    return (
        lane_features(plan)
        | (_map_features(plan, plan.maps) if plan.maps else {})
        | {
            "core": 1,
            "counter bits": plan.lanes.bit_length()
            + plan.ways * sum(count.bit_length() for count in per_way),
            "sum bits": width * plan.drain,
            "scaled bits": width * plan.drain * scaled,
            "slots": slots * (not plan.maps),
            "slot bits": slots * sample.format.bits,
            "record bits": sum(each.record.size * len(each.counts) for each in sections),
            "loader": plan.loadable,
            "loaded word bits": max(
                [plan.row_bits * plan.loadable, *(part.shape.width for part in loaded)]
            ),
            "activation bits": width * sum(unit.width for unit in rules),
            "table steps": steps,
            "fixed thresholds": thresholds,
            "loaded threshold bits": compared * width,
        }
    )


def _map_features(plan: Plan, maps: MapLayout) -> dict[str, float]:
    address_bits = (maps.words * maps.word).bit_length()
    pools = any(layer.operation == "max pool" for layer in plan.model.layers)
    return {
        "address bits": address_bits,
        "layer table bits": address_bits * len(plan.layers),
        "word bits": maps.word * maps.bits,
        "turned bits": maps.word * maps.bits * exact_log2(plan.ways),
        "tap bits": maps.columns * maps.bits * (1 + pools),
        "residual bits": bool(maps.residual_group)
        * (plan.drain * plan.sum_shape.width + address_bits),
    }


def lane_features(plan: Plan) -> dict[str, float]:
    array, decoder = plan.array, plan.array.decoder
    x_bits = array.x_shape.width + (array.x_shape.width > 1)
    terms, shifts = decoder.pair.length, decoder.longest_shift + 1
    addresses = decoder.code_bits + max(decoder.book_of_layer).bit_length()
    per_product = {
        "term bits": terms * (x_bits + shifts),
        "shifter inputs": terms * x_bits * shifts,
        "signed operands": terms * x_bits * shifts * array.x_shape.signed,
        "code bits": decoder.code_bits,
        "decoder entries": decoder.looked_up * 2 ** max(0, addresses - 4),
    }
    found: dict[str, float] = {
        name: plan.lanes * plan.ways * count for name, count in per_product.items()
    }
    # A lane with few weights to choose from loses the shifts that none of them has.
    weights = np.zeros(plan.lanes)
    for layer in plan.layers:
        weights[: layer.passes[0]] += layer.rows * (len(layer.passes) - 1)
        weights[: layer.passes[-1]] += layer.rows
    varied = plan.lanes if plan.loadable else float(np.minimum(1, weights / _FEW_WEIGHTS).sum())
    return found | {
        "total bits": plan.lanes * array.total_shape.width,
        "tree bits": plan.lanes * (plan.ways * terms - 1) * (x_bits + shifts),
        "varied shifter inputs": varied * plan.ways * per_product["shifter inputs"],
    }
