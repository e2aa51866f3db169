"""Finding the outside programs."""

import re
import shutil
import subprocess
from tempfile import gettempdir

from shiftpair_golden.errors import ToolError

_INSTALL = (
    "Install it with 'apt-get install iverilog verilator g++ make python3-dev' or "
    "'brew install icarus-verilog verilator'."
)
LENIENT = ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing"]
"""Verilator is here to run a design, not to judge its style."""


class BuildError(Exception):
    """The Verilog under test does not compile. That is a failed check, not a missing tool."""


def broke_down(what: str, said: str = "") -> ToolError:
    """For a failure that says nothing about the Verilog."""
    return ToolError(f"{what}. Is there room in {gettempdir()}?\n{said}".rstrip())


def compile_error(simulator: str, said: str) -> BuildError | ToolError:
    """Only a message that names a line of Verilog is a verdict on it."""
    if re.search(r"\.s?vh?:\d", said):
        return BuildError(f"{simulator} cannot compile the Verilog:\n{said}")
    return broke_down(f"{simulator} failed", said)


def version_of(program: str, flag: str) -> str:
    """The first line that the program prints about itself."""
    if shutil.which(program) is None:
        raise ToolError(f"{program} is not on PATH. {_INSTALL}")
    done = subprocess.run([program, flag], capture_output=True, text=True, errors="replace")
    return (done.stdout or done.stderr).partition("\n")[0].removesuffix("()").strip()


def first_lines(text: str, count: int = 12) -> str:
    return "\n".join(text.strip().splitlines()[:count])
