"""Hassibi and Stork's optimal brain surgeon (1993): a weight is moved, and the others make up.

With the inverse curvature C, moving weight i by d raises the loss by `d^2 / (2 C_ii)`, if the
others move by `d C_i / C_ii`.
"""

from functools import cache

import numpy as np

from shiftpair_golden.arrays import Floats, Integers


def damped(curvature: Floats, damping: float) -> Floats:
    own = curvature.diagonal()
    found: Floats = curvature + np.diag(damping * (own + 0.01 * own.mean()) + 1e-8)
    return found


def outer_mean(gradients: Floats) -> Floats:
    """The curvature of a mean loss, from its (parameters, samples) gradients."""
    products: Floats = np.asarray(gradients @ gradients.T, np.float64) / gradients.shape[1]
    return products


class Block:
    """The parameters at `places` of `values`, which can make up for each other."""

    def __init__(self, values: Floats, places: Integers, curvature: Floats) -> None:
        self._values, self.places, self._inverse = values, places, np.linalg.inv(curvature)

    def rises(self, at: Integers | slice | int, wanted: Floats | float) -> Floats:
        change = self._values[self.places[at]] - wanted
        rises: Floats = np.square(change) / (2 * self._inverse.diagonal()[at].clip(1e-12))
        return rises

    def move(self, at: int, value: float) -> None:
        """It then stays there."""
        inverse = self._inverse
        column = inverse[:, at] / inverse[at, at]
        self._values[self.places] += (value - self._values[self.places[at]]) * column
        self._values[self.places[at]] = value
        inverse -= np.outer(column, inverse[at])
        inverse[at], inverse[:, at] = 0, 0

    def round(self, at: int, price: float, max_terms: int, *, may_vanish: bool) -> None:
        """To a shift pair in its octave. Each term must be worth its `price`."""
        value = float(self._values[self.places[at]])
        sizes, terms = _octave(max_terms)[:, 1 - may_vanish :]
        choices = np.copysign(np.ldexp(sizes, np.frexp(value)[1] - 1), value)
        self.move(at, choices[np.argmin(self.rises(at, choices) + price * terms)])


@cache
def _octave(max_terms: int) -> Floats:
    pairs = [1.125, 1.25, 1.5, 1.75, 1.875] if max_terms > 1 else []
    return np.array([[0, 1, 2, *pairs], [0, 1, 1, *[2] * len(pairs)]], float)
