"""`ordinal`, Costa's network on a user's own data, and imported networks, which end alike."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftpair.kinds.choices import SHAPE, Choices, given, refuse
from shiftpair.kinds.kind import Evidence, Section
from shiftpair_golden.area import recipe as area_recipe
from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import choose, require
from shiftpair_golden.model.confidence import check_reject_pct
from shiftpair_golden.model.heads import Quantity, ThermometricHead, ValueHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.ordinal import recipe
from shiftpair_golden.ordinal.targets import quantity_for
from shiftpair_golden.progress import Progress
from shiftpair_golden.training.shape import Shape
from shiftpair_golden.training.trained import TrainedNetwork

_OPTIONS = ("epochs", "input_bits", "spacing", "area", "terms")
_PAPER_SHAPE = Choices(hidden=[64], hidden_bits=2, activation="sigmoid", output_levels=3)
_PRESETS = {"default": Choices(), "paper": _PAPER_SHAPE}


class NetworkKind:
    trained_type = TrainedNetwork
    template = "network.html"

    def check_export(self, **options: Any) -> None:
        refuse(options, "this kind of model", but=["variance", "reject_pct"])
        check_reject_pct(options.get("reject_pct"))

    def columns(self, model: IntegerModel, fields: Fields) -> dict[str, Array]:
        head = model.head
        if isinstance(head, ValueHead):
            values = head.real_values(fields["value"])
            return _by_target([each.name for each in head.values], {"prediction": list(values.T)})
        if not isinstance(head, ThermometricHead):
            columns = {"prediction": np.array(head.labels)[fields["class"][:, 0]]}
            return columns | {name: fields[name][:, 0] for name in ("margin", "reject")}
        means = list(head.real_values(fields["mean"]).T)
        found = {
            "prediction": [
                np.array(quantity.labels)[levels] if quantity.labels else mean
                for quantity, levels, mean in zip(
                    head.quantities, fields["level"].T, means, strict=True
                )
            ],
            "mean": means,
        }
        if "variance" in fields:
            found["variance"] = list(head.real_variances(fields["variance"]).T)
            found["reject"] = list(fields["reject"].T)
        return _by_target([each.name for each in head.quantities], found)

    def section(self, evidence: Evidence[TrainedNetwork]) -> Section:
        from shiftpair.reporting.network_section import network_section

        return network_section(evidence)


def _by_target(names: list[str], found: dict[str, list[Array]]) -> dict[str, Array]:
    if len(names) == 1:
        return {title: columns[0] for title, columns in found.items()}
    return {"prediction": found["prediction"][0]} | {
        f"{title}_{name}": columns[number]
        for number, name in enumerate(names)
        for title, columns in found.items()
    }


@dataclass(frozen=True)
class _Settings:
    network: recipe.Settings | area_recipe.Settings
    quantities: list[Quantity]


class Ordinal(NetworkKind):
    def read(self, data: str, test: str | None, request: Request, seed: int) -> tuple[Rows, Rows]:
        reading = Reading.of(data, test, request, seed)
        return reading.rows(ink=reading.is_ink())

    def settings(self, preset: str, choices: Choices, rows: Rows, request: Request) -> _Settings:
        require(choices.area or choices.terms is None, "--terms needs an --area above 0")
        refuse(vars(choices), "ordinal", but=[*_OPTIONS, *SHAPE])
        if rows.encoding == "raster":
            refuse({"input_bits": choices.input_bits}, "ink, whose pixels are single bits")
        shape = choices.shaped(choose("preset", preset, _PRESETS).shaped(recipe.DEFAULT.shape))
        changes = given({"epochs": choices.epochs, "input_bits": choices.input_bits})
        quantities = [
            quantity_for(target, values, request.levels_of(target.name), choices.spacing)
            for target, values in zip(rows.targets, rows.truth.T, strict=True)
        ]
        if choices.area:
            return _Settings(_for_area(preset, choices, shape), quantities)
        return _Settings(replace(recipe.DEFAULT, shape=shape, **changes), quantities)

    def train(
        self,
        rows: Rows,
        settings: _Settings,
        seed: int,
        progress: Progress,
        like: TrainedNetwork | None = None,
    ) -> TrainedNetwork:
        if isinstance(settings.network, area_recipe.Settings):
            return area_recipe.train(
                rows, settings.quantities, settings.network, seed=seed, progress=progress
            )
        network, quantities = settings.network, settings.quantities
        if like:
            assert isinstance(like.head, ThermometricHead)
            shape = Shape.of(like.network, like.hidden_bits, like.head.output_levels)
            network, quantities = replace(network, shape=shape), list(like.head.quantities)
        return recipe.train(rows, quantities, network, seed=seed, progress=progress, like=like)


def _for_area(preset: str, choices: Choices, shape: Shape) -> area_recipe.Settings:
    what = "training for area, whose units are ReLUs and whose outputs are 0 or 1"
    refuse(vars(choices), what, but=[*_OPTIONS, "hidden", "hidden_bits", "activation"])
    require(shape.curve == "relu" and preset == "default", f"sigmoids do not apply to {what}")
    options = {name: getattr(choices, name) for name in ("area", "terms", "input_bits", "epochs")}
    return area_recipe.Settings(
        hidden=shape.hidden, hidden_bits=shape.hidden_bits, **given(options)
    )
