"""The rows of the paper's table."""

import math
from collections import Counter

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.mixture.features import binary, log_posteriors
from shiftpair_golden.mixture.structural import Mixture


def measure(
    mixture: Mixture, classifier: Mixture, threshold: float, inputs: Array, classes: Integers
) -> dict[str, float]:
    """Means over the samples, in floating point. Entropies are minus the log-likelihoods, in bits.

    The `by_maximum` figures take the greatest score for the log of the sum, as the hardware does.
    """
    totals: Counter[str] = Counter()
    start = 0
    for chunk, scores in mixture.score_chunks(inputs):
        truth, start = classes[start : start + len(chunk)], start + len(chunk)
        features = binary(scores, threshold)
        by_maximum = scores >= scores.max(axis=1, keepdims=True) + math.log(threshold)
        per_sample = {
            "features_on": features.sum(axis=1),
            "largest_posterior": np.exp(log_posteriors(scores).max(axis=1)),
            "feature_log_likelihood": np.full(len(chunk), classifier.log_likelihood(features)),
            "error_pct": 100 * (mixture.class_posteriors(scores).argmax(axis=1) != truth),
            "best_component_error_pct": 100 * (mixture.classes[scores.argmax(axis=1)] != truth),
            "feature_error_pct": 100 * (classifier.decide(features) != truth),
            "feature_error_by_maximum_pct": 100 * (classifier.decide(by_maximum) != truth),
            "features_changed_by_maximum_pct": 100 * (features != by_maximum).any(axis=1),
        }
        totals.update({name: values.sum() for name, values in per_sample.items()})
    means = {name: float(total / len(inputs)) for name, total in totals.items()}
    likelihood = mixture.log_likelihood(inputs)
    return means | {
        "components": len(mixture),
        "parameters": int(mixture.used.sum()),
        "parameters_pct": 100 * float(mixture.used.mean()),
        "log_likelihood": likelihood,
        "entropy_bits": -likelihood / math.log(2),
        "feature_entropy_bits": -means["feature_log_likelihood"] / math.log(2),
    }
