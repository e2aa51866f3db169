"""StepMix's EM for a mixture of Bernoulli products."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bench.timing import seconds_per_step


def step_seconds(bits: Any, components: int) -> float:
    """On one thread, with the faster type of float."""
    from stepmix import StepMix

    def fit(inputs: Any, steps: int) -> None:
        settings = {"abs_tol": 0, "rel_tol": 0, "verbose": 0, "progress_bar": 0, "random_state": 0}
        model = StepMix(components, measurement="binary", max_iter=steps, **settings)
        assert model.fit(inputs).n_iter_ == steps

    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        fits = (partial(fit, bits.astype(dtype)) for dtype in (np.float32, np.float64))
        return min(map(seconds_per_step, fits))
