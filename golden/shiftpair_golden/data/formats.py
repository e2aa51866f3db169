"""Choosing an input format from the training rows."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import NormalDist

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.limits import MAX_INPUTS, check_inputs
from shiftpair_golden.errors import listed, require
from shiftpair_golden.model.input_format import InputFormat, OneHot, Rule, Scaled, Thermometer

PIXEL = "pixel"
_HEAVY_TAIL = 6  # the whole range over that of the middle 80%; a normal column gives under 4
_KNOT_DEVIATIONS = np.linspace(-3, 3, 13)
_MAX_THRESHOLDS = 32


def scaled_format(
    rows: Dataset,
    bits: int,
    channels: int | None = None,
    *,
    straight: bool = False,
    lopsided: bool = False,
) -> InputFormat:
    """Codes that fill `bits` bits, however a column is scaled or skewed. Constant ones get none.

    A convolution needs every column, and one scale for all those of each of its `channels`.
    Filters need `straight` lines, since a bend would add overtones. `lopsided` codes also use
    the most negative one, which matters where there are few.
    """
    if rows.encoding == "raster":
        return rows.raster_format
    if rows.picture:
        rule = Scaled(name=PIXEL, knots=(0, max(1, rows.values.max())), codes=(0, (1 << bits) - 1))
        return format_of(rows, [rule], bits, signed=False)
    top = (1 << bits - 1) - 1
    scaled = partial(_scaled, codes=(-top - lopsided, top), straight=straight)
    if channels and not rows.window:
        return format_of(rows, _channel_rules(rows, channels, scaled), bits, signed=True)
    rules = _rules(rows, scaled, hot=(top + 1) // 2)
    return format_of(rows, rules, bits, signed=True)


def binary_format(rows: Dataset) -> InputFormat:
    """Thermometer bits for numbers, and one bit for each category."""
    affordable = min(MAX_INPUTS // 2 // max(1, rows.values.shape[1]), round(len(rows) ** 0.5))
    count = int(np.clip(affordable, 1, _MAX_THRESHOLDS))
    if rows.picture:
        pixels = rows.values[:: 1 + len(rows) // 1000].ravel()
        require(np.ptp(pixels), "the pictures are all of one shade")
        rule = _thermometer(PIXEL, pixels.astype(float), count, span=(0, rows.values.max()))
        return format_of(rows, [rule], 1, signed=False)
    rules = _rules(rows, lambda name, values: _thermometer(name, values, count), hot=1)
    return format_of(rows, rules, 1, signed=False)


def format_of(rows: Dataset, rules: Sequence[Rule], bits: int, *, signed: bool) -> InputFormat:
    size = sum(rule.size for rule in rules) * rows.repeats
    require(size, "no column is left to predict from: each is a target, ignored or constant")
    # The reader has limited the values of a picture or a window, but not their thermometer bits.
    if rows.repeats == 1 or size > rows.values.shape[1]:
        check_inputs(size, windows=bool(rows.window))
    return InputFormat(
        size=size,
        bits=bits,
        signed=signed,
        encoding=rows.encoding,
        columns=tuple(rules),
        picture=rows.picture,
        window=rows.window,
    )


def _rules(rows: Dataset, numeric: Callable[[str, Floats], Rule], hot: int) -> list[Rule]:
    return [
        OneHot(name=column.name, categories=column.categories, hot=hot)
        if column.categories
        else numeric(column.name, values.astype(float, copy=False))
        for column, values in zip(rows.columns, rows.by_column.T, strict=True)
        if np.ptp(values)
    ]


def _channel_rules(
    rows: Dataset, channels: int, scaled: Callable[[str, Floats], Scaled]
) -> list[Rule]:
    words = [column.name for column in rows.columns if column.categories]
    require(not words, f"a convolution takes numbers, and these hold words: {listed(words)}")
    shared = []
    for channel in range(channels):
        values = rows.values[:, channel::channels].ravel()
        # A channel that never changes keeps its place, with the code 0.
        idle = Scaled(name="", knots=(values[0] - 1, values[0] + 1), codes=(0, 0))
        shared.append(scaled("", values) if np.ptp(values) else idle)
    return [
        shared[place % channels].model_copy(update={"name": column.name})
        for place, column in enumerate(rows.columns)
    ]


def capped_repeats(values: Floats) -> Floats:
    """Sorted, with no one value above an eighth of the rest, so none fills the quantiles."""
    distinct, counts = np.unique(values, return_counts=True)
    return np.repeat(distinct, np.minimum(counts, 1 + (len(values) - counts) // 8))


def cosine_quantiles(count: int) -> Floats:
    """Shares from 0 to 1, closer together at the ends, where equal ones would make long steps."""
    shares: Floats = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    return shares


def is_heavy_tailed(values: Floats) -> bool:
    low, lower, upper, high = np.quantile(capped_repeats(values), [0, 0.1, 0.9, 1])
    return bool(high - low > _HEAVY_TAIL * (upper - lower))


def _scaled(name: str, values: Floats, *, codes: tuple[int, int], straight: bool) -> Scaled:
    """One straight line, or for a heavy tail, one bent so that the codes come out normal."""
    # A code of 0 costs the core no cycle, so a floor that most samples lie on gets it.
    bottom = 0 if (values == values.min()).mean() > 0.5 else codes[0]
    shares = np.array([0.0, 1.0])
    if not straight and is_heavy_tailed(values):
        shares = np.array([0, *map(NormalDist().cdf, _KNOT_DEVIATIONS[1:-1]), 1])
    knots, first = np.unique(np.quantile(capped_repeats(values), shares), return_index=True)
    own = np.rint(np.interp(first, [0, int(first[-1])], [bottom, codes[1]])).astype(int)
    return Scaled(name=name, knots=knots.tolist(), codes=own.tolist())


def _thermometer(
    name: str, values: Floats, count: int, span: tuple[float, float] | None = None
) -> Thermometer:
    """Thresholds lie halfway between two values of the data, at its quantiles."""
    distinct = np.unique(values)
    gaps = np.arange(len(distinct) - 1)
    if len(gaps) > count:
        marks = np.quantile(
            capped_repeats(values), cosine_quantiles(count + 2)[1:-1], method="lower"
        )
        gaps = np.unique(np.searchsorted(distinct, marks).clip(max=gaps[-1]))
    thresholds = (distinct[gaps] + distinct[gaps + 1]) / 2
    return Thermometer(
        name=name, thresholds=tuple(thresholds.tolist()), span=span or distinct[[0, -1]].tolist()
    )
