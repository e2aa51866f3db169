"""HGQ2's quantised training, on JAX, and its way to Verilog through alkaid."""

import os
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from bench.peers.regression import Examples, Run

os.environ["KERAS_BACKEND"] = "jax"

BATCH = 256
_RAMP = 0.7  # of a run


class Setting(NamedTuple):
    """`beta` is the price of area at the end. It rises from `start` times that."""

    hidden: tuple[int, ...]
    beta: float
    start: float = 1
    steps: int = 25_000


class Traced(NamedTuple):
    """Each part's (samples, outputs) from the emulator, and each output's ends in steps."""

    outputs: list[Any]
    ends: list[tuple[int, int]]
    cost: float


def _trained(
    train: Examples, setting: Setting, outputs: int, *, rate: float, epochs: int, seed: int = 0
) -> tuple[Any, float]:
    """The model, and the seconds of its epochs. The first, which compiles, counts as the second.

    With several outputs, the targets are classes.
    """
    import keras
    from hgq.config import LayerConfigScope, QuantizerConfigScope
    from hgq.layers import QDense
    from hgq.utils import trace_minmax
    from hgq.utils.sugar import BetaScheduler

    keras.utils.set_random_seed(seed)
    hidden, beta, start, _ = setting
    with (
        QuantizerConfigScope(place="all", default_q_type="kbi", overflow_mode="SAT_SYM"),
        QuantizerConfigScope(place="datalane", default_q_type="kif", overflow_mode="WRAP"),
        LayerConfigScope(enable_ebops=beta > 0, beta0=beta),
    ):
        layers = [*(QDense(units, activation="relu") for units in hidden), QDense(outputs)]
        model = keras.Sequential([keras.Input(train.inputs.shape[1:]), *layers])
    rates = keras.optimizers.schedules.CosineDecay(rate, epochs * (len(train.inputs) // BATCH))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True) if outputs > 1 else "mae"
    model.compile(keras.optimizers.Adam(rates), loss, jit_compile=True, steps_per_execution=100)
    ends: list[float] = []
    calls = [keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(perf_counter()))]
    if beta:
        calls.append(BetaScheduler(lambda n: beta * start ** max(0, 1 - n / epochs / _RAMP)))
    model.fit(train.inputs, train.targets, BATCH, epochs, verbose=0, callbacks=calls)
    trace_minmax(model, train.inputs)
    return model, ends[-1] - ends[0] + ends[1] - ends[0]


def quantised_runs(
    train: Examples, valid: Examples, hidden: Sequence[int], grid: Sequence[tuple[float, int]]
) -> list[Run]:
    """At each rate and length of `grid`. Area has no price, so only the error counts."""
    runs = []
    for rate, epochs in grid:
        model, seconds = _trained(train, Setting(tuple(hidden), 0), 1, rate=rate, epochs=epochs)
        error = valid.absolute_error(model(valid.inputs))
        runs.append(Run((rate, BATCH, epochs), seconds, error))
    return runs


def design_for_area(
    train: Examples, outputs: int, setting: Setting, seed: int, parts: Sequence[Any], folder: Path
) -> Traced:
    """Leave a traced design in `folder`, and run it on the inputs of each of `parts`."""
    from alkaid.converter import trace_model
    from alkaid.trace import HWConfig, trace

    # Keras spends longer between epochs than in a short one.
    copies = -(-100 * BATCH // len(train.inputs))
    train = Examples(np.tile(train.inputs, (copies, 1)), np.tile(train.targets, (copies, 1)))
    epochs = setting.steps * BATCH // len(train.inputs)
    model, _ = _trained(train, setting, outputs, rate=1e-2, epochs=epochs, seed=seed)
    design = trace(*trace_model(model, HWConfig(1, 1, -1), {"hard_dc": 5}), optimize=True)
    folder.mkdir(parents=True, exist_ok=True)
    design.save(folder / "design.json")
    step = min(each.step for each in design.out_qint if each.max > each.min)
    ends = [(round(each.min / step), round(each.max / step)) for each in design.out_qint]
    return Traced([design.predict(inputs) for inputs in parts], ends, float(design.cost))


def write_verilog(folder: Path, stages: int) -> None:
    """Write the design of `folder` in each of the forms that alkaid offers."""
    from alkaid.codegen import RTLModel
    from alkaid.types import CombLogic

    for form, fused in (("binary", False), ("ternary", True)):
        design = CombLogic.load(folder / "design.json")
        # Its stages lie between the rows of registers.
        RTLModel(design, folder / form, "peer", n_stages=stages - 1, ternary_fuse=fused).write()
