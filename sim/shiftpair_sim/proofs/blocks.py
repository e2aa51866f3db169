# amaranth: UnusedElaboratable=no
"""Claims about the arithmetic of a folded core's blocks.

Weights, tables and levels come from the model. Only widths and latencies come from the generator,
and a wrong one fails the proof.
"""

from collections.abc import Iterator, Mapping
from functools import partial, reduce
from itertools import pairwise, zip_longest
from operator import or_
from typing import Any

from amaranth import Shape, Value
from amaranth.lib import data, wiring

from shiftpair_golden.model.activations import NearBest
from shiftpair_golden.model.heads import DecisionHead, ThermometricHead, ValueHead
from shiftpair_hw.blocks.mac_array import Lane
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.logic import extremes, shape_for
from shiftpair_hw.output.verilog import ports_of
from shiftpair_sim.proofs.claim import CHOICE, RAMS, Claim

_NEVER = 1 << 62


def block_claim(
    block: wiring.Component,
    *,
    made: tuple[str, ...] = (),
    extra: Mapping[str, Shape] | None = None,
    **fields: Any,
) -> Claim:
    """The template drives the inputs in `made` itself, from `extra` free ones."""
    free = dict(extra or {})
    wires: dict[str, Shape] = {}
    for name, is_input, signal in ports_of(block):
        (free if is_input and name not in made else wires)[name] = Value.cast(signal).shape()
    return Claim(free=free, wires=wires, **fields)


def field_of(name: str, record: str, layout: data.StructLayout) -> str:
    member = layout[name]
    bits = f"{record}[{member.offset + member.width - 1}:{member.offset}]"
    return f"$signed({bits})" if Shape.cast(member.shape).signed else bits


def arithmetic_claims(core: FoldedCore, name: str) -> Iterator[Claim]:
    yield from _mac_claims(core, name)
    yield block_claim(
        core.bias,
        name="bias",
        says="Each total gets its own unit's bias.",
        module=f"{name}__bias",
        template="bias",
        facts={"plan": core.plan, "block": core.bias, "biases": core.plan.biases()},
        depth=core.bias.latency,
    )
    yield from _activation_claims(core, name)
    yield from _head_claims(core, name)


def _mac_claims(core: FoldedCore, name: str) -> Iterator[Claim]:
    plan, array = core.plan, core.array
    x_shape = Shape(plan.x_shape.width + 1, signed=True)
    weight_bits = 1 << plan.decoder.pair.elem_shape["place"].width
    yield block_claim(
        Lane(x_shape=x_shape, pair=plan.decoder.pair, total_shape=plan.total_shape),
        name="lane",
        says="A lane adds exactly weight x input, for every pair of terms and every input.",
        module=f"{name}__lane",
        template="lane",
        made=("x", "minus_x"),
        extra={"given": plan.x_shape},
        facts={"plan": plan, "product_bits": x_shape.width + weight_bits + 1},
        depth=1,
    )
    late = array.latency - 1
    operation = {key: Shape.cast(member.shape) for key, member in array.i.shape() if key != "book"}
    yield block_claim(
        array,
        name="weight_decoding",
        says="Every lane gets the input, and the terms of its own code's weight, for every code.",
        module=f"{name}__mac",
        template="weight_decoding",
        made=("i",),
        extra=operation | CHOICE | {"any_layer": shape_for([len(plan.layers)])},
        facts={"plan": plan, "late": late, "early": late - Lane.latency},
        depth=late + 1,
    )


def _activation_claims(core: FoldedCore, name: str) -> Iterator[Claim]:
    plan = core.plan
    for number, block in enumerate(core.router.activations, 1):
        layer = plan.model.layers[number - 1]
        replays = isinstance(layer.activation, NearBest)
        yield block_claim(
            block,
            name=f"activation_{number}",
            says=f"Layer {number}'s activation gives the model's code, for every sum.",
            module=f"{name}__activation{number}",
            template="near_best" if replays else "pointwise",
            extra=CHOICE if replays else None,
            cut_cells=RAMS if replays else "",
            facts={
                "plan": plan,
                "block": block,
                "rule": layer.activation,
                "units": layer.units,
                "least": extremes(plan.sum_shape)[0],
            },
            depth=block.latency,
            cover_cycles=1000 + 4 * layer.units,
        )


def _head_claims(core: FoldedCore, name: str) -> Iterator[Claim]:
    plan, block, head = core.plan, core.head, core.plan.model.head
    facts = {
        "plan": plan,
        "block": block,
        "head": head,
        "field": partial(field_of, record="o_payload", layout=block.outputs["o"].section.record),
    }
    claim = partial(
        block_claim,
        block,
        name="decoder",
        module=f"{name}__head",
        depth=block.outputs["o"].latency,
        cover_cycles=1000 + 4 * max(len(layer.order) for layer in plan.layers),
    )
    if isinstance(head, ThermometricHead):
        equations = "eq. (4)" if head.variance_bits is None else "eq. (4) and (5)"
        facts |= _schedule(head)
        claim = partial(claim, made=("i_payload",), facts=facts)
        extra = {"any_code": Shape(head.probability_bits + 1)}
        says = f"A step of the decoder is one of {equations}, for every code and every operand."
        yield claim(name="decoder_step", says=says, template="decoder_step", extra=extra, depth=1)
        says = f"The decoder gives {equations} and the nearest level, for every run of codes."
        yield claim(says=says, template="thermometric", extra=extra)
    elif isinstance(head, ValueHead):
        yield claim(says="The head passes each sum on unchanged.", template="values", facts=facts)
    else:
        facts |= {
            "classes": head.classes if isinstance(head, DecisionHead) else range(head.size),
            "scores": next(iter(block.taps)),
            "voting": "votes" in block.taps,
            "least": extremes(plan.sum_shape)[0],
        }
        says = "The head gives the model's class, margin and reject flag, for every run of scores."
        yield claim(says=says, template="decision", facts=facts)


def decoder_bits(head: ThermometricHead) -> tuple[int, int]:
    """The bits of the greatest mean above a first level, and of the greatest square."""
    span = max(sum(each.steps) for each in head.quantities)
    return (
        (span << head.fraction_bits).bit_length(),
        (span**2 << (head.variance_bits or 0)).bit_length(),
    )


def _schedule(head: ThermometricHead) -> dict[str, Any]:
    """Tables by the codes' order, g_n first. A midpoint is doubled, and counts from v_1."""
    runs = [each.steps[::-1] for each in head.quantities]
    steps, spans = [step for run in runs for step in run], list(map(sum, runs))
    midpoints = [
        [low + high - 2 * each.levels[0] for low, high in pairwise(each.levels)]
        for each in head.quantities
    ]
    rise_bits, moment_bits = decoder_bits(head)
    return {
        "steps": steps,
        "step_bits": max(steps).bit_length(),
        "step_mask": reduce(or_, steps),
        "ends": [int(n == len(run)) for run in runs for n in range(1, len(run) + 1)],
        "owners": [number for number, run in enumerate(runs) for _ in run],
        "spans": spans,
        "midpoints": list(zip_longest(*midpoints, fillvalue=2 * max(spans) + 1)),
        "rise_bits": rise_bits,
        "moment_bits": moment_bits,
        "limits": [
            _NEVER if each.reject_above is None else min(each.reject_above, _NEVER)
            for each in head.quantities
        ],
    }
