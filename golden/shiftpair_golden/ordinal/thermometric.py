"""Section 3.2: the probabilities of a quantity's levels, from its thermometric outputs."""

import numpy as np

from shiftpair_golden.arrays import Floats, Integers


def level_probabilities(outputs: Floats) -> Floats:
    """P(z = v_j) for one quantity: (samples, n + 1) from its (samples, n) outputs."""
    reached = np.cumprod(np.pad(outputs, ((0, 0), (1, 0)), constant_values=1), axis=1)
    probabilities: Floats = reached * (1 - np.pad(outputs, ((0, 0), (0, 1))))
    return probabilities


def most_probable_level(outputs: Floats) -> tuple[Integers, Integers]:
    """The likeliest level of one quantity, and how many outputs it took to be sure.

    A sample's outputs are read only until the best level so far outweighs all levels above it.
    A tie goes to the lower level.
    """
    samples, size = outputs.shape
    winner, used = np.zeros(samples, np.intp), np.zeros(samples, np.intp)
    best, above = np.zeros(samples), np.ones(samples)
    undecided = np.arange(samples)
    for level in range(size):
        output = outputs[undecided, level]
        here = (1 - output) * above[undecided]
        above[undecided] *= output
        used[undecided] += 1
        winner[undecided[here > best[undecided]]] = level
        best[undecided] = np.maximum(best[undecided], here)
        undecided = undecided[best[undecided] <= above[undecided]]
    winner[undecided[above[undecided] > best[undecided]]] = size
    return winner, used
