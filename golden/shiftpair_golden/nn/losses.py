"""Losses on a network's last sums. Each is a total over the samples, not a mean."""

from typing import NamedTuple, Protocol

import numpy as np

from shiftpair_golden.arrays import Array, Floats

_NEGLIGIBLE = -60  # far below float64's precision beside 1, and above float32's denormal numbers
FAINT = -20  # shares below this, as logarithms, would make denormal gradients, which are slow


class Measured(NamedTuple):
    """A loss, its gradient at its input, and its gradients at the loss's own parameters."""

    value: float
    gradient: Floats
    of_parameters: tuple[Floats, ...] = ()


class Loss(Protocol):
    def __call__(self, sums: Floats, targets: Array, /) -> Measured: ...


def squared_error(estimates: Floats, targets: Floats) -> Measured:
    """Half the sum of squares."""
    error = estimates - targets
    return Measured(float(np.square(error).sum()) / 2, error)


def absolute_error(estimates: Floats, targets: Floats, softness: float = 0.03) -> Measured:
    """The sum of the errors' sizes, rounded off within about `softness` of 0."""
    error = estimates - targets
    size = np.hypot(error, softness)
    return Measured(float(size.sum()), error / size)


def log_sum_exp(scores: Floats, faintest: float = _NEGLIGIBLE) -> tuple[Floats, Floats]:
    """Each row's log of the sum of exponentials, and each entry's share of that sum."""
    top = scores.max(axis=1, keepdims=True)
    shares = np.exp(np.maximum(scores - top, faintest))
    total = shares.sum(axis=1, keepdims=True)
    shares /= total
    return (top + np.log(total))[:, 0], shares


def cross_entropy(scores: Floats, classes: Array) -> Measured:
    """Minus the log of the true classes' softmax."""
    evidence, gradient = log_sum_exp(scores, FAINT)
    true = np.arange(len(scores)), classes
    gradient[true] -= 1
    return Measured(float((evidence - scores[true]).sum()), gradient)
