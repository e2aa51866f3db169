"""Times exact evaluation on one thread, and Verilog generation, for a project's model."""

import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from shiftpair.project import MODEL, VECTORS
from shiftpair_golden.data.loading import load_samples
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.generate import CoreOptions, generate


def median_seconds(work: Callable[[], object]) -> float:
    return float(np.median(timeit.repeat(work, number=1, repeat=5)))


def main(folder: Path) -> None:
    model = IntegerModel.load(folder / MODEL)
    pixels = load_samples(folder / VECTORS).inputs(model.input)
    for count in (1_000, 10_000, 100_000):
        inputs = np.resize(pixels, (count, pixels.shape[1]))
        with threadpool_limits(1):
            seconds = median_seconds(partial(evaluate, model, inputs))
        print(f"Exact evaluation of {count:>7,} samples: {count / seconds:>9,.0f} a second")
    for lanes in (8, 64, 256):
        seconds = median_seconds(partial(generate, model, CoreOptions(lanes=lanes)))
        print(f"Verilog for {lanes:>3} lanes: {seconds:.1f} s")


if __name__ == "__main__":
    typer.run(main)
