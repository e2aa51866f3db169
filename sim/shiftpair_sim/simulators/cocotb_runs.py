"""cocotb benches, judged by their results file and never by an exit status."""

import logging
import os
import pickle
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TextIO

from cocotb_tools.runner import Runner, get_runner

from shiftpair_golden.errors import ToolError
from shiftpair_golden.machine import tool_failure
from shiftpair_sim.simulators import icarus
from shiftpair_sim.simulators.junit import Outcome, read_outcomes
from shiftpair_sim.simulators.time_limits import run_limited
from shiftpair_sim.simulators.tools import NO_LINT_FLAGS, compile_error, first_lines

_JOB = "SHIFTPAIR_BENCH_JOB"
# cocotb would rewrite the assertions of every library, which is most of a short run's time.
_NO_REWRITING = {"COCOTB_REWRITE_ASSERTION_FILES": ""}


def run_bench(
    sources: Sequence[Path],
    *,
    top: str,
    bench: str,
    tests: Sequence[str],
    job: object,
    folder: Path,
    waves: bool = False,
    simulator: str = "icarus",
    heartbeat: bool = False,
) -> list[Outcome]:
    """Run the named `tests` of the module `bench`, which gets `job` from `current_job`.

    `folder` is scratch space. With `waves` it ends up holding `<top>.fst`. A design with a
    `heartbeat` may run for as long as it beats.
    """
    icarus.version()
    folder.mkdir(parents=True, exist_ok=True)
    log, results, job_file = (folder.resolve() / name for name in ("log", "results.xml", "job"))
    job_file.write_bytes(pickle.dumps(job))
    runner = get_runner(simulator)
    runner.log.setLevel(logging.CRITICAL)
    _limit_time(runner, simulator, heartbeat=False)
    try:
        runner.build(
            sources=sources,
            hdl_toplevel=top,
            build_dir=folder,
            always=True,
            build_args=NO_LINT_FLAGS if simulator == "verilator" else [],
            timescale=("1ns", "1ps"),
            waves=waves,
            log_file=log,
        )
    except RuntimeError:
        output = log.read_text(errors="replace").replace(f"{folder}{os.sep}", "")
        raise compile_error(simulator.title(), first_lines(output)) from None
    except ValueError as error:
        raise ToolError(f"cocotb cannot start: {error} (on Debian, python3-dev)") from None
    _limit_time(runner, simulator, heartbeat=heartbeat)
    # The runner may raise, exit or return after a failure. Only the results file is to be trusted.
    with suppress(RuntimeError, SystemExit):
        runner.test(
            test_module=bench,
            hdl_toplevel=top,
            test_filter=rf"[.=]({'|'.join(map(re.escape, tests))})$",
            extra_env={_JOB: str(job_file), "OPENBLAS_NUM_THREADS": "1", **_NO_REWRITING},
            results_xml=str(results),
            seed=0,
            # Without this, $stop and Ctrl-C would bring up a prompt.
            test_args=["-n"] if simulator == "icarus" else [],
            waves=waves,
            log_file=log,
        )
    outcomes = read_outcomes(results)
    if not tests or sorted(outcome.name for outcome in outcomes) != sorted(tests):
        output = "\n".join(log.read_text(errors="replace").splitlines()[-12:])
        raise tool_failure(f"cocotb ran {len(outcomes)} of {len(tests)} tests", output)
    for outcome in outcomes:
        if outcome.failure and outcome.failure.startswith("[Errno"):
            raise tool_failure(f"The bench {outcome.name} could not use its files", outcome.failure)
    return outcomes


def _limit_time(runner: Runner, simulator: str, *, heartbeat: bool) -> None:
    """cocotb's runner has no time limit, so its commands are run for it."""
    run = partial(run_limited, simulator=simulator.title(), heartbeat=heartbeat)

    def execute(commands: Sequence[Sequence[str]], folder: Path, log: TextIO) -> None:
        for command in commands:
            done = run(command, Path(folder), environment=runner.env)
            log.write(done.stdout)
            if done.returncode:
                raise RuntimeError(f"{command[0]} ended with status {done.returncode}")

    vars(runner)["_execute_cmds"] = execute


@cache
def current_job() -> Any:
    """Inside a bench: the `job` that its own parent process passed to `run_bench`."""
    return pickle.loads(Path(os.environ[_JOB]).read_bytes())
