"""A datapath as Yosys's cells, in which each unit's sum and code has bits of its own."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from shiftpair_sim.proofs.design import Module, nets_of, run_yosys

type Bit = int | str
"""A net's number, or the digit of a constant."""

BUFFER, REGISTER = "buffer", "$dff"
_NAMED = r"layer\d+_(sum|code)\d+"
_CELLS = r"""
module buffer(input A, output Y); assign Y = A; endmodule
"""


class Cell(NamedTuple):
    """A register takes its one operand while its `enable` is high, and else holds."""

    name: str
    kind: str
    operands: Sequence[Sequence[Bit]]
    outputs: Sequence[Bit]
    signed: bool
    enable: Bit | None = None

    @property
    def inputs(self) -> Iterator[int]:
        return (bit for word in self.operands for bit in word if isinstance(bit, int))


class Cells:
    """`in_order`, each cell follows those that it reads. `drivers` has each bit's place there."""

    def __init__(self, module: Module, sources: Sequence[str], folder: Path) -> None:
        self.names = [name for name in module.nets if re.fullmatch(_NAMED, name)]
        chosen = " ".join(f"w:{name}" for name in ["result", *self.names])
        (folder / "buffer.v").write_text(_CELLS)
        script = f"""read_verilog -sv -defer {" ".join(sources)}; hierarchy -top {module.name}
            rename -top datapath; read_verilog buffer.v; select -set named {chosen}
            setattr -set keep 1 @named; insbuf -buf {BUFFER} A Y @named; proc -noopt; opt_clean
            write_json cells.json; write_rtlil cells.il"""
        run_yosys("cells", script, folder)
        found = json.loads((folder / "cells.json").read_text())["modules"]["datapath"]
        self.nets = nets_of(found)
        cells = _with_enables([_cell(name, **each) for name, each in found["cells"].items()])
        places = {bit: n for n, cell in enumerate(cells) for bit in cell.outputs}
        reads = {n: {places[b] for b in cell.inputs if b in places} for n, cell in enumerate(cells)}
        self.in_order = [cells[n] for n in TopologicalSorter(reads).static_order()]
        self.drivers = {bit: n for n, cell in enumerate(self.in_order) for bit in cell.outputs}

    def name_of(self, cell: Cell) -> str:
        """That of a net which it drives."""
        own = (name for name, net in self.nets.items() if cell.outputs[0] in net.bits)
        return min(own, key=lambda name: (name[0] == "$", len(name)))

    def sources_of(self, bits: Iterable[Bit], stops: set[Bit]) -> set[Bit]:
        """The inputs and the `stops` that are reached going back from `bits`."""
        seen, passed = set(bits), set()
        for bit in (waiting := list(seen)):
            if (
                bit not in stops
                and (place := self.drivers.get(bit, -1)) >= 0
                and place not in passed
            ):
                passed.add(place)
                waiting += (new := set(self.in_order[place].inputs) - seen)
                seen |= new
        return {
            bit
            for bit in seen
            if bit in stops or (isinstance(bit, int) and bit not in self.drivers)
        }


def _cell(
    name: str,
    connections: Mapping[str, Sequence[Bit]],
    parameters: Mapping[str, str],
    **others: str,
) -> Cell:
    wired = {port: bits for port, bits in sorted(connections.items()) if port != "CLK"}
    outputs = wired.pop("Y", None) or wired.pop("Q")
    is_signed = "1" in parameters.get("A_SIGNED", "")
    return Cell(name, others["type"], list(wired.values()), outputs, is_signed)


def _with_enables(cells: Sequence[Cell]) -> list[Cell]:
    """Yosys reads an enable as a multiplexer that feeds a register back to itself."""
    choices = {tuple(cell.outputs): cell for cell in cells if cell.kind == "$mux"}
    found = {cell.name: cell for cell in cells}
    for cell in (each for each in cells if each.kind == REGISTER):
        if (choice := choices.get(tuple(cell.operands[0]))) and choice.operands[0] == cell.outputs:
            _, taken, (enable,) = choice.operands
            found[cell.name] = cell._replace(operands=[taken], enable=enable)
            del found[choice.name]
    return list(found.values())
