"""Times one EM step beside StepMix's, on the same digits, components and threads."""

import timeit
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from stepmix import StepMix
from threadpoolctl import threadpool_limits

from shiftpair_golden.arrays import Bits
from shiftpair_golden.data.digits import NORMALISED_RASTER
from shiftpair_golden.data.sources import Source
from shiftpair_golden.mixture.em import StructuralEm

_FEW, _MANY = 2, 12


def seconds_per_step(fit: Callable[[int], object]) -> float:
    """The slope between a short fit and a long one, so that neither side pays for its set-up."""

    def best_of_three(steps: int) -> float:
        return min(timeit.repeat(partial(fit, steps), number=1, repeat=3))

    return (best_of_three(_MANY) - best_of_three(_FEW)) / (_MANY - _FEW)


def ours(inputs: Bits, components: int, dtype: type[np.floating], steps: int) -> None:
    em = StructuralEm(share=0.75, tolerance=-np.inf, most_steps=steps, dead_below=0, dtype=dtype)
    em.run(inputs, em.clip(inputs.mean(axis=0)), components, np.random.default_rng(0))


def theirs(inputs: Bits, components: int, dtype: type[np.floating], steps: int) -> None:
    settings = {"abs_tol": 0, "rel_tol": 0, "verbose": 0, "progress_bar": 0, "random_state": 0}
    model = StepMix(components, measurement="binary", max_iter=steps, **settings)
    assert model.fit(inputs.astype(dtype)).n_iter_ == steps


def main() -> None:
    warnings.simplefilter("ignore")
    digits = Source("digits").split(None, seed=0).train
    print(
        "Milliseconds for one step on 1,024 pixels, one thread. StepMix gets its faster float type."
    )
    print(f"{'Digits':>7} {'Components':>11} {'StepMix':>8} {'float32':>15} {'float64':>15}")
    for count, components in ((6_000, 10), (6_000, 36), (24_000, 36), (24_000, 138)):
        inputs = digits[:count].inputs(NORMALISED_RASTER)
        with threadpool_limits(1):
            peer, own = (
                [
                    1000 * seconds_per_step(partial(fit, inputs, components, dtype))
                    for dtype in (np.float32, np.float64)
                ]
                for fit in (theirs, ours)
            )
        cells = " ".join(f"{each:7.1f} ({min(peer) / each:4.1f}x)" for each in own)
        print(f"{count:7,} {components:11} {min(peer):8.1f} {cells}")


if __name__ == "__main__":
    main()
