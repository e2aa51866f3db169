"""`classifier`: a softmax network with the class head."""

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import choose
from shiftpair_golden.model.heads import ClassHead
from shiftpair_golden.options.training import ClassifierOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.classes import ClassObjective, class_labels
from shiftpair_golden.training.recipe import Preset, train_network
from shiftpair_golden.training.trained import TrainedNetwork

_PRESETS = {"default": Preset(noises=(0.05, 0.1, 0.2, 0.4), widest_from=40_000, refit=True)}


def train(
    data: Dataset, options: ClassifierOptions, progress: Progress, like: TrainedNetwork | None
) -> TrainedNetwork:
    preset = choose("preset", options.preset, _PRESETS)
    head = ClassHead(labels=class_labels(data, like.label_names if like else None))
    objective = ClassObjective(head.labels, data)
    return train_network(data, head, objective, options, preset, progress, like)
