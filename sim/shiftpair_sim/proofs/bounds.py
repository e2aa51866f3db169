# amaranth: UnusedElaboratable=no
"""What integer arithmetic decides: the memories' contents, and that no accumulator overflows.

Widths and contents are those that Yosys finds in the Verilog, or those of the weight image.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from amaranth import Const, Shape

from shiftpair_golden.errors import ToolError
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_hw.devices.tools import run_tool
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.framing import ceil_div
from shiftpair_hw.logic import extremes
from shiftpair_sim.proofs.claim import Outcome
from shiftpair_sim.proofs.induction import READ
from shiftpair_sim.stored_weights import image_words, weights_in, wrong_weights
from shiftpair_sim.subject import Subject

BOUNDS = {
    "stored_weights": "Every stored weight and bias is the model's.",
    "no_overflow": "No accumulator can overflow, for any legal input.",
}
_METHOD = "exact integer bounds"
_WANTED = "w:*.lane_*.total w:folded.bias.o_payload w:folded.head.* c:*.words"


class _Reach(NamedTuple):
    """The least and the greatest value that a wire must hold."""

    what: str
    wire: str
    signed: bool
    least: int
    most: int


def bounds(core: FoldedCore, subject: Subject, folder: Path) -> list[Outcome]:
    """`folder` holds the Verilog, and is scratch space."""
    files, top = " ".join(subject.manifest.files), subject.manifest.name
    script = f"{READ} {files} --top {top}; memory_collect; json -o bounds.json {_WANTED}"
    checked: list[tuple[str | None, str | None]]
    try:
        run_tool("yosys", ["-q", "-p", script], folder)
        (found,) = json.loads((folder / "bounds.json").read_text())["modules"].values()
        rows, biases = _contents(core, subject, found["cells"])
        widths = {name: len(wire["bits"]) for name, wire in found["netnames"].items()}
        checked = [
            _check_contents(core, subject, rows, biases),
            _check_widths(list(_reaches(core, subject, rows, biases)), widths),
        ]
    except (ToolError, KeyError, ValueError) as error:
        checked = [(None, f"The Verilog's memories and widths cannot be read: {error}")] * 2
    return [
        Outcome(name=name, says=says, method=_METHOD, cover=cover, failure=failure)
        for (name, says), (cover, failure) in zip(BOUNDS.items(), checked, strict=True)
    ]


def _contents(core: FoldedCore, subject: Subject, cells: Any) -> tuple[list[int], list[int]]:
    plan, shape, units = core.plan, core.bias.contents.shape, len(core.bias.contents.words)
    if subject.image:
        rows = image_words(subject.image, 0, plan.rows, plan.row_bits)
        biases = image_words(
            subject.image, plan.rows * ceil_div(plan.row_bits, 8), units, shape.width
        )
    else:
        rows = _words(cells["folded.weights.words"], plan.rows, plan.row_bits)
        biases = _words(cells["folded.bias.biases.words"], units, shape.width)
    return rows, [Const(word, shape).value for word in biases]


def _words(memory: Any, count: int, bits: int) -> list[int]:
    lowest_first = memory["parameters"]["INIT"][::-1]
    return [int(lowest_first[n * bits : (n + 1) * bits][::-1], 2) for n in range(count)]


def _check_contents(
    core: FoldedCore, subject: Subject, rows: Sequence[int], biases: Sequence[int]
) -> tuple[str, str | None]:
    weights = sum(layer.codes.size for layer in subject.model.layers)
    cover = f"{weights:,} weights and {len(biases):,} biases were read"
    count, first = wrong_weights(rows, subject)
    if count:
        return cover, f"{count:,} of the weights differ: {first}."
    if list(biases) != core.plan.biases():
        return cover, "A stored bias is not the model's."
    if subject.image and subject.image != core.image():
        return cover, "The weight image's limits, signature or CRC are not the model's."
    return cover, None


def _reaches(
    core: FoldedCore, subject: Subject, rows: Sequence[int], biases: Sequence[int]
) -> Iterator[_Reach]:
    """An input is added at most once in a pass, and may be 0, so this bounds partial sums too."""
    plan, model, start = core.plan, subject.model, 0
    layers = zip(weights_in(rows, subject), model.input_ranges, plan.layers, strict=True)
    for number, (weights, codes, layer) in enumerate(layers, 1):
        ends = np.stack([weights * codes[0], weights * codes[-1]])
        least, most = ends.min(axis=0).sum(axis=0), ends.max(axis=0).sum(axis=0)
        for place, unit in enumerate(layer.order):
            what, bias = f"unit {unit} in layer {number}", biases[start + place]
            lane = f"folded.mac.lane_{place % plan.lanes}.total"
            low, high = int(least[unit]), int(most[unit])
            yield _Reach(f"the total of {what}", lane, plan.total_shape.signed, low, high)
            wire, signed = "folded.bias.o_payload", plan.sum_shape.signed
            yield _Reach(f"the sum of {what}", wire, signed, low + bias, high + bias)
        start += len(layer.order)
    if isinstance(head := model.head, ThermometricHead):
        # No code is over 1, so a mean is at most the sum of its steps, and a moment its square.
        span = max(sum(each.steps) for each in head.quantities)
        yield _Reach("the mean", "folded.head.inner", False, 0, span << head.fraction_bits)
        for name in ("second_moment", "squared_mean") if head.variance_bits is not None else ():
            most_square = span**2 << (head.variance_bits or 0)
            wire = f"folded.head.variance.{name}"
            yield _Reach(f"the {name.replace('_', ' ')}", wire, False, 0, most_square)


def _check_widths(reaches: Sequence[_Reach], widths: dict[str, int]) -> tuple[str, str | None]:
    def filled(each: _Reach) -> float:
        low, high = extremes(Shape(widths[each.wire], each.signed))
        return max((each.most + 1) / (high + 1), each.least / (low or -0.5))

    fullest = max(reaches, key=filled)
    text = (
        f"{fullest.what} spans {fullest.least:,} to {fullest.most:,}, "
        f"in {widths[fullest.wire]} bits"
    )
    return f"the fullest: {text}", f"It can overflow: {text}." if filled(fullest) > 1 else None
