"""`kl`: Costa's digit network."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftpair.kinds.choices import SHAPE, Choices, refuse
from shiftpair.kinds.kind import Evidence, Section
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import Source
from shiftpair_golden.errors import choose
from shiftpair_golden.kl.presets import PRESETS, Preset
from shiftpair_golden.kl.recipes import train
from shiftpair_golden.kl.trained import TrainedKl, coefficients_of
from shiftpair_golden.model.confidence import check_reject_pct
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress


class Kl:
    trained_type = TrainedKl
    template = "kl.html"

    def read(
        self, data: str, test: str | None, request: Request, seed: int
    ) -> tuple[Digits, Digits]:
        refuse(request.stated, "kl")
        split = Source(data).split(None if test is None else Source(test).test_digits(), seed)
        return split.train, split.test

    def settings(self, preset: str, choices: Choices, digits: Digits, request: Request) -> Preset:
        refuse(vars(choices), "kl", but=["epochs", "optimiser", *SHAPE])
        chosen = choose("preset", preset, PRESETS)
        if (choices.output_levels or 3) > 3 and chosen.quantisers_in_loop:
            # Clipped ReLUs give the variance that picks out more of the failures.
            chosen = replace(chosen, shape=replace(chosen.shape, curve="relu"))
        rules = {"adam": chosen, "vogl": chosen.with_vogl()}
        chosen = choose("optimiser", choices.optimiser or "adam", rules)
        return replace(
            chosen, shape=choices.shaped(chosen.shape), epochs=choices.epochs or chosen.epochs
        )

    def train(
        self,
        digits: Digits,
        settings: Preset,
        seed: int,
        progress: Progress,
        like: TrainedKl | None = None,
    ) -> TrainedKl:
        return train(digits, settings, seed=seed, progress=progress, like=like)

    def check_export(self, **options: Any) -> None:
        refuse(options, "kl", but=["variance", "reject_pct"])
        check_reject_pct(options.get("reject_pct"))

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        levels = np.array([" ".join(map(str, row)) for row in fields["level"].tolist()])
        found: dict[str, Array] = {"kl": coefficients_of(model, fields).round(6)}
        if "variance" in fields:
            assert isinstance(model.head, ThermometricHead)
            found["variance_kl"] = model.head.real_variances(fields["variance"])
            found["reject_kl"] = fields["reject"]
        return {"prediction": levels} | {
            f"{title}{n}": column for title in found for n, column in enumerate(found[title].T, 1)
        }

    def section(self, evidence: Evidence[TrainedKl]) -> Section:
        # Matplotlib takes half a second to load, and only the report needs it.
        from shiftpair.reporting.kl_section import kl_section

        return kl_section(evidence)
