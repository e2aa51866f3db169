"""Deciding a claim: k-induction in Yosys's SAT engine, and its covers in Icarus."""

import json
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from shiftpair_golden.errors import ToolError
from shiftpair_hw.devices.tools import run_tool
from shiftpair_sim.proofs.claim import Claim, Outcome
from shiftpair_sim.proofs.design import READ
from shiftpair_sim.simulators.icarus import run_plain
from shiftpair_sim.simulators.tools import BuildError, first_lines

WRITE_AGAIN = "If it was edited, or written by another release, run `shiftpair verilog` again."


def decide(claim: Claim, sources: Sequence[str], folder: Path, seconds: float) -> Outcome:
    """`folder` holds the `sources`, and is scratch space."""
    source = claim.source.encode()
    files = {f"{claim.name}.sv": source}
    (folder / f"{claim.name}.sv").write_bytes(source)
    cover = None
    try:
        failure = _counterexample(claim, sources, folder, seconds)
    except subprocess.TimeoutExpired:
        failure = f"The solver did not decide it in {seconds:g} s. Give it more with --seconds."
    trace = folder / f"{claim.name}.vcd"
    if failure is None and (cover := _cover(claim, sources, folder)) is None:
        failure = (
            f"It may be vacuous: {claim.cover_cycles:,} random cycles that keep its assumptions "
            "did not reach its covers."
        )
    elif failure and trace.exists():
        files[trace.name] = trace.read_bytes()
    method = f"induction over {claim.depth} cycle{'s' * (claim.depth > 1)}"
    return Outcome(
        name=claim.name, says=claim.says, method=method, cover=cover, failure=failure, files=files
    )


def _counterexample(
    claim: Claim, sources: Sequence[str], folder: Path, seconds: float
) -> str | None:
    name, depth = claim.name, claim.depth
    outputs = [
        f"w:{block.ports}{port}"
        for block in claim.blocks.values()
        for port, (is_input, _) in block.claim.module.ports.items()
        if not is_input and block.ports.startswith("dut.")
    ]
    shown = f"-prove holds 1 -show-ports -show @checks -dump_vcd {name}.vcd -verify -dump_json"
    held = " ".join(f"-set-at {cycle} holds 1" for cycle in range(1, depth + 1))
    script = f"""
        {READ} {" ".join(sources)} {name}.sv --top proof
        select -set checks {" ".join(f"w:{check}" for check in claim.checks)}
        setattr -set keep 1 @checks
        {f"cutpoint {' '.join(outputs)}" if outputs else ""}
        {f"cutpoint {claim.cuts}" if claim.cuts.startswith("w:") else ""}
        opt_clean
        memory_share -nowiden -nosat
        memory_collect
        {f"cutpoint {claim.cuts}" if claim.cuts.startswith("t:") else ""}
        opt_clean
        memory_map
        setundef -undriven -anyseq
        opt -keepdc -nodffe -nosdff -fast
        wreduce -keepdc
        techmap
        opt -keepdc -nodffe -nosdff -fast
        abc -g AND,XOR,MUX -script +strash;ifraig;dc2;map
        opt_clean
        sat -seq {depth} {shown} {name}.base.json
        setattr -unset init
        sat -seq {depth + 1} -set assumed 1 {held} -prove-skip {depth} {shown} {name}.step.json
    """
    (folder / f"{name}.ys").write_text(script)
    try:
        run_tool("yosys", ["-q", "-l", f"{name}.log", f"{name}.ys"], folder, seconds)
    except ToolError:
        return _failure(claim, folder)
    return None


def _failure(claim: Claim, folder: Path) -> str:
    for part, verdict in (("base", "It is false from power-up"), ("step", "The induction fails")):
        if (model := folder / f"{claim.name}.{part}.json").exists():
            waves = {each["name"]: each["wave"] for each in json.loads(model.read_text())["signal"]}
            falls = {name: waves[name].find("0") for name in claim.checks if "0" in waves[name]}
            first = [name for name in falls if falls[name] == min(falls.values())]
            return f"{verdict}, at: {', '.join(first)}."
    # Yosys can end before its last words reach the terminal, so they are taken from its log.
    log = (folder / f"{claim.name}.log").read_text(errors="replace")
    errors = first_lines("\n".join(re.findall(r"^.*(?:ERROR|error):.*", log, re.MULTILINE)))
    if "Design elaboration failed" not in log:
        raise ToolError(f"Yosys stopped in the proof of {claim.name}:\n{errors}")
    return f"The Verilog lacks a signal that the proof names. {WRITE_AGAIN}\n{errors}"


def _cover(claim: Claim, sources: Sequence[str], folder: Path) -> str | None:
    try:
        said = run_plain([f"{claim.name}.sv", *sources], f"cover_{claim.name}", folder)
    except BuildError as error:
        raise ToolError(str(error)) from None
    found = re.search(r"^covered in cycle (\d+)", said, re.MULTILINE)
    return found and f"reached in cycle {found[1]}"
