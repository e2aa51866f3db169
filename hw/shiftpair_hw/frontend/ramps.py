"""The arithmetic of a scaler's step, on constants or on the words of a table."""

from collections.abc import Mapping
from operator import add, rshift, sub
from typing import Any, NamedTuple

from shiftpair_hw.pipeline.operations import Staged, Term, bits, choice, less, step, wire
from shiftpair_hw.pipeline.parts import plus


class Ramped(NamedTuple):
    """Whether the step `applies`, its `code`, and whether the value is `outside` a guard."""

    applies: Staged
    code: Staged
    outside: Staged


def ramped(name: str, value: Staged, fields: Mapping[str, Staged], codes: range) -> Ramped:
    """`fields` are those of a `Step`. Only the logic that their ranges call for is built."""
    start, length, base, gain, shift = (
        fields[n] for n in ("start", "length", "base", "gain", "shift")
    )
    low, high = value.low - start.high, value.high - start.low
    ahead = step(f"{name}_past_start", low, high, sub, value, start)
    below = wire(
        f"{name}_below", int(high < 0), int(low < 0), lambda x: bits(x, x.width - 1, 1), ahead
    )
    above = step(f"{name}_above", 0, int(high > length.low), less, length, ahead)
    guards = fields["guards_below"], fields["guards_above"]
    reached = guards[0].low or low >= 0
    applies = wire(f"{name}_applies", int(reached), 1, lambda b, g: b ^ 1 | g, below, guards[0])
    guarded = max(each.high for each in guards)
    outside = wire(
        f"{name}_outside", 0, guarded, lambda b, a, gb, ga: b & gb | a & ga, below, above, *guards
    )
    if not gain.high:
        return Ramped(applies, base, outside)

    def held(ahead: Term, length: Term, below: Term, above: Term) -> Term:
        return choice(below, 0, choice(above, length, ahead))

    def term(run: Any, gain: Any, place: int) -> Term:
        return choice(bits(gain, place, 1), run << place, 0)

    run = step(f"{name}_run", 0, length.high, held, ahead, length, below, above)
    most = length.high * gain.high
    thrice = min(most, 3 * length.high)
    product = step(
        f"{name}_thrice", 0, thrice, lambda r, g: term(r, g, 0) + term(r, g, 1), run, gain
    )
    if gain.high > 3:
        product = step(
            f"{name}_product", 0, most, lambda p, r, g: p + term(r, g, 2), product, run, gain
        )
    upper = wire(
        f"{name}_upper",
        0,
        most << max(0, -shift.low) >> max(0, shift.low),
        lambda p: p >> shift.low,
        product,
    )
    further = plus(f"{name}_shift", shift, -shift.low)
    rise = step(f"{name}_rise", 0, len(codes) - 1, rshift, upper, further)
    return Ramped(applies, wire(f"{name}_code", codes[0], codes[-1], add, base, rise), outside)
