"""Deciding a claim: k-induction in Yosys's SAT engine, and its cover in Icarus."""

import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from shiftpair_golden.errors import ToolError
from shiftpair_hw.devices.tools import run_tool
from shiftpair_sim.proofs.claim import Claim, Outcome
from shiftpair_sim.simulators.icarus import run_plain
from shiftpair_sim.simulators.tools import BuildError, first_lines

READ = "read_slang --threads 1 --unroll-limit 100000"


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
            f"It may be vacuous: {claim.cover_cycles:,} random cycles did not reach its cover."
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
    shown = f"-set granted 1 -prove holds 1 -show-ports -show @checks -dump_vcd {name}.vcd -verify"
    held = " ".join(f"-set-at {cycle} holds 1" for cycle in range(1, depth + 1))
    script = f"""
        {READ} {" ".join(sources)} {name}.sv --top proof
        {"; ".join(f"cutpoint w:dut.{cut}" for cut in claim.cuts)}
        setattr -set keep 1 w:holds_*
        memory_collect
        {f"cutpoint {claim.cut_cells}" if claim.cut_cells else ""}
        opt_clean
        memory_map
        setundef -undriven -anyseq
        opt -keepdc -nodffe -nosdff -fast
        wreduce -keepdc
        techmap
        opt -keepdc -nodffe -nosdff -fast
        abc -g AND,XOR,MUX -script +strash;ifraig;dc2;map
        opt_clean
        select -set checks w:holds_*
        sat -seq {depth} {shown}
        log FROM ANY STATE
        setattr -unset init
        sat -seq {depth + 1} {held} -prove-skip {depth} {shown}
    """
    (folder / f"{name}.ys").write_text(script)
    with suppress(ToolError):
        run_tool("yosys", ["-q", "-l", f"{name}.log", f"{name}.ys"], folder, seconds)
    # Only the log is to be trusted: Yosys can end before its last words reach the terminal.
    log = (folder / f"{name}.log").read_text(errors="replace")
    if log.count("no model found: SUCCESS!") == 2:
        return None
    if "proof did fail" not in log:
        errors = first_lines("\n".join(re.findall(r"^.*(?:ERROR|error):.*", log, re.MULTILINE)))
        if "Design elaboration failed" not in log:
            raise ToolError(f"Yosys stopped in the proof of {name}:\n{errors}")
        return f"The Verilog does not compile, or lacks a signal that is watched.\n{errors}"
    rows = re.findall(r"^ +(\d+) \\holds_(\w+) +0 ", log, re.MULTILINE)
    broken = ", ".join(dict.fromkeys(check for _, check in rows))
    if "\nFROM ANY STATE" in log:
        return f"The induction step fails, at: {broken}."
    return f"It is false in cycle {rows[0][0]} from power-up, at: {broken}."


def _cover(claim: Claim, sources: Sequence[str], folder: Path) -> str | None:
    try:
        said = run_plain([f"{claim.name}.sv", *sources], f"cover_{claim.name}", folder)
    except BuildError as error:
        raise ToolError(str(error)) from None
    found = re.search(r"^covered in cycle (\d+)", said, re.MULTILINE)
    return found and f"reached in cycle {found[1]}"
