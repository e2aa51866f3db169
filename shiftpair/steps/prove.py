# amaranth: UnusedElaboratable=no
import json
from importlib.metadata import version
from pathlib import Path

from shiftpair.files import digest
from shiftpair.project import MODEL, RTL, Project, Record, Result
from shiftpair.steps.verify import checking
from shiftpair_golden.errors import CheckError, require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.output.generate import CoreOptions, core_for, fitted, generate
from shiftpair_sim.proofs import prove as proofs
from shiftpair_sim.proofs.claim import Outcome

PROOFS = "prove"


def prove(
    folder: Path | str,
    *,
    seconds: float = proofs.SECONDS,
    force: bool = False,
    progress: Progress = silent,
) -> Result:
    """Prove properties of the files in `rtl/`, as they are. The solver gets `seconds` for each.

    Raises `CheckError` if one fails, once the proofs and their traces are saved in `prove/`.
    """
    require(0 < seconds < 1e6, f"the solver gets over 0 and under a million seconds, not {seconds}")
    tools = {"shiftpair": version("shiftpair"), **proofs.tool_versions()}
    with Project.locked(folder, force=force) as project:
        project.check_free(project.outputs("prove"))
        written = project.need("train", "export", "verilog")
        model, options = IntegerModel.load(project / MODEL), CoreOptions(**written.options)
        core = core_for(model, options, fitted(model, options))
        with checking(project, samples=1) as (subject, checked):
            outcomes = proofs.prove(core, subject, seconds=seconds, progress=progress)
        if written.shiftpair != tools["shiftpair"] and any(each.failure for each in outcomes):
            _check_same_design(project, written, model, options)
        result = {
            "passed": not any(each.failure for each in outcomes),
            "proved": [each.name for each in outcomes if not each.failure],
            "failed": [each.name for each in outcomes if each.failure],
            "not_proved": proofs.not_proved(core),
            "properties": list(map(_described, outcomes)),
            "tools": tools,
            **checked,
        }
        files = {name: content for each in outcomes for name, content in each.files.items()}
        files["result.json"] = json.dumps(result, indent=1).encode()
        files = {f"{PROOFS}/{name}": content for name, content in files.items()}
        given = {"seconds": seconds}
        project.save("prove", files, options=given, inputs=checked["sha256"], result=result)
    if result["failed"]:
        raise CheckError(f"these are not proved: {', '.join(result['failed'])}", result)
    return result


def _check_same_design(
    project: Project, written: Record, model: IntegerModel, options: CoreOptions
) -> None:
    """The proofs watch signals inside the core, so an earlier design may fail them and be right."""
    name = f"{options.name}.v"
    require(
        digest(generate(model, options)[name]) == written.outputs[f"{RTL}/{name}"],
        f"shiftpair {written.shiftpair} wrote this core, and the proofs are about a later design. "
        f"Run: shiftpair verilog {project.folder}",
    )


def _described(outcome: Outcome) -> Result:
    traces = [f"{PROOFS}/{name}" for name in outcome.files if name.endswith(".vcd")]
    return {
        "name": outcome.name,
        "says": outcome.says,
        "holds": None if outcome.failure else "for all time",
        "method": outcome.method,
        "cover": outcome.cover,
        "failure": outcome.failure,
        "trace": traces[0] if traces else None,
    }
