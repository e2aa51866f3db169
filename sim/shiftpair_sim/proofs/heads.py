"""What each kind of head takes and gives at its ports, from the model alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import accumulate, pairwise, zip_longest
from operator import or_
from typing import Any, NamedTuple

from amaranth import Shape

from shiftpair_golden.model.heads import ClassHead, DecisionHead, ThermometricHead, ValueHead
from shiftpair_sim.proofs.words import Words, bits_for

_ARG_MAX_LATENCY = 6


class Tap(NamedTuple):
    """An input: the "sums" or the "codes" of a layer."""

    values: str
    layer: int


class Output(NamedTuple):
    """A record leaves `latency` cycles after each unit of `tap` that `ends` marks with a 1.

    `fields` are the widths of its parts, from bit 0.
    """

    tap: str
    ends: Sequence[int]
    latency: int
    fields: Mapping[str, int]

    @property
    def records_before(self) -> list[int]:
        return list(accumulate(self.ends[:-1], initial=0))


@dataclass(frozen=True)
class Head:
    """The last layer's units come in `order`. A weight image holds the `limits`."""

    template: str
    says: str
    taps: Mapping[str, Tap]
    outputs: Mapping[str, Output]
    order: Sequence[int]
    limits: Words = field(default_factory=lambda: Words([], Shape(1)))
    tables: Mapping[str, Any] = field(default_factory=dict)
    has_step_proof: bool = False


def _every(period: int, units: int) -> list[int]:
    return [int(n % period == 0 or n == units) for n in range(1, units + 1)]


def _value(head: ValueHead, *, sizes: Sequence[int], sum_bits: int, bus_bits: int) -> Head:
    taps = {"i": Tap("sums", len(sizes) - 1)}
    outputs = {"o": Output("i", _every(1, head.size), 1, {"value": sum_bits})}
    return Head("value", "The head passes each sum on unchanged.", taps, outputs, range(head.size))


def _arg_max(
    head: ClassHead | DecisionHead, taps: Mapping[str, Tap], sum_bits: int, units: int, **more: int
) -> Head:
    fields = {"class": bits_for([len(head.labels) - 1]), **more, "margin": sum_bits, "reject": 1}
    last = [name for name, tap in taps.items() if tap.values == "sums"][-1]
    return Head(
        "decision",
        "The head gives the model's class, margin and reject flag, for every run of scores.",
        taps,
        {"o": Output(last, _every(units, units), _ARG_MAX_LATENCY, fields)},
        range(units),
        Words.clamped([head.reject_below], Shape(sum_bits + 1)),
    )


def _class(head: ClassHead, *, sizes: Sequence[int], sum_bits: int, bus_bits: int) -> Head:
    return _arg_max(head, {"i": Tap("sums", len(sizes) - 1)}, sum_bits, head.size)


def _decision(head: DecisionHead, *, sizes: Sequence[int], sum_bits: int, bus_bits: int) -> Head:
    taps = {"scores": Tap("sums", 0)}
    taps |= {"votes": Tap("sums", len(sizes) - 1)} if sizes[1:] else {}
    taps |= {"bits": Tap("codes", 0)} if head.features else {}
    found = _arg_max(head, taps, sum_bits, sizes[-1], component=bits_for([sizes[0] - 1]))
    features = Output("bits", _every(bus_bits, sizes[0]), 1, {"features": bus_bits})
    return (
        replace(found, outputs={**found.outputs, "features": features}) if head.features else found
    )


def _thermometric(head: ThermometricHead, *, sizes: Sequence[int], **_: int) -> Head:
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
    fields = {"mean": bits_for(means), "level": bits_for(head.sizes)}
    latency, equations, limits = 7, "eq. (4)", Words([], Shape(1))
    if head.variance_bits is not None:
        bits = bits_for([max(spans) ** 2 << head.variance_bits])
        given = [1 << bits if q.reject_above is None else q.reject_above for q in head.quantities]
        latency, equations, limits = 8, "eq. (4) and (5)", Words.clamped(given, Shape(bits))
        fields |= {"variance": bits, "reject": 1}
    ends = [end for size in head.sizes for end in _every(size, size)]
    return Head(
        "thermometric",
        f"The decoder gives {equations} and the nearest level, for every run of codes.",
        {"i": Tap("codes", len(sizes) - 1)},
        {"o": Output("i", ends, latency, fields)},
        order,
        limits,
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


HEADS: Mapping[str, Callable[..., Head]] = {
    "value": _value,
    "class": _class,
    "decision": _decision,
    "thermometric": _thermometric,
}
