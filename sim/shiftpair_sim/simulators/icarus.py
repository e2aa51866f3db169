"""Icarus Verilog by itself."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from shiftpair_sim.simulators.tools import compile_error, first_lines, version_of


def version() -> str:
    return version_of("iverilog", "-V")


def run_plain(sources: Sequence[Path | str], top: str, folder: Path) -> str:
    """What a bench with no Python in it prints. `folder` is scratch space."""
    program = f"{top}.vvp"
    build = ["iverilog", "-g2012", "-s", top, "-o", program, *map(str, sources)]
    for command in (build, ["vvp", "-n", program]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise compile_error("Icarus", first_lines(done.stderr))
    return done.stdout
