"""The core's input codes, where the file or an exact import settles them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.data.dataset import RASTER, Dataset
from shiftpair_golden.data.formats import PIXEL
from shiftpair_golden.errors import require
from shiftpair_golden.importing.feeding import Feed
from shiftpair_golden.importing.functions import steps_up
from shiftpair_golden.importing.graph import Entry, Graph, Supply
from shiftpair_golden.importing.scalings import Scaling
from shiftpair_golden.model.evaluate_inputs import encode
from shiftpair_golden.model.input_format import FileCodes, InputFormat, Scaled

HEADROOM = 1.2
_BYTES = np.arange(256)
_USUAL_RANGES = {"none": (0, 255), "unit": (0, 1), "centred": (-1, 1)}


class Coded(NamedTuple):
    """`supply` makes the input's tensor of the codes of `form`."""

    form: InputFormat
    supply: Supply

    def repeated(self, picks: Integers) -> InputFormat:
        """The format that sends these of its inputs."""
        if len(picks) == self.form.size:
            return self.form
        columns = tuple(self.form.columns[each] for each in picks)
        return self.form.model_copy(update={"columns": columns, "size": len(picks)})


def entry_range(entry: Entry) -> Floats:
    """(2, values of the input's tensor): the inputs that lie on the first code and on the last."""
    ends, edge = np.array([entry.codes[1], entry.codes[-1]]), np.array([2.0**20])
    first, last = steps_up(entry.quantiser, (ends - 0.5) * entry.step, -edge, edge, 2.0**-30)[0]
    half = entry.step / 2 if len(entry.codes) > 2 else entry.step
    levels = np.array([entry.codes[0], entry.codes[-1]]) * entry.step
    found = np.array([first - half, last + half])
    found = levels if np.allclose(found, levels, rtol=0, atol=1e-3 * entry.step) else found
    return np.asarray((found[:, None] - entry.shift) / entry.gain)


def picture_scaling(graph: Graph) -> Scaling | None:
    """Bytes span the file's codes, if those have a usual range of pixels or are bytes too."""
    if not graph.entry or np.ptp(ranges := entry_range(graph.entry), axis=1).any():
        return None
    low, high = ranges[:, 0]
    near = {"rtol": 0, "atol": abs(high - low) / 250}
    usual = any(np.allclose((low, high), each, **near) for each in _USUAL_RANGES.values())
    if not usual and graph.runtime.dtype != np.uint8:
        return None
    scale = 255 / (high - low)
    return Scaling("input", offset=-low * scale, scale=scale, spans=(low, high), usual=usual)


def raw_supply(graph: Graph, feed: Feed, scaling: Scaling) -> Supply:
    """From samples as they stand."""
    gain, shift = (each[graph.order] for each in feed.scaler(scaling))
    return Supply(feed.order[graph.order], gain, shift)


def file_coded(graph: Graph, feed: Feed, scaling: Scaling) -> Coded | None:
    """Pictures stay bytes, unless the file rounds all of their pixels alike."""
    raw, entry, rows = raw_supply(graph, feed, scaling), graph.entry, feed.rows
    if rows.encoding == "raster":
        return Coded(RASTER, raw._replace(span=(0, 1)))
    knots = (entry_range(entry) - raw.shift) / raw.gain if entry else None
    if rows.picture and (knots is None or np.ptp(knots, axis=1).any()):
        pixel = Scaled(name=PIXEL, knots=(0, 255), codes=(0, 255))
        return Coded(_format(rows, [pixel], range(256)), raw._replace(span=(0, 255)))
    if entry is None or knots is None:
        return None
    ends, order = (entry.codes[0], entry.codes[-1]), raw.order
    if rows.picture:
        real = (_BYTES * raw.gain[0] + raw.shift[0]) * entry.gain[0] + entry.shift[0]
        codes = np.rint(entry.quantiser(real) / entry.step).astype(int)
        rules = [_rule(PIXEL, np.round(knots[:, 0], 6), ends, (0, 255))]
        if not np.array_equal(encode(rules[0], _BYTES)[:, 0], codes):
            rules = [Scaled(name=PIXEL, knots=tuple(range(256)), codes=codes.tolist())]
        own = len(set(codes)) == len(entry.codes)
    else:
        seen = np.array([rows.values.min(axis=0), rows.values.max(axis=0)]).T
        rules = [
            _rule(rows.columns[n].name, k, ends, seen[n])
            for n, k in zip(order, knots.T, strict=True)
        ]
        order, own = np.arange(len(order)), True
    form = _format(rows, rules, entry.codes)
    if graph.input.coding and own:
        stated = FileCodes.model_validate(
            {"type": graph.runtime.dtype.name, "zero_point": graph.input.coding[1]}
        )
        form = form.model_copy(update={"file_codes": stated})
    steps = np.full(len(order), entry.step)
    return Coded(form, Supply(order, steps, 0 * steps, True, (min(0, ends[0]), max(0, ends[1]))))


def _rule(name: str, knots: Floats, codes: Sequence[int], seen: Sequence[float]) -> Scaled:
    """The file saturates too, so what was `seen` well beyond its codes is within range."""
    points = sorted(zip(knots.tolist(), codes, strict=True))
    margin = np.ptp(knots) / 100
    points = [(seen[0], points[0][1])] * bool(seen[0] < points[0][0] - margin) + points
    points += [(seen[1], points[-1][1])] * bool(seen[1] > points[-1][0] + margin)
    places, at_places = zip(*points, strict=True)
    return Scaled(name=name, knots=places, codes=at_places)


def _format(rows: Dataset, rules: Sequence[Scaled], codes: range) -> InputFormat:
    signed = codes[0] < 0
    bits = max(codes[-1], -codes[0] - 1).bit_length() + signed
    require(bits <= 16, f"its inputs less their zero point take {bits} bits, and a core has 16")
    return InputFormat(
        size=rows.values.shape[1],
        bits=bits,
        signed=signed,
        encoding=rows.encoding,
        columns=tuple(rules),
        picture=rows.picture,
    )


def fixed_point(
    graph: Graph, feed: Feed, scaling: Scaling, bits: int, reach: float | None
) -> Coded:
    """One power of two is the step of all columns, so whole weights stay whole."""
    raw = raw_supply(graph, feed, scaling)
    reach = reach or HEADROOM * float(np.abs(feed(feed.rows.values, scaling)).max()) or 1
    steps = np.full(graph.inputs, np.exp2(np.ceil(np.log2(reach)) - bits + 1))
    return _linear(feed.rows, raw, steps, 0 * steps, bits)


def by_channel(graph: Graph, feed: Feed, scaling: Scaling, bits: int) -> Coded:
    """A window's weights serve every position, so each channel has one step and one zero."""
    raw = raw_supply(graph, feed, scaling)
    shape = graph.input_tensor.shape
    values = feed(feed.rows.values, scaling)[:, graph.order].reshape(-1, shape.channels)
    low, high = values.min(axis=0), values.max(axis=0)
    # With the code 0 for 0, padding is right as it is. That is worth up to a bit.
    zero = np.where(np.abs(low + high) > high - low, (low + high) / 2, 0) * (high > low)
    reach = HEADROOM * np.maximum(high - zero, zero - low)
    steps = np.where(reach, reach, reach.max() or 1) / (1 << bits - 1)
    steps, zeros = np.tile([steps, zero], shape.positions)
    return _linear(feed.rows, raw, steps, zeros, bits)


def _linear(rows: Dataset, raw: Supply, steps: Floats, zeros: Floats, bits: int) -> Coded:
    codes = range(-(1 << bits - 1), 1 << bits - 1)
    ends = (codes[0], codes[-1])
    knots = (np.outer(ends, steps) + zeros - raw.shift) / raw.gain
    names = [rows.columns[n].name for n in raw.order]
    rules = [
        _rule(name, k, ends, (k.min(), k.max())) for name, k in zip(names, knots.T, strict=True)
    ]
    return Coded(
        _format(rows, rules, codes), Supply(np.arange(len(steps)), steps, zeros, span=ends)
    )
