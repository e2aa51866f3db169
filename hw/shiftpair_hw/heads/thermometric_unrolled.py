"""Costa's eq. (4) and (5) unrolled, with a pipeline stage for each network output."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import add
from typing import Any

import numpy as np

from shiftpair_golden.errors import require
from shiftpair_golden.model.heads import Quantity, ThermometricHead
from shiftpair_golden.model.integer_model import Layer
from shiftpair_hw.heads.head import ByLayer, Record, Records
from shiftpair_hw.pipeline.operations import (
    Staged,
    Term,
    after,
    at,
    bits,
    choice,
    constant,
    step,
    wire,
)
from shiftpair_hw.pipeline.parts import Feed, looked_up, reduce_tree, thresholds_reached

_MAX_STAIRCASE_BITS, _MAX_OUTPUTS = 8, 256


def unrolled_decoder(head: ThermometricHead, sums: ByLayer, codes: ByLayer) -> Records:
    require(
        len(codes[-1]) <= _MAX_OUTPUTS,
        f"an unrolled core has up to {_MAX_OUTPUTS} thermometric outputs, and this model has "
        f"{len(codes[-1]):,}. Fold it, by leaving out --unrolled, or train it with --area",
    )
    held = [after(code) for code in codes[-1]]
    records = [
        _decoded(f"quantity{number}", head, quantity, held[outputs])
        for number, (quantity, outputs) in enumerate(_outputs(head))
    ]
    return {"o": records}


def staircase_tables(head: ThermometricHead, last: Layer, feeds: Sequence[Feed]) -> Records | None:
    """Tables, if every quantity is a staircase of one input, as training for area makes them.

    It is when its outputs read only that input, and are each 0 or certain. The level is then
    the number of outputs before the first 0.
    """
    rule, certain = last.activation, 1 << head.probability_bits
    if rule is None or rule.kind != "comparators" or last.channel_shifts is not None:
        return None
    tables = []
    for quantity, outputs in _outputs(head):
        rows = np.flatnonzero(last.weights[:, outputs].any(axis=1))
        if len(rows) != 1 or (feed := feeds[int(rows[0])]).ones >> _MAX_STAIRCASE_BITS:
            return None
        inputs = feed.offset + feed.sign * np.arange(feed.ones + 1)
        sums = np.outer(inputs, last.weights[rows[0], outputs]) + last.bias[outputs]
        codes = np.searchsorted(rule.thresholds, sums, side="right")
        if not np.isin(codes, (0, certain)).all():
            return None
        tables.append((quantity, feed, np.cumprod(codes > 0, axis=1).sum(axis=1).tolist()))
    records = []
    for number, (quantity, feed, levels) in enumerate(tables):
        level = looked_up(f"quantity{number}_level", levels, feed.bits)
        means = [each << head.fraction_bits for each in quantity.levels]
        if means != list(range(len(means))):
            level = after(level)
        record = {
            "level": level,
            "mean": looked_up(f"quantity{number}_mean", means, level),
        }
        records.append(record | dict.fromkeys(("variance", "reject"), constant(0)))
    return {"o": records}


def _outputs(head: ThermometricHead) -> list[tuple[Quantity, slice]]:
    spans = pairwise([0, *accumulate(head.sizes)])
    return [(each, slice(*span)) for each, span in zip(head.quantities, spans, strict=True)]


def _decoded(
    name: str, head: ThermometricHead, quantity: Quantity, codes: Sequence[Staged]
) -> Record:
    code_bits, point = head.probability_bits, head.fraction_bits
    squares = [code * code for code in range((1 << code_bits) + 1)]

    def scaled(label: str, code: Staged, places: int, a: Staged, b: Staged) -> Staged:
        """`code * (a + b) >> places`, for a code of 0 .. 2^places.

        With one place, that is the paper's set to zero, pass or shift left, and the drop of a bit.
        """

        def product(g: Any, value: Any) -> Term:
            copies = (choice(bits(g, n, 1), value << n, 0) for n in range(places + 1))
            *low, high, whole = copies
            # The top bit is set only alone, so it needs no adder.
            return reduce_tree([*low, high | whole], add)

        bracket = wire(f"{label}_bracket", a.low + b.low, a.high + b.high, add, a, b)
        low, high = code.low * bracket.low, code.high * bracket.high
        whole = wire(f"{label}_product", low, high, product, code, bracket)
        return step(label, low >> places, high >> places, lambda v: v >> places, whole)

    def growth(label: str, rise: Staged, size: int, finer: int) -> Staged:
        """What a step adds to a square."""
        places = [place + finer for place in range(size.bit_length()) if size >> place & 1]
        ends = [2 * end + (size << point) for end in (rise.low, rise.high)]
        sides = wire(f"{label}_sides", ends[0], ends[1], lambda v: (v << 1) + (size << point), rise)
        low, high = (size * end << finer for end in ends)
        return step(label, low, high, lambda v: reduce_tree([v << n for n in places], add), sides)

    rise = second = square = constant(0)
    for j, (code, size) in reversed(list(enumerate(zip(codes, quantity.steps, strict=True), 1))):
        if head.variance_bits is not None:
            grown = growth(f"{name}_growth{j}", rise, size, head.variance_bits - point)
            late = at(code, grown.stage - 1)
            squared = after(looked_up(f"{name}_squared_code{j}", squares, late))
            second = scaled(f"{name}_second_moment{j}", code, code_bits, second, grown)
            square = scaled(f"{name}_squared_mean{j}", squared, 2 * code_bits, square, grown)
        rise = scaled(f"{name}_rise{j}", code, code_bits, rise, constant(size << point))

    first = quantity.levels[0] << point
    midpoints = [((a + b << point) + 1 >> 1) - first for a, b in pairwise(quantity.levels)]
    mean = step(f"{name}_mean", rise.low + first, rise.high + first, lambda v: v + first, rise)
    record = {
        "mean": mean,
        "level": after(thresholds_reached(f"{name}_level", rise, midpoints)),
    }
    if head.variance_bits is not None:
        max_variance = second.high - square.low
        variance = step(f"{name}_variance", 0, max_variance, lambda s, q: s - q, second, square)
        limits = [] if quantity.reject_above is None else [quantity.reject_above + 1]
        reject = thresholds_reached(f"{name}_reject", variance, limits)
        record |= {"variance": variance, "reject": reject}
    return record
