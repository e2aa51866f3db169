"""How a model folds onto the engine's widths: passes, shapes and the rows of the weight stores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd

import numpy as np
from amaranth import Shape, unsigned

from shiftpair_golden.arrays import Integers
from shiftpair_golden.errors import require
from shiftpair_golden.model.activations import NearBest
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.blocks.mac_array import ArrayShape
from shiftpair_hw.blocks.pair_decoder import PairDecoder
from shiftpair_hw.framing import InputFrame, ceil_div
from shiftpair_hw.logic import shape_of
from shiftpair_hw.maps.walks import MapLayout
from shiftpair_hw.widths import sum_shapes

DEFAULT_LANES = 64
MAX_LANES = 1024
MAX_WIDTHS = {"inputs_per_cycle": 16, "drain": 16, "map_word": 64}
_USUAL_WORD = 8


@dataclass(frozen=True)
class Folding:
    """The engine's widths. `map_word` counts the values in a word of the feature maps."""

    lanes: int = DEFAULT_LANES
    inputs_per_cycle: int = 1
    drain: int = 1
    map_word: int = 0

    def __post_init__(self) -> None:
        lanes = self.lanes
        require(1 <= lanes <= MAX_LANES, f"a core has 1 to {MAX_LANES} lanes, not {lanes}")
        for name, most in MAX_WIDTHS.items():
            width = int(getattr(self, name))
            fits = 0 < width <= most and width.bit_count() == 1
            require(
                fits or (name, width) == ("map_word", 0),
                f"--{name.replace('_', '-')} is a power of two up to {most}, not {width}",
            )

    def suited_to(self, model: IntegerModel, sample: InputFrame) -> Folding:
        """Each width lowered to one that the model and its bus can use."""
        lanes, drain = int(self.lanes), gcd(self.drain, self.lanes)
        inputs = max(layer.inputs if layer.operation == "full" else 1 for layer in model.layers)
        ways = min(int(self.inputs_per_cycle), 1 << inputs.bit_length() - 1)
        if model.is_dense:
            ways = 1 if sample.splits_slots else gcd(ways, sample.slots_per_beat)
            return Folding(lanes, ways, drain)
        # An item of the drain lies within one position, and within one word.
        by_channel = [layer.units for layer in model.layers if layer.operation != "full"]
        drain = gcd(drain, *by_channel, *(layer.units for layer in model.layers[:-1]))
        word = int(self.map_word) or max(_USUAL_WORD, 4 * ways)
        return Folding(lanes, ways, drain, max(word, ways, drain))


@dataclass(frozen=True)
class HeadFeed:
    """What a head asks of the layers that it taps, and the `order` of the last one's units."""

    order: Sequence[int]
    tapped: frozenset[int] = frozenset([-1])
    width: int = 1
    interval: int = 1


@dataclass(frozen=True, kw_only=True)
class FoldedLayer:
    """At each position, a layer's units are worked out in `order`, where -1 is an idle lane.

    `passes` says how many of them each pass takes, and a pass has `rows` of weights. Then they
    leave `drain` at a time, every `interval` cycles.
    """

    rows: int
    order: Sequence[int]
    passes: list[int]
    positions: int
    drain: int
    interval: int
    by_taps: bool

    @property
    def items(self) -> int:
        """What leaves the lanes at each position."""
        return len(self.order) // self.drain

    def drain_cycles(self, units: int) -> int:
        return units // self.drain * self.interval


class NumberFormats:
    """The shapes of a model's values, and its weights' decoder. No folding changes them."""

    def __init__(self, model: IntegerModel, loadable: bool = False) -> None:
        self.model, self.loadable = model, loadable
        self.decoder = PairDecoder([layer.codebook for layer in model.layers])
        self.x_shape = shape_of(model.input_ranges)
        self.code_shape = shape_of(model.tensor_ranges[1:])
        self.total_shape, self.sum_shape = sum_shapes(model, loadable)


class Plan:
    """A pass replays the non-zero inputs of one position for up to `lanes` of a layer's units.

    `folding` is suited to the model. Lanes beyond the widest layer would never work, so they are
    left out, and so is a wide drain that no layer can use.
    """

    def __init__(self, formats: NumberFormats, folding: Folding, head: HeadFeed) -> None:
        self._formats = formats
        self.model = model = formats.model
        self.loadable, self.sum_shape = formats.loadable, formats.sum_shape
        self.code_shape = formats.code_shape
        self.ways = folding.inputs_per_cycle
        orders = [*(range(layer.units) for layer in model.layers[:-1]), head.order]
        drains = [_drain_of(model, number, folding, head) for number in range(len(orders))]
        self.drain = max(drains)
        self.lanes = min(folding.lanes, ceil_div(max(map(len, orders)), self.drain) * self.drain)
        self.folding = replace(folding, lanes=self.lanes, drain=self.drain)
        self.maps = None
        if not model.is_dense:
            self.maps = MapLayout(model, word=folding.map_word, lanes=self.lanes, ways=self.ways)
        self.layers = []
        for number, (layer, order) in enumerate(zip(model.layers, orders, strict=True)):
            by_taps = layer.operation != "full"
            units = self.maps.group(layer) if self.maps and by_taps else self.lanes
            self.layers.append(
                FoldedLayer(
                    rows=layer.inputs if by_taps else ceil_div(layer.inputs, self.ways),
                    order=order,
                    passes=[min(units, left) for left in range(len(order), 0, -units)],
                    positions=model.geometries[number].output.positions,
                    drain=drains[number],
                    interval=head.interval if number == len(orders) - 1 else 1,
                    by_taps=by_taps,
                )
            )
        self.rows = sum(layer.rows * len(layer.passes) for layer in self.layers)
        self.code_bits = formats.decoder.code_bits
        self.row_bits = self.lanes * self.code_bits

    @cached_property
    def array(self) -> ArrayShape:
        return ArrayShape(
            lanes=self.lanes,
            x_shape=self._formats.x_shape,
            decoder=self._formats.decoder,
            total_shape=self._formats.total_shape,
            ways=self.ways,
            columns=max(1, self.maps.columns if self.maps else 1),
            drain=self.drain,
            interval=self.layers[-1].interval,
        )

    @property
    def hidden_size(self) -> int:
        """The entries of a way's list for hidden codes, or for windows. With none, 0."""
        if self.maps:
            return self.maps.list_size
        return max((layer.rows for layer in self.layers[1:]), default=0)

    @property
    def hidden_shape(self) -> Shape:
        """The maps hold bare bits, whose sign depends on the layer."""
        if self.maps:
            return unsigned(self.maps.bits)
        return shape_of(self.model.input_ranges[1:])

    def by_slot(self, by_layer: Iterable[Integers]) -> list[int]:
        """Each unit's number, in the order of the drain's items, with 0 for every idle slot."""
        found = []
        for folded, numbers in zip(self.layers, by_layer, strict=True):
            items = np.pad(numbers, (0, 1))[list(folded.order)].reshape(-1, folded.drain)
            found += np.pad(items, ((0, 0), (0, self.drain - folded.drain))).ravel().tolist()
        return found

    def weight_rows(self, way: int) -> list[int]:
        """Layer by layer, pass by pass, row by row: one code a lane, lane 0 lowest."""
        tables = []
        for layer, folded in zip(self.model.layers, self.layers, strict=True):
            codes = np.pad(layer.weight_codes, ((0, 0), (0, 1)))[:, list(folded.order)]
            own = codes[: 0 if way else None] if folded.by_taps else codes[way :: self.ways]
            for part in np.split(own, np.cumsum(folded.passes)[:-1], axis=1):
                missing = folded.rows - len(part), self.lanes - part.shape[1]
                tables.append(np.pad(part, [(0, each) for each in missing]))
        bits = np.concatenate(tables)[:, :, None] >> np.arange(self.code_bits) & 1
        rows = np.packbits(bits.astype(np.uint8).reshape(self.rows, -1), axis=1, bitorder="little")
        return [int.from_bytes(row.tobytes(), "little") for row in rows]


def _drain_of(model: IntegerModel, number: int, folding: Folding, head: HeadFeed) -> int:
    layer = model.layers[number]
    if number in head.tapped or number - len(model.layers) in head.tapped:
        return head.width
    # Each way's list takes one code a cycle.
    listed = layer.units % folding.drain == 0 and folding.drain <= folding.inputs_per_cycle
    wide = not model.is_dense or (listed and not isinstance(layer.activation, NearBest))
    return folding.drain if wide else 1
