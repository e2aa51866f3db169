"""Finding the outside programs."""

import shutil
import subprocess

from shiftpair_golden.errors import ToolError

_INSTALL = (
    "Install it with 'apt-get install iverilog verilator g++ make python3-dev' or "
    "'brew install icarus-verilog verilator'."
)


class BuildError(Exception):
    """The Verilog under test does not compile. That is a failed check, not a missing tool."""


def version_of(program: str, flag: str) -> str:
    """The first line that the program prints about itself."""
    if shutil.which(program) is None:
        raise ToolError(f"{program} is not on PATH. {_INSTALL}")
    done = subprocess.run([program, flag], capture_output=True, text=True, errors="replace")
    return (done.stdout or done.stderr).partition("\n")[0].removesuffix("()").strip()


def first_lines(text: str, count: int = 12) -> str:
    return "\n".join(text.strip().splitlines()[:count])
