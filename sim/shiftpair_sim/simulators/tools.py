"""Finding the outside programs."""

import shutil
import subprocess
from pathlib import Path

from shiftpair_golden.errors import ToolError

_INSTALL = (
    "Install it with 'apt-get install iverilog verilator g++ make python3-dev' or "
    "'brew install icarus-verilog verilator'."
)
LENIENT = ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing"]
"""Verilator is here to run a design, not to judge its style."""
_ROOM_BYTES = 32 << 20


class BuildError(Exception):
    """The Verilog under test does not compile. That is a failed check, not a missing tool."""


def version_of(program: str, flag: str) -> str:
    """The first line that the program prints about itself."""
    if shutil.which(program) is None:
        raise ToolError(f"{program} is not on PATH. {_INSTALL}")
    done = subprocess.run([program, flag], capture_output=True, text=True, errors="replace")
    return (done.stdout or done.stderr).partition("\n")[0].removesuffix("()").strip()


def check_room(folder: Path | str) -> None:
    """Call it when a tool has failed, so that a full disk is not blamed on the Verilog."""
    if shutil.disk_usage(folder).free < _ROOM_BYTES:
        raise ToolError(
            f"the disk that holds {Path(folder).parent} is full. Make room, or set TMPDIR"
        )


def first_lines(text: str, count: int = 12) -> str:
    return "\n".join(text.strip().splitlines()[:count])
