"""What each kind of head takes and gives at its ports, from the model alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import accumulate, chain, pairwise, zip_longest
from operator import or_
from typing import Any, NamedTuple

from amaranth import Shape

from shiftpair_golden.model.heads import (
    AnomalyHead,
    ClassHead,
    ClassValueHead,
    DecisionHead,
    ThermometricHead,
    ValueHead,
)
from shiftpair_sim.proofs.words import Words, ceil_div, shape_for

_ARG_MAX_LATENCY = 6


class Tap(NamedTuple):
    """An input: the "sums" or the "codes" of a layer."""

    values: str
    layer: int


@dataclass(frozen=True)
class Output:
    """Records leave `latency` cycles after each group of `tap`, in the slots that its `ends` masks.

    Record n of a result is the next one of slot `slots[n]`. `fields` are its parts, from bit 0.
    """

    tap: str
    ends: Sequence[int]
    latency: int
    fields: Mapping[str, Shape]
    slots: Sequence[int] = (0,)

    @property
    def count(self) -> int:
        return len(self.slots)

    @property
    def slots_used(self) -> range:
        return range(max(self.slots) + 1)

    def records_before(self, slot: int) -> list[int]:
        """For each group, how many records this slot has begun to give."""
        return list(accumulate((mask >> slot & 1 for mask in self.ends[:-1]), initial=0))


class Part(NamedTuple):
    """A head within a head. It takes `groups` of a `slot`, and gives that slot of `output`."""

    head: Head
    groups: range
    slot: int = 0
    output: str = "o"


@dataclass(frozen=True, kw_only=True)
class Head:
    """The last layer's units come in `order`, in groups of `width`, at least `interval` apart.

    Each tap takes its number of `groups` for a sample. A weight image holds the `limits`.
    """

    definition: Any
    template: str
    says: str
    taps: Mapping[str, Tap]
    groups: Mapping[str, int]
    outputs: Mapping[str, Output]
    order: Sequence[int]
    width: int = 1
    interval: int = 1
    limits: Words = field(default_factory=lambda: Words([], Shape(1)))
    tables: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, Part] = field(default_factory=dict)
    has_step_proof: bool = False


class Surroundings(NamedTuple):
    """The layers' `sizes`, and what the manifest says of the last one's `width` and `order`."""

    sizes: Sequence[int]
    sum: Shape
    bus_bits: int
    width: int
    order: Sequence[int]

    @property
    def last_sums(self) -> dict[str, Tap]:
        return {"i": Tap("sums", len(self.sizes) - 1)}


def _every(period: int, units: int) -> list[int]:
    return [int(n % period == 0 or n == units) for n in range(1, units + 1)]


def _value(head: ValueHead, around: Surroundings) -> Head:
    return Head(
        definition=head,
        template="value",
        says="The head passes each sum on unchanged.",
        taps=around.last_sums,
        groups={"i": head.size},
        outputs={"o": Output("i", [1] * head.size, 1, {"value": around.sum}, [0] * head.size)},
        order=range(head.size),
    )


def _anomaly(head: AnomalyHead, around: Surroundings) -> Head:
    fields = {"score": around.sum, "alarm": Shape(1)}
    return Head(
        definition=head,
        template="anomaly",
        says="The head gives the least sum as the score, and the alarm just when that is too high.",
        taps=around.last_sums,
        groups={"i": head.size},
        outputs={"o": Output("i", _every(head.size, head.size), 3, fields)},
        order=range(head.size),
        limits=Words.clamped([head.alarm_above], Shape(around.sum.width + 1, signed=True)),
    )


def _arg_max(
    head: ClassHead | DecisionHead,
    around: Surroundings,
    taps: Mapping[str, Tap],
    units: Mapping[str, int],
    **more: Shape,
) -> Head:
    """Only a head with one tap goes wide. Each doubling of its width adds two cycles."""
    width = around.width if len(taps) == 1 else 1
    groups = {name: ceil_div(count, width) for name, count in units.items()}
    last = [name for name, tap in taps.items() if tap.values == "sums"][-1]
    fields = {"class": shape_for([len(head.labels) - 1]), **more}
    fields |= {"margin": Shape(around.sum.width), "reject": Shape(1)} if head.margin else {}
    latency = _ARG_MAX_LATENCY if width == 1 else 2 * width.bit_length() + 3
    return Head(
        definition=head,
        template="decision",
        says="The head gives the model's class, margin and reject flag, for every run of scores.",
        taps=taps,
        groups=groups,
        outputs={"o": Output(last, _every(groups[last], groups[last]), latency, fields)},
        order=[*range(units[last]), *[-1] * (-units[last] % width)],
        width=width,
        limits=Words.clamped([head.reject_below] * head.margin, Shape(around.sum.width + 1)),
    )


def _class(head: ClassHead, around: Surroundings) -> Head:
    return _arg_max(head, around, around.last_sums, {"i": head.size})


def _decision(head: DecisionHead, around: Surroundings) -> Head:
    sizes, beat = around.sizes, around.bus_bits
    taps = {"scores": Tap("sums", 0)}
    taps |= {"votes": Tap("sums", len(sizes) - 1)} if sizes[1:] else {}
    taps |= {"bits": Tap("codes", 0)} if head.features else {}
    units = {name: sizes[tap.layer] for name, tap in taps.items()}
    found = _arg_max(head, around, taps, units, component=shape_for([sizes[0] - 1]))
    if not head.features:
        return found
    ends = _every(beat, sizes[0])
    features = Output("bits", ends, 1, {"features": Shape(beat)}, [0] * sum(ends))
    return replace(found, outputs={**found.outputs, "features": features})


def _class_and_values(head: ClassValueHead, around: Surroundings) -> Head:
    scores, rest = (
        _class(head.class_head, around._replace(width=1)),
        _value(head.value_head, around),
    )
    count, (record, value) = len(head.labels), (scores.outputs["o"], rest.outputs["o"])
    return replace(
        scores,
        definition=head,
        template="head_parts",
        says="The scores go to the class's head and the other sums to the values', all unchanged.",
        groups={"i": head.size},
        outputs={
            "o": replace(record, ends=[*record.ends, *[0] * len(head.values)]),
            "values": replace(value, ends=[*[0] * count, *value.ends]),
        },
        order=range(head.size),
        parts={
            "scores": Part(scores, range(count)),
            "rest": Part(rest, range(count, head.size), output="values"),
        },
    )


def _decoder(head: ThermometricHead, layer: int) -> Head:
    """Eq. (4) starts from a quantity's last output. A midpoint is doubled, and counts from v_1."""
    stops = pairwise(accumulate(head.sizes, initial=0))
    order = [unit for start, stop in stops for unit in reversed(range(start, stop))]
    runs = [each.steps[::-1] for each in head.quantities]
    steps, spans = [step for run in runs for step in run], list(map(sum, runs))
    midpoints = [
        [low + high - 2 * each.levels[0] for low, high in pairwise(each.levels)]
        for each in head.quantities
    ]
    means = [level << head.fraction_bits for each in head.quantities for level in each.levels]
    fields = {"mean": shape_for(means), "level": shape_for(head.sizes)}
    k, equations, limits = head.probability_bits, "eq. (4)", Words([], Shape(1))
    interval = 1 + (k > 2)
    latency = interval + 6
    if head.variance_bits is not None:
        moment = shape_for([max(spans) ** 2 << head.variance_bits])
        never = 1 << moment.width
        given = [never if q.reject_above is None else q.reject_above for q in head.quantities]
        interval, equations = k + (k > 1), "eq. (4) and (5)"
        latency, limits = interval + 7, Words.clamped(given, moment)
        fields |= {"variance": moment, "reject": Shape(1)}
    ends = [end for size in head.sizes for end in _every(size, size)]
    return Head(
        definition=head,
        template="thermometric",
        says=f"The decoder gives {equations} and the nearest level, for every run of codes.",
        taps={"i": Tap("codes", layer)},
        groups={"i": len(order)},
        outputs={"o": Output("i", ends, latency, fields, [0] * len(runs))},
        order=order,
        interval=interval,
        limits=limits,
        tables={
            "steps": steps,
            "step_mask": reduce(or_, steps),
            "spans": spans,
            "climbed": [sum(run[:n]) for run in runs for n in range(len(run))],
            "owners": [number for number, run in enumerate(runs) for _step in run],
            "midpoints": list(zip_longest(*midpoints, fillvalue=2 * max(spans) + 1)),
        },
        has_step_proof=True,
    )


def _thermometric(head: ThermometricHead, around: Surroundings) -> Head:
    """A wide head has a decoder in each slot. Any dealing of the quantities will do."""
    layer, width, starts = len(around.sizes) - 1, around.width, [0, *accumulate(head.sizes)]
    whole = _decoder(head, layer)
    if width == 1 or len(head.quantities) == 1:
        return whole
    slots = [list(around.order).index(start) % width for start in starts[:-1]]
    parts: dict[str, Part] = {}
    orders: list[Sequence[int]] = [()] * width
    limits: list[Sequence[int]] = [()] * width
    for slot in range(max(slots) + 1):
        numbers = [number for number, own in enumerate(slots) if own == slot]
        share = tuple(head.quantities[number] for number in numbers)
        own = _decoder(head.model_copy(update={"quantities": share}), layer)
        units = [unit for n in numbers for unit in range(starts[n], starts[n + 1])]
        orders[slot], limits[slot] = [units[unit] for unit in own.order], own.limits.words
        parts[f"decoder{slot}"] = Part(own, range(len(units)), slot)
    by_group = zip_longest(*(part.head.outputs["o"].ends for part in parts.values()), fillvalue=0)
    ends = [sum(end << slot for slot, end in enumerate(group)) for group in by_group]
    return replace(
        whole,
        template="head_parts",
        says="Each quantity's codes reach its decoder, and its record leaves whole.",
        groups={"i": len(ends)},
        outputs={"o": replace(whole.outputs["o"], ends=ends, slots=slots)},
        order=list(chain(*zip_longest(*orders, fillvalue=-1))),
        width=width,
        limits=Words(list(chain(*zip_longest(*limits, fillvalue=0))), whole.limits.shape),
        parts=parts,
        has_step_proof=False,
    )


HEADS: Mapping[str, Callable[[Any, Surroundings], Head]] = {
    "value": _value,
    "class": _class,
    "decision": _decision,
    "thermometric": _thermometric,
    "class and values": _class_and_values,
    "anomaly": _anomaly,
}
