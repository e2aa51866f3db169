"""Distillation: a large network labels made-up rows near the real ones.

From few real rows a small network learns far less than a large one, unless it is taught this way.
"""

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.input_format import InputFormat, Scaled
from shiftpair_golden.training.trained import TrainedNetwork

_LEAST_NOISE, _PROBES = 0.1, 500


def taught_rows(
    teacher: TrainedNetwork, rows: Dataset, count: int, rng: np.random.Generator
) -> Dataset:
    """Classes are drawn from the teacher's softmax, so that the pupil's odds stay true."""
    noise = bandwidth(teacher.calibration)
    made = _jittered(rows[np.arange(count) % len(rows)], teacher.input, noise, rng)
    scores = teacher.network(made.inputs(teacher.input))
    classes = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    relabelled = made.relabelled(teacher.label_names)
    return relabelled.model_copy(update={"truth": classes[:, None].astype(float)})


def bandwidth(inputs: Array) -> float:
    """The noise that reaches a typical row's nearest neighbour, in each input's deviations."""
    # SciPy is slow to load, and every step imports this module.
    from scipy.spatial.distance import cdist

    deviations = inputs.std(axis=0)
    varying = inputs[:, deviations > 0] / deviations[deviations > 0]
    squares = cdist(varying[:_PROBES], varying, "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    gap = np.sqrt(np.median(squares.min(axis=1)) / max(1, varying.shape[1]))
    return max(_LEAST_NOISE, float(gap))


def _jittered(rows: Dataset, form: InputFormat, noise: float, rng: np.random.Generator) -> Dataset:
    """The noise is added to the codes, so that it suits a skewed column too."""
    columns = rows.named_columns
    for rule in form.columns:
        if isinstance(rule, Scaled):
            codes = np.interp(columns[rule.name], rule.knots, rule.codes)
            codes += rng.normal(0, noise * codes.std(), len(codes))
            columns[rule.name] = np.interp(codes, rule.codes, rule.knots)
    return rows.model_copy(update={"values": np.stack(list(columns.values()), axis=1)})
