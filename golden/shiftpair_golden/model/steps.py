"""A raw format's rules in the one form that a core's scaler takes: a list of steps."""

import math
from typing import NamedTuple

from shiftpair_golden.model.input_format import (
    InputFormat,
    OneHot,
    Ramp,
    Raw,
    Rule,
    Scaled,
    Shifted,
)


class Step(NamedTuple):
    """An input starts at 0, and each step whose start the value reaches gives it its ramp's code.

    The step that `guards_below` does so for any value. A guard marks the sample as saturated if the
    value lies on that side of its ramp.
    """

    start: int
    length: int
    base: int
    gain: int
    shift: int
    guards_below: bool
    guards_above: bool
    ends_input: bool
    ends_column: bool


LOADED = ("start", "length")
"""What a weight image holds of each step. Both are held to one past the ends of the raw values."""


def steps_of(form: InputFormat) -> list[Step]:
    """For one instant, or for a table's row."""
    assert form.raw
    found = []
    for rule in form.columns:
        inputs = _ramps(rule, form.raw)
        guards = inputs[0] if isinstance(rule, Scaled | Shifted) else inputs[0][:1]
        own = [(ramp, n == len(ramps)) for ramps in inputs for n, ramp in enumerate(ramps, 1)]
        found += [
            Step(*ramp, n == 1, n == len(guards), ends_input, n == len(own))
            for n, (ramp, ends_input) in enumerate(own, 1)
        ]
    return found


def unsaturated(rule: Rule, raw: Raw) -> range:
    """The raw values of a column that lie within the model's range."""
    if isinstance(rule, OneHot):
        return range(rule.size)
    if rule.name not in raw.whole:
        return range(min(rule.codes), rule.size * max(rule.codes) + 1)
    low, high = rule.limits or (raw.values[0], raw.values[-1])
    return range(max(raw.values[0], math.ceil(low)), min(raw.values[-1], math.floor(high)) + 1)


def _ramps(rule: Rule, raw: Raw) -> list[list[Ramp]]:
    """Those of each input."""
    if isinstance(rule, Shifted):
        return [list(rule.ramps)]
    inside = unsaturated(rule, raw)
    guard = Ramp(inside.start, len(inside) - 1)
    if isinstance(rule, Scaled):
        return [[guard._replace(base=inside.start, gain=1)]]
    if isinstance(rule, OneHot):
        first, *rest = ([Ramp(n, base=rule.hot), Ramp(n + 1)] for n in range(rule.size))
    else:
        starts = rule.thresholds if rule.name in raw.whole else range(1, rule.size + 1)
        held = (min(max(each, raw.values.start), raw.values.stop) for each in starts)
        first, *rest = ([Ramp(math.ceil(each), base=1)] for each in held)
    return [[guard, *first], *rest]
