"""`mixture`: Grim's probabilistic network."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftpair.kinds.choices import Choices, refuse
from shiftpair.kinds.kind import Evidence, Section
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.loading import Reading, Samples
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import choose
from shiftpair_golden.mixture import table_recipe
from shiftpair_golden.mixture.presets import PRESETS, Preset
from shiftpair_golden.mixture.recipes import train
from shiftpair_golden.mixture.trained import TrainedMixture, check_export
from shiftpair_golden.model.heads import DecisionHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress


class MixtureKind:
    trained_type = TrainedMixture
    template = "mixture.html"

    def read(
        self, data: str, test: str | None, request: Request, seed: int
    ) -> tuple[Samples, Samples]:
        refuse({"levels": request.levels or None}, "a mixture, whose classes have no order")
        reading = Reading.of(data, test, replace(request, targets_are="classes"), seed)
        return reading.digits() if reading.is_ink() else reading.rows(ink=False)

    def settings(
        self, preset: str, choices: Choices, samples: Samples, request: Request
    ) -> Preset | table_recipe.Settings:
        refuse(vars(choices), "a mixture", but=["epochs", "components", "weight_bits"])
        chosen = replace(choose("preset", preset, PRESETS), weight_bits=choices.weight_bits or 8)
        if chosen.tuning is None:
            refuse({"epochs": choices.epochs}, "pure EM, which stops by itself")
        if isinstance(samples, Rows):
            tuned = choose("preset for such data", preset, {"default": True, "paper": False})
            return table_recipe.Settings(
                components=choices.components,
                epochs=choices.epochs,
                tuned=tuned,
                weight_bits=chosen.weight_bits,
            )
        chosen = chosen.suited_to(len(samples), len(np.unique(np.asarray(samples.labels))))
        if choices.components is not None:
            chosen = replace(chosen, components=choices.components)
        if chosen.tuning and choices.epochs:
            chosen = replace(chosen, tuning=replace(chosen.tuning, epochs=choices.epochs))
        return chosen

    def train(
        self,
        samples: Any,
        settings: Preset | table_recipe.Settings,
        seed: int,
        progress: Progress,
        like: TrainedMixture | None = None,
    ) -> TrainedMixture:
        if isinstance(settings, Preset):
            return train(samples, settings, seed=seed, progress=progress, like=like)
        return table_recipe.train(samples, settings, seed=seed, progress=progress, like=like)

    def check_export(self, **options: Any) -> None:
        refuse(options, "a mixture", but=["rule", "features", "reject_pct"])
        check_export(**options)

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
