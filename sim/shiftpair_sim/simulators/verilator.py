"""Whole test sets in Verilator. A build is cached under the hash of all that went into it."""

import hashlib
import os
import platform
import re
import shutil
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from platformdirs import user_cache_path

from shiftpair_golden.arrays import Array
from shiftpair_golden.errors import ToolError
from shiftpair_golden.machine import scratch_folder, tool_failure
from shiftpair_sim.dut import Dut
from shiftpair_sim.harness import TOP, Verdict, harness, write_images
from shiftpair_sim.observation import FRAME, Observation
from shiftpair_sim.simulators.time_limits import run_limited
from shiftpair_sim.simulators.tools import (
    LOOP_ADVICE,
    NO_LINT_FLAGS,
    BuildError,
    compile_error,
    first_lines,
    version_of,
)
from shiftpair_sim.stimulus.scenario import Scenario

# Written out word by word, the wide rows of a large ROM would be most of the C++.
_VERILATOR_FLAGS = ["--cc", "--exe", "-O3", "--expand-limit", "4", *NO_LINT_FLAGS]
# Verilator's makefiles refuse a CURDIR with spaces, though only relative paths are used here.
_MAKE_FLAGS = ["OPT_FAST=-O1", "OPT_GLOBAL=-O0", "CURDIR=."]
_CANNOT_WRITE = 255  # the driver's status
_KILLED = (-9, -24, -25)  # by the system, for want of memory, or at a limit on time or file size
_MIN_VERSION = 5.002  # the first with --no-timing


def version() -> str:
    """Verilator's version. Raises `ToolError` if it is too old, or a tool is missing."""
    for program in ("make", "c++"):
        version_of(program, "--version")
    found = version_of("verilator", "--version")
    if _version_number(found) < _MIN_VERSION:
        raise ToolError(
            f"shiftpair needs Verilator {_MIN_VERSION} or later, and the one on PATH says "
            f"{found!r}. Install a later one, or use --sim icarus"
        )
    return found


def _version_number(version: str) -> float:
    found = re.search(r"\d+\.\d+", version)
    return float(found[0]) if found else 0


def runs_cocotb() -> bool:
    """cocotb 2 needs Verilator 5.036, which is later than Debian 12's."""
    return _version_number(version()) >= 5.036


def build(dut: Dut) -> Path:
    """The path of the program that simulates the dut's files as they are now."""
    return compiled(dut, harness([dut.manifest]), TOP, "driver.cpp")


def compiled(dut: Dut, wrapper: str, top: str, driver: str) -> Path:
    """The program in which `driver` drives the module `top` of the Verilog `wrapper`."""
    sources = dut.read_sources()
    sources["harness.v"] = wrapper.encode()
    sources["driver.cpp"] = (files(__package__) / driver).read_bytes()
    tools = (
        version(),
        version_of("c++", "--version"),
        platform.machine(),
        _VERILATOR_FLAGS,
        _MAKE_FLAGS,
    )
    program, runtime = _cache_path((sources, tools)), _cache_path(tools)
    if program.exists():
        return program

    # Verilator's makefiles cannot work in a path with spaces, so it sees only copies.
    with scratch_folder() as scratch:
        for name, content in sources.items():
            (scratch / name).write_bytes(content)
        names = ["--top-module", top, "--prefix", "Vharness", *sources]
        if errors := _errors_of(["verilator", *_VERILATOR_FLAGS, *names], scratch):
            raise compile_error("Verilator", errors)
        # Verilator's own library is the same for every core, and most of a small one's build.
        built = scratch / "obj_dir"
        for part in runtime.glob("*.o"):
            shutil.copy(part, built)
        make = ["make", "-s", "-C", "obj_dir", "-f", "Vharness.mk", f"-j{os.cpu_count()}"]
        if errors := _errors_of([*make, *_MAKE_FLAGS], scratch):
            raise tool_failure("Verilator's C++ could not be built", errors)
        for part in built.glob("verilated*.o"):
            _add_to_cache(part, runtime / part.name)
        _add_to_cache(built / "Vharness", program)
    return program


def run_clocked(
    dut: Dut, bench: str, top: str, files: Mapping[str, str], *, heartbeat: bool = False
) -> str:
    """What the module `top` of `bench` prints, with only a clock."""
    program = compiled(dut, bench, top, "clock_driver.cpp")
    with scratch_folder() as folder:
        for name, text in files.items():
            (folder / name).write_text(text)
        return run_limited(
            [str(program)], folder, simulator="Verilator", heartbeat=heartbeat
        ).stdout


def _cache_path(key: object) -> Path:
    cache = Path(os.environ.get("SHIFTPAIR_CACHE") or user_cache_path("shiftpair")) / "verilator"
    return cache.resolve() / hashlib.sha256(repr(key).encode()).hexdigest()


def _add_to_cache(file: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    # A rename is atomic only within one file system, so this is no scratch folder.
    with TemporaryDirectory(dir=place.parent) as staging:
        copy = Path(shutil.copy(file, staging))
        # After a loss of power, an empty program would otherwise stay in the cache.
        with copy.open("rb+") as written:
            os.fsync(written.fileno())
        copy.replace(place)


def run(program: Path, dut: Dut, scenario: Scenario, arguments: Sequence[str] = ()) -> Observation:
    """`arguments` are for the Verilog's `$value$plusargs`."""
    width = dut.manifest.bus_bits // 8
    frames: list[bytes] = []
    rounds = []
    # A last layer's codes can follow the result that its sums gave.
    drain_cycles = dut.model.layers[-1].units + 8
    for each in scenario.rounds():
        for cut in each.interruptions.values():
            frames += cut.frames
            rounds.append((sum(map(len, cut.frames)) // width, 0, cut.cycles, cut.sink_is_blocked))
        frames += (sent := each.on_the_wire)
        rounds.append((sum(map(len, sent)) // width, len(sent), drain_cycles, False))
    beats = np.pad(np.frombuffer(b"".join(frames), np.uint8).reshape(-1, width), ((0, 0), (0, 1)))
    beats[np.cumsum([len(frame) // width for frame in frames]) - 1, -1] = 1
    given: dict[str, Array] = {"beats": beats, "rounds": np.array(rounds, np.uint64)}
    given |= {"source_pauses": scenario.source_pauses, "sink_pauses": scenario.sink_pauses}
    with scratch_folder() as folder:
        for name, array in given.items():
            (folder / name).write_bytes(array.tobytes())
        write_images([dut], folder)
        settings = width, *scenario.modes.values(), scenario.sink_blocked_cycles
        command = [str(program), str(folder), *(str(int(each)) for each in settings), *arguments]
        done = run_limited(command, folder, simulator="Verilator", heartbeat=True)
        if done.returncode == _CANNOT_WRITE:
            raise tool_failure("Verilator's results could not be written")
        if done.returncode in _KILLED:
            raise tool_failure("The system ended Verilator's run, for want of memory or at a limit")
        if done.returncode not in set(Verdict) - {Verdict.RUNNING}:
            output = first_lines(done.stdout)
            if "converge" in output:
                raise BuildError(f"The logic never settles in Verilator. {LOOP_ADVICE}\n{output}")
            raise BuildError(
                f"The simulation stopped early, with status {done.returncode}.\n{output}"
            )
        return Observation(
            data=np.fromfile(folder / "data", np.uint8),
            samples=np.fromfile(folder / "samples", FRAME),
            results=np.fromfile(folder / "results", FRAME),
            probes=np.fromfile(folder / "probes", np.uint64),
            verdict=Verdict(done.returncode),
        )


def _errors_of(command: list[str], folder: Path) -> str:
    # An outer make would hand its own jobs and variables down through MAKEFLAGS.
    environment = os.environ | {"MAKEFLAGS": ""}
    done = run_limited(command, folder, simulator="Verilator", environment=environment)
    return first_lines(done.stdout or "no message") if done.returncode else ""
