"""How each layer passes through the lanes: the model's sizes, at the manifest's widths."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Shape

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.proofs.words import ceil_div, shape_of


@dataclass(frozen=True, kw_only=True)
class Stage:
    """At each position the units come in `order`, where -1 is an idle lane, `drain` to an item.

    A pass makes up to `pass_units` of them, from `rows` of weights. `first_item` and `first_row`
    count those of the layers before. `is_signed` is said of the inputs.
    """

    order: Sequence[int]
    drain: int
    pass_units: int
    positions: int
    rows: int
    first_item: int
    first_row: int
    by_taps: bool
    is_signed: bool
    code: Shape

    @property
    def units(self) -> int:
        return len(self.order)

    @property
    def items(self) -> int:
        return self.units // self.drain

    @property
    def pass_items(self) -> int:
        return self.pass_units // self.drain

    @property
    def total_items(self) -> int:
        return self.positions * self.items

    @property
    def passes(self) -> int:
        return ceil_div(self.items, self.pass_items)

    @property
    def last_pass_items(self) -> int:
        return self.items - (self.passes - 1) * self.pass_items


def stages_of(model: IntegerModel, manifest: Manifest, last_order: Sequence[int]) -> list[Stage]:
    """Raises `ValueError` if the manifest's widths, orders or rows do not suit the model."""
    assert manifest.probes
    orders = [*(range(layer.units) for layer in model.layers[:-1]), last_order]
    if manifest.probes.unit_orders != tuple(map(tuple, orders)):
        raise ValueError("The order of the units is not the model's")
    stages, first_item, first_row = [], 0, 0
    for number, (layer, stated) in enumerate(zip(model.layers, manifest.layers, strict=True)):
        drain, by_taps = stated.drain, layer.operation != "full"
        whole = not (len(orders[number]) % drain or stated.pass_units % drain)
        if not whole or drain not in (1, manifest.drain) or stated.pass_units > manifest.lanes:
            raise ValueError(f"Layer {number + 1} does not fit its passes and its drain")
        stage = Stage(
            order=orders[number],
            drain=drain,
            pass_units=stated.pass_units,
            positions=model.geometries[number].output.positions,
            rows=layer.inputs if by_taps else ceil_div(layer.inputs, manifest.inputs_per_cycle),
            first_item=first_item,
            first_row=first_row,
            by_taps=by_taps,
            is_signed=model.input_ranges[number][0] < 0,
            code=shape_of([layer.codes]),
        )
        stages.append(stage)
        first_item, first_row = first_item + stage.items, first_row + stage.passes * stage.rows
    if first_row != manifest.weight_rows:
        raise ValueError("The rows of weights are not the model's")
    return stages
