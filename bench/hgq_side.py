"""The peer's half of `unrolled_peer.py`. It runs in an environment that has HGQ2 and alkaid.

`train DATA FOLDER BETA HIDDEN` leaves a traced design and its errors in FOLDER.
`verilog FOLDER STAGES` writes that design in each of the forms that alkaid offers.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

os.environ["KERAS_BACKEND"] = "jax"

EPOCHS, BATCH, RATE = 400, 256, 1e-2


def table(data: Path, part: str) -> tuple[Any, Any]:
    rows = np.loadtxt(data / f"fireman/{part}.csv", delimiter=",", skiprows=1, dtype=np.float32)
    return rows[:, 1:], rows[:, :1]


def train(data: Path, folder: Path, beta: float, hidden: list[int]) -> None:
    import keras
    from alkaid.converter import trace_model
    from alkaid.trace import HWConfig, trace
    from hgq.config import LayerConfigScope, QuantizerConfigScope
    from hgq.layers import QDense
    from hgq.utils import trace_minmax

    keras.utils.set_random_seed(0)
    parts = {part: table(data, part) for part in ("train", "valid", "test")}
    x, y = parts["train"]
    middle, spread = float(np.median(y)), 4.0

    def centred(inputs: Any) -> Any:
        return 2 * inputs - 1

    with (
        QuantizerConfigScope(place="all", default_q_type="kbi", overflow_mode="SAT_SYM"),
        QuantizerConfigScope(place="datalane", default_q_type="kif", overflow_mode="WRAP"),
        # Beta weighs against an error in levels, and the loss counts in spreads.
        LayerConfigScope(enable_ebops=True, beta0=beta / spread),
    ):
        layers = [*(QDense(units, activation="relu") for units in hidden), QDense(1)]
        model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
    rate = keras.optimizers.schedules.CosineDecay(RATE, EPOCHS * (len(x) // BATCH))
    model.compile(keras.optimizers.Adam(rate), "mae", jit_compile=True)
    model.fit(centred(x), (y - middle) / spread, batch_size=BATCH, epochs=EPOCHS, verbose=0)
    trace_minmax(model, centred(x))
    design = trace(*trace_model(model, HWConfig(1, 1, -1), {"hard_dc": 5}), optimize=True)

    def error(inputs: Any, truth: Any) -> float:
        """Rounding to the nearest level lowers the error, and is not charged to the peer."""
        found = design.predict(centred(inputs)) * spread + middle
        return float(np.abs(np.rint(found).clip(y.min(), y.max()) - truth).mean())

    folder.mkdir(parents=True, exist_ok=True)
    design.save(folder / "design.json")
    (folder / "errors.json").write_text(json.dumps({n: error(*p) for n, p in parts.items()}))


def verilog(folder: Path, stages: int) -> None:
    from alkaid.codegen import RTLModel
    from alkaid.types import CombLogic

    for form, fused in (("binary", False), ("ternary", True)):
        design = CombLogic.load(folder / "design.json")
        # Its stages lie between the rows of registers.
        RTLModel(design, folder / form, "peer", n_stages=stages - 1, ternary_fuse=fused).write()


if __name__ == "__main__":
    if sys.argv[1] == "train":
        train(
            Path(sys.argv[2]),
            Path(sys.argv[3]),
            float(sys.argv[4]),
            [*map(int, sys.argv[5].split(","))],
        )
    else:
        verilog(Path(sys.argv[2]), int(sys.argv[3]))
