from collections.abc import Callable
from pathlib import Path

from shiftpair.project import Project, Result, Step
from shiftpair.steps.export import export
from shiftpair.steps.report import report
from shiftpair.steps.verify import failure_message, verify
from shiftpair.steps.verilog import verilog
from shiftpair_golden.errors import VerificationError, choose
from shiftpair_golden.progress import Progress, silent

_STEPS: dict[Step, Callable[..., Result]] = {
    "export": export,
    "verilog": verilog,
    "verify": verify,
    "report": report,
}
_NARROWING = ("sim", "samples", "netlist")
_HEADLINES = {
    "export": ["test"],
    "verify": ["passed", "samples", "bits_compared", "bits_differing", "cycles_per_sample"],
}


def update(folder: Path | str, *, until: str = "report", progress: Progress = silent) -> Result:
    """Run the steps after training that are missing or stale. Each keeps its last options."""
    options: dict[Step, Result | None] = dict.fromkeys(steps_until(until))
    with Project.locked(folder) as project:
        return run_steps(folder, {"train": project.need("train").result}, options, progress)


def steps_until(last: str) -> list[Step]:
    count = choose("step", last, {str(step): count for count, step in enumerate(_STEPS, 1)})
    return list(_STEPS)[:count]


def run_steps(
    folder: Path | str, results: Result, steps: dict[Step, Result | None], progress: Progress
) -> Result:
    """Run each step with its options, or where those are None, only if it is stale.

    The result has each step's own under its name, and the headline figures beside them. A failed
    verification is raised at the end, so that its report is still written.
    """
    for step, options in steps.items():
        project = Project(folder)
        record = project.fresh(step)
        # A check of part of the test set, or in one simulator, does not stand for a whole one.
        partial = step == "verify" and record and any(map(record.options.get, _NARROWING))
        # The report is quick, and shows steps that did not exist when it was last drawn.
        if options is None and record and not partial and step != "report":
            results[step] = record.result
            continue
        if options is None:
            last = project.last(step)
            options = last.options if last and step in ("export", "verilog") else {}
        try:
            results[step] = _STEPS[step](folder, progress=progress, **options)
        except VerificationError as error:
            results[step] = error.result
    if "report" in results:
        results["report"] = Project(folder).need("report").result
    for name, keys in _HEADLINES.items():
        results |= {key: results[name][key] for key in keys if name in results}
    if not results.get("passed", True):
        raise VerificationError(failure_message(results["verify"]), results)
    return results
