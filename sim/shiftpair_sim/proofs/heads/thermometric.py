"""Costa's decoder, alone or with one in each slot."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate, chain, pairwise, zip_longest
from operator import or_

from amaranth import Shape

from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_sim.proofs.heads.head import (
    Head,
    HeadKind,
    Output,
    Part,
    Surroundings,
    Tap,
    ends_every,
)
from shiftpair_sim.proofs.words import Words, shape_for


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
    ends = [end for size in head.sizes for end in ends_every(size, size)]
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


def thermometric_ports(head: ThermometricHead, around: Surroundings) -> Head:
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


def _cut_tensors(model: IntegerModel) -> list[int]:
    """A last layer that is only cuts may be fused with the head, which then reads its inputs."""
    is_cuts = (model.layers[-1].weights != 0).sum(axis=0).max() < 2
    return [len(model.layers) - 1] if is_cuts else []


THERMOMETRIC = HeadKind(thermometric_ports, also_reads=_cut_tensors)
