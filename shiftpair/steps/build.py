from dataclasses import fields
from pathlib import Path
from typing import Any

from shiftpair.kinds import TRAINERS
from shiftpair.kinds.kind import Kind
from shiftpair.project import Project, Result, Step
from shiftpair.steps.train import train
from shiftpair.steps.update import check_steps, run_steps, steps_until
from shiftpair.steps.verify import simulators_for
from shiftpair_golden.errors import choose
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.output.generate import CoreOptions
from shiftpair_sim.verify import tool_versions

EXPORT_OPTIONS = ("rule", "features", "variance", "reject_pct")


def build(
    kind: str,
    data: Path | str,
    folder: Path | str,
    *,
    seed: int = 0,
    until: str = "report",
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Train, export, write Verilog, verify and report. `options` are those of the steps.

    Only with `force` is a file replaced that the user has edited.
    """
    steps = take_later_options(choose("kind", kind, TRAINERS), options, seed, until)
    with Project.locked(folder, create=True, force=force) as project:
        check_steps(project, steps)
        trained = train(kind, data, folder, seed=seed, progress=progress, **options)
        return run_steps(folder, {"train": trained}, steps, progress)


def take_later_options(
    kind: Kind[Any], options: dict[str, Any], seed: int, until: str
) -> dict[Step, Result | None]:
    """Move the options of the steps after training out of `options`, and check them.

    A bad option or a missing simulator should not cost a training run.
    """

    def taken(*names: str) -> Result:
        return {name: options.pop(name) for name in names if name in options}

    check = {"sim": None, "samples": None, "seed": seed} | taken("sim", "samples")
    later: dict[Step, Result] = {
        "export": taken(*EXPORT_OPTIONS),
        "verilog": taken(*(field.name for field in fields(CoreOptions))),
        "verify": check,
        "report": {},
    }
    steps = steps_until(until)
    CoreOptions(**later["verilog"])
    kind.check_export(**later["export"])
    simulators = simulators_for(**later["verify"])
    if "verify" in steps:
        tool_versions(simulators)
    return {step: later[step] for step in steps}
