from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from shiftpair.kinds import IMPORTED, KINDS
from shiftpair.kinds.choices import refuse
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair.steps.build import take_later_options
from shiftpair.steps.train import check_seed, save_trained
from shiftpair.steps.update import check_steps, run_steps
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.request import Request
from shiftpair_golden.extras import needing_extra
from shiftpair_golden.progress import Progress, silent


def import_onnx(
    model: Path | str,
    data: Path | str,
    folder: Path | str,
    *,
    test: Path | str | None = None,
    seed: int = 0,
    until: str = "report",
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Like `build`, with a dense network from an ONNX file in place of training.

    `options` are those of `shiftpair_golden.importing.settings.Settings` and of the later steps.
    """
    with needing_extra("onnx"):
        from shiftpair_golden.importing.recipe import import_network
        from shiftpair_golden.importing.settings import Settings

    check_seed(seed)
    steps = take_later_options(KINDS[IMPORTED], options, seed, until)
    request = replace(Request.take(options), targets_are="either")
    refuse({"categorical": request.categorical or None}, "an imported network")
    settings = Settings(**options)
    with Project.locked(folder, create=True, force=force) as project:
        project.check_free([NETWORK, VECTORS])
        check_steps(project, steps)
    reading = Reading.of(str(data), None if test is None else str(test), request, seed)
    imported = import_network(Path(model), reading, settings, progress=progress)
    recorded = {"kind": IMPORTED, "seed": seed, "settings": repr(asdict(settings))}
    facts = imported.facts | {
        "model": Path(model).name,
        "data": Path(data).name,
        "training_samples": imported.calibrated_on,
    }
    with Project.locked(folder, create=True, force=force) as project:
        trained = save_trained(project, imported.trained, imported.test, recorded, facts)
        return run_steps(folder, {"train": trained}, steps, progress)
