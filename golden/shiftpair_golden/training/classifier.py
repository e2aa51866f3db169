"""`classifier`: a softmax network with the class head."""

from bisect import bisect
from dataclasses import replace

import numpy as np

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.splitting import validation_folds
from shiftpair_golden.errors import choose
from shiftpair_golden.model.heads import ClassHead
from shiftpair_golden.nn.losses import cross_entropy
from shiftpair_golden.options.training import ClassifierOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.classes import ClassObjective, balancing_weights, class_labels
from shiftpair_golden.training.area.distillation import taught_rows
from shiftpair_golden.training.area.networks import AreaTrainer, Start
from shiftpair_golden.training.area.packed import Plain
from shiftpair_golden.training.area.pruning import JUDGED_ROWS
from shiftpair_golden.training.area.recipe import MAX_ROWS, parts_of
from shiftpair_golden.training.recipe import WIDTHS, Preset, train_network
from shiftpair_golden.training.sizing import Room
from shiftpair_golden.training.trained import TrainedNetwork

_MAX_FEW_INPUTS = 128
_WIDER_FROM, _WIDEST_FROM = (1_000, 3_000), 40_000  # samples
_AREA_STARTS, _AREA_STEPS = [Start((128, 96), 0.1), Start((96,), 0.2)], (2_000, 32_000)
_TAUGHT_BELOW, _COPIES, _TAUGHT_STARTS = 10_000, 16, [Start((128, 96), 0.02)]
_USUAL = Preset(
    widths=WIDTHS[:-1],
    noise=0.1,
    noises=(0.2, 0.4),
    rows_per_step=2,
    standard_errors=0.5,
    head_start=0.002,
    validation_rows=4_000,
    refit=True,
)


def _default(data: Dataset) -> Preset:
    """A count of errors is a rough guide, so the search starts from a width that suits the data."""
    # Kish's effective sample size: a rare class supports no wider network than its own samples do.
    first = bisect(_WIDER_FROM, len(data) / (balancing_weights(data.truth[:, 0]) ** 2).mean())
    if data.values.shape[1] > _MAX_FEW_INPUTS:
        # Each step is slow, and changes a sum by more.
        return replace(_USUAL, first=min(first, 1), max_steps=8_000)
    widths = WIDTHS if len(data) >= _WIDEST_FROM else _USUAL.widths
    return replace(_USUAL, widths=widths, first=first, relu_rate=2e-2, input_gain=2, batch=256)


def train(
    data: Dataset,
    options: ClassifierOptions,
    progress: Progress,
    like: TrainedNetwork | None,
    room: Room | None,
) -> TrainedNetwork:
    preset = choose("preset", options.preset, dict.fromkeys(["default", "large"], _default(data)))
    head = ClassHead(labels=class_labels(data, like.label_names if like else None))
    objective = ClassObjective(head.labels, data)
    if options.area:
        return _for_area(data, head, objective, options, progress)
    return train_network(data, head, objective, options, preset, progress, like, room)


def _for_area(
    data: Dataset,
    head: ClassHead,
    objective: ClassObjective,
    options: ClassifierOptions,
    progress: Progress,
) -> TrainedNetwork:
    fold, starts, max_steps = validation_folds(data, options.seed)[0], _AREA_STARTS, _AREA_STEPS[1]
    train, validation = parts = parts_of(data, fold)
    if data.encoding == "table" and len(train) < _TAUGHT_BELOW and not options.epochs:
        parts, starts = _taught(train, validation, head, options.seed, progress), _TAUGHT_STARTS
        max_steps //= 2
    elif data.values.shape[1] > _MAX_FEW_INPUTS:
        starts, max_steps = starts[:1], max_steps // 2
    steps = int(np.clip(2 * len(parts[0]), _AREA_STEPS[0], max_steps))
    trainer = AreaTrainer(
        data, parts, options, lambda rows: rows.classes_in(head.labels), noisy=True
    )
    loss, bias = Plain(loss=cross_entropy), objective.first_bias(fold.train)
    best = trainer.best(starts, loss, bias, steps, progress)
    held_out = objective.held_out(trainer.scores(best, validation), fold.validation)
    return trainer.finished(best.model.network.layers, best, head=head, held_out=held_out)


def _taught(
    train: Dataset, validation: Dataset, head: ClassHead, seed: int, progress: Progress
) -> tuple[Dataset, Dataset]:
    """Made-up rows in place of each part. The teacher never sees the validation rows."""
    plain, rng = ClassifierOptions(seed=seed, front_end=False), np.random.default_rng(seed)
    objective = ClassObjective(head.labels, train)
    teacher = train_network(train, head, objective, plain, _default(train), progress)
    return (
        taught_rows(teacher, train, min(_COPIES * len(train), MAX_ROWS), rng),
        taught_rows(teacher, validation, JUDGED_ROWS, rng),
    )
