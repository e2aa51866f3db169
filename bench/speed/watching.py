"""The time and peak memory of work that runs in processes of its own.

A child starts with its parent's peak, so the work is started by a small watcher, and this module
imports nothing large.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import psutil

from bench.calling import Python
from bench.timing import timed

_SAMPLING_SECONDS = 0.1
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # of ru_maxrss, in bytes


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def command(*arguments: object, environment: Mapping[str, str] = {}) -> Cost:
    """`shiftpair` with these arguments, from its start to its exit."""
    words = [sys.executable, "-m", "shiftpair", *map(str, arguments)]
    return Python().call(_watched, partial(_run, words), dict(environment))


def call(timer: Callable[[], float], environment: Mapping[str, str] = {}) -> Cost:
    """`timer` runs in a new process, and returns the seconds that count."""
    return Python().call(_watched, partial(Python().call, timer), dict(environment))


def _run(words: list[str]) -> float:
    seconds, done = timed(lambda: subprocess.run(words, capture_output=True, text=True))
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return seconds


def _watched(timer: Callable[[], float], environment: dict[str, str]) -> Cost:
    """The greater of the largest process's exact peak, and the sampled sum of all processes."""
    os.environ.update(environment)
    together = 0
    with ThreadPoolExecutor(1) as pool:
        seconds = pool.submit(timer)
        while not wait([seconds], _SAMPLING_SECONDS).done:
            with suppress(psutil.NoSuchProcess):
                children = psutil.Process().children(recursive=True)
                together = max(together, sum(each.memory_info().rss for each in children))
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * _PEAK_UNIT
    return Cost(seconds.result(), max(together, largest) / 1e6)


def empty_cache(folder: str) -> dict[str, str]:
    """The environment in which no Verilator build is found but those made in `folder`."""
    return {"SHIFTPAIR_CACHE": folder, "CCACHE_DISABLE": "1"}
