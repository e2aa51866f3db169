"""`kl`: Costa's digit network."""

from dataclasses import replace

import numpy as np

from shiftpair.kinds.kind import Evidence, Section
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.errors import choose
from shiftpair_golden.kl.presets import PRESETS, Preset
from shiftpair_golden.kl.recipes import train
from shiftpair_golden.kl.trained import TrainedKl
from shiftpair_golden.model.evaluate import Fields
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress


class Kl:
    trained_type = TrainedKl

    def settings(self, preset: str, *, epochs: int | None, optimiser: str) -> Preset:
        chosen = choose("preset", preset, PRESETS)
        chosen = choose("optimiser", optimiser, {"adam": chosen, "vogl": chosen.with_vogl()})
        return replace(chosen, epochs=epochs or chosen.epochs)

    def train(self, digits: Digits, settings: Preset, seed: int, progress: Progress) -> TrainedKl:
        return train(digits, settings, seed=seed, progress=progress)

    def export(self, trained: TrainedKl) -> IntegerModel:
        return trained.core.export()

    def score(self, trained: TrainedKl, model: IntegerModel, test: Digits) -> dict[str, float]:
        return trained.score(model, test)

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        levels = np.array([" ".join(map(str, row)) for row in fields["level"].tolist()])
        means = model.head.real_values(fields["mean"]).round(6)
        names = [quantity.name for quantity in model.head.quantities]
        return {"prediction": levels, **dict(zip(names, means.T, strict=True))}

    def section(self, evidence: Evidence[TrainedKl]) -> Section:
        # Matplotlib takes half a second to load, and only the report needs it.
        from shiftpair.reporting.kl_section import kl_section

        return kl_section(evidence)
