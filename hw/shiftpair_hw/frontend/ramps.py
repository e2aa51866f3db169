"""The arithmetic of a scaler's step, on constants or on the words of a table."""

from collections.abc import Mapping
from typing import NamedTuple

from amaranth import Mux, Value

from shiftpair_hw.logic import exceeds, shifted_copies
from shiftpair_hw.pipeline import Pipeline, Staged


class Ramped(NamedTuple):
    """Whether the step `applies`, its `code`, and whether the value is `outside` a guard."""

    applies: Staged
    code: Staged
    outside: Staged


def ramped(
    pipe: Pipeline, name: str, value: Staged, step: Mapping[str, Staged], codes: range
) -> Ramped:
    """`step` has the fields of a `Step`. Only the logic that their ranges call for is built."""
    start, length, base, gain, shift = (
        step[n] for n in ("start", "length", "base", "gain", "shift")
    )
    low, high = value.low - start.high, value.high - start.low
    ahead = pipe.step(f"{name}_past_start", low, high, lambda x, y: x - y, value, start)
    below = pipe.wire(f"{name}_below", int(high < 0), int(low < 0), lambda x: x[-1], ahead)
    above = pipe.step(f"{name}_above", 0, int(high > length.low), exceeds, ahead, length)
    guards = step["guards_below"], step["guards_above"]
    reached = guards[0].low or low >= 0
    applies = pipe.wire(f"{name}_applies", int(reached), 1, lambda b, g: ~b | g, below, guards[0])
    guarded = max(each.high for each in guards)
    outside = pipe.wire(
        f"{name}_outside", 0, guarded, lambda b, a, gb, ga: b & gb | a & ga, below, above, *guards
    )
    if not gain.high:
        return Ramped(applies, base, outside)

    def held(ahead: Value, length: Value, below: Value, above: Value) -> Value:
        return Mux(below, 0, Mux(above, length, ahead))

    def gained(run: Value, gain: Value) -> Value:
        first, *others = shifted_copies(run, gain[:2])
        return first + others[0] if others else first

    def shifted(product: Value, shift_by: Value) -> Value:
        return product.shift_right(shift.low) >> shift_by

    run = pipe.step(f"{name}_run", 0, length.high, held, ahead, length, below, above)
    most = length.high * gain.high
    product = pipe.step(f"{name}_thrice", 0, min(most, 3 * length.high), gained, run, gain)
    if gain.high > 3:
        operands = product, run, gain
        product = pipe.step(
            f"{name}_product", 0, most, lambda p, r, g: p + shifted_copies(r, g)[2], *operands
        )
    further = pipe.wire(f"{name}_shift", 0, shift.high - shift.low, lambda s: s - shift.low, shift)
    rise = pipe.step(f"{name}_rise", 0, len(codes) - 1, shifted, product, further)
    code = pipe.wire(f"{name}_code", codes[0], codes[-1], lambda b, r: b + r, base, rise)
    return Ramped(applies, code, outside)
