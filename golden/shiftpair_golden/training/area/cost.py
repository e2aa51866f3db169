"""What a network costs when unrolled, in look-up tables of four inputs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Bits, Floats
from shiftpair_golden.nn.network import Network

_PER_LUTS = 1_000
USUAL_TERM_LUTS = 7
"""An adder, before the widths of the codes are known."""


class Prices(NamedTuple):
    """The rise in the loss that one `lut` is worth, and what `chance` would gain from a weight."""

    lut: float
    chance: float

    @classmethod
    def of(cls, area: float, rows: int, *, noisy: bool = False) -> Prices:
        """By Schwarz's criterion or, where `noisy` inputs guard against chance too, by Akaike's."""
        return cls(area / _PER_LUTS, (1 if noisy else float(np.log(rows)) / 2) / rows)

    def weight(self, luts: float = USUAL_TERM_LUTS) -> float:
        return self.lut * luts + self.chance


def term_luts(bits: int) -> float:
    """An adder for an input of so many bits."""
    return bits + 1


def unit_luts(bits: int) -> float:
    """The adder of a bias, and the clamp of a code of so many bits."""
    return 2 * bits + 4


def live_units(network: Network) -> list[Bits]:
    """The inputs, hidden units and scores that lie on a path from an input to a score."""
    fed = [np.ones(network.sizes[0], bool)]
    for weights in network.weights:
        fed.append((weights[fed[-1]] != 0).any(axis=0))
    live = [np.ones(network.sizes[-1], bool)]
    for weights, reached in zip(network.weights[::-1], fed[-2::-1], strict=True):
        live.insert(0, reached & (weights[:, live[0]] != 0).any(axis=1))
    return live


def live_weights(network: Network) -> list[Bits]:
    ends = zip(network.weights, pairwise(live_units(network)), strict=True)
    return [(weights != 0) & np.outer(*sides) for weights, sides in ends]


def savings_in_terms(network: Network) -> list[Floats]:
    """A weight's own adder, and its share of those of the unit that it reads."""
    live = live_weights(network)
    shares = [a.sum(axis=0) / b.sum(axis=1).clip(1) ** 2 for a, b in pairwise(live)]
    return [
        1.0 + 0 * live[0],
        *(1 + share[:, None] + 0 * b for share, b in zip(shares, live[1:], strict=True)),
    ]


def terms_in(weights: Floats) -> Floats:
    """For weights that are shift pairs: 0, 1 or 2."""
    fraction, _ = np.frexp(np.abs(weights))
    terms: Floats = (fraction > 0) * 1.0 + (fraction > 0.5)
    return terms


def luts(network: Network, bits: Sequence[int]) -> float:
    """For rounded weights, where `bits` holds the width of each layer's inputs."""
    layers = zip(network.weights, live_weights(network), bits, strict=True)
    units = zip(live_units(network)[1:], bits[1:], strict=False)
    adders = sum((terms_in(w) * live).sum() * term_luts(width) for w, live, width in layers)
    return float(adders + sum(live.sum() * unit_luts(width) for live, width in units))
