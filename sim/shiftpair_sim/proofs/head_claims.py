"""The claims about a head, and about each head within it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from shiftpair_sim.proofs.claim import Block, Claim, contract
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.heads.head import Head, Output
from shiftpair_sim.proofs.spec import Field

_PRODUCTS = ("next_[MSQ]", "next_part?", "dut.next_*", "dut.*.next_*", "dut.*.growth_part*")
_STEP_SAYS = "Each of the decoder's products is exact, for every code and every operand."


def head_claims(
    unit: Head, module: Module, name: str, records: Mapping[str, Sequence[Field]], **facts: Any
) -> list[Claim]:
    """The head's contract comes last. `records` say how to read each output's fields."""
    claims: list[Claim] = []
    blocks = {}
    for instance, part in unit.parts.items():
        own = {"o": _fields_of(part.head.outputs["o"])}
        claims += head_claims(part.head, module[instance], f"head_{instance}", own, **facts)
        blocks[instance] = Block(claims[-1], f"dut.{instance}.", served=True)

    given = facts | {"unit": unit, "records": records, "fields_of": _fields_of}
    whole = contract(
        module,
        "head",
        given,
        name=name,
        says=unit.says,
        depth=unit.outputs["o"].latency,
        blocks=blocks,
        cover_cycles=1000 + 8 * unit.interval * max(unit.groups.values()),
    )
    if not unit.has_step_proof:
        return [*claims, whole]
    # A product of two cycles is checked whole, and a longer one digit by digit.
    depth = 2 if unit.interval == 2 else 1
    step = replace(whole, name=f"{name}_step", says=_STEP_SAYS, checked="step", depth=depth)
    return [step, replace(whole, rests_on=step, cut_wires=_PRODUCTS)]


def _fields_of(output: Output) -> list[Field]:
    """A record that fills no bytes of its own."""
    shapes = output.fields
    starts = accumulate((shape.width for shape in shapes.values()), initial=0)
    return [
        Field(name, start, shape.width, shape.signed, byte=0, bytes=0)
        for (name, shape), start in zip(shapes.items(), starts, strict=False)
    ]
