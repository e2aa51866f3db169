"""`kl`: Costa's digit network."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftpair.kinds.kind import Choices, Evidence, Section, refuse
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.errors import choose
from shiftpair_golden.kl.presets import PRESETS, Preset
from shiftpair_golden.kl.recipes import train
from shiftpair_golden.kl.trained import TrainedKl, coefficients_of
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress


class Kl:
    trained_type = TrainedKl
    needs_labels = False

    def settings(self, preset: str, choices: Choices) -> Preset:
        refuse({"components": choices.components}, "kl")
        chosen = choose("preset", preset, PRESETS)
        rules = {"adam": chosen, "vogl": chosen.with_vogl()}
        chosen = choose("optimiser", choices.optimiser or "adam", rules)
        return replace(chosen, epochs=choices.epochs or chosen.epochs)

    def train(self, digits: Digits, settings: Preset, seed: int, progress: Progress) -> TrainedKl:
        return train(digits, settings, seed=seed, progress=progress)

    def check_export(self, **options: Any) -> None:
        refuse(options, "kl")

    def export(self, trained: TrainedKl, **options: Any) -> IntegerModel:
        return trained.core.export()

    def score(self, trained: TrainedKl, model: IntegerModel, test: Digits) -> dict[str, float]:
        return trained.score(model, test)

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        levels = np.array([" ".join(map(str, row)) for row in fields["level"].tolist()])
        means = coefficients_of(model, fields).round(6)
        return {"prediction": levels} | {f"kl{n}": mean for n, mean in enumerate(means.T, 1)}

    def section(self, evidence: Evidence[TrainedKl]) -> Section:
        # Matplotlib takes half a second to load, and only the report needs it.
        from shiftpair.reporting.kl_section import kl_section

        return kl_section(evidence)
