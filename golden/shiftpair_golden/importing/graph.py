"""Walks an ONNX graph, and folds it into a chain of dense layers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx.reference import ReferenceEvaluator

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.limits import MOST_BYTES
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.importing.chain import Affine, Chain
from shiftpair_golden.model.integer_model import check_weights

_LAYOUT = {"Identity", "Dropout", "Cast", "CastLike", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}
_DECIDING = {"Softmax", "LogSoftmax", "ArgMax"}
_LABELLING = {"ZipMap", "ArrayFeatureExtractor"}
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_KERAS_CURE = (
    "Keras left a Normalization layer's mean out of the file. "
    "Put Rescaling(1 / deviation, -mean / deviation) in its place, and export again"
)
_SIZE = object()  # stands for a tensor that depends on the samples' shape, and not on their values


@dataclass(frozen=True)
class Flow:
    """A tensor that depends on the samples: `chain` gives its values, in the `shape` of one sample.

    Once it `decides` a class, `chain` stays that of the scores, which the graph calls `tensor`.
    """

    chain: Chain
    shape: tuple[int, ...]
    tensor: str
    decides: bool = False


@dataclass(frozen=True)
class Graph:
    """`labels` are the classes' names, where the file has them."""

    model: onnx.ModelProto
    input: onnx.ValueInfoProto
    input_shape: tuple[int, ...]
    result: Flow
    labels: tuple[str, ...]

    @property
    def inputs(self) -> int:
        return math.prod(self.input_shape)


def read_graph(path: Path) -> Graph:
    require(path.stat().st_size <= MOST_BYTES, f"{path} is over 1 GiB")
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path} cannot be read as an ONNX model: {error}") from None
    try:
        return _Walk(model).graph()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Walk:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._known: dict[str, Any] = {
            each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer
        }
        self._labels: tuple[str, ...] = ()

    def graph(self) -> Graph:
        given = [each for each in self._model.graph.input if each.name not in self._known]
        names = listed(each.name for each in given)
        keras = any(each.name.endswith("/Sub/y:0") for each in given)
        cure = _KERAS_CURE if keras else "Export it with one, of all columns"
        require(len(given) == 1, f"it has the inputs {names}. {cure}")
        sizes = [each.dim_value for each in given[0].type.tensor_type.shape.dim]
        shape = tuple(sizes[1:] or sizes)
        require(shape and all(shape), "the size of one sample is not fixed. Export it with one")
        chain = Chain((), Affine.identity(math.prod(shape)))
        self._known[given[0].name] = Flow(chain, shape, given[0].name)
        for node in self._model.graph.node:
            self._known |= dict.fromkeys(node.output, _SIZE) | self._outputs(node)
        results = [self._known[each.name] for each in self._model.graph.output]
        flows = sorted((r for r in results if isinstance(r, Flow)), key=lambda r: not r.decides)
        require(flows, "no output depends on the input")
        one = flows[0].decides or len({id(flow.chain) for flow in flows}) == 1
        require(one and len({f.tensor for f in flows if f.decides}) <= 1, "it has several heads")
        check_weights(sum(each.weights.size for each in flows[0].chain.maps))
        return Graph(self._model, given[0], shape, flows[0], self._labels)

    def _outputs(self, node: onnx.NodeProto) -> dict[str, Any]:
        given = [self._known[name] if name else None for name in node.input]
        flows = [each for each in given if isinstance(each, Flow)]
        if node.op_type == "CastLike" and not isinstance(given[0], Flow):
            return {node.output[0]: given[0]}
        if node.op_type == "Shape" or (not flows and any(each is _SIZE for each in given)):
            return {}
        if not flows:
            opsets = {each.domain: each.version for each in self._model.opset_import}
            try:
                constants = dict(zip(node.input, given, strict=True))
                values = ReferenceEvaluator(node, opsets=opsets).run(None, constants)
            except (RuntimeError, NotImplementedError, TypeError, ValueError):
                raise _unsupported(node) from None
            return dict(zip(node.output, values, strict=False))
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        try:
            flow = self._follow(node, given, flows, attributes)
        except (ValueError, TypeError) as error:
            # Constants of a shape that no dense network has.
            raise error if isinstance(error, InputError) else _unsupported(node, "this ") from None
        return {node.output[0]: flow if flow.decides else replace(flow, tensor=node.output[0])}

    def _follow(
        self, node: onnx.NodeProto, given: list[Any], flows: list[Flow], attributes: dict[str, Any]
    ) -> Flow:
        flow, operator = flows[0], node.op_type
        if operator in _LABELLING:
            stated = [value for name, value in attributes.items() if name.startswith("classlabels")]
            names = np.ravel(stated or given[0] if flow.decides else []).tolist()
            if not names:
                raise _unsupported(node, "this ")
            self._labels = tuple(n.decode() if isinstance(n, bytes) else str(n) for n in names)
            return flow
        if operator in _LAYOUT:
            if not flow.decides and attributes.get("to", _FLOATS[0]) not in _FLOATS:
                raise _unsupported(node, "this ")
            same = operator in ("Identity", "Dropout", "Cast", "CastLike")
            return flow if same else replace(flow, shape=(flow.chain.outputs,))
        if operator in _DECIDING and attributes.get("axis", -1) in (1, -1):
            return replace(flow, decides=True)
        if operator == "Concat" and len(flows) == 2 and flows[1].chain.outputs == 1:
            # The probabilities of two classes, from one sigmoid.
            no, yes = (each.chain for each in flows)
            if no.hidden is yes.hidden and (no.last.weights == -1).all() and no.last.bias[0] == 1:
                return replace(flows[1], decides=True)
        if operator not in _STEPS:
            raise _unsupported(node)
        if flow.decides or len(flows) > 1:
            raise _unsupported(
                node, "after a softmax, " if flow.decides else "joining two branches, "
            )
        chain = _STEPS[operator](flow, given, attributes)
        dense = operator in ("Gemm", "MatMul")
        return replace(flow, chain=chain, shape=(chain.outputs,) if dense else flow.shape)


def _unsupported(node: onnx.NodeProto, how: str = "") -> InputError:
    place = f" (node {node.name!r})" if node.name else ""
    return InputError(
        f"{how}{'operator' if how == 'this ' else 'the operator'} {node.op_type}{place} is not "
        f"supported. A network may chain {', '.join(_STEPS)}, Flatten, Reshape, Softmax and ArgMax"
    )


def _each(flow: Flow, scale: Any = 1.0, shift: Any = 0.0) -> Chain:
    """`x * scale + shift`, with constants that broadcast over a sample as ONNX has them do."""
    spread = (np.broadcast_to(np.asarray(c, float), (1, *flow.shape)) for c in (scale, shift))
    return flow.chain.then(Affine(*(each.ravel() for each in spread)))


def _dense(flow: Flow, given: list[Any], attributes: dict[str, Any]) -> Chain:
    if (
        not isinstance(given[0], Flow)
        or attributes.get("transA")
        or flow.shape[-1] != flow.chain.outputs
    ):
        raise ValueError
    weights = np.asarray(given[1], float) * attributes.get("alpha", 1)
    weights = (weights.T if attributes.get("transB") else weights).reshape(flow.chain.outputs, -1)
    bias = given[2] if len(given) > 2 and given[2] is not None else 0.0
    bias = np.broadcast_to(bias * attributes.get("beta", 1), (1, weights.shape[1]))
    return flow.chain.then(Affine(weights, bias[0].astype(float)))


def _constant(flow: Flow, given: list[Any]) -> Array:
    return np.asarray(given[given[0] is flow], float)


def _subtract(flow: Flow, given: list[Any], attributes: dict[str, Any]) -> Chain:
    sign = 1 if given[0] is flow else -1
    return _each(flow, sign, -sign * _constant(flow, given))


def _divide(flow: Flow, given: list[Any], attributes: dict[str, Any]) -> Chain:
    if given[0] is not flow or not _constant(flow, given).all():
        raise ValueError
    return _each(flow, 1 / _constant(flow, given))


def _normalise(flow: Flow, given: list[Any], attributes: dict[str, Any]) -> Chain:
    by_channel = (-1, *[1] * (len(flow.shape) - 1))
    gain, bias, mean, variance = (np.reshape(c, by_channel).astype(float) for c in given[1:])
    scale = gain / np.sqrt(variance + attributes.get("epsilon", 1e-5))
    return _each(flow, scale, bias - mean * scale)


def _scaler(flow: Flow, given: list[Any], attributes: dict[str, Any]) -> Chain:
    scale = np.array(attributes.get("scale", 1.0))
    return _each(flow, scale, -scale * attributes.get("offset", 0.0))


def _tanh(flow: Flow, given: list[Any], attributes: dict[str, Any]) -> Chain:
    """tanh(x) = 2 sigmoid(2 x) - 1."""
    return _each(replace(flow, chain=_each(flow, 2).curved("sigmoid")), 2, -1)


_STEPS: dict[str, Callable[[Flow, list[Any], dict[str, Any]], Chain]] = {
    "Gemm": _dense,
    "MatMul": _dense,
    "Add": lambda flow, given, _: _each(flow, shift=_constant(flow, given)),
    "Sub": _subtract,
    "Mul": lambda flow, given, _: _each(flow, _constant(flow, given)),
    "Div": _divide,
    "BatchNormalization": _normalise,
    "Scaler": _scaler,
    "Relu": lambda flow, *_: flow.chain.curved("relu"),
    "Sigmoid": lambda flow, *_: flow.chain.curved("sigmoid"),
    "Tanh": _tanh,
}
