"""What needs no solver: the clocks, the memories' contents, and that no accumulator overflows."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from amaranth import Shape

from shiftpair_sim.dut import Dut
from shiftpair_sim.proofs.blocks import copies
from shiftpair_sim.proofs.claim import RIGHT_WEIGHTS, TRUSTED, Assumption, Outcome
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.front_end import loaded_limits
from shiftpair_sim.proofs.spec import Spec
from shiftpair_sim.proofs.words import Words, values_of
from shiftpair_sim.stored_weights import image_rows, wrong_weights


class _Reach(NamedTuple):
    """The least and the greatest value that a wire must hold."""

    what: str
    shape: Shape
    least: int
    most: int

    def filled(self) -> float:
        held = values_of(self.shape)
        return max((self.most + 1) / (held[-1] + 1), self.least / (held[0] or -0.5))


def clocks(top: Module) -> Outcome:
    faults = [fault for module in top.walk() for fault in module.faults]
    return Outcome(
        name="clocks",
        says="Every register steps on the rising edge of clk, and all blocks share one reset.",
        method="the netlist's structure",
        cover=f"{len(list(top.walk())):,} instances were read",
        failure=f"These do not: {', '.join(faults[:5])}." if faults else None,
    )


def stored_weights(spec: Spec, dut: Dut, top: Module) -> Outcome:
    stores, size = copies(top["folded"], "weights", spec.ways), spec.manifest.weight_rows
    memories = [memory for store in stores for memory in store.memories.values()]
    if (least := min(memory.size for memory in memories)) < size:
        raise ValueError(f"The weights' memory has {least:,} of {size:,} rows")
    rows = image_rows(dut) if dut.image else [w for each in memories for w in each.words()[:size]]
    count, first = wrong_weights(rows, dut)
    failure = f"{count:,} of the weights differ: {first}." if count else None
    if dut.image and not failure and dut.image != _image(spec, rows):
        failure = "The weight image's biases, limits, signature or CRC are not the model's."
    return Outcome(
        name="stored_weights",
        says="Every weight in the ROM, or all that is in the weight image, is the model's.",
        method="exact comparison",
        cover=f"{sum(layer.weights.size for layer in spec.model.layers):,} weights were read",
        failure=failure,
        assumptions=[Assumption(TRUSTED["loader"], trusted=True)] * spec.loadable,
    )


def _image(spec: Spec, rows: list[int]) -> bytes:
    assert spec.manifest.loader
    parts = [
        Words(rows, Shape(spec.row_bits)),
        spec.bias_words,
        *map(spec.loaded_limits, range(len(spec.stages))),
        spec.head.limits,
        loaded_limits(spec.model.input),
    ]
    body = bytes.fromhex(spec.manifest.loader.signature) + b"".join(map(Words.to_bytes, parts))
    return body + zlib.crc32(body).to_bytes(4, "little")


def no_overflow(spec: Spec) -> Outcome:
    fullest = max(_reaches(spec), key=_Reach.filled)
    what, shape, least, most = fullest
    text = f"{what} spans {least:,} to {most:,}, in {shape.width} bits"
    return Outcome(
        name="no_overflow",
        says="No accumulator can overflow, for any legal input.",
        method="exact integer bounds",
        cover=f"the fullest: {text}",
        failure=f"It can overflow: {text}." if fullest.filled() > 1 else None,
        assumptions=[
            RIGHT_WEIGHTS,
            Assumption("A pass adds each input at most once.", "wiring"),
        ],
    )


def _reaches(spec: Spec) -> Iterator[_Reach]:
    """An input may be 0, so these bound partial sums too."""
    model = spec.model
    for number, layer in enumerate(model.layers):
        low, high = model.residual_ranges[number]
        shifts = 0 * layer.bias if layer.channel_shifts is None else layer.channel_shifts
        for unit, values in enumerate(zip(*model.reaches[number], layer.bias, shifts, strict=True)):
            least, most, bias, shift = map(int, values)
            what = f"unit {unit} in layer {number + 1}"
            yield _Reach(f"the total of {what}", spec.total, least, most)
            least, most = (least + bias >> shift) + low, (most + bias >> shift) + high
            yield _Reach(f"the sum of {what}", spec.sum, least, most)
