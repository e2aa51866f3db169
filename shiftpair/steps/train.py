from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shiftpair.kinds import TRAINERS
from shiftpair.kinds.room import room_in, sizing_options
from shiftpair.like import BaseProject
from shiftpair.options import SizingOptions
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.splitting import Split, copies_across, split_rule
from shiftpair_golden.errors import choose, require
from shiftpair_golden.options.data import DataOptions
from shiftpair_golden.options.training import TrainOptions
from shiftpair_golden.progress import Progress, silent, single_step
from shiftpair_golden.training.recipe import takes_windows
from shiftpair_golden.training.trained import Trained
from shiftpair_hw.options import CoreOptions


def train(
    kind: str,
    data: Path | str,
    folder: Path | str,
    *,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Train a float model into the project `folder`, and put its test vectors beside it.

    `options` are those of `DataOptions` and of the kind, in `shiftpair_golden.options`, and a
    `device` to size the network for. Nothing is done when the folder already holds the result of
    the same data and options.
    """
    trainer, own = choose("kind", kind, TRAINERS), SizingOptions.take(options)
    if not trainer.fits_devices:
        own.refuse(f"training {trainer.what}. Give it to verilog or build", "device")
    if _size_is_set(options):
        own.refuse(
            "training with --hidden, --like or --area. Give it to verilog or build", "device"
        )
    core = CoreOptions.of(device=own.device)
    return train_for(core, kind, data, folder, options, force=force, progress=progress)


def train_for(
    core: CoreOptions,
    kind: str,
    data: Path | str,
    folder: Path | str,
    options: dict[str, Any],
    *,
    variance: bool | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Result:
    """Train a model that suits the `core`, with or without the `variance`."""
    trainer, about_data = choose("kind", kind, TRAINERS), DataOptions.take(options)
    chosen = trainer.options.of(trainer.what, **options)
    base = BaseProject.of(chosen.like, kind) if chosen.like else None
    if base:
        chosen = base.applied(chosen, about_data, any_target=trainer.targets_are == "normal")
    with single_step(progress, "Reading the data"):
        vectors = base.vectors if base else None
        samples = trainer.read(
            str(data), about_data, chosen.seed, vectors, convolves=chosen.convolves
        )
    require(
        base or not (core.unrolled and takes_windows(samples.train, chosen)),
        "--unrolled takes only plain dense layers. Give --layers dense, or --hidden",
    )
    recorded = training_record(kind, chosen, samples) | (base.recorded if base else {})
    sized = trainer.fits_devices and not _size_is_set(options)
    if sizing := sizing_options(core, recording=bool(samples.train.window)) if sized else None:
        recorded |= {"sized_for": sizing.stated | {"variance": variance}}
    with Project.locked(folder, create=True, force=force) as project:
        if (record := project.fresh("train")) and record.options == recorded:
            return record.result | {"reused": True}
        project.check_free([NETWORK, VECTORS])
        like = base.trained if base else None
        room = room_in(sizing, variance) if sizing else None
        trained = trainer.train(samples.train, chosen, progress, like, room)
        if base:
            base.check_result(trained)
        facts = {
            "preset": chosen.preset,
            "device": sizing and sizing.device,
            **data_facts(data, samples),
        }
        if notes := trained.notes(refitted=bool(base)):
            facts["notes"] = notes
        return save_trained(project, trained, samples.test, recorded, facts)


def _size_is_set(options: Mapping[str, Any]) -> bool:
    return any(options.get(name) not in (None, 0) for name in ("hidden", "like", "area"))


def training_record(kind: str, options: TrainOptions, samples: Split) -> dict[str, Any]:
    """All that the step's files depend on. A release may change what a preset does."""
    return {
        "kind": kind,
        "seed": options.seed,
        "release": version("shiftpair"),
        "settings": {**options.stated, "preset": options.preset, "seed": None, "like": None},
        "training_data": samples.train.fingerprint(),
        "test_data": samples.test.fingerprint(),
    }


def data_facts(name: Path | str, samples: Split) -> Result:
    """`held_out` says how the test samples were taken, unless they came as a part of their own."""
    train, test = samples
    own = not test.held_out
    return {
        "data": Path(name).name,
        "training_samples": len(train),
        "sample": train.shape and {"encoding": train.encoding, "shape": list(train.shape)},
        "held_out": None if own else split_rule(train),
        "test_copies": copies_across(samples) if own else 0,
        "dropped": train.dropped + own * test.dropped,
        "left_out": train.left_out | test.left_out,
    }


def save_trained(
    project: Project, trained: Trained, test: Dataset, options: Mapping[str, Any], facts: Result
) -> Result:
    """Record a float model as the `train` step's result, however it was made."""
    result = {"kind": options["kind"], "seed": options["seed"], "left_out": {}, **facts}
    result |= {"test_samples": len(test), "reused": False}
    result["layers"] = getattr(trained, "layers", None)
    files = {NETWORK: trained.to_bytes(), VECTORS: test.to_bytes()}
    return project.save("train", files, options=options, inputs={}, result=result)
