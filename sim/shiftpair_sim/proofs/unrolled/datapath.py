"""The properties of an unrolled core's datapath: its stages, its adders and its activations."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shiftpair_golden.errors import ToolError
from shiftpair_golden.model.activations import NearBest, Table
from shiftpair_golden.model.evaluate import activate
from shiftpair_golden.model.integer_model import Layer
from shiftpair_sim.dut import Dut
from shiftpair_sim.proofs.claim import Assumption, Outcome, render, undecided
from shiftpair_sim.proofs.design import Module, Net, run_yosys
from shiftpair_sim.proofs.heads import HEADS
from shiftpair_sim.proofs.unrolled.adders import Algebra, Form, NotAffineError
from shiftpair_sim.proofs.unrolled.cells import Bit, Cells

_AS_WIRES = r"""(* techmap_celltype = "$dff" *)
module as_wire #(parameter WIDTH = 1, CLK_POLARITY = 1)
  (input CLK, input [WIDTH - 1:0] D, output [WIDTH - 1:0] Q);
  assign Q = D;
endmodule
"""
_IN_STEP = Assumption("Every operation's operands are of one sample.", "stages")


class Unit(NamedTuple):
    """The nets of its sum and its code, where the Verilog has them, and the `ends` of its sum."""

    name: str
    sum: Net | None
    code: Net | None
    ends: tuple[int, int]
    shift: int


class _Age(NamedTuple):
    """The registers before a bit. A constant suits any sample that has come at least so far."""

    steps: int
    is_constant: bool


def datapath_outcomes(dut: Dut, module: Module, folder: Path, seconds: float) -> list[Outcome]:
    cells = Cells(module, dut.manifest.files, folder)
    stages, units = _stages(cells, dut.manifest.worst_latency_cycles - 2), list[list[Unit]]()
    try:
        count, failure = sum(_adders(cells, dut, units)), None
    except NotAffineError as error:
        count, failure = 0, f"{error}."
    adders = Outcome(
        name="adders",
        says="Each unit's sum is the model's, and no adder can overflow, for any legal input.",
        method="algebra, adder by adder",
        cover=f"{count:,} adders were followed",
        failure=failure,
        assumptions=[_IN_STEP],
    )
    return [stages, adders, *([] if failure else [_activations(dut, units, folder, seconds)])]


def _stages(cells: Cells, count: int) -> Outcome:
    """Then the datapath is a function of one sample, with its registers as wires."""
    given = (bit for name in ("sample", "status") for bit in cells.nets[name].bits)
    ages, (advance,), faults = dict.fromkeys(given, _Age(0, False)), cells.nets["advance"].bits, []

    def age_of(bits: Iterable[Bit]) -> _Age | None:
        own = {_Age(0, True) if isinstance(bit, str) else ages.get(bit) for bit in bits}
        known = [each for each in own if each]
        steps = max((each.steps for each in known), default=0)
        moving = {each.steps for each in known if not each.is_constant}
        return _Age(steps, not moving) if len(known) == len(own) and moving <= {steps} else None

    for cell in cells.in_order:
        is_clocked = "dff" in cell.kind
        if not (age := age_of(cell.inputs)) or (is_clocked and cell.enable != advance):
            faults.append(cells.name_of(cell))
            break
        ages |= dict.fromkeys(cell.outputs, age._replace(steps=age.steps + is_clocked))
    if age_of(cells.nets["result"].bits) != _Age(count, False):
        faults.append("result")
    return Outcome(
        name="stages",
        says="All registers step together, and every operation's operands are of one sample.",
        method="the netlist's structure",
        cover=f"{len(cells.in_order):,} cells were read",
        failure=f"That is not so at {faults[0]}." if faults else None,
    )


def _adders(cells: Cells, dut: Dut, found: list[list[Unit]]) -> Iterator[int]:
    """Gives each layer's count of adders, and adds its units to `found`."""
    form, slot, sample = dut.model.input, dut.manifest.sample.slot_bits, cells.nets["sample"].bits
    ends = [(form.codes[0], form.codes[-1])] * form.size
    given = [
        (Net(sample[row * slot :][: form.bits], False), Form({row: 1}, -form.codes[0]))
        for row in range(form.size)
    ]
    for number, layer in enumerate(dut.model.layers, 1):
        algebra, units = Algebra(cells, given, ends), []
        fixed = np.array([low * (low == high) for low, high in ends])
        for unit, column in enumerate(layer.weights.T):
            moving = {
                row: int(w) for row, w in enumerate(column) if w and ends[row][0] < ends[row][1]
            }
            wanted = Form(moving, int(layer.bias[unit] + fixed @ column))
            total, code = (
                cells.nets.get(f"layer{number}_{part}{unit}") for part in ("sum", "code")
            )
            try:
                if total and algebra.form_of(total) != wanted:
                    raise NotAffineError("a weight or the bias is not the model's")
            except NotAffineError as error:
                raise NotAffineError(f"In unit {unit} of layer {number}, {error}") from None
            shift = 0 if layer.channel_shifts is None else int(layer.channel_shifts[unit])
            units.append(Unit(f"layer{number}_{{}}{unit}", total, code, wanted.reach(ends), shift))
        found.append(units)
        yield len(algebra.adders)
        ends = _code_ends(layer, units)
        given = [(each.code, Form({row: 1}, 0)) for row, each in enumerate(units) if each.code]
    _check_head(cells, dut, found)


def _code_ends(layer: Layer, units: Sequence[Unit]) -> list[tuple[int, int]]:
    rule = layer.activation
    if rule is None or isinstance(rule, NearBest):
        return [(0, 1)] * len(units)
    sums = np.array([[end >> each.shift for end in each.ends] for each in units]).T
    if not isinstance(rule, Table):
        return [(int(low), int(high)) for low, high in activate(rule, sums).T]
    places = ((sums >> rule.shift) - rule.first).clip(0, len(rule.entries) - 1)
    return [(min(own := rule.entries[low : high + 1]), max(own)) for low, high in places.T]


def _check_head(cells: Cells, dut: Dut, layers: list[list[Unit]]) -> None:
    """The head must read what was proved, or a renamed net would escape the proof."""
    tensors = {len(layers), *HEADS[dut.model.head.kind].also_reads(dut.model)}
    read = [units for tensor, units in enumerate(layers, 1) if tensor in tensors]
    nets = [net for units in read for each in units for net in (each.sum, each.code) if net]
    nets += [cells.nets["status"], *[cells.nets["sample"]] * (0 in tensors)]
    stops: set[Bit] = {bit for net in nets for bit in net.bits}
    if cells.sources_of(cells.nets["result"].bits, stops) - stops:
        raise NotAffineError("The head reads other nets than the last layer's sums and codes")


def _activations(dut: Dut, units: list[list[Unit]], folder: Path, seconds: float) -> Outcome:
    """Each sum is cut loose, and may be anything within its ends."""
    layers = [(layer.activation, own) for layer, own in zip(dut.model.layers, units, strict=True)]
    source = render("unrolled/activations", layers=layers)
    (folder / "activations.sv").write_text(source)
    (folder / "as_wires.v").write_text(_AS_WIRES)
    every = [each for own in units for each in own]
    sums, codes = (
        " ".join(f"datapath/w:{each.name.format(part)}" for each in every if getattr(each, part))
        for part in ("sum", "code")
    )
    script = f"""read_rtlil cells.il; expose -cut -sep _ {sums}; expose {codes}
        techmap -map as_wires.v; read_verilog -sv -formal activations.sv; hierarchy -top proof
        proc; flatten; setattr -unset keep; opt -fast; wreduce; techmap; opt -fast
        sat -set bounded 1 -prove holds 1 -verify"""
    failure = None
    try:
        if codes:
            run_yosys("activations", script, folder, seconds)
    except subprocess.TimeoutExpired:
        failure = undecided(seconds)
    except ToolError:
        if "proof did fail" not in (folder / "activations.log").read_text(errors="replace"):
            raise
        failure = "A sum within its range gets another code than the model's."
    return Outcome(
        name="activations",
        says="Each unit's code is the model's, for every sum that it can have.",
        method="SAT, on one sample",
        cover=f"{len(codes.split()):,} codes were compared",
        failure=failure,
        assumptions=[_IN_STEP, Assumption("Each sum lies within the model's bounds.", "adders")],
        files={"activations.sv": source.encode()},
    )
