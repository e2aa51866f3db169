"""A smooth stand-in for the count of wrong bits."""

from dataclasses import dataclass

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.nist.karhunen_loeve import KarhunenLoeve
from shiftpair_golden.nn.losses import Measured


@dataclass(frozen=True)
class PixelError:
    """Squared error between rebuilt images whose threshold is a tanh `softness` wide.

    Unlike the error of the coefficients, it ignores what cannot flip a pixel.
    """

    transform: KarhunenLoeve
    softness: float = 0.2

    def __call__(self, estimates: Floats, truth: Floats) -> Measured:
        ours, true = self._soft_image(estimates), self._soft_image(truth)
        error = np.subtract(ours, true, out=true)
        value = float(np.vdot(error, error)) * self.softness / 2
        np.square(ours, out=ours)
        error *= np.subtract(1, ours, out=ours)
        return Measured(value, (self.transform.basis.T @ error.T).T)

    def _soft_image(self, coefficients: Floats) -> Floats:
        margin = self.transform.margin(coefficients)
        margin *= 1 / self.softness
        return np.tanh(margin, out=margin)
