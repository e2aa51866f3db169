from pathlib import Path
from typing import Any

from shiftpair.kinds import IMPORTED, KINDS
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair.steps.build import take_later_options
from shiftpair.steps.train import data_facts, save_trained
from shiftpair.steps.update import check_steps, run_steps
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.request import Request
from shiftpair_golden.extras import needing_extra
from shiftpair_golden.options.data import DataOptions
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_golden.progress import Progress, silent


def import_onnx(
    model: Path | str,
    data: Path | str,
    folder: Path | str,
    *,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Like `build`, with a dense network from an ONNX file in place of training.

    `options` are those of `DataOptions`, of `ImportOptions` and of the later steps.
    """
    with needing_extra("onnx"):
        from shiftpair_golden.importing.recipe import import_network

    kind = KINDS[IMPORTED]
    steps, about_data = take_later_options(kind, options), DataOptions.take(options)
    about_data.refuse(kind.what, "categorical")
    chosen = ImportOptions.of(kind.what, **options)
    with Project.locked(folder, create=True, force=force) as project:
        project.check_free([NETWORK, VECTORS])
        check_steps(project, steps)
    reading = Reading.of(str(data), Request.by(about_data, "either"), chosen.seed)
    imported = import_network(Path(model), reading, chosen, progress=progress)
    recorded = {"kind": IMPORTED, "seed": chosen.seed}
    facts = imported.facts | {"model": Path(model).name, **data_facts(data, imported.samples)}
    with Project.locked(folder, create=True, force=force) as project:
        trained = save_trained(project, imported.trained, imported.samples.test, recorded, facts)
        return run_steps(folder, {"train": trained}, steps, progress)
