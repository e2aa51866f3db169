"""From values to a network's inputs: the sender's part, and exactly what a front end does."""

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Integers
from shiftpair_golden.model.input_format import (
    Box,
    InputFormat,
    OneHot,
    Raw,
    Rule,
    Scaled,
    Shifted,
    Thermometer,
)
from shiftpair_golden.model.steps import unsaturated

_PICTURES_AT_ONCE = 1 << 22  # in pixels


def encode(rule: Rule, values: Array) -> Array:
    """(samples, the rule's inputs)."""
    codes: Array
    if isinstance(rule, Scaled):
        codes = np.floor(np.interp(values, rule.knots, rule.codes) + 0.5).astype(np.int32)[:, None]
    elif isinstance(rule, Shifted):
        ramps = np.array(rule.ramps)
        own = np.searchsorted(ramps[1:, 0], values, "right") if len(ramps) > 1 else 0
        start, length, base, gain, shift = (each[own] for each in ramps.T)
        codes = (base + ((values - start).clip(0, length) * gain << 16 >> shift + 16))[:, None]
    elif isinstance(rule, OneHot):
        hot = np.min_scalar_type(rule.hot).type(rule.hot)
        codes = (values[:, None] == np.arange(rule.size)) * hot
    else:
        codes = values[:, None] >= np.array(rule.thresholds)
    return codes


def code_type(form: InputFormat) -> np.dtype:
    return np.min_scalar_type(form.codes[0] if form.signed else form.codes[-1])


def raw_values(rule: Rule, raw: Raw, values: Array) -> Array:
    """What is sent for a column's values. A whole column's are rounded half up, and held."""
    found: Array = values
    if rule.name in raw.whole:
        found = np.floor(values + np.float64(0.5)).clip(raw.values[0], raw.values[-1])
    elif isinstance(rule, Scaled):
        found = encode(rule, values)[:, 0]
    elif isinstance(rule, Thermometer):
        found = np.searchsorted(rule.thresholds, values, "right")
    return found.astype(np.int32)


def raw_codes(rule: Rule, raw: Raw, sent: Array) -> Array:
    """(samples, the rule's inputs), from what was sent for its column."""
    if rule.name in raw.whole or isinstance(rule, OneHot):
        return encode(rule, sent)
    if isinstance(rule, Scaled):
        return np.asarray(sent.clip(min(rule.codes), max(rule.codes))[:, None])
    return np.asarray(sent[:, None] > np.arange(rule.size))


def inputs_from(form: InputFormat, sent: Array) -> Array:
    """(samples, inputs), from the (samples, values) that are `sent` to the core."""
    if form.box:
        return boxed(form.box, sent)
    if not form.raw:
        return sent
    columns = zip(form.columns, sent.reshape(-1, len(form.columns)).T, strict=True)
    parts = [raw_codes(rule, form.raw, each) for rule, each in columns]
    codes = np.concatenate(parts, axis=1, dtype=code_type(form), casting="unsafe")
    return codes.reshape(len(sent), form.size)


def saturated(form: InputFormat, sent: Array) -> Bits:
    """Whether each sample has a raw value outside the model's range."""
    if not form.raw:
        return np.zeros(len(sent), bool)
    inside = (unsaturated(rule, form.raw) for rule in form.columns)
    starts, stops = np.tile(np.array([(r.start, r.stop) for r in inside]).T, form.repeats)
    return np.asarray(((sent < starts) | (sent >= stops)).any(axis=1))


def boxed(box: Box, pixels: Array) -> Bits:
    """(samples, raster's pixels), from (samples, picture's pixels). No ink gives no ink."""
    parts, count = [], 1 + _PICTURES_AT_ONCE // pixels.shape[1]
    for start in range(0, len(pixels) or 1, count):
        ink = pixels[start : start + count].reshape(-1, *box.picture) != 0
        narrowed = _scaled_rows(ink.swapaxes(1, 2), box.raster[1])
        parts.append(_scaled_rows(narrowed.swapaxes(1, 2), box.raster[0]))
    return np.concatenate(parts).reshape(len(pixels), box.raster[0] * box.raster[1])


def _scaled_rows(ink: Bits, count: int) -> Bits:
    inked = ink.any(axis=2)
    first = inked.argmax(axis=1)[:, None]
    height = ink.shape[1] - inked[:, ::-1].argmax(axis=1)[:, None] - first
    edges: Integers = first + np.arange(count + 1) * height // count
    before = np.pad(ink.cumsum(axis=1, dtype=np.int16), ((0, 0), (1, 0), (0, 0)))
    samples, starts = np.arange(len(ink))[:, None], edges[:, :-1]
    stops = np.maximum(edges[:, 1:], starts + 1)
    return np.asarray(before[samples, stops] > before[samples, starts])
