"""Running a simulator or its compiler, and ending one that would never end by itself.

Limits are in processor time, so that a busy machine fails no honest run.
"""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from shiftpair_sim.simulators.tools import LOOP, BuildError

HEARTBEAT = "heartbeat"
"""A bench adds to this file, in its working folder, for as long as its clock runs."""
MAX_STILL_SECONDS = 20.0
_BYTES_PER_SECOND = 100_000  # a large design or stimulus takes time to load
_UNWATCHED_TIMES = 30  # a run with no heartbeat gets so many times as long, in all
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
    """All that it prints is in `stdout`. Raises `BuildError` once it has stood still too long."""
    size = sum(each.stat().st_size for each in folder.iterdir()) if heartbeat else _sources(folder)
    limit = (MAX_STILL_SECONDS + size / _BYTES_PER_SECOND) * (1 if heartbeat else _UNWATCHED_TIMES)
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
            said = _wait(process, folder / HEARTBEAT, limit)
        finally:
            if process.returncode is None:
                for each in _family(process):
                    with suppress(psutil.Error):
                        each.kill()
    if said is not None:
        return subprocess.CompletedProcess(command, process.returncode, said)
    if heartbeat:
        raise BuildError(f"The clock stood still in {simulator}, so the run was stopped. {LOOP}")
    raise BuildError(f"{simulator} was stopped after {limit:,.0f} s of work on the Verilog.")


def _sources(folder: Path) -> int:
    return sum(each.stat().st_size for each in folder.rglob("*.v"))


def _wait(process: subprocess.Popen[str], heartbeat: Path, limit: float) -> str | None:
    """What the process printed, or None if it used `limit` seconds between two beats."""
    beats, used, still = 0, 0.0, 0.0
    while still <= limit:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)[0]
        beats_before, beats = beats, heartbeat.stat().st_size if heartbeat.exists() else 0
        used_before, used = used, max(used, _processor_seconds(process))
        spent = max(used - used_before, _IDLE_SHARE * _POLL_SECONDS)
        still = still + spent if beats == beats_before else 0
    return None


def _family(process: subprocess.Popen[str]) -> list[psutil.Process]:
    try:
        head = psutil.Process(process.pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def _processor_seconds(process: subprocess.Popen[str]) -> float:
    seconds = 0.0
    for each in _family(process):
        with suppress(psutil.Error):
            times = each.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds
