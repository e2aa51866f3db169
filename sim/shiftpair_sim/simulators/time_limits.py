"""Running a simulator or its compiler, and ending one that would never end by itself.

Limits are in CPU time, so that a busy machine does not fail a good run.
"""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from shiftpair_sim.simulators.tools import LOOP_ADVICE, BuildError

HEARTBEAT = "heartbeat"
"""A bench adds to this file, in its working folder, for as long as its clock runs."""
MAX_STALL_SECONDS = 20.0
_BYTES_PER_SECOND = 100_000  # a large design or stimulus takes time to load
_NO_HEARTBEAT_FACTOR = 30  # a run with no heartbeat gets so many times as long, in all
_IDLE_SHARE = 1 / 30  # of the wall clock, which ends a process that waits for ever
_POLL_SECONDS = 0.5


def run_limited(
    command: Sequence[str],
    folder: Path,
    *,
    simulator: str,
    heartbeat: bool = False,
    environment: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """All that it prints is in `stdout`. Raises `BuildError` once it has stalled for too long."""
    files = folder.iterdir() if heartbeat else folder.rglob("*.v")
    limit = MAX_STALL_SECONDS + sum(each.stat().st_size for each in files) / _BYTES_PER_SECOND
    limit *= 1 if heartbeat else _NO_HEARTBEAT_FACTOR
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            output = _wait(process, folder / HEARTBEAT, limit)
        finally:
            if process.returncode is None:
                for each in _process_tree(process):
                    with suppress(psutil.Error):
                        each.kill()
    if output is not None:
        return subprocess.CompletedProcess(command, process.returncode, output)
    if heartbeat:
        raise BuildError(
            f"Simulation time stopped advancing in {simulator}, so the run was ended. {LOOP_ADVICE}"
        )
    raise BuildError(f"{simulator} was stopped after {limit:,.0f} s of work on the Verilog.")


def _wait(process: subprocess.Popen[str], heartbeat: Path, limit: float) -> str | None:
    """What the process printed, or None if it used `limit` seconds between two beats."""
    beats, used, stalled = 0, 0.0, 0.0
    while stalled <= limit:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)[0]
        beats_before, beats = beats, heartbeat.stat().st_size if heartbeat.exists() else 0
        used_before, used = used, max(used, _cpu_seconds(process))
        spent = max(used - used_before, _IDLE_SHARE * _POLL_SECONDS)
        stalled = stalled + spent if beats == beats_before else 0
    return None


def _process_tree(process: subprocess.Popen[str]) -> list[psutil.Process]:
    try:
        head = psutil.Process(process.pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def _cpu_seconds(process: subprocess.Popen[str]) -> float:
    seconds = 0.0
    for each in _process_tree(process):
        with suppress(psutil.Error):
            times = each.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds
