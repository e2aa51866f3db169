"""A claim about a module, as SystemVerilog that a SAT solver and a simulator can both run."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from amaranth import Shape
from jinja2 import Environment

from shiftpair_hw.logic import shape_for
from shiftpair_hw.templates import templates_of

RAMS = "r:WR_PORTS>0"
CHOICE = {"choice": Shape(16)}
"""The free input by which a proof picks the one lane, unit or record that it follows."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    """`template` holds wires named `holds_*`, which must be 1 for ever, and sets `covered`.

    The wires must be inductive together, given that they held for the last `depth` cycles. `free`
    are the inputs of the proof, and `wires` the other ports of `module`. The signals in `cuts` are
    made free as well, as are the outputs of the Yosys selection `cut_cells`. That can only make
    the claim harder to meet. The claim that it `rests_on` is granted, and is proved by itself.
    """

    name: str
    says: str
    module: str
    template: str
    facts: Mapping[str, Any]
    free: Mapping[str, Shape]
    wires: Mapping[str, Shape]
    depth: int
    cover_cycles: int = 1000
    power_up_cycles: int = 0
    cuts: tuple[str, ...] = ()
    cut_cells: str = ""
    rests_on: "Claim | None" = None

    @property
    def source(self) -> str:
        lemma = self.rests_on._body(rests_on=True) if self.rests_on else ""
        parts = {"free": self.free, "wires": self.wires, "lemma": lemma, "body": self._body()}
        return _templates().get_template("frame.sv.j2").render(claim=self, **parts)

    def _body(self, rests_on: bool = False) -> str:
        template = _templates().get_template(f"{self.template}.sv.j2")
        return template.render(self.facts, rests_on=rests_on)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`failure` is None if the property holds for all time, and its cover was reached."""

    name: str
    says: str
    method: str
    cover: str | None = None
    failure: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)


def _declared(held: Shape | Iterable[int]) -> str:
    """The type of a wire of this shape, or of one that holds these values."""
    shape = held if isinstance(held, Shape) else shape_for(held)
    return f"{'signed ' * shape.signed}[{shape.width - 1}:0]"


def _number(value: int) -> str:
    return str(value) if abs(value) < 1 << 31 else f"{'-' * (value < 0)}64'sd{abs(value)}"


@cache
def _templates() -> Environment:
    return templates_of(
        __package__,
        declared=_declared,
        number=_number,
        suffixed=str.__add__,
        back=lambda cycles: f"_ago[{cycles}]" if cycles else "",
        wires=lambda text, prefix: re.findall(rf"wire ({prefix}_\w+)", text),
        bits=lambda values: shape_for(values).width,
    )
