"""An integer model's layers, as alkaid compiles and emulates them. It is spared the head."""

from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.timing import best_seconds, timed

QUICKEST = {"search_all_decompose_dc": False, "decompose_dc": -1}
"""The solver's options that take the least time, at the price of more adders."""


@dataclass(frozen=True)
class Model:
    """Each layer is its weights, its bias, and its activation's `model_dump()`."""

    codes: range
    layers: list[tuple[Any, Any, dict[str, Any]]]


@dataclass(frozen=True)
class Outcome:
    """`codes` are the last layer's, for each sample."""

    verilog_seconds: float
    emulator_seconds: float
    codes: Any


def compile_and_emulate(model: Model, inputs: Any, *, stages: int, quickest: bool) -> Outcome:
    """The emulator's time leaves out making its bytecode, and turning the inputs into floats."""
    from alkaid._binary import alir_interp_run
    from alkaid.codegen import RTLModel
    from alkaid.trace import FVArray, trace

    def to_verilog(folder: str) -> Any:
        ends = [np.full(inputs.shape[1], end) for end in (model.codes[0], model.codes[-1], 1)]
        first = codes = FVArray.from_lhs(*ends, solver_options=QUICKEST if quickest else {})
        for weights, bias, activation in model.layers:
            codes = _activated(codes @ weights.astype(float) + bias.astype(float), activation)
        design = trace(first, codes, optimize=not quickest)
        RTLModel(design, folder, "peer", n_stages=stages, ternary_fuse=not quickest).write()
        return design

    with TemporaryDirectory() as scratch:
        seconds, design = timed(lambda: to_verilog(scratch))
    bytecode, floats = design.to_bytecode(), inputs.astype(float)

    def emulate() -> Any:
        return alir_interp_run(bytecode, floats, n_threads=1)

    return Outcome(seconds, best_seconds(emulate, runs=5), emulate().reshape(len(inputs), -1))


def _activated(sums: Any, activation: dict[str, Any]) -> Any:
    if activation["kind"] == "comparators":
        return sum(sums >= threshold for threshold in activation["thresholds"])
    entries = np.array(activation["entries"], float)
    index = np.floor(sums * 2.0 ** -activation["shift"]) - activation["first"]
    index = np.clip(index, 0, len(entries) - 1)
    if (entries == np.arange(len(entries))).all():
        return index
    return index.apply(lambda at: entries.take(at.astype(int), mode="clip")).quantize()
