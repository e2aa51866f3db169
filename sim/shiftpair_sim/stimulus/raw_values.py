"""What to send to a front end: values that give wanted inputs, and its own hard cases."""

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.model.evaluate_inputs import raw_codes
from shiftpair_golden.model.input_format import Box, InputFormat, OneHot, Raw, Rule
from shiftpair_golden.model.steps import steps_of, unsaturated


def sent_for(form: InputFormat, inputs: Array) -> Array:
    """What the front end turns into `inputs`, or into the nearest that it can make."""
    if form.box:
        return _drawn(form.box, inputs)
    if not form.raw:
        return inputs
    ends = np.cumsum([rule.size for rule in form.columns])
    wanted = np.hsplit(inputs.reshape(-1, ends[-1]), ends[:-1])
    columns = []
    for rule, edges, own in zip(form.columns, _edges(form), wanted, strict=True):
        values = _candidates(rule, form.raw, edges, form.bits)
        reached = _height(rule, raw_codes(rule, form.raw, values))
        columns.append(values[np.searchsorted(reached[:-1], _height(rule, own))])
    return np.stack(columns, axis=1).reshape(len(inputs), form.sent.size)


def hard_values(form: InputFormat, rng: np.random.Generator, most: int) -> Array:
    """Up to `most` samples, with each side of every step's ends, or with boxes of every sort."""
    if form.box:
        return _boxes(form.box, rng, most)
    assert form.raw
    edges, inside = _edges(form), [unsaturated(rule, form.raw) for rule in form.columns]
    count = min(most, max(16, 2 * max(map(len, edges)) // form.repeats))
    shape = count, form.repeats
    hard = np.stack([np.resize(rng.permutation(each), shape) for each in edges], axis=2)
    calm = np.stack([rng.integers(each.start, each.stop, shape) for each in inside], axis=2)
    # One value outside the range hides the flag of any other, so these have at most one.
    lone = np.tile(calm, (4, 1, 1))[: most - count]
    for sample, row in enumerate(lone):
        own = inside[column := sample // 4 % len(inside)]
        value = (own.start - 1, own.stop, own.start, own[-1])[sample % 4]
        row[rng.integers(len(row)), column] = value if value in form.raw.values else own.start
    both = np.concatenate([hard, lone]).reshape(-1, form.sent.size)
    return rng.permutation(both)


def _edges(form: InputFormat) -> list[Integers]:
    """Of each column, sorted."""
    held, own = form.sent.values, []
    found: list[Integers] = []
    for step in steps_of(form):
        own += [step.start, step.start + step.length]
        if step.ends_column:
            near = np.add.outer([*own, held[0], 0, held[-1]], [-1, 0, 1])
            found, own = [*found, np.unique(near.clip(held[0], held[-1]))], []
    return found


def _candidates(rule: Rule, raw: Raw, edges: Integers, bits: int) -> Integers:
    """Sorted, and with about every code among them."""
    if isinstance(rule, OneHot):
        return np.arange(rule.size)
    inside = unsaturated(rule, raw)
    spread = np.linspace(inside[0], inside[-1], 2 << bits).astype(np.int64)
    return np.union1d(edges, spread)


def _height(rule: Rule, codes: Array) -> Array:
    """What rises with the raw value."""
    return np.asarray(codes.argmax(axis=1) if isinstance(rule, OneHot) else codes.sum(axis=1))


def _drawn(box: Box, rasters: Array) -> Array:
    rows, columns = (
        np.arange(min(side, cells)) * cells // min(side, cells)
        for side, cells in zip(box.picture, box.raster, strict=True)
    )
    pictures = np.zeros((len(rasters), *box.picture), np.uint8)
    pictures[:, : len(rows), : len(columns)] = rasters.reshape(-1, *box.raster)[:, rows][
        ..., columns
    ]
    return pictures.reshape(len(rasters), -1)


def _boxes(box: Box, rng: np.random.Generator, most: int) -> Array:
    """Every height and width, anywhere, with little ink or much. The last has none."""
    count = min(most, 2 * max(box.picture) + 1)
    heights, widths = (np.resize(1 + rng.permutation(side), count) for side in box.picture)
    pictures = np.zeros((count, *box.picture), np.uint8)
    for picture, height, width in zip(pictures[:-1], heights, widths, strict=False):
        top, left = rng.integers(np.subtract(box.picture, (height - 1, width - 1)))
        ink = rng.random((height, width)) < min(0.5, 0.4 * np.prod(box.raster) / (height * width))
        ink[[0, -1], rng.integers(width, size=2)] = ink[rng.integers(height, size=2), [0, -1]] = 1
        picture[top : top + height, left : left + width] = ink
    return pictures.reshape(count, -1)
