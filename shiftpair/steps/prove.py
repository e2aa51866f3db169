import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shiftpair.options import ProveOptions
from shiftpair.project import Project, Result
from shiftpair.steps.verify import checking
from shiftpair_golden.errors import CheckError
from shiftpair_golden.progress import Progress, silent
from shiftpair_sim.proofs import prove as proofs
from shiftpair_sim.proofs.claim import Outcome

PROOFS = "prove"


def prove(
    folder: Path | str,
    *,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Prove properties of the files in `rtl/`, as they are. The solver gets `seconds` for each.

    Raises `CheckError` if one fails, once the proofs and their traces are saved in `prove/`.
    """
    seconds = ProveOptions.of("prove", **options).seconds
    tools = {"shiftpair": version("shiftpair"), **proofs.tool_versions()}
    with Project.locked(folder, force=force) as project:
        project.check_free(project.outputs("prove"))
        project.need("train", "export", "verilog")
        with checking(project, samples=1) as (dut, checked):
            outcomes = proofs.prove(dut, seconds=seconds, progress=progress)
        result = {
            "passed": not any(each.failure for each in outcomes),
            "proved": [each.name for each in outcomes if not each.failure],
            "failed": [each.name for each in outcomes if each.failure],
            "not_proved": proofs.not_proved(dut.manifest),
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


def _described(outcome: Outcome) -> Result:
    traces = [f"{PROOFS}/{name}" for name in outcome.files if name.endswith(".vcd")]
    return {
        "name": outcome.name,
        "says": outcome.says,
        "holds": None if outcome.failure else "for all time",
        "method": outcome.method,
        "cover": outcome.cover,
        "assumptions": [each._asdict() for each in outcome.assumptions],
        "failure": outcome.failure,
        "trace": traces[0] if traces else None,
    }
