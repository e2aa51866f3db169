"""One EM step beside StepMix's, on the same digits and components."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bench.peers import stepmix_side
from bench.speed.findings import Findings, Table
from bench.speed.setting import Bench, training_digits
from bench.timing import seconds_per_step
from shiftpair_golden.arrays import Bits
from shiftpair_golden.data.dataset import NORMALISED_RASTER
from shiftpair_golden.mixture.em import StructuralEm

_SIZES = [(3_000, 10), (6_000, 36), (9_000, 100)]


def _fit(inputs: Bits, components: int, dtype: type[np.floating], steps: int) -> None:
    em = StructuralEm(share=0.75, tolerance=-np.inf, max_steps=steps, dead_below=0, dtype=dtype)
    em.run(inputs, em.clip(inputs.mean(axis=0)), components, np.random.default_rng(0))


def em_step(bench: Bench) -> Findings:
    table = Table(
        method="Milliseconds for one step on 1,024 pixels and one thread, as the slope between a "
        "short fit and a long one. StepMix gets its faster type of float. Our step also chooses "
        "the structure.",
        columns={"EM on digits": "{:,}", "Components": "{}", "StepMix": "{:.1f}"}
        | {"Ours, float64": "{:.1f}", "Ours, float32": "{:.1f}", "Ratio in float32": "{:.1f}x"},
        rows=[],
    )
    for count, components in _SIZES:
        inputs = training_digits(count).inputs(NORMALISED_RASTER)
        peer = 1000 * bench.peers.call(stepmix_side.step_seconds, inputs, components)
        with threadpool_limits(1):
            wide, narrow = (
                1000 * seconds_per_step(partial(_fit, inputs, components, dtype))
                for dtype in (np.float64, np.float32)
            )
        table.rows.append([count, components, peer, wide, narrow, peer / narrow])
    return Findings(tables=[table])
