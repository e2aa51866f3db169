"""cocotb benches, judged by their results file and never by an exit status."""

import logging
import os
import pickle
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner

from shiftpair_golden.errors import ToolError
from shiftpair_sim.simulators import icarus
from shiftpair_sim.simulators.tools import (
    LENIENT,
    broke_down,
    compile_error,
    first_lines,
)

_JOB = "SHIFTPAIR_BENCH_JOB"
# cocotb would rewrite the assertions of every library, which is most of a short run's time.
_NO_REWRITING = {"COCOTB_REWRITE_ASSERTION_FILES": ""}


@dataclass(frozen=True)
class Outcome:
    """One cocotb test. `failure` is None when it passed."""

    name: str
    seconds: float
    failure: str | None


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
) -> list[Outcome]:
    """Run the named `tests` of the module `bench`, which gets `job` from `current_job`.

    `folder` is scratch space. With `waves` it ends up holding `<top>.fst`.
    """
    icarus.version()
    folder.mkdir(parents=True, exist_ok=True)
    log, results, job_file = (folder.resolve() / name for name in ("log", "results.xml", "job"))
    job_file.write_bytes(pickle.dumps(job))
    runner = get_runner(simulator)
    runner.log.setLevel(logging.CRITICAL)
    try:
        runner.build(
            sources=sources,
            hdl_toplevel=top,
            build_dir=folder,
            always=True,
            build_args=LENIENT if simulator == "verilator" else [],
            timescale=("1ns", "1ps"),
            waves=waves,
            log_file=log,
        )
    except RuntimeError:
        raise compile_error(simulator.title(), _text_of(log)) from None
    except ValueError as error:
        raise ToolError(f"cocotb cannot start: {error} (on Debian, python3-dev)") from None
    # The runner may raise, exit or return after a failure. Only the results file is to be trusted.
    with suppress(RuntimeError, SystemExit):
        runner.test(
            test_module=bench,
            hdl_toplevel=top,
            test_filter=rf"[.=]({'|'.join(map(re.escape, tests))})$",
            extra_env={_JOB: str(job_file), "OPENBLAS_NUM_THREADS": "1", **_NO_REWRITING},
            results_xml=str(results),
            seed=0,
            waves=waves,
            log_file=log,
        )
    outcomes = []
    with suppress(FileNotFoundError, ElementTree.ParseError):
        outcomes = [_outcome(case) for case in ElementTree.parse(results).iter("testcase")]
    if not tests or sorted(outcome.name for outcome in outcomes) != sorted(tests):
        said = "\n".join(log.read_text(errors="replace").splitlines()[-12:])
        raise broke_down(f"cocotb ran {len(outcomes)} of {len(tests)} tests", said)
    for outcome in outcomes:
        if outcome.failure and outcome.failure.startswith("[Errno"):
            raise broke_down(f"The bench {outcome.name} could not use its files", outcome.failure)
    return outcomes


@cache
def current_job() -> Any:
    """Inside a bench: the `job` that its own parent process passed to `run_bench`."""
    return pickle.loads(Path(os.environ[_JOB]).read_bytes())


def junit_xml(suite: str, outcomes: Sequence[Outcome]) -> str:
    root = ElementTree.Element("testsuites")
    failures = sum(outcome.failure is not None for outcome in outcomes)
    counts = {"tests": str(len(outcomes)), "failures": str(failures)}
    cases = ElementTree.SubElement(root, "testsuite", counts, name=suite)
    for each in outcomes:
        case = ElementTree.SubElement(
            cases, "testcase", classname=suite, name=each.name, time=f"{each.seconds:.3f}"
        )
        if each.failure is not None:
            ElementTree.SubElement(case, "failure", message=each.failure)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _outcome(case: ElementTree.Element) -> Outcome:
    problems = [child for child in case if child.tag in ("failure", "error", "skipped")]
    failure = (problems[0].get("message") or problems[0].tag) if problems else None
    name = case.attrib["name"].rpartition("=")[2]
    return Outcome(name, float(case.get("time", 0)), failure)


def _text_of(log: Path) -> str:
    return first_lines(log.read_text(errors="replace"))
