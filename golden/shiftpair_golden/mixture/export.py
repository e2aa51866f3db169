"""A mixture's scores are affine in its binary inputs, so a mixture is one dense layer."""

import math

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.model.activations import NearBest
from shiftpair_golden.model.heads import DecisionHead
from shiftpair_golden.model.integer_model import Layer
from shiftpair_golden.model.shift_pairs import Codebook


def score_layer(mixture: Mixture, codebook: Codebook, threshold: float | None = None) -> Layer:
    """Sums are the scores in units of 2^lowest, less one constant.

    With a `threshold`, codes are the binary features. The greatest score stands in for the log of
    the sum over all components, which it nearly equals when one posterior is close to 1.
    """
    unit = math.ldexp(1, codebook.lowest)
    bias = mixture.bias + mixture.rounding_error(mixture.log_odds, codebook.round(mixture.log_odds))
    return Layer(
        codebook=codebook,
        weight_codes=codebook.nearest(mixture.log_odds),
        bias=np.rint((bias - np.median(bias)) / unit).astype(np.int64),
        activation=None if threshold is None else NearBest(gap=int(-math.log(threshold) / unit)),
    )


def decision_head(labels: Array, classes: Integers, features: bool = False) -> DecisionHead:
    return DecisionHead(
        labels=tuple(map(str, labels)),
        classes=tuple(classes.tolist()),
        reject_below=0,
        features=features,
    )
