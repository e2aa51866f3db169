"""Finding the outside programs."""

import re
import shutil
import subprocess

from shiftpair_golden.errors import ToolError
from shiftpair_golden.machine import tool_failure

_INSTALL = (
    "Install it with 'apt-get install iverilog verilator g++ make python3-dev' or "
    "'brew install icarus-verilog verilator'."
)
_TIMEOUT_SECONDS = 300
NO_LINT_FLAGS = ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing"]
"""Verilator only simulates here, so lint warnings must not stop it."""
LOOP_ADVICE = "Look in the Verilog for a combinational loop, or a loop that never ends."


class BuildError(Exception):
    """The Verilog does not compile or run. That is a failed check, not a missing tool."""


def compile_error(simulator: str, output: str) -> BuildError | ToolError:
    """Only a message that names a line of Verilog is a verdict on it."""
    if re.search(r"\.s?vh?:\d", output):
        return BuildError(f"{simulator} cannot compile the Verilog:\n{output}")
    return tool_failure(f"{simulator} failed", output)


def version_of(program: str, flag: str) -> str:
    """The first line that the program prints about itself."""
    if shutil.which(program) is None:
        raise ToolError(f"{program} is not on PATH. {_INSTALL}")
    try:
        done = subprocess.run(
            [program, flag],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"'{program} {flag}' gave no answer in {_TIMEOUT_SECONDS} s") from None
    return (done.stdout or done.stderr).partition("\n")[0].removesuffix("()").strip()


def first_lines(text: str, count: int = 12) -> str:
    return "\n".join(text.strip().splitlines()[:count])
