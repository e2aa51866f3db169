"""How a model folds onto a number of lanes: passes, widths and the rows of the weight store."""

from collections.abc import Sequence
from dataclasses import dataclass

from shiftpair_golden.errors import require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.blocks.pair_decoder import PairDecoder
from shiftpair_hw.logic import pack, shape_for
from shiftpair_hw.widths import sum_shapes

DEFAULT_LANES = 64
MAX_LANES = 1024


def check_lanes(lanes: int) -> None:
    require(1 <= lanes <= MAX_LANES, f"a core has 1 to {MAX_LANES} lanes, not {lanes}")


@dataclass(frozen=True)
class FoldedLayer:
    """A layer's units in the order they are worked out, and how many of them each pass takes."""

    inputs: int
    order: list[int]
    passes: list[int]


class Plan:
    """A pass replays a layer's non-zero inputs for up to `lanes` of its units.

    Lanes beyond the widest layer would never work, so they are left out. The last layer's units
    are taken in `head_order`.
    """

    def __init__(
        self, model: IntegerModel, lanes: int, head_order: Sequence[int], loadable: bool = False
    ) -> None:
        check_lanes(lanes)
        self.model, self.loadable = model, loadable
        self.lanes = min(int(lanes), max(layer.units for layer in model.layers))
        self.layers = [
            FoldedLayer(
                inputs=layer.inputs,
                order=list(head_order if number == len(model.layers) else range(layer.units)),
                passes=[min(self.lanes, left) for left in range(layer.units, 0, -self.lanes)],
            )
            for number, layer in enumerate(model.layers, 1)
        ]
        self.decoder = PairDecoder([layer.codebook for layer in model.layers])
        self.rows = sum(layer.inputs * len(layer.passes) for layer in self.layers)
        self.row_bits = self.lanes * self.decoder.code_bits

        ranges = model.input_ranges
        self.x_shape = shape_for(end for codes in ranges for end in (codes[0], codes[-1]))
        self.hidden_shape = shape_for(codes[-1] for codes in ranges[1:])
        self.hidden_size = max((layer.inputs for layer in self.layers[1:]), default=0)
        self.total_shape, self.sum_shape = sum_shapes(model, loadable)

    def biases(self) -> list[int]:
        """Every unit's bias, in the order that sums leave the lanes."""
        layers = zip(self.model.layers, self.layers, strict=True)
        return [bias for layer, folded in layers for bias in layer.bias[folded.order].tolist()]

    def weight_rows(self) -> list[int]:
        """Layer by layer, pass by pass, input by input: one code a lane, lane 0 lowest."""
        return [
            pack(row, self.decoder.code_bits)
            for layer, folded in zip(self.model.layers, self.layers, strict=True)
            for start in range(0, layer.units, self.lanes)
            for row in layer.weight_codes[:, folded.order[start : start + self.lanes]].tolist()
        ]
