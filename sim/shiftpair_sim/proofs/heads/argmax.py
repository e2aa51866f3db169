"""The heads that give the greatest score's class."""

from collections.abc import Mapping
from dataclasses import replace

from amaranth import Shape

from shiftpair_golden.model.heads import ClassHead, DecisionHead
from shiftpair_sim.proofs.heads.head import (
    Head,
    HeadKind,
    Output,
    Surroundings,
    Tap,
    ends_every,
)
from shiftpair_sim.proofs.words import Words, ceil_div, shape_for

_ARG_MAX_LATENCY = 6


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
        outputs={"o": Output(last, ends_every(groups[last], groups[last]), latency, fields)},
        order=[*range(units[last]), *[-1] * (-units[last] % width)],
        width=width,
        limits=Words.clamped([head.reject_below] * head.margin, Shape(around.sum.width + 1)),
    )


def class_ports(head: ClassHead, around: Surroundings) -> Head:
    return _arg_max(head, around, around.last_sums, {"i": head.size})


def decision_ports(head: DecisionHead, around: Surroundings) -> Head:
    sizes, beat = around.sizes, around.bus_bits
    taps = {"scores": Tap("sums", 0)}
    taps |= {"votes": Tap("sums", len(sizes) - 1)} if sizes[1:] else {}
    taps |= {"bits": Tap("codes", 0)} if head.features else {}
    units = {name: sizes[tap.layer] for name, tap in taps.items()}
    found = _arg_max(head, around, taps, units, component=shape_for([sizes[0] - 1]))
    if not head.features:
        return found
    ends = ends_every(beat, sizes[0])
    features = Output("bits", ends, 1, {"features": Shape(beat)}, [0] * sum(ends), is_string=True)
    return replace(found, outputs={**found.outputs, "features": features})


CLASS = HeadKind(class_ports)
DECISION = HeadKind(decision_ports, also_reads=lambda _model: [1])
