from collections.abc import Callable
from pathlib import Path
from typing import Any

from shiftpair.options import UntilOptions
from shiftpair.project import MODEL, Project, Result, Step
from shiftpair.steps.export import WEIGHTS, export, refusal
from shiftpair.steps.report import FIGURES, PAGE, report
from shiftpair.steps.verify import FILES as VERIFY_FILES
from shiftpair.steps.verify import failure_message, verify
from shiftpair.steps.verilog import rtl_files, verilog
from shiftpair_golden.errors import CheckError, VerificationError
from shiftpair_golden.progress import Progress, silent

_STEPS: dict[Step, Callable[..., Result]] = {
    "export": export,
    "verilog": verilog,
    "verify": verify,
    "report": report,
}
_FILES = {"export": (MODEL, WEIGHTS), "verify": VERIFY_FILES, "report": (PAGE, FIGURES)}
_NARROWING = ("sim", "samples", "netlist")
_HEADLINES = {
    "export": ["test"],
    "verify": ["passed", "samples", "bits_compared", "bits_differing", "cycles_per_sample"],
}


def update(
    folder: Path | str, *, force: bool = False, progress: Progress = silent, **options: Any
) -> Result:
    """Run the steps after training that are missing or stale. Each keeps its last options."""
    steps: dict[Step, Result | None] = dict.fromkeys(steps_until(options))
    UntilOptions.of(**options)  # refuses any other option
    with Project.locked(folder, force=force) as project:
        trained = project.need("train").result
        check_steps(project, steps)
        return run_steps(folder, {"train": trained}, steps, progress)


def steps_until(options: dict[str, Any]) -> list[Step]:
    """Takes `until` out of `options`."""
    return list(_STEPS)[: 1 + list(_STEPS).index(UntilOptions.take(options).until)]


def check_steps(project: Project, steps: dict[Step, Result | None]) -> None:
    """Raises now, before any long work, if one of the steps would find a file in its way."""
    for step, given in steps.items():
        if (options := _options_to_run(project, step, given)) is not None:
            project.check_free(rtl_files(project, options) if step == "verilog" else _FILES[step])


def _options_to_run(project: Project, step: Step, given: Result | None) -> Result | None:
    """None for a step that need not run."""
    if given is not None:
        return given
    record, last = project.fresh(step), project.last(step)
    # A check of part of the test set, or in one simulator, does not stand for a whole one.
    partial = step == "verify" and record and any(map(record.options.get, _NARROWING))
    # The report is quick, and shows steps that did not exist when it was last drawn.
    if record and not partial and step != "report":
        return None
    if step == "verilog" and (device := project.need("train").result.get("device")) and not last:
        return {"device": device}
    return last.options if last and step in ("export", "verilog") else {}


def run_steps(
    folder: Path | str, results: Result, steps: dict[Step, Result | None], progress: Progress
) -> Result:
    """Run each step with its options, or where those are None, only if it is stale.

    The result has each step's own under its name, and the headline figures beside them. A failed
    check is raised at the end, so that its report is still written.
    """
    for step, given in steps.items():
        project = Project(folder)
        if step in ("verilog", "verify") and refusal(results["export"]):
            continue
        if (options := _options_to_run(project, step, given)) is None:
            results[step] = project.need(step).result
            continue
        try:
            results[step] = _STEPS[step](folder, progress=progress, **options)
        except CheckError as error:
            results[step] = error.result
    if "report" in results:
        results["report"] = Project(folder).need("report").result
    for name, keys in _HEADLINES.items():
        results |= {key: results[name][key] for key in keys if name in results}
    if reason := refusal(results["export"]):
        raise CheckError(reason, results)
    if not results.get("passed", True):
        raise VerificationError(failure_message(results["verify"]), results)
    return results
