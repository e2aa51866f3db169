"""What a folded core must do, from the model and the manifest alone.

Of the manifest, it takes the published interface (the bus, the frames' bytes and the engine's
widths) and the width of a sum, which `no_overflow` checks.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from amaranth import Shape

from shiftpair_golden.arrays import Integers
from shiftpair_golden.model.integer_model import MAX_SHIFT, IntegerModel
from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.proofs.heads import HEADS
from shiftpair_sim.proofs.heads.head import Surroundings
from shiftpair_sim.proofs.stages import stages_of
from shiftpair_sim.proofs.words import (
    Chunk,
    Words,
    bits_for,
    ceil_div,
    shape_for,
    shape_of,
    values_of,
)

_STATUS = Shape(2)


class Field(NamedTuple):
    """`bits` bits from `bit` of a record on a port, which fill `bytes` from `byte` of its beats."""

    name: str
    bit: int
    bits: int
    signed: bool
    byte: int
    bytes: int

    def of(self, record: str) -> str:
        bits = f"{record}[{self.bit + self.bits - 1}:{self.bit}]"
        return f"$signed({bits})" if self.signed else bits


class Section(NamedTuple):
    """`count` records of `beats` beats each, from beat `start` of a result.

    Record n comes in slot `slots[n]` of its port.
    """

    start: int
    beats: int
    count: int  # type: ignore[assignment]
    bits: int
    fields: list[Field]
    slots: Sequence[int]


class List(NamedTuple):
    """Each way's list has up to `size` values of this `shape`."""

    size: int
    shape: Shape


class Spec:
    """Raises `ValueError` if the manifest cannot be that of the model.

    `total_bits`, the width of a lane, is the Verilog's own. `no_overflow` checks that too.
    """

    def __init__(self, model: IntegerModel, manifest: Manifest, total_bits: int) -> None:
        assert manifest.probes
        self.model, self.manifest, layers = model, manifest, model.layers
        self.lanes, self.loadable = manifest.lanes, manifest.loader is not None
        self.ways, self.drain = manifest.inputs_per_cycle, manifest.drain

        self.x, self.code = shape_of(model.input_ranges), shape_of(model.tensor_ranges[1:])
        negative = any(least.min() < 0 for least, _ in model.reaches)
        any_weight = any(layer.codebook.values.any() for layer in layers)
        self.total = Shape(total_bits, signed=any_weight if self.loadable else negative)
        self.sum = Shape(manifest.probes.sum_bits, manifest.probes.sum_signed)
        self.least_sum = values_of(self.sum)[0]
        self.threshold = Shape(self.sum.width + 1, signed=True)

        sizes, order = [layer.units for layer in layers], manifest.probes.unit_orders[-1]
        around = Surroundings(sizes, self.sum, manifest.bus_bits, manifest.layers[-1].drain, order)
        self.head = HEADS[model.head.kind].ports(model.head, around)
        self.stages = stages_of(model, manifest, self.head.order)
        groups = [stage.pass_units for stage in self.stages if stage.by_taps]
        self.has_taps, self.columns = bool(groups), max(groups, default=1)
        self.has_residual = any(layer.residual is not None for layer in layers)
        self._size_lists()
        self._gather_biases()
        self._number_codebooks()
        self.row_bits = self.lanes * self.code_bits
        self.result_beats = manifest.beats_out
        self.sections = dict(self._sections())
        if manifest.weight_row_bits != self.row_bits:
            raise ValueError("The rows of weights are not the model's")

    def loaded_limits(self, layer: int) -> Words:
        """What a weight image holds of a layer's activation."""
        rule, stage = self.model.layers[layer].activation, self.stages[layer]
        if rule and rule.kind == "comparators":
            return Words.clamped(rule.thresholds, self.threshold)
        if rule and rule.kind == "channel comparators":
            table = rule.thresholds[list(stage.order)]
            limits = Words.clamped(table.ravel().tolist(), self.threshold).words
            return Words.packed(limits, self.threshold.width, stage.drain * table.shape[1])
        gaps = [rule.gap] if rule and rule.kind == "near best" else []
        return Words.clamped(gaps, Shape(self.sum.width))

    def _size_lists(self) -> None:
        """A dense model has lists for its sample and for its codes. Any other lists its windows."""
        model, manifest, form = self.model, self.manifest, self.model.input
        rows = [stage.rows for stage in self.stages if not stage.by_taps]
        ways = self.ways if model.is_dense else 1
        sample_rows = ceil_div(form.size, ways)
        slots = min(ceil_div(manifest.bus_bits, manifest.sample.slot_bits), sample_rows * ways)
        self.sample_chunk = Chunk(slots, form.bits, ways, sample_rows, _STATUS.width)
        self.lists: dict[str, List] = {}
        self.listed_chunk = self.sample_chunk
        if model.is_dense:
            self.lists["inputs"] = List(rows[0], Shape(form.bits, form.signed))
            if rows[1:]:
                self.lists["hidden"] = List(max(rows[1:]), shape_of(model.input_ranges[1:]))
        elif rows:
            self.lists["hidden"] = List(max(rows), Shape(manifest.map_bits))
            self.listed_chunk = Chunk(manifest.map_word, manifest.map_bits, self.ways, max(rows))

    def _gather_biases(self) -> None:
        """A word has a bias and a shift for each slot. A loaded bias may be as large as a total."""
        layers, totals = self.model.layers, values_of(self.total)
        self.biases = self._by_slot(layer.bias for layer in layers)
        self.shifts = self._by_slot(
            0 * layer.bias if layer.channel_shifts is None else layer.channel_shifts
            for layer in layers
        )
        self.has_shifts = any(layer.channel_shifts is not None for layer in layers)
        self.bias = shape_for([*self.biases, *[totals[0], totals[-1]] * self.loadable])
        bits, pairs = self.bias.width, zip(self.biases, self.shifts, strict=True)
        fields = [bias % (1 << bits) | shift << bits for bias, shift in pairs]
        bits += self.has_shifts * bits_for([MAX_SHIFT])
        self.bias_words = Words.packed(fields, bits, self.drain)

    def _by_slot(self, by_layer: Iterable[Integers]) -> list[int]:
        """Each unit's number, item by item, with 0 in every idle slot."""
        found = []
        for stage, numbers in zip(self.stages, by_layer, strict=True):
            for item in batched(stage.order, stage.drain, strict=True):
                found += [int(numbers[unit]) if unit >= 0 else 0 for unit in item]
                found += [0] * (self.drain - stage.drain)
        return found

    def _number_codebooks(self) -> None:
        """A book gives each code's two terms. A term is a sign above 0, or above 1 + its shift."""
        codebooks = [layer.codebook for layer in self.model.layers]
        self.code_bits = max(each.code_bits for each in codebooks)
        places = np.zeros((len(codebooks), 1 << self.code_bits, 2), np.int64)
        for own, each in zip(places, codebooks, strict=True):
            own[: len(each.pairs)] = each.signs * (each.shifts + 1)
        books, numbers = np.unique(places, axis=0, return_inverse=True)
        self.terms = 1 + int(books[..., 1].any())
        self.place_bits = bits_for([int(np.abs(books).max())])
        terms = np.abs(books) | (books < 0) << self.place_bits
        self.books = list(map(tuple, (terms @ [1, 2 << self.place_bits]).tolist()))
        self.book_of_layer = numbers.ravel().tolist()

    def _sections(self) -> Iterator[tuple[str, Section]]:
        """The head's records and then the status, by the port that takes them."""
        stated = {field.name: field for field in self.manifest.result.fields}
        beat_bytes, start = self.manifest.bus_bits // 8, 0
        records = {f"head_{n}": (o.fields, o.slots) for n, o in self.head.outputs.items()}
        strings = {f"head_{name}" for name, each in self.head.outputs.items() if each.is_string}
        for port, (shapes, slots) in (records | {"status": ({"status": _STATUS}, [0])}).items():
            widths, count = {name: shape.width for name, shape in shapes.items()}, len(slots)
            fields, bit, first = [], 0, stated[next(iter(widths))]
            is_string = port in strings and first.stride == first.bytes == 1
            stride = beat_bytes if is_string else first.stride
            for name, bits in widths.items():
                own = stated[name]
                byte, size = own.offset - start, stride if is_string else own.bytes
                inside = byte >= 0 and byte + size <= stride and stride % beat_bytes == 0
                if not inside or own.stride != first.stride or bits > 8 * size:
                    raise ValueError(f"The field {name!r} does not fit its record")
                fields.append(Field(name, bit, bits, own.signed, byte, size))
                bit += bits
            yield (
                port,
                Section(start // beat_bytes, stride // beat_bytes, count, bit, fields, slots),
            )
            start += stride * count
