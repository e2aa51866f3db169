"""Deciding a claim: k-induction in Yosys's SAT engine, and its covers in Icarus."""

import json
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from shiftpair_golden.errors import ToolError
from shiftpair_sim.proofs.claim import TOP, Claim, Outcome, undecided
from shiftpair_sim.proofs.design import READ, run_yosys
from shiftpair_sim.simulators.icarus import run_plain
from shiftpair_sim.simulators.tools import BuildError

WRITE_AGAIN = "If it was edited, or written by another release, run `shiftpair verilog` again."
_VERDICTS = {"base": "It is false from power-up", "step": "The induction fails"}


def decide(claim: Claim, sources: Sequence[str], folder: Path, seconds: float) -> Outcome:
    """`folder` holds the `sources`, and is scratch space."""
    source = claim.source.encode()
    files = {f"{claim.name}.sv": source}
    (folder / f"{claim.name}.sv").write_bytes(source)
    cover = None
    try:
        failure = _counterexample(claim, sources, folder, seconds)
    except subprocess.TimeoutExpired:
        failure = undecided(seconds)
    trace = folder / f"{claim.name}.vcd"
    if failure is None and (cover := _cover(claim, sources, folder)) is None:
        failure = (
            f"It may be vacuous: {claim.cover_cycles:,} random cycles that keep its assumptions "
            "did not reach its covers."
        )
    elif failure and trace.exists():
        files[trace.name] = trace.read_bytes()
    method = f"induction over {claim.depth} cycle{'s' * (claim.depth > 1)}"
    method += f", and each value over {claim.latency}" * bool(claim.latency)
    return Outcome(
        name=claim.name, says=claim.says, method=method, cover=cover, failure=failure, files=files
    )


def _counterexample(
    claim: Claim, sources: Sequence[str], folder: Path, seconds: float
) -> str | None:
    name, depth = claim.name, claim.depth
    cuts = [f"w:{wire}" for wire in claim.cut_wires] + [
        f"w:{block.ports}{port}"
        for block in claim.blocks.values()
        for port, (is_input, _) in block.claim.module.ports.items()
        if not is_input and block.ports.startswith("dut.")
    ]
    dump = f"-dump_vcd {name}.vcd -verify -dump_json {name}"
    shown = f"-prove holds 1 -show-ports -show @checks {dump}"
    late = f"sat -seq {claim.latency + 1} -prove-skip {claim.latency} {dump}.step.json"
    alone = [f"{late} -prove {wire} 1 -show {wire} w:{wire} %ci*" for wire in claim.wires("alone")]
    held = " ".join(f"-set-at {cycle} holds 1" for cycle in range(1, depth + 1))
    script = f"""
        {READ} {" ".join(sources)} {name}.sv --top {TOP}
        select -set checks {" ".join(f"w:{check}" for check in claim.checks)}
        setattr -set keep 1 @checks {"w:alone_*" * bool(alone)}
        {f"cutpoint {' '.join(cuts)}" if cuts else ""}
        opt_clean
        memory_share -nowiden -nosat
        memory_collect
        {f"cutpoint {claim.cut_cells}" if claim.cut_cells else ""}
        opt_clean
        memory_map
        setundef -undriven -anyseq
        opt -keepdc -nodffe -nosdff -fast
        wreduce -keepdc
        techmap
        opt -keepdc -nodffe -nosdff -fast
        abc -g simple,NAND,NOR,XNOR,ANDNOT,ORNOT,NMUX -script +strash;ifraig;dc2;map,-a
        {"splitnets" * bool(alone)}
        opt_clean
        sat -seq {depth} {shown}.base.json
        setattr -unset init
        {"; ".join(alone)}
        sat -seq {depth + 1} -set assumed 1 {held} -prove-skip {depth} {shown}.step.json
    """
    try:
        run_yosys(name, script, folder, seconds)
    except BuildError as error:
        return f"The Verilog lacks a signal that the proof names. {WRITE_AGAIN}\n{error}"
    except ToolError:
        for part, verdict in _VERDICTS.items():
            if (model := folder / f"{name}.{part}.json").exists():
                return f"{verdict}, at: {', '.join(_first_broken(claim, model))}."
        raise
    return None


def _first_broken(claim: Claim, model: Path) -> list[str]:
    """`model` is the solver's counterexample, in WaveJSON."""
    waves = {each["name"]: each["wave"] for each in json.loads(model.read_text())["signal"]}
    checks = [*claim.checks, *claim.wires("alone")]
    falls = {name: waves[name].find("0") for name in checks if "0" in waves.get(name, "")}
    return [name for name in falls if falls[name] == min(falls.values())]


def _cover(claim: Claim, sources: Sequence[str], folder: Path) -> str | None:
    try:
        said = run_plain([f"{claim.name}.sv", *sources], f"cover_{claim.name}", folder)
    except BuildError as error:
        raise ToolError(str(error)) from None
    found = re.search(r"^covered in cycle (\d+)", said, re.MULTILINE)
    return found and f"reached in cycle {found[1]}"
