"""Holds our reading of a graph against onnxruntime, on every output of the graph."""

from typing import Any

import numpy as np
import onnx
import onnxruntime

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.importing.graph import Graph
from shiftpair_golden.importing.operators import Flow

SAMPLES = 256
_TOLERANCE = 2e-3  # of the largest output: room for float32 on badly scaled columns


def runtime_difference(graph: Graph, inputs: Floats) -> float:
    """The largest difference in any output, over that output's size. Raises if it is large."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(graph.input.type.tensor_type.elem_type)
    fed = inputs[:SAMPLES].astype(dtype)
    exact = dtype.kind == "f" or (fed == inputs[:SAMPLES]).all()
    require(exact, f"the model takes {dtype}, which cannot hold the samples. Check --scaling")
    theirs, differences = _run(graph, fed), []
    for name, flow in graph.outputs.items():
        scores = theirs[flow.scores].astype(float)
        require(np.isfinite(scores).all(), "the model gives NaN or infinity on this data")
        # In two steps, since a saturated softmax or an argmax would hide a fault in the scores.
        found = max(_relative(flow.network()(fed), scores), _of_endings(flow, scores, theirs[name]))
        require(
            found <= _TOLERANCE,
            "the graph does something that a chain of dense layers does not: read as one, its "
            f"output {name!r} differs from onnxruntime's by {found:.1%}",
        )
        differences.append(found)
    return max(differences)


def _relative(ours: Floats, theirs: Array) -> float:
    if ours.shape != theirs.shape:
        return 1.0
    return float(np.abs(ours - theirs).max() / (np.abs(theirs).max() or 1))


def _of_endings(flow: Flow, scores: Floats, theirs: Array) -> float:
    for ending in flow.endings:
        scores = ending(scores)
    if not flow.picks:
        return _relative(scores, theirs)
    if theirs.shape[1] != 1:
        return 1.0
    # Either class of a near tie is right.
    picked = theirs == np.array(flow.labels or range(scores.shape[1]), object)
    return _relative(np.where(picked, scores, -np.inf).max(axis=1), scores.max(axis=1))


def _run(graph: Graph, fed: Array) -> dict[str, Array]:
    """(samples, values) for each output, and for the scores behind it."""
    names = list(dict.fromkeys([*graph.outputs, *(f.scores for f in graph.outputs.values())]))
    batch = min(graph.batch, SAMPLES)
    shape = graph.flows[graph.input.name].shape_in(batch)
    batches = np.resize(fed, (-(-len(fed) // batch), *shape))
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(
            _model_for(graph, batch, names).SerializeToString(),
            options,
            providers=["CPUExecutionProvider"],
        )
        runs = [session.run(names, {graph.input.name: each}) for each in batches]
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f"onnxruntime cannot run the model: {error}") from None
    return {
        name: np.concatenate([_as_rows(r, graph.flows[name], batch) for r in results])[: len(fed)]
        for name, results in zip(names, zip(*runs, strict=True), strict=True)
    }


def _as_rows(result: Any, flow: Flow, batch: int) -> Array:
    if isinstance(result, list):
        result = [[row[label] for label in flow.labels] for row in result]
    require(np.size(result) % batch == 0, "the graph mixes the samples of a batch")
    return np.reshape(result, (batch, -1))


def _model_for(graph: Graph, batch: int, outputs: list[str]) -> onnx.ModelProto:
    """A large fixed batch is cut down, in the input and in each Reshape that may spell it out."""
    model = onnx.ModelProto()
    model.CopyFrom(graph.model)
    del model.graph.output[:], model.graph.value_info[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    if batch == graph.batch:
        return model
    (given,) = (each for each in model.graph.input if each.name == graph.input.name)
    given.type.tensor_type.shape.dim[0].dim_value = batch
    for node in model.graph.node:
        if node.op_type == "Reshape" and (flow := graph.flows.get(node.output[0])):
            node.input[1] = f"{node.output[0]} in a smaller batch"
            shape = np.array(flow.shape_in(batch), np.int64)
            model.graph.initializer.append(onnx.numpy_helper.from_array(shape, node.input[1]))
    return model
