"""Icarus Verilog by itself."""

from collections.abc import Sequence
from pathlib import Path

from shiftpair_sim.simulators.time_limits import run_limited
from shiftpair_sim.simulators.tools import compile_error, first_lines, version_of


def version() -> str:
    return version_of("iverilog", "-V")


def run_plain(
    sources: Sequence[Path | str], top: str, folder: Path, *, heartbeat: bool = False
) -> str:
    """What a bench with no Python in it prints. `folder` is scratch space.

    A bench with a `heartbeat` may run for as long as it beats.
    """
    program = f"{top}.vvp"
    build = ["iverilog", "-g2012", "-DFORMAL", "-s", top, "-o", program, *map(str, sources)]
    for command, beats in ((build, False), (["vvp", "-n", program], heartbeat)):
        done = run_limited(command, folder, simulator="Icarus", heartbeat=beats)
        if done.returncode:
            raise compile_error("Icarus", first_lines(done.stdout))
    return done.stdout
