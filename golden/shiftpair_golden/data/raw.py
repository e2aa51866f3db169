"""An input format whose rules the core applies itself, to whole numbers."""

import math
from itertools import pairwise

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.model.input_format import (
    MAX_RAW_BITS,
    InputFormat,
    OneHot,
    Ramp,
    Raw,
    Rule,
    Scaled,
    Shifted,
    values_in,
)
from shiftpair_golden.model.steps import unsaturated
from shiftpair_golden.options.training import TrainOptions

# No narrower, since the sensor may well have a range that the training data did not reach.
_USUAL_BITS = (16, MAX_RAW_BITS)


def with_front_end(form: InputFormat, rows: Dataset, options: TrainOptions) -> InputFormat:
    """By default for a recording, and for a table with whole numbers that are more than flags."""
    # A scaler for each column would be larger than many a core that is trained for area.
    wanted = options.with_defaults(front_end=False) if getattr(options, "area", 0) else options
    if rows.encoding not in ("table", "windows") or wanted.front_end is False:
        options.refuse("pictures, or to a core with no front end", "raw_bits")
        require(not options.front_end, "the front end of pictures is --box, which takes ink")
        return form
    columns = rows.named_columns
    numbers = [rule.name for rule in form.columns if not isinstance(rule, OneHot)]
    signed, unsigned = (
        tuple(name for name in numbers if _within(columns[name], values_in(MAX_RAW_BITS, sign)))
        for sign in (True, False)
    )
    if not (
        options.front_end or form.window or any(np.ptp(columns[n]) > 1 for n in signed + unsigned)
    ):
        options.refuse("a table with no column of whole numbers", "raw_bits")
        return form
    whole = tuple(name for name in numbers if name in signed + unsigned)
    widths = [options.raw_bits] if options.raw_bits else _USUAL_BITS if whole else (8, *_USUAL_BITS)
    kinds = [Raw(bits=bits, signed=sign, whole=whole) for bits in widths for sign in (True, False)]
    # Beside negative values, those that need all 24 bits for their size are left to the sender.
    for raw in [*kinds, Raw(bits=widths[-1], signed=True, whole=signed)]:
        if not (unfit := _unfit(form, columns, raw)):
            return _on_raw(form, raw)
    raise InputError(f"--raw-bits {raw.bits} cannot hold the values of {listed(unfit)}. Give more")


def with_front_end_of(like: InputFormat, form: InputFormat, rows: Dataset) -> InputFormat:
    """For the same core as `like`."""
    if not like.raw:
        return form
    unfit = _unfit(form, rows.named_columns, like.raw)
    require(
        not unfit,
        f"that core takes whole numbers from {like.raw.values[0]:,} to {like.raw.values[-1]:,}, "
        f"and {listed(unfit)} has others",
    )
    return _on_raw(form, like.raw)


def _within(values: Array, held: range) -> bool:
    inside = held.start <= values.min() and values.max() < held.stop
    return bool(inside and (values == np.floor(values)).all())


def _unfit(form: InputFormat, columns: dict[str, Array], raw: Raw) -> list[str]:
    def sent(rule: Rule) -> Array:
        if rule.name in raw.whole:
            return columns[rule.name]
        levels = unsaturated(rule, raw)
        return np.array([levels[0], levels[-1]])

    return [rule.name for rule in form.columns if not _within(sent(rule), raw.values)]


def _on_raw(form: InputFormat, raw: Raw) -> InputFormat:
    rules = [
        _shifted(rule, raw) if isinstance(rule, Scaled) and rule.name in raw.whole else rule
        for rule in form.columns
    ]
    return InputFormat.model_validate(dict(form) | {"columns": tuple(rules), "raw": raw})


def _shifted(rule: Scaled, raw: Raw) -> Shifted:
    """Ramps that follow its lines, over all of its range."""
    inside = unsaturated(rule, raw)
    if len(rule.knots) == 2 and rule.codes[0] == -rule.codes[1]:
        ramp = _ramp((inside[0], rule.codes[0]), (inside[-1], rule.codes[1]))
        return Shifted(name=rule.name, ramps=(ramp._replace(base=(ramp.base - ramp.top) // 2),))
    # Of knots that round to one value, the first stays, so that a floor keeps its code.
    knots = np.clip(np.rint(rule.knots), inside[0], inside[-1]).astype(int).tolist()
    points = dict(reversed([*zip(knots, rule.codes, strict=True)]))
    points = {inside[0]: rule.codes[0], inside[-1]: rule.codes[-1]} | points
    ramps = [_ramp(*ends) for ends in pairwise(sorted(points.items()))]
    return Shifted(name=rule.name, ramps=tuple(ramps))


def _ramp(start: tuple[int, int], end: tuple[int, int]) -> Ramp:
    """The steepest from one (value, code) that does not pass above another."""
    length, rise = end[0] - start[0], end[1] - start[1]
    if not rise:
        return Ramp(start[0], length, start[1])
    fraction, exponent = math.frexp(max(rise / length, (rise + 1) / (length + 1)))
    return Ramp(start[0], length, start[1], gain=int(8 * fraction), shift=3 - exponent)
