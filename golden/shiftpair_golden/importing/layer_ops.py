"""Products, convolutions and pooling of flows. A map is given as (rows, columns, channels)."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.importing.flows import PADDING, Flow
from shiftpair_golden.importing.tensors import POINT, Tensor, Term, wiring
from shiftpair_golden.model.connections import Operation, TensorShape, Window
from shiftpair_golden.model.integer_model import check_weights

_REARRANGED = (
    "its input was cropped, reshaped or repeated across rows or columns, and a layer reads a whole "
    "map as the layer before it wrote it"
)


class InputIsAMapError(Exception):
    """The input was taken for one row, and these `places` of it are read as a map."""

    def __init__(self, places: Integers) -> None:
        self.places = places


class _Map(NamedTuple):
    """A `tensor` with zeros around it. If it is `turned`, its rows are the file's columns."""

    tensor: Tensor
    margins: tuple[tuple[int, int], ...]
    turned: bool

    def layer(self, window: Window, operation: Operation, weights: Floats, bias: Any = 0) -> Flow:
        """`weights` are (kernel rows, kernel columns, ..., units), or one row for a pool."""
        shape, step = self.tensor.shape, -1 if self.turned else 1
        padding = np.add(window.padding, self.margins)[::step]
        pairs = {name: getattr(window, name)[::step] for name in ("kernel", "stride", "dilation")}
        window = _trimmed(Window(**pairs, padding=padding.tolist()), shape)
        weights = weights.swapaxes(0, 1) if self.turned and weights.ndim > 2 else weights
        output = TensorShape(*window.output_size(shape), weights.shape[-1])
        require(min(output) >= 1, "its window is larger than its input")
        term = Term(self.tensor, weights.reshape(-1, output.channels), window, operation)
        tensor = Tensor(output, [term], _biases(bias, output.channels))
        places = np.arange(output.size).reshape(output)
        return Flow(tensor, places.swapaxes(0, 1) if self.turned else places)


def _biases(bias: Any, units: int) -> Floats:
    return np.broadcast_to(np.asarray(0 if bias is None else bias, float), (1, units)).ravel()


def _trimmed(window: Window, shape: TensorShape) -> Window:
    """With no padding at the end that no position reaches."""
    padding = []
    for axis, count in enumerate(window.output_size(shape)):
        end = (count - 1) * window.stride[axis] + (window.kernel[axis] - 1) * window.dilation[axis]
        before, after = window.padding[axis]
        padding.append((before, min(after, max(0, end + 1 - before - shape[axis]))))
    return window.model_copy(update={"padding": tuple(padding)})


def _as_map(flow: Flow) -> _Map:
    tensor, filled = flow.tensor, flow.places != PADDING
    rows, columns = (np.flatnonzero(filled.any(axis=others)) for others in ((1, 2), (0, 2)))
    require(len(rows), "its input is all padding")
    inner = flow.places[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    margins = tuple(
        (int(used[0]), int(size - 1 - used[-1]))
        for used, size in zip((rows, columns), flow.shape, strict=False)
    )
    grid = np.arange(tensor.shape.positions).reshape(tensor.shape[:2])
    for turned, positions in enumerate((grid, grid.T)):
        picked = _picked(tensor, inner, positions)
        if picked:
            return _Map(picked, margins, bool(turned))
    raise _no_map(tensor, inner)


def _picked(tensor: Tensor, places: Integers, positions: Integers) -> Tensor | None:
    """The channels on the last axis of `places`, if they are the same at all these `positions`."""
    count, first = tensor.shape.channels, places.reshape(-1, places.shape[-1])[0]
    wanted = np.where(first == PADDING, PADDING, positions[..., None] * count + first % count)
    if not np.array_equal(places, wanted):
        return None
    picks = np.where(first == PADDING, PADDING, first % count)
    if np.array_equal(picks, np.arange(count)):
        return tensor
    term = Term(tensor, wiring(picks, np.ones(len(picks)), count))
    return Tensor(tensor.shape._replace(channels=len(picks)), [term], np.zeros(len(picks)))


def _no_map(tensor: Tensor, places: Integers) -> Exception:
    stem = tensor
    while stem.gains is not None:
        stem = stem.terms[0].source
    if not stem.terms and stem.shape.positions == 1:
        return InputIsAMapError(places)
    return InputError(_REARRANGED)


def uncropped(flow: Flow) -> Flow:
    """The same values. If they are part of a map, it is rewritten to hold no more, where it can be.

    That reads a causal convolution, which is padded on both sides and then cut short.
    """
    shape, filled = flow.tensor.shape, flow.places != PADDING
    require(filled.any(), "it leaves only padding")
    *at, channels = np.unravel_index(flow.places[filled], shape)
    cuts = np.column_stack([np.min(at, axis=1), np.subtract(shape[:2], 1) - np.max(at, axis=1)])
    tensor = _cut(flow.tensor, cuts, {})
    if tensor is None:
        return flow
    places = flow.places.copy()
    places[filled] = np.ravel_multi_index((*(at - cuts[:, :1]), channels), tensor.shape)
    return replace(flow, tensor=tensor, places=places)


def _cut(tensor: Tensor, cuts: Integers, done: dict[Any, Tensor | None]) -> Tensor | None:
    """Less ((top, bottom), (left, right)): by less padding, or else by less of each source."""
    key = tensor, cuts.tobytes()
    if not cuts.any() or key in done:
        return done.get(key, tensor)
    done[key], terms = None, []
    for term in tensor.terms:
        left = term.window.padding - cuts * np.array(term.window.stride)[:, None]
        if (source := _cut(term.source, np.maximum(-left, 0), done)) is None:
            return None
        window = Window(**dict(term.window) | {"padding": np.maximum(left, 0).tolist()})
        terms.append(term._replace(source=source, window=window))
    if terms:
        rows, columns = (tensor.shape[:2] - cuts.sum(axis=1)).tolist()
        shape = tensor.shape._replace(rows=rows, columns=columns)
        done[key] = replace(tensor, shape=shape, terms=terms)
    return done[key]


def product(flow: Flow, weights: Floats, bias: Any = None) -> Flow:
    """`flow @ weights + bias`, which on a map is a 1x1 convolution."""
    require(weights.ndim == 2 and flow.shape[-1:] == weights.shape[:1], "its shapes do not match")
    units, leading = weights.shape[1], flow.shape[:-1]
    if math.prod(leading) == 1:
        source, positions = flow.flat().tensor, np.zeros(leading, int)
    else:
        positions = flow.places.max(axis=-1) // flow.tensor.shape.channels
        found = _picked(flow.tensor, flow.places, positions)
        if found is None or flow.tensor.shape.positions == 1 or (positions == PADDING).any():
            raise _no_map(flow.tensor, flow.places.reshape(-1, [1, *leading][-1], len(weights)))
        source = found
    shape = source.shape._replace(channels=units)
    tensor = Tensor(shape, [Term(source, weights.astype(float), POINT)], _biases(bias, units))
    return Flow(tensor, positions[..., None] * units + np.arange(units))


def convolved(flow: Flow, window: Window, weights: Floats, bias: Any, groups: int) -> Flow:
    """`weights` are (kernel rows, kernel columns, channels of a group, units)."""
    channels, (*kernel, each_group, units) = flow.shape[2], weights.shape
    require(channels == groups * each_group and units % groups == 0, "its shapes do not match")
    weights = weights.astype(float)
    if groups == channels > 1:
        repeated = flow.moved(lambda places: places.repeat(units // channels, axis=2))
        return _as_map(repeated).layer(window, "depthwise", weights, bias)
    check_weights(math.prod(kernel) * channels * units)
    own = np.arange(channels)[:, None] // each_group == np.arange(units) // (units // groups)
    return _as_map(flow).layer(window, "full", np.tile(weights, (groups, 1)) * own, bias)


def max_pooled(flow: Flow, window: Window) -> Flow:
    found, function = _as_map(flow), flow.tensor.function
    harmless = not np.any(found.margins) or (function and function.least >= 0)
    require(harmless, "its input is padded with zeros, which may be greater than its values")
    return found.layer(window, "max pool", np.ones((1, flow.shape[2])))


def average_pooled(flow: Flow, window: Window, *, counts_padding: bool) -> Flow:
    require(
        counts_padding or not np.any(_trimmed(window, TensorShape(*flow.shape)).padding),
        "it leaves padding out of the mean, so its divisor changes at the edges",
    )
    return _as_map(flow).layer(window, "sum pool", np.full((1, flow.shape[2]), 1 / window.taps))


def reduced(flow: Flow, axes: Sequence[int], how: str, *, keep: bool) -> Flow:
    """The "mean", the "sum" or the "max" over rows and columns, or a mean or sum over channels."""
    axes = sorted({range(len(flow.shape))[axis] for axis in axes})
    kept = [axis for axis in range(len(flow.shape)) if axis not in axes]
    shape = [1 if n in axes else size for n, size in enumerate(flow.shape) if keep or n in kept]
    count = math.prod(flow.shape[axis] for axis in axes)
    groups = flow.transposed([*kept, *axes]).reshaped((-1, count))
    if count == 1:
        return groups.reshaped(shape)
    source, weight = flow.tensor.shape, 1 / count if how == "mean" else 1.0
    require((groups.places != PADDING).all(), "its input is padded")
    rows, columns, channels = np.unravel_index(np.sort(groups.places, axis=1), source)
    if np.ptp(channels, axis=1).any():
        if how == "max" and groups.size > count:
            raise _no_map(flow.tensor, groups.places.T[:, None])
        require(how != "max", "it takes the greatest of several channels")
        return product(groups, np.full((count, 1), weight)).reshaped(shape)
    whole = Window.covering(source).kernel
    kernel = whole[0] if np.ptp(rows[0]) else 1, whole[1] if np.ptp(columns[0]) else 1
    require(count == math.prod(kernel), _REARRANGED)
    origins = np.stack([rows, columns]) - np.indices(kernel).reshape(2, 1, count)
    require(not np.ptp(origins, axis=2).any(), _REARRANGED)
    pooled = _Map(flow.tensor, ((0, 0), (0, 0)), False).layer(
        Window(kernel=kernel),
        "max pool" if how == "max" else "sum pool",
        np.full((1, source.channels), weight),
    )
    return pooled.moved(lambda places: places[*origins[..., 0], channels[:, 0]].reshape(shape))
