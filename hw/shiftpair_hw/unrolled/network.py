"""All of a model's layers and its head, from a sample's inputs to its result's records."""

from collections.abc import Sequence
from functools import partial
from operator import add

from shiftpair_golden.model.activations import Activation, ChannelComparators, Comparators, Table
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_hw.heads import HEADS
from shiftpair_hw.heads.head import Records
from shiftpair_hw.pipeline.operations import (
    Staged,
    Term,
    after,
    any_set,
    bits,
    choice,
    constant,
    entry,
    less,
    step,
    wire,
)
from shiftpair_hw.pipeline.parts import Feed, extreme, plus, thresholds_reached
from shiftpair_hw.unrolled.adders import layer_sums


def results(model: IntegerModel, feeds: Sequence[Feed]) -> Records:
    kind, sums, codes = HEADS[model.head.kind], [], []
    for number, layer in enumerate(model.layers, 1):
        name, is_last = f"layer{number}", number == len(model.layers)
        if is_last and (records := kind.fused(model.head, layer, feeds)):
            return records
        sums.append(_scaled(name, layer, layer_sums(name, layer, feeds)))
        if layer.activation:
            codes.append(_codes(name, layer.activation, sums[-1]))
        if not is_last:
            onward = model.layers[number].weights
            feeds = [
                _registered(_unsigned(code), negative=bool((row <= 0).all()))
                for code, row in zip(codes[-1], onward, strict=True)
            ]
    return kind.unrolled(model.head, sums, codes)


def _scaled(name: str, layer: Layer, sums: list[Staged]) -> list[Staged]:
    """Each sum, shifted right by its own channel's shift."""

    def shifted(unit: int, shift: int) -> Staged:
        whole = sums[unit]
        low, high = whole.low >> shift, whole.high >> shift
        return wire(f"{name}_scaled{unit}", low, high, lambda v: v >> shift, whole)

    if layer.channel_shifts is None:
        return sums
    return [shifted(*each) for each in enumerate(layer.channel_shifts.tolist())]


def _unsigned(code: Staged) -> Feed:
    """With its sign bit inverted, a signed code counts up from the lowest."""
    if code.is_constant:
        return Feed(constant(0), offset=code.low)
    lowest = -(code.low < 0) << code.width - 1
    return Feed(plus(f"unsigned_{code.name}", code, -lowest), offset=lowest)


def _registered(feed: Feed, *, negative: bool) -> Feed:
    """An input that is only ever subtracted is inverted before its register, where that is free."""
    if negative and not feed.bits.is_constant:
        feed = feed.complement(f"not_{feed.bits.name}")
    return Feed(after(feed.bits), feed.sign, feed.offset)


def _codes(name: str, activation: Activation, sums: Sequence[Staged]) -> list[Staged]:
    """The codes as wires. Each is as narrow as the range of its own sum allows."""
    names = [f"{name}_code{unit}" for unit in range(len(sums))]
    if isinstance(activation, Table):
        return [_from_table(*each, activation) for each in zip(names, sums, strict=True)]
    if isinstance(activation, Comparators):
        return [
            thresholds_reached(label, after(each), activation.thresholds)
            for label, each in zip(names, sums, strict=True)
        ]
    if isinstance(activation, ChannelComparators):
        first = activation.first
        counts = [
            thresholds_reached(f"{label}_count", after(each), own)
            for label, each, own in zip(names, sums, activation.thresholds.tolist(), strict=True)
        ]
        return [
            wire(label, own.low + first, own.high + first, partial(add, first), own)
            for label, own in zip(names, counts, strict=True)
        ]
    held, gap = [after(each) for each in sums], activation.gap
    best = extreme(f"{name}_best", held)
    floor = step(f"{name}_floor", best.low - gap, best.high - gap, lambda v: v - gap, best)
    return [
        wire(label, 0, 1, lambda own, least: less(own, least) ^ 1, each, floor)
        for label, each in zip(names, held, strict=True)
    ]


def _from_table(name: str, given: Staged, table: Table) -> Staged:
    low, high = ((end >> table.shift) - table.first for end in (given.low, given.high))
    last = len(table.entries) - 1
    first_used, last_used = (min(max(end, 0), last) for end in (low, high))
    used = table.entries[first_used : last_used + 1]
    if min(used) == max(used):
        return constant(used[0])
    index = wire(f"{name}_index", low, high, lambda v: (v >> table.shift) - table.first, given)
    width = max(1, last_used.bit_length())
    # Past the end lies the last entry, so any higher bit that is set means saturation.
    entries = [*table.entries[: 1 << width], *[table.entries[-1]] * ((1 << width) - last - 1)]
    if entries != list(range(1 << width)):
        index = after(index)

    def code(value: Staged) -> Term:
        found = entry(entries, value, width)
        if high >> width:
            found = choice(any_set(value, width, high.bit_length() - width), entries[-1], found)
        return choice(bits(value, value.width - 1, 1), entries[0], found) if low < 0 else found

    return wire(name, min(used), max(used), code, index)
