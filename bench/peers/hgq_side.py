"""HGQ2's quantised training, on JAX, and its way to Verilog through alkaid."""

import os
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from bench.peers.regression import Examples, Run

os.environ["KERAS_BACKEND"] = "jax"

BATCH = 256


def _trained(
    train: Examples, hidden: Sequence[int], *, beta: float, rate: float, epochs: int
) -> tuple[Any, float]:
    """The model, and the seconds of its epochs. The first, which compiles, counts as the second."""
    import keras
    from hgq.config import LayerConfigScope, QuantizerConfigScope
    from hgq.layers import QDense
    from hgq.utils import trace_minmax

    keras.utils.set_random_seed(0)
    with (
        QuantizerConfigScope(place="all", default_q_type="kbi", overflow_mode="SAT_SYM"),
        QuantizerConfigScope(place="datalane", default_q_type="kif", overflow_mode="WRAP"),
        LayerConfigScope(enable_ebops=beta > 0, beta0=beta),
    ):
        layers = [*(QDense(units, activation="relu") for units in hidden), QDense(1)]
        model = keras.Sequential([keras.Input(train.inputs.shape[1:]), *layers])
    rates = keras.optimizers.schedules.CosineDecay(rate, epochs * (len(train.inputs) // BATCH))
    model.compile(keras.optimizers.Adam(rates), "mae", jit_compile=True)
    ends: list[float] = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(perf_counter()))
    model.fit(train.inputs, train.targets, BATCH, epochs, verbose=0, callbacks=[clock])
    trace_minmax(model, train.inputs)
    return model, ends[-1] - ends[0] + ends[1] - ends[0]


def quantised_runs(
    train: Examples, valid: Examples, hidden: Sequence[int], grid: Sequence[tuple[float, int]]
) -> list[Run]:
    """At each rate and length of `grid`. Area has no price, so only the error counts."""
    runs = []
    for rate, epochs in grid:
        model, seconds = _trained(train, hidden, beta=0, rate=rate, epochs=epochs)
        error = valid.absolute_error(model(valid.inputs))
        runs.append(Run((rate, BATCH, epochs), seconds, error))
    return runs


def design_for_area(
    train: Examples, test: Examples, hidden: Sequence[int], beta: float, folder: Path
) -> float:
    """Leave a traced design in `folder`, and give its error. Inputs lie in 0 .. 1."""
    from alkaid.converter import trace_model
    from alkaid.trace import HWConfig, trace

    middle, spread = float(np.median(train.targets)), 4.0
    scaled = Examples(2 * train.inputs - 1, (train.targets - middle) / spread)
    # Beta weighs against an error in levels, and the loss counts in spreads.
    model, _ = _trained(scaled, hidden, beta=beta / spread, rate=1e-2, epochs=400)
    design = trace(*trace_model(model, HWConfig(1, 1, -1), {"hard_dc": 5}), optimize=True)
    folder.mkdir(parents=True, exist_ok=True)
    design.save(folder / "design.json")
    found = design.predict(2 * test.inputs - 1) * spread + middle
    # Rounding to the nearest level lowers the error, and is not charged to the peer.
    return test.absolute_error(np.rint(found).clip(train.targets.min(), train.targets.max()))


def write_verilog(folder: Path, stages: int) -> None:
    """Write the design of `folder` in each of the forms that alkaid offers."""
    from alkaid.codegen import RTLModel
    from alkaid.types import CombLogic

    for form, fused in (("binary", False), ("ternary", True)):
        design = CombLogic.load(folder / "design.json")
        # Its stages lie between the rows of registers.
        RTLModel(design, folder / form, "peer", n_stages=stages - 1, ternary_fuse=fused).write()
