"""Holds our reading of a graph against onnxruntime's."""

import numpy as np
import onnx
import onnxruntime

from shiftpair_golden.arrays import Floats
from shiftpair_golden.errors import InputError
from shiftpair_golden.importing.graph import Graph

SAMPLES = 256
_TOLERANCE = 2e-3  # of the largest output: room for float32 on badly scaled columns


def runtime_difference(graph: Graph, inputs: Floats) -> float:
    """The largest difference in the last scores, over the largest score. Raises if it is large."""
    model = onnx.ModelProto()
    model.CopyFrom(graph.model)
    if graph.result.tensor not in (each.name for each in model.graph.output):
        model.graph.output.add().name = graph.result.tensor
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    form = graph.input.type.tensor_type
    sizes = [each.dim_value for each in form.shape.dim]
    shape = (sizes[0] or 1, *sizes[1:])
    fed = inputs[:SAMPLES].astype(onnx.helper.tensor_dtype_to_np_dtype(form.elem_type))
    ours = graph.result.chain(fed)
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        # One sample at a time, since an export may have fixed the size of a batch.
        runs = [
            session.run([graph.result.tensor], {graph.input.name: np.resize(row, shape)})[0]
            for row in fed
        ]
        theirs = np.stack([np.ravel(run)[: ours.shape[1]] for run in runs])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(f"onnxruntime cannot run the model: {error}") from None
    if not np.isfinite(theirs).all():
        raise InputError("the model gives NaN or infinity on this data")
    difference = float(np.abs(ours - theirs).max() / (np.abs(theirs).max() or 1))
    if not difference <= _TOLERANCE:
        raise InputError(
            f"the graph does something that a chain of dense layers does not: read as one, its "
            f"outputs differ from onnxruntime's by {difference:.1%}"
        )
    return difference
