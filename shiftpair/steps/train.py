from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from shiftpair.files import digest
from shiftpair.kinds import TRAINERS
from shiftpair.kinds.choices import Choices
from shiftpair.like import Pattern
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair_golden.archive import Archive
from shiftpair_golden.data.loading import Samples
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import choose, require
from shiftpair_golden.progress import Progress, silent


def train(
    kind: str,
    data: Path | str,
    folder: Path | str,
    *,
    test: Path | str | None = None,
    preset: str | None = None,
    like: Path | str | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Train a float model into the project `folder`, and put its test vectors beside it.

    With `like`, a project with a loadable core, the model can be loaded into that core.
    `options` are `target` and the fields of `shiftpair_golden.data.request.Request` and of
    `shiftpair.kinds.choices.Choices`. Nothing is done when the folder already holds the result
    of the same data and settings.
    """
    check_seed(seed)
    request = Request.take(options)
    trainer, chosen = choose("kind", kind, TRAINERS), Choices(**options)
    pattern = None if like is None else Pattern.of(like, kind)
    if pattern:
        pattern.check(request, chosen, preset)
        request, preset = replace(request, like=pattern.vectors), pattern.preset
    preset = preset or "default"
    progress("Reading the data", 0, 1)
    samples, vectors = trainer.read(str(data), None if test is None else str(test), request, seed)
    progress("Reading the data", 1, 1)
    settings = trainer.settings(preset, chosen, samples, request)
    recorded = training_options(kind, seed, settings, samples, vectors, test_given=test is not None)
    recorded |= pattern.options if pattern else {}
    with Project.locked(folder, create=True, force=force) as project:
        if (record := project.fresh("train")) and record.options == recorded:
            return record.result | {"reused": True}
        project.check_free([NETWORK, VECTORS])
        trained = trainer.train(samples, settings, seed, progress, pattern and pattern.trained)
        if pattern:
            pattern.check_result(trained)
        facts = {"preset": preset, "data": Path(data).name, "training_samples": len(samples)}
        return save_trained(project, trained, vectors, recorded, facts)


def training_options(
    kind: str, seed: int, settings: Any, samples: Samples, vectors: Samples, *, test_given: bool
) -> dict[str, Any]:
    """All that the step's files depend on, as its record holds it."""
    return {
        "kind": kind,
        "seed": seed,
        "settings": repr(asdict(settings)),
        "training_data": samples.fingerprint(),
        "test_given": test_given,
        "test_data": digest(vectors.to_bytes()),
    }


def check_seed(seed: int) -> None:
    require(seed >= 0, f"the seed is 0 or more, not {seed}")


def save_trained(
    project: Project, trained: Archive, vectors: Samples, options: Mapping[str, Any], facts: Result
) -> Result:
    """Record a float model as the `train` step's result, however it was made."""
    result = {"kind": options["kind"], "seed": options["seed"], **facts}
    result |= {"test_samples": len(vectors), "reused": False}
    if isinstance(vectors, Rows):
        result["left_out"] = vectors.left_out
    files = {NETWORK: trained.to_bytes(), VECTORS: vectors.to_bytes()}
    return project.save("train", files, options=options, inputs={}, result=result)
