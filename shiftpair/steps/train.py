from dataclasses import asdict
from pathlib import Path

from shiftpair.files import digest
from shiftpair.kinds import KINDS
from shiftpair.kinds.kind import Choices
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.sources import Source
from shiftpair_golden.errors import InputError, choose
from shiftpair_golden.progress import Progress, silent


def train(
    kind: str,
    data: Path | str,
    folder: Path | str,
    *,
    test: Path | str | None = None,
    preset: str = "default",
    seed: int = 0,
    epochs: int | None = None,
    optimiser: str | None = None,
    components: int | None = None,
    progress: Progress = silent,
) -> Result:
    """Train a float model into the project `folder`, and put its test vectors beside it.

    Nothing is done when the folder already holds the result of the same data and settings.
    """
    if seed < 0:
        raise InputError(f"the seed is 0 or more, not {seed}")
    trainer = choose("kind", kind, KINDS)
    choices = Choices(epochs=epochs, optimiser=optimiser, components=components)
    settings = trainer.settings(preset, choices)
    given = None if test is None else Source(str(test), trainer.needs_labels).test_digits()
    split = Source(str(data), trainer.needs_labels).split(given, seed)
    vectors = split.test.to_bytes()
    options = {
        "kind": kind,
        "seed": seed,
        "settings": repr(asdict(settings)),
        "training_data": digest(split.train.to_bytes()),
        "test_given": test is not None,
        "test_data": digest(vectors),
    }
    with Project.locked(folder, create=True) as project:
        if (record := project.fresh("train")) and record.options == options:
            return record.result | {"reused": True}
        project.check_free([NETWORK, VECTORS])
        trained = trainer.train(split.train, settings, seed, progress)
        result = {
            "kind": kind,
            "preset": preset,
            "seed": seed,
            "data": Path(data).name,
            "training_samples": len(split.train),
            "test_samples": len(split.test),
            "reused": False,
        }
        files = {NETWORK: trained.to_bytes(), VECTORS: vectors}
        return project.save("train", files, options=options, inputs={}, result=result)
