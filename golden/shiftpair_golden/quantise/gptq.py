"""Frantar and Alistarh's GPTQ (2022): inputs take their turn to have their weights rounded, and
those still to come make up for the error.

Units that share inputs are a group. Weights are (groups, inputs, their units), and a covariance is
(groups, inputs, inputs), or one for all groups.
"""

import numpy as np

from shiftpair_golden.arrays import Floats
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nn.layers import FloatLayer

_DAMPING = 0.003
_STILL = 1e-12  # the variance of an input that never moves
_BLOCK = 64
_NEIGHBOURS = 0.9
_SQUARED_MEAN = 0.5  # of the variance; for a ReLU of a normal sum it is 0.47


def grouped(layer: FloatLayer, table: Floats) -> Floats:
    """From (inputs, units) to (groups, inputs, their units), as a view."""
    return table[None] if layer.operation == "full" else table.T[..., None]


def usual_moments(layer: FloatLayer) -> Floats:
    """In place of a covariance, with no data: neighbours are alike, and inputs share a mean."""
    kernel = layer.window.kernel if layer.window and not layer.pools else (1, 1)
    rows, columns = (_NEIGHBOURS ** abs(at - at[:, None]) for at in map(np.arange, kernel))
    taps = np.kron(rows, columns)
    moments: Floats = np.kron(taps, np.eye(layer.inputs // len(taps)))[None] + _SQUARED_MEAN
    return moments


def damped_inverse(covariance: Floats) -> Floats:
    damping = _DAMPING * covariance.diagonal(axis1=1, axis2=2).mean(axis=1)
    damping = np.where(damping > _STILL, damping, 1)[:, None, None]
    return np.linalg.inv(covariance + damping * np.eye(covariance.shape[1]))


def gptq(weights: Floats, covariance: Floats, codebook: Codebook) -> Floats:
    """The rounded weights. The inputs that vary most go first."""
    order = np.argsort(-covariance.diagonal(axis1=1, axis2=2).sum(axis=0), kind="stable")
    rounded = np.empty(weights.shape)
    rounded[:, order] = _in_turn(weights[:, order], covariance[:, order][..., order], codebook)
    return rounded


def _in_turn(weights: Floats, covariance: Floats, codebook: Codebook) -> Floats:
    inverse, inputs = damped_inverse(covariance), weights.shape[1]
    spread = np.linalg.cholesky((inverse + inverse.mT) / 2)
    spread /= spread.diagonal(axis1=1, axis2=2)[:, None].copy()
    rounded, errors = weights.astype(float), np.zeros(weights.shape)
    for start in range(0, inputs, _BLOCK):
        block = slice(start, start + _BLOCK)
        rounded[:, block] -= spread[:, block, :start] @ errors[:, :start]
        for row in range(start, min(start + _BLOCK, inputs)):
            wanted = (
                rounded[:, row] - (spread[:, row, None, start:row] @ errors[:, start:row])[:, 0]
            )
            rounded[:, row] = codebook.round(wanted)
            errors[:, row] = wanted - rounded[:, row]
    return rounded
