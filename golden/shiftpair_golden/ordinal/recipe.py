"""`ordinal`: Costa's network on a user's own data."""

from typing import Any

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import choose
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.options.training import OrdinalOptions
from shiftpair_golden.ordinal import for_area
from shiftpair_golden.ordinal.targets import quantity_for
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.ordinal import OrdinalObjective, thermometric_head
from shiftpair_golden.training.recipe import Preset, is_one_run, train_network
from shiftpair_golden.training.sizing import Room
from shiftpair_golden.training.trained import TrainedNetwork

_BRISK = Preset(relu_rate=3e-2, batch=256, rotated_rate=0.12)
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "large": {},
    "paper": {"hidden": (64,), "hidden_bits": 2, "activation": "sigmoid", "output_levels": 3},
}


def train(
    data: Dataset,
    options: OrdinalOptions,
    progress: Progress,
    like: TrainedNetwork | None,
    room: Room | None,
) -> TrainedNetwork:
    options = options.with_defaults(**choose("preset", options.preset, _PRESETS))
    quantities = [
        quantity_for(target, values, options.spacing)
        for target, values in zip(data.targets, data.truth.T, strict=True)
    ]
    if options.area:
        return for_area.train(data, quantities, options, progress)
    head = thermometric_head(quantities, options.output_levels)
    if like:
        head = ThermometricHead.model_validate(like.head)
    objective = OrdinalObjective(head, data)
    preset = _BRISK if is_one_run(len(data), options) else Preset()
    return train_network(data, head, objective, options, preset, progress, like, room)
