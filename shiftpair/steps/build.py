from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from shiftpair.kinds import KINDS
from shiftpair.project import Project, Result
from shiftpair.steps.train import train
from shiftpair.steps.update import run_steps
from shiftpair.steps.verify import simulators_for
from shiftpair_golden.errors import choose
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.output.generate import CoreOptions
from shiftpair_sim.verify import tool_versions

_EXPORT_OPTIONS = ("rule", "features", "reject_pct")


def build(
    kind: str,
    data: Path | str,
    folder: Path | str,
    *,
    seed: int = 0,
    sim: str | None = None,
    samples: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Train, export, write Verilog, verify and report. `options` are those of the steps."""
    # A bad option or a missing simulator should not cost a training run.
    names = {field.name for field in fields(CoreOptions)} & set(options)
    core = CoreOptions(**{name: options.pop(name) for name in names})
    exporting = {name: options.pop(name) for name in _EXPORT_OPTIONS if name in options}
    choose("kind", kind, KINDS).check_export(**exporting)
    tool_versions(simulators_for(sim, samples, seed))
    trained = train(kind, data, folder, seed=seed, progress=progress, **options)
    check = {"sim": sim, "samples": samples, "seed": seed}
    with Project.locked(folder):
        return run_steps(
            folder,
            {"train": trained},
            {"export": exporting, "verilog": asdict(core), "verify": check, "report": {}},
            progress,
        )
