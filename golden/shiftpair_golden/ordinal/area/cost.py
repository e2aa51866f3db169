"""What a network costs when unrolled, in look-up tables of four inputs."""

from itertools import pairwise

import numpy as np

from shiftpair_golden.arrays import Bits, Floats
from shiftpair_golden.nn.network import Network

TERM_LUTS = 7
"""An adder, before the widths of the codes are known. A unit's bias costs about the same."""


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


def rough_luts(network: Network) -> float:
    """Before rounding, every weight counts as one term."""
    return TERM_LUTS * float(sum(each.sum() for each in live_weights(network)))


def terms_in(weights: Floats) -> Floats:
    """For weights that are shift pairs: 0, 1 or 2."""
    fraction, _ = np.frexp(np.abs(weights))
    terms: Floats = (fraction > 0) * 1.0 + (fraction > 0.5)
    return terms


def luts(network: Network, bits: list[Floats]) -> float:
    """For rounded weights, where `bits` holds the width of each layer's inputs.

    A unit with n terms has n adders, since one adds its bias.
    """
    layers = zip(network.weights, live_weights(network), bits, strict=True)
    return float(sum((terms_in(w) * live).sum(axis=1) @ (width + 1) for w, live, width in layers))
