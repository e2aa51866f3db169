"""A claim about a module, as SystemVerilog that a SAT solver and a simulator can both run.

The first word of a wire's name says what it is:

- `expects_`: assumed of a block's neighbours. A proof that uses the block must check it.
- `trusts_`: assumed, and proved by nothing. The next word is a key of `TRUSTED`.
- `gives_`, `computes_`: a block's promises on its ports, about control and about values.
- `holds_`: a rule of the whole core.
- `lemma_`, `step_`: checks that may name inner signals, and only help the induction.
- `alone_`: holds `latency` cycles after any state, with nothing assumed. Each is a small proof.
- `covers_`: must be reached.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import Shape
from jinja2 import Environment

from shiftpair_hw.templates import templates_of
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.words import bits_for, shape_for

TOP = "_proof"
"""The module around a claim. No core can have this name."""
MAX_COVERED_CYCLES = 10_000
"""Of a sample in feature maps that a cover follows to its end."""
MEMORIES = "t:$mem_v2 c:dut.* %i"
"""As `cut_cells`, every RAM of the module under proof."""
TRUSTED = {
    "memory": "Each RAM gives back the word that was last written at an address.",
    "master": "The bus's master keeps an offer steady until it is taken.",
    "loader": "The loader puts the weight image's words in place, while no frame is in the core.",
}


class Assumption(NamedTuple):
    """`discharged_by` is a property's name."""

    says: str
    discharged_by: str | None = None
    trusted: bool = False


NO_WRAP = Assumption("No total or sum wraps.", "no_overflow")
RIGHT_WEIGHTS = Assumption("The stored weights are the model's.", "stored_weights")


class Block(NamedTuple):
    """A block whose outputs are cut loose. `ports` is what the names of its ports start with.

    The wires of its contract that start with `grants` are assumed. If it is `served`, all that it
    expects is checked.
    """

    claim: Claim
    ports: str
    grants: str | None = "gives"
    served: bool = False


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The wires of `text` whose names start with `checked` must be 1 for ever.

    They must be inductive together, given that they held for the last `depth` cycles. Those of the
    claim that it `rests_on` are assumed instead. `contract` is the text without its lemmas. The
    `cut_wires`, and the outputs of the Yosys selection `cut_cells`, are made free, which can only
    make the claim harder to meet. `steering` are statements that help the covers' random inputs.
    `decided_by` takes the place of induction.
    """

    name: str
    says: str
    module: Module
    text: str
    depth: int
    latency: int = 0
    contract: str = ""
    checked: str = "gives|computes|holds|lemma|step"
    rests_on: Claim | None = None
    blocks: Mapping[str, Block] = field(default_factory=dict)
    also_assumes: Sequence[Assumption] = ()
    cut_wires: Sequence[str] = ()
    cut_cells: str = ""
    active_low: bool = False
    cover_cycles: int = 1000
    steering: Sequence[str] = ()
    decided_by: Callable[[Claim, Sequence[str], Path, float], Outcome] | None = None

    def wires(self, kinds: str) -> list[str]:
        return re.findall(rf"wire ((?:{kinds})_\w+) =", self.text)

    @property
    def inputs(self) -> dict[str, int]:
        """`choice` picks the one lane, unit or record that a contract follows."""
        ports = self.module.ports.items()
        free = {name: port.bits for name, port in ports if port.is_input} | {"choice": 32}
        return {name: free[name] for name in free if name not in ("clk", "rst", "aresetn")}

    @property
    def obligations(self) -> dict[str, str]:
        served = {name: block.claim for name, block in self.blocks.items() if block.served}
        pairs = [(name, wire) for name in served for wire in served[name].wires("expects")]
        return {f"{name}_{wire}": f"{name}.{wire}" for name, wire in pairs}

    @property
    def checks(self) -> list[str]:
        own = (wire for wire in self.wires(self.checked) if wire not in self._proved_before)
        return [*own, *self.obligations]

    @property
    def _proved_before(self) -> list[str]:
        return self.rests_on.wires(self.rests_on.checked) if self.rests_on else []

    @property
    def granted(self) -> list[str]:
        promises = [
            f"{name}.{wire}"
            for name, block in self.blocks.items()
            if block.grants
            for wire in block.claim.wires(block.grants)
            if f"wire {wire} =" in block.claim.contract
        ]
        return [*self.wires("trusts"), *self._proved_before, *promises]

    @property
    def covers(self) -> list[str]:
        return self.wires("covers")

    @property
    def source(self) -> str:
        return render("frame", claim=self, top=TOP)

    def assumptions(self, claims: Iterable[Claim]) -> Iterator[Assumption]:
        """All that the proof takes for granted, with the one of `claims` that checks each."""
        yield Assumption("Every register steps on the one clock.", "clocks")
        yield from self.also_assumes
        if self.rests_on:
            yield Assumption(self.rests_on.says, self.rests_on.name)
        for block in self.blocks.values():
            if block.grants:
                yield Assumption(block.claim.says, block.claim.name)
        served = ((c.name, b) for c in claims for b in c.blocks.values() if b.served)
        server = next((name for name, b in served if b.claim.module is self.module), None)
        for wire, says in re.findall(r"wire (expects_\w+) =[^;]*;(?: // (.*))?", self.text):
            yield Assumption(says or wire, server)
        for wire in self.wires("trusts"):
            kind = wire.split("_")[1]
            yield Assumption(TRUSTED.get(kind, wire), trusted=kind in TRUSTED)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`failure` is None if the property holds for all time, and its cover was reached."""

    name: str
    says: str
    method: str
    cover: str | None = None
    failure: str | None = None
    assumptions: Sequence[Assumption] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)


def render(template: str, **facts: Any) -> str:
    return _templates().get_template(f"{template}.sv.j2").render(facts)


def contract(module: Module, template: str, facts: Mapping[str, Any], **fields: Any) -> Claim:
    """A block's claim. The template gives its lemmas only when it has a `dut`."""
    text, promised = (render(template, dut=dut, **facts) for dut in (module, None))
    return Claim(module=module, text=text, contract=promised, **fields)


def undecided(seconds: float) -> str:
    return f"The solver did not decide it in {seconds:g} s. Give it more with --seconds."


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
        bits=bits_for,
        back=lambda cycles: f"_ago[{cycles}]" if cycles else "",
    )
