"""What each ONNX operator does to a tensor that depends on the samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx
from scipy.special import log_softmax, softmax

from shiftpair_golden.arrays import Floats, Integers
from shiftpair_golden.errors import require
from shiftpair_golden.importing import layer_ops
from shiftpair_golden.importing.flows import (
    MIXES,
    Decision,
    Flow,
    Value,
    added,
    as_flow,
    combined,
    decided,
    joined,
    summed,
)
from shiftpair_golden.importing.formats import onnx_quantisers as quantisers
from shiftpair_golden.importing.formats.onnx_call import Call
from shiftpair_golden.importing.functions import RELU, SIGMOID
from shiftpair_golden.model.connections import TensorShape, Window

_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_ELEMENTWISE = """
    Abs Acos Acosh And Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Equal Erf Exp Floor Gelu Greater
    GreaterOrEqual HardSigmoid HardSwish LeakyRelu Less LessOrEqual Log Max Min Mish Not Or Pow
    Reciprocal Round Selu Shrink Sign Sin Sinh Softplus Softsign Sqrt Swish Tan ThresholdedRelu
    Where
"""


def _unmixed(call: Call, result: Flow) -> Flow:
    """Broadcasting must leave the batch where it is."""
    same = all(
        len(f.shape) == len(result.shape) and f.shape[:1] == result.shape[:1] for f in call.flows
    )
    require(call.batch == 1 or same, MIXES)
    return result


def _scaled(call: Call, gain: Any = 1.0, shift: Any = 0.0) -> Flow:
    return _unmixed(call, call.flows[0].scaled(gain, shift))


def _elementwise(call: Call) -> Flow:
    def wide(operands: Sequence[Any]) -> list[Any]:
        return [each if each is None else np.asarray(each, float) for each in operands]

    run = call.reference(*wide([0] * len(call.given)))
    flows = iter(call.flows)
    operands = [next(flows) if isinstance(each, Value) else each for each in call.given]
    return _unmixed(call, combined(lambda *x: run(*wide(x))[0], operands))


def _add(sign: int, call: Call) -> Flow:
    if len(call.flows) == 2:
        return _unmixed(call, summed(call.flows, sign))
    if call.given[0] is call.flows[0]:
        return _scaled(call, 1, sign * call.constant)
    return _scaled(call, sign, call.constant)


def _sum(call: Call) -> Flow:
    constants = [each for each in call.given if not isinstance(each, Value)]
    return _unmixed(call, added([(flow, 1) for flow in call.flows], sum(constants)))


def _multiply(call: Call) -> Flow:
    return _elementwise(call) if call.flows[1:] else _scaled(call, call.constant)


def _divide(call: Call) -> Flow:
    if isinstance(call.given[1], Value):
        return _elementwise(call)
    require(call.constant.all(), "it divides by 0")
    return _scaled(call, 1 / call.constant)


def _matmul(call: Call) -> Flow:
    require(len(call.flows) == 1, "it multiplies two tensors, as attention does")
    flow, weights = call.flows[0], call.constant
    if call.given[0] is not flow:
        require(len(flow.shape) == 1, "the samples are its second operand")
        weights = weights.T
    require(weights.ndim <= 2, "it has a stack of matrices")
    found = layer_ops.product(flow, weights.reshape(len(weights), -1))
    return found.reshaped((*flow.shape[:-1], *weights.shape[1:]))


def _gemm(call: Call) -> Flow:
    require(not call.attribute("transA", 0), "the samples are not the rows of its first operand")
    flow, weights = call.flow, call.constant * call.attribute("alpha", 1.0)
    bias = call.operand(2, 0.0) * call.attribute("beta", 1.0)
    return layer_ops.product(flow, weights.T if call.attribute("transB", 0) else weights, bias)


def _batch_normalise(call: Call) -> Flow:
    training = call.attribute("training_mode", 0) or any(call.node.output[1:])
    require(not training, "it was exported in training mode")
    by_channel = (-1, *[1] * (len(call.flow.shape) - 2))
    gain, bias, mean, variance = (
        np.reshape(each, by_channel if np.ndim(each) == 1 else np.shape(each)).astype(float)
        for each in call.given[1:]
    )
    scale = gain / np.sqrt(variance + call.attribute("epsilon", 1e-5))
    return _scaled(call, scale, bias - mean * scale)


def _scaler(call: Call) -> Flow:
    scale = np.array(call.attribute("scale", 1.0))
    return _scaled(call, scale, -scale * call.attribute("offset", 0.0))


def _windowed(call: Call, kernel: Sequence[int], layer: Callable[[Flow, Window], Flow]) -> Flow:
    """A signal is a map of one column."""
    flow, rank = call.flow, len(kernel)
    require(rank in (1, 2) and len(flow.shape) == rank + 2, f"its window has {rank} dimensions")
    require(flow.shape[0] == 1, "it takes a sample as several maps")

    def pair(values: Sequence[int], filler: int = 1) -> Any:
        return (*values, filler)[:2]

    source = flow.reshaped((flow.shape[1], *pair(flow.shape[2:]))).transposed((1, 2, 0))
    stride, dilation = (pair(call.attribute(name, [1] * rank)) for name in ("strides", "dilations"))
    pads, mode = call.attribute("pads", [0] * 2 * rank), call.attribute("auto_pad", "NOTSET")
    padding = np.column_stack([pair(pads[:rank], 0), pair(pads[rank:], 0)]) * (mode != "VALID")
    if mode.startswith("SAME"):
        same = Window.same(TensorShape(*source.shape), pair(kernel), stride, dilation)
        padding = np.array(same.padding)[:, :: 1 if mode == "SAME_UPPER" else -1]
    elif call.attribute("ceil_mode", 0):
        overhang = _overhang(source.shape[:2], pair(kernel), stride, dilation, padding)
        exact = call.node.op_type == "MaxPool" or not overhang.any()
        require(exact, "with ceil_mode, its divisor changes at the edges")
        padding[:, 1] += overhang
    window = Window(kernel=pair(kernel), stride=stride, dilation=dilation, padding=padding.tolist())
    found = layer(source, window).transposed((2, 0, 1))
    return found.reshaped((1, *found.shape[: rank + 1]))


def _overhang(sizes: Any, kernel: Any, stride: Any, dilation: Any, padding: Integers) -> Integers:
    """What a last window reaches beyond the padding. It counts if it starts before that."""
    room = sizes + padding.sum(axis=1) - (np.array(kernel) - 1) * dilation - 1
    beyond: Integers = -room % stride
    return np.where(room + beyond < sizes + padding[:, 0], beyond, 0)


def _convolve(call: Call) -> Flow:
    require(not call.values[1:], "its weights depend on the samples")
    weights, bias = call.constant, call.operand(2)
    laid_out = weights.reshape(*weights.shape[:3], -1).transpose(2, 3, 1, 0)
    layer = partial(
        layer_ops.convolved, weights=laid_out, bias=bias, groups=call.attribute("group", 1)
    )
    return _windowed(call, weights.shape[2:], layer)


def _average_pool(call: Call) -> Flow:
    layer = partial(layer_ops.average_pooled, counts_padding=call.attribute("count_include_pad", 0))
    return _windowed(call, call.attribute("kernel_shape"), layer)


def _max_pool(call: Call) -> Flow:
    real = replace(call, given=[replace(call.value, coding=None)])
    found = _windowed(real, call.attribute("kernel_shape"), layer_ops.max_pooled)
    return replace(found, coding=call.value.coding)


def _global_pool(how: str, call: Call) -> Flow:
    return layer_ops.reduced(call.flow, range(2, len(call.flow.shape)), how, keep=True)


def _reduce(how: str, call: Call) -> Flow:
    flow, axes = call.flow, list(call.operand(1, call.attribute("axes", [])))
    if not axes and not call.attribute("noop_with_empty_axes", 0):
        axes = list(range(len(flow.shape)))
    require(call.batch == 1 or all(axis % len(flow.shape) for axis in axes), MIXES)
    return layer_ops.reduced(flow, axes, how, keep=call.attribute("keepdims", 1))


def _reshape(call: Call) -> Value:
    value, shape = call.value, call.evaluated()[0].shape
    require(math.prod(shape[:1]) % call.batch == 0, MIXES)
    return value.reshaped((shape[0] // call.batch, *shape[1:]) if shape else ())


def _move(call: Call) -> list[Flow]:
    """The operator moves the places themselves, counted from 1 so that padding is 0.

    A second sample beside the first shows whether it keeps them apart.
    """
    flow, count = as_flow(call.value), min(call.batch, 2)
    beyond = flow.tensor.shape.size

    def stacked(places: Integers) -> Integers:
        later = np.where(places, places + beyond, 0)
        return np.concatenate([places, later]) if count > 1 else places

    found = []
    for moved in call.evaluated(lambda _: stacked(flow.places + 1).astype(float)):
        first = moved[: len(moved) // count] if count > 1 and moved.ndim else moved
        require(np.array_equal(stacked(first), moved) and first.max(initial=0) <= beyond, MIXES)
        found.append(layer_ops.uncropped(replace(flow, places=first.astype(np.int64) - 1)))
    return found


def _pad(call: Call) -> list[Flow]:
    filler = call.operand(2, call.attribute("value", 0))
    require(not (call.value.coding or np.any(filler)), "it pads with another value than 0")
    return _move(call)


def _concatenate(call: Call) -> Value:
    given = [each for each in call.given if isinstance(each, Value) or np.size(each)]
    require(len(given) == len(call.flows), "it joins a constant to the samples")
    flow, axis = joined(call.flows, call.attribute("axis")), call.attribute("axis")
    require(call.batch == 1 or axis % len(flow.shape), MIXES)
    if not _are_two_probabilities(call.flows):
        return flow
    return Decision(call.flows[1], flow.shape).then(lambda p: np.hstack([1 - p, p]))


def _are_two_probabilities(flows: list[Flow]) -> bool:
    """1 - p beside p, from one sigmoid."""
    if [flow.size for flow in flows] != [1, 1] or not flows[1].logits:
        return False
    no, yes = (flow.tensor for flow in flows)
    opposite = no.is_linear and no.gains is not None and [*no.gains, *no.bias] == [-1, 1]
    return opposite and no.terms[0].source is yes


def _cast(call: Call) -> Value:
    picks = isinstance(call.value, Decision) and call.value.picks
    require(picks or call.attribute("to") in _FLOATS, "it rounds the values")
    require(not call.value.coding, "it takes integers that were not dequantised")
    return call.value


def _cast_like(call: Call) -> Value:
    value, like = call.given
    exact = isinstance(like, Value) or like.dtype in (np.float32, np.float64)
    require(exact or (isinstance(value, Decision) and value.picks), "it rounds the values")
    return call.values[0]


def _dropout(call: Call) -> Value:
    require(not any(call.given[2:]), "it was exported in training mode")
    return call.value


def _softmax(function: Callable[..., Floats], call: Call) -> Decision:
    # Before opset 13, all axes from `axis` on count as one.
    old = call.opsets[call.node.domain] < 13
    axis = call.attribute("axis", 1 if old else -1)
    return decided(call.value, axis, call.batch, to_the_end=old).then(partial(function, axis=1))


def _argmax(call: Call) -> Decision:
    decision = decided(call.value, call.attribute("axis", 0), call.batch)
    require(not call.attribute("select_last_index", 0), "a core gives a tie to the first class")
    rank = len(decision.shape) - (not call.attribute("keepdims", 1))
    return replace(decision, shape=(1,) * rank, picks=True, coding=None)


def _labelled(decision: Decision, labels: Any) -> Decision:
    found = [each.decode() if isinstance(each, bytes) else each for each in labels]
    return replace(decision, labels=tuple(found))


def _look_up_label(call: Call) -> Decision:
    labels, index = call.given
    plain = isinstance(index, Decision) and index.picks and not index.labels
    require(plain and np.ndim(labels) == 1, "it does not look up the label of an argmax")
    return _labelled(index, labels.tolist())


def _zip_map(call: Call) -> Decision:
    (given,) = call.given
    require(isinstance(given, Decision) and not given.picks, "it does not label probabilities")
    labels = call.attribute("classlabels_strings") or call.attribute("classlabels_int64s")
    return _labelled(given, labels)


OPERATORS: dict[str, Callable[[Call], Value | Sequence[Value]]] = {
    "Gemm": _gemm,
    "MatMul": _matmul,
    "Conv": _convolve,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "GlobalMaxPool": partial(_global_pool, "max"),
    "GlobalAveragePool": partial(_global_pool, "mean"),
    "ReduceMax": partial(_reduce, "max"),
    "ReduceMean": partial(_reduce, "mean"),
    "ReduceSum": partial(_reduce, "sum"),
    "Add": partial(_add, 1),
    "Sub": partial(_add, -1),
    "Sum": _sum,
    "Mul": _multiply,
    "Div": _divide,
    "Neg": lambda call: call.flow.scaled(-1),
    "BatchNormalization": _batch_normalise,
    "ai.onnx.ml.Scaler": _scaler,
    "Relu": lambda call: call.flow.through(RELU),
    "Sigmoid": lambda call: call.flow.through(SIGMOID),
    "Tanh": lambda call: call.flow.through_tanh(),
    "PRelu": lambda call: _unmixed(call, call.flow.leaking(call.constant)),
    "Clip": lambda call: quantisers.narrow(call) if call.value.coding else _elementwise(call),
    **dict.fromkeys(_ELEMENTWISE.split(), _elementwise),
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), _reshape),
    **dict.fromkeys(("Transpose", "Slice", "Split", "Gather"), _move),
    "Pad": _pad,
    "Concat": _concatenate,
    "Identity": lambda call: call.value,
    "Dropout": _dropout,
    "Cast": _cast,
    "CastLike": _cast_like,
    "Softmax": partial(_softmax, softmax),
    "LogSoftmax": partial(_softmax, log_softmax),
    "ArgMax": _argmax,
    "ai.onnx.ml.ArrayFeatureExtractor": _look_up_label,
    "ai.onnx.ml.ZipMap": _zip_map,
    "QuantizeLinear": quantisers.quantise,
    "DequantizeLinear": quantisers.dequantise,
    **dict.fromkeys(quantisers.QONNX, quantisers.of_qonnx),
}
