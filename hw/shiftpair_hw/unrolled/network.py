"""All of a model's layers and its head, from a sample's inputs to its result's records."""

from collections.abc import Sequence

from amaranth import Mux, Value

from shiftpair_golden.model.activations import Activation, Comparators, Table
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.heads import HEADS
from shiftpair_hw.heads.head import Records
from shiftpair_hw.logic import lookup, shape_for
from shiftpair_hw.pipeline import Feed, Pipeline, Staged, greatest, thresholds_reached
from shiftpair_hw.unrolled.adders import layer_sums


def results(pipe: Pipeline, model: IntegerModel, feeds: Sequence[Feed]) -> Records:
    kind, sums, codes = HEADS[model.head.kind], [], []
    for number, layer in enumerate(model.layers, 1):
        name, is_last = f"layer{number}", number == len(model.layers)
        if is_last and (records := kind.fused(pipe, model.head, layer, feeds)):
            return records
        sums.append(layer_sums(pipe, name, layer, feeds))
        if layer.activation:
            codes.append(_codes(pipe, name, layer.activation, sums[-1]))
        if not is_last:
            onward = model.layers[number].weights
            feeds = [
                _registered(pipe, Feed(code), negative=bool((row <= 0).all()))
                for code, row in zip(codes[-1], onward, strict=True)
            ]
    return kind.unrolled(pipe, model.head, sums, codes)


def _registered(pipe: Pipeline, feed: Feed, *, negative: bool) -> Feed:
    """An input that is only ever subtracted is inverted before its register, where that is free."""
    if negative and not feed.bits.is_constant:
        feed = feed.complement(pipe, f"not_{feed.bits.value.name}")
    return Feed(pipe.after(feed.bits), feed.sign, feed.offset)


def _codes(
    pipe: Pipeline, name: str, activation: Activation, sums: Sequence[Staged]
) -> list[Staged]:
    """The codes as wires. Each is as narrow as the range of its own sum allows."""
    names = [f"{name}_code{unit}" for unit in range(len(sums))]
    if isinstance(activation, Table):
        return [_from_table(pipe, *each, activation) for each in zip(names, sums, strict=True)]
    if isinstance(activation, Comparators):
        return [
            thresholds_reached(pipe, label, pipe.after(each), activation.thresholds)
            for label, each in zip(names, sums, strict=True)
        ]
    held, gap = [pipe.after(each) for each in sums], activation.gap
    best = greatest(pipe, f"{name}_best", held)
    floor = pipe.step(f"{name}_floor", best.low - gap, best.high - gap, lambda v: v - gap, best)
    return [
        pipe.wire(label, 0, 1, lambda own, least: own >= least, each, floor)
        for label, each in zip(names, held, strict=True)
    ]


def _from_table(pipe: Pipeline, name: str, given: Staged, table: Table) -> Staged:
    low, high = ((end >> table.shift) - table.first for end in (given.low, given.high))
    last = len(table.entries) - 1
    first_used, last_used = (min(max(end, 0), last) for end in (low, high))
    used = table.entries[first_used : last_used + 1]
    if min(used) == max(used):
        return Staged.constant(used[0])
    index = pipe.wire(
        f"{name}_index",
        low,
        high,
        lambda v: v >> table.shift if not table.first else (v >> table.shift) - table.first,
        given,
    )
    bits = shape_for([last_used]).width
    # Past the end lies the last entry, so any higher bit that is set means saturation.
    entries = [table.entries[min(place, last)] for place in range(1 << bits)]
    if entries != list(range(1 << bits)):
        index = pipe.after(index)

    def code(value: Value) -> Value:
        found = lookup(entries, value[:bits])
        if high >> bits:
            found = Mux(value[bits : high.bit_length()].any(), entries[-1], found)
        return Mux(value[-1], entries[0], found) if low < 0 else found

    return pipe.wire(name, min(used), max(used), code, index)
