"""`mixture`: Grim's probabilistic network as a digit reader."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftpair.kinds.kind import Choices, Evidence, Section, refuse
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.errors import choose
from shiftpair_golden.mixture.presets import PRESETS, Preset
from shiftpair_golden.mixture.recipes import train
from shiftpair_golden.mixture.trained import TrainedMixture, check_export
from shiftpair_golden.model.heads import DecisionHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress


class MixtureKind:
    trained_type = TrainedMixture
    needs_labels = True

    def settings(self, preset: str, choices: Choices) -> Preset:
        refuse({"optimiser": choices.optimiser}, "a mixture")
        chosen = choose("preset", preset, PRESETS)
        if choices.components is not None:
            chosen = replace(chosen, components=choices.components)
        if chosen.tuning is None:
            refuse({"epochs": choices.epochs}, "pure EM, which stops by itself")
            return chosen
        epochs = choices.epochs or chosen.tuning.epochs
        return replace(chosen, tuning=replace(chosen.tuning, epochs=epochs))

    def train(
        self, digits: Digits, settings: Preset, seed: int, progress: Progress
    ) -> TrainedMixture:
        return train(digits, settings, seed=seed, progress=progress)

    def check_export(self, **options: Any) -> None:
        check_export(**options)

    def export(self, trained: TrainedMixture, **options: Any) -> IntegerModel:
        return trained.export(**options)

    def score(self, trained: TrainedMixture, model: IntegerModel, test: Digits) -> dict[str, float]:
        return trained.score(model, test)

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        assert isinstance(model.head, DecisionHead)
        columns = {"prediction": np.array(model.head.labels)[fields["class"][:, 0]]}
        columns |= {name: fields[name][:, 0] for name in ("component", "margin", "reject")}
        if model.head.features:
            bits = np.unpackbits(fields["features"].astype(np.uint8), axis=1, bitorder="little")
            columns["features"] = np.array([" ".join(map(str, row.nonzero()[0])) for row in bits])
        return columns

    def section(self, evidence: Evidence[TrainedMixture]) -> Section:
        from shiftpair.reporting.mixture_section import mixture_section

        return mixture_section(evidence)
