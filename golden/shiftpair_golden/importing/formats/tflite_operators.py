"""What each TFLite operator does. Its tensors are real here: the reader undoes their codes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from scipy.special import log_softmax, ndtr, softmax

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.importing import layer_ops
from shiftpair_golden.importing.flows import (
    MIXES,
    PADDING,
    Decision,
    Flow,
    Value,
    as_flow,
    combined,
    decided,
    joined,
    summed,
)
from shiftpair_golden.importing.functions import RELU, SIGMOID, clip
from shiftpair_golden.model.connections import TensorShape, Window

_SEVERAL_MAPS = "it takes a sample as several maps"
_FUSED = {
    schema.ActivationFunctionType.RELU: RELU,
    schema.ActivationFunctionType.RELU6: clip(0, 6),
    schema.ActivationFunctionType.RELU_N1_TO_1: clip(-1, 1),
}


class Call(NamedTuple):
    """Each of `given` is a constant, a `Value`, or None. `shapes` and `dtype` are its outputs'."""

    given: list[Any]
    options: Any
    shapes: list[tuple[int, ...]]
    dtype: np.dtype[Any]

    @property
    def flows(self) -> list[Flow]:
        return [as_flow(each) for each in self.given if isinstance(each, Value)]

    @property
    def flow(self) -> Flow:
        """The first operand, where all others must be constants."""
        require(len(self.flows) == 1, "it multiplies two tensors, as attention does")
        require(isinstance(self.given[0], Flow), "the samples are not its first operand")
        return self.flows[0]

    @property
    def constant(self) -> Floats:
        """The other operand of two."""
        return np.asarray(self.given[isinstance(self.given[0], Value)], float)

    def activated(self, value: Any) -> Any:
        """With the activation that its options fuse into it."""
        fused = getattr(self.options, "fusedActivationFunction", 0)
        require(not fused or fused in _FUSED, "its fused activation is no ReLU")
        if not fused:
            return value
        return value.through(_FUSED[fused]) if isinstance(value, Flow) else _FUSED[fused](value)


def _fully_connected(call: Call) -> Flow:
    require(not getattr(call.options, "weightsFormat", 0), "its weights are shuffled")
    flow, weights, bias = call.flow, call.constant.T, [*call.given, None][2]
    return layer_ops.product(flow.reshaped((-1, len(weights))), weights, bias).reshaped(
        *call.shapes
    )


def _matmul(call: Call) -> Flow:
    flow, weights = call.flow, call.constant.reshape(call.constant.shape[-2:])
    require(not call.options.adjX, "it transposes the samples")
    return layer_ops.product(flow, weights.T if call.options.adjY else weights).reshaped(
        *call.shapes
    )


def _windowed(call: Call, kernel: Any, layer: Callable[[Flow, Window], Flow]) -> Flow:
    options, flow = call.options, call.flow
    stride = options.strideH, options.strideW
    dilation = getattr(options, "dilationHFactor", 1), getattr(options, "dilationWFactor", 1)
    window = Window(kernel=kernel, stride=stride, dilation=dilation)
    if flow.shape[0] > 1:
        plain = options.padding == schema.Padding.VALID and stride == dilation == (1, 1)
        require(plain, _SEVERAL_MAPS)
        return _dilated(flow, kernel, layer)
    if options.padding == schema.Padding.SAME:
        window = Window.same(TensorShape(*flow.shape[1:]), kernel, stride, dilation)
    return layer(flow.reshaped(flow.shape[1:]), window).moved(lambda places: places[None])


def _dilated(flow: Flow, kernel: Any, layer: Callable[[Flow, Window], Flow]) -> Flow:
    """The converter spells a dilation as a window over each phase that SPACE_TO_BATCH_ND makes."""
    count, margins = flow.shape[0], np.zeros((2, 2), int)
    for block in ((n, count // n) for n in range(1, count + 1) if count % n == 0):
        whole = _to_space(flow.places, None, np.array(block), margins)[0]
        # Only the true block puts the places back in their order.
        if (np.diff(whole[..., 0][whole[..., 0] != PADDING]) > 0).all():
            found = layer(replace(flow, places=whole), Window(kernel=kernel, dilation=block))
            return replace(found, places=_to_batch(found.places[None], None, block, margins))
    raise InputError(_SEVERAL_MAPS)


def _to_batch(array: Array, _: Any, block: Any, margins: Array) -> Array:
    require(len(array) == 1, MIXES)
    others = [(0, 0)] * (array.ndim - 1 - len(block))
    padded = np.pad(array, [(0, 0), *margins, *others], constant_values=PADDING)
    return np.concatenate([padded[0][_phase(start, block)][None] for start in np.ndindex(*block)])


def _to_space(array: Array, _: Any, block: Array, crops: Array) -> Array:
    require(len(array) == block.prod(), MIXES)
    sides = array.shape[1 : 1 + len(block)] * block
    whole = np.empty((1, *sides, *array.shape[1 + len(block) :]), array.dtype)
    for start, part in zip(np.ndindex(*block), array, strict=True):
        whole[0][_phase(start, block)] = part
    return whole[:, *map(slice, crops[:, 0], sides - crops[:, 1], strict=True)]


def _phase(start: Sequence[int], block: Any) -> tuple[slice, ...]:
    return tuple(slice(first, None, step) for first, step in zip(start, block, strict=True))


def _convolve(call: Call) -> Flow:
    """A depthwise kernel is (1, rows, columns, units), and any other has its units first."""
    channels, weights = call.flow.shape[3], call.constant
    depthwise = isinstance(call.options, schema.DepthwiseConv2DOptionsT)
    weights = weights.transpose((1, 2, 0, 3) if depthwise else (1, 2, 3, 0))
    bias, groups = [*call.given, None][2], channels // weights.shape[2]
    layer = partial(layer_ops.convolved, weights=weights, bias=bias, groups=groups)
    return _windowed(call, weights.shape[:2], layer)


def _pool(layer: Callable[[Flow, Window], Flow], call: Call) -> Flow:
    return _windowed(call, (call.options.filterHeight, call.options.filterWidth), layer)


def _reduce(how: str, call: Call) -> Flow:
    axes = np.ravel(call.given[1]).tolist()
    return layer_ops.reduced(call.flow, axes, how, keep=True).reshaped(*call.shapes)


def _add(sign: int, call: Call) -> Any:
    if len(call.flows) != 1:
        return summed(call.flows, sign) if call.flows else call.given[0] + sign * call.given[1]
    first = call.given[0] is call.flows[0]
    return call.flows[0].scaled(*((1, sign * call.constant) if first else (sign, call.constant)))


def _multiply(call: Call) -> Any:
    return call.flows[0].scaled(call.constant) if len(call.flows) == 1 else _map(np.multiply, call)


def _divide(call: Call) -> Any:
    if not call.flows or isinstance(call.given[1], Value):
        return _map(np.divide, call)
    require(call.constant.all(), "it divides by 0")
    return call.flow.scaled(1 / call.constant)


def _map(function: Callable[..., Array], call: Call) -> Any:
    return combined(function, call.given) if call.flows else function(*call.given)


def _gelu(call: Call) -> Any:
    def roughly(x: Floats) -> Floats:
        return np.asarray(0.5 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)) / 2)

    share = roughly if getattr(call.options, "approximate", False) else ndtr
    return _map(lambda x: x * share(x), call)


def _move(move: Callable[..., Array], call: Call) -> Any:
    """`move` takes an array, the options and the other operands."""
    first, *others = call.given
    if not call.flows:
        return move(first, call.options, *others)
    return layer_ops.uncropped(call.flow.moved(lambda places: move(places, call.options, *others)))


def _pad_with(move: Callable[..., Array], call: Call) -> Flow:
    """Only places can be padded so: a constant would get the mark for padding as its value."""
    return call.flow.moved(lambda places: move(places, call.options, *call.given[1:]))


def _reshape(call: Call) -> Any:
    given = call.given[0]
    return given.reshaped(*call.shapes) if isinstance(given, Value) else given.reshape(*call.shapes)


def _slice(array: Array, _: Any, starts: Array, sizes: Array) -> Array:
    pairs = zip(starts, sizes, strict=True)
    return array[tuple(slice(start, None if size < 0 else start + size) for start, size in pairs)]


def _strided_slice(array: Array, options: Any, *limits: Array) -> Array:
    require(not options.offset, "its ends are offsets")

    def index(axis: int, start: int, end: int, step: int) -> Any:
        ellipsis, new, shrunk, from_start, to_end = (
            getattr(options, f"{name}Mask") >> axis & 1
            for name in ("ellipsis", "newAxis", "shrinkAxis", "begin", "end")
        )
        if ellipsis or new or shrunk:
            return ... if ellipsis else None if new else start
        return slice(None if from_start else start, None if to_end else end, step)

    return np.asarray(array[tuple(index(n, *e) for n, e in enumerate(zip(*limits, strict=True)))])


def _gather(array: Array, options: Any, indices: Array) -> Array:
    require(not options.batchDims, MIXES)
    taken: Array = np.take(array, indices, options.axis)
    return taken


def _pad(array: Array, _: Any, margins: Array, filler: Any = 0) -> Array:
    require(not np.any(filler), "it pads with another value than 0")
    return np.pad(array, margins, constant_values=PADDING)


def _split(flow: Flow, axis: int, call: Call) -> list[Flow]:
    require(min(shape[axis] for shape in call.shapes) > 0, MIXES)
    ends = np.cumsum([shape[axis] for shape in call.shapes])
    return [replace(flow, places=part) for part in np.split(flow.places, ends[:-1], axis)]


def _concatenate(call: Call) -> Any:
    if not call.flows:
        return np.concatenate(call.given, call.options.axis)
    require(len(call.flows) == len(call.given), "it joins a constant to the samples")
    return joined(call.flows, call.options.axis)


def _pack(call: Call) -> Any:
    axis = call.options.axis
    given = [
        _move(lambda a, _: np.expand_dims(a, axis), call._replace(given=[e])) for e in call.given
    ]
    return _concatenate(call._replace(given=given))


def _cast(call: Call) -> Any:
    given = call.given[0]
    if not isinstance(given, Value):
        return given.astype(call.dtype)
    picks = isinstance(given, Decision) and given.picks
    require(picks or call.dtype == np.float32, "it rounds the values")
    return given


def _softmax(function: Callable[..., Floats], call: Call) -> Decision:
    beta = getattr(call.options, "beta", 1.0)
    require(beta > 0, f"its beta is {beta}")
    return decided(call.given[0], -1, 1).then(lambda scores: function(beta * scores, axis=1))


def _argmax(call: Call) -> Decision:
    decision = decided(call.given[0], call.given[1].item(), 1)
    return replace(decision, shape=(1,) * len(call.shapes[0]), picks=True)


_ELEMENTWISE: dict[str, Any] = {
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "RELU_0_TO_1": lambda x: np.clip(x, 0, 1),
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "SQUARED_DIFFERENCE": lambda a, b: np.square(a - b),
    "POW": np.power,
    "ROUND": np.rint,
    "SELECT": np.where,
    "SELECT_V2": np.where,
    **{
        name.upper(): getattr(np, name)
        for name in (
            *("abs", "ceil", "cos", "exp", "floor", "log", "sign", "sin", "sqrt", "square"),
            *("maximum", "minimum", "greater", "greater_equal", "less", "less_equal"),
        )
    },
}

OPERATORS: dict[str, Callable[[Call], Any | Sequence[Value]]] = {
    "FULLY_CONNECTED": _fully_connected,
    "BATCH_MATMUL": _matmul,
    "CONV_2D": _convolve,
    "DEPTHWISE_CONV_2D": _convolve,
    "MAX_POOL_2D": partial(_pool, layer_ops.max_pooled),
    "AVERAGE_POOL_2D": partial(_pool, partial(layer_ops.average_pooled, counts_padding=False)),
    "REDUCE_MAX": partial(_reduce, "max"),
    "MEAN": partial(_reduce, "mean"),
    "SUM": partial(_reduce, "sum"),
    "ADD": partial(_add, 1),
    "SUB": partial(_add, -1),
    "MUL": _multiply,
    "DIV": _divide,
    "NEG": lambda call: call.flow.scaled(-1),
    "RELU": lambda call: call.flow.through(RELU),
    "LOGISTIC": lambda call: call.flow.through(SIGMOID),
    "TANH": lambda call: call.flow.through_tanh(),
    "LEAKY_RELU": lambda call: call.flow.leaking(np.array([call.options.alpha])),
    "PRELU": lambda call: call.flow.leaking(call.constant),
    "GELU": _gelu,
    **{name: partial(_map, function) for name, function in _ELEMENTWISE.items()},
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), _reshape),
    "TRANSPOSE": partial(_move, lambda array, _, axes: array.transpose(axes)),
    "SLICE": partial(_move, _slice),
    "STRIDED_SLICE": partial(_move, _strided_slice),
    "SPACE_TO_BATCH_ND": partial(_pad_with, _to_batch),
    "BATCH_TO_SPACE_ND": partial(_move, _to_space),
    "GATHER": partial(_move, _gather),
    **dict.fromkeys(("PAD", "PADV2"), partial(_pad_with, _pad)),
    "SPLIT": lambda call: _split(call.flows[0], call.given[0].item(), call),
    "SPLIT_V": lambda call: _split(call.flow, call.given[2].item(), call),
    "CONCATENATION": _concatenate,
    "PACK": _pack,
    "SHAPE": lambda call: np.array(call.given[0].shape),
    "CAST": _cast,
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), lambda call: call.given[0]),
    "SOFTMAX": partial(_softmax, softmax),
    "LOG_SOFTMAX": partial(_softmax, log_softmax),
    "ARG_MAX": _argmax,
}
