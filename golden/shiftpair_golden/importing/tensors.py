"""What a reader makes of a file: one tensor for each operator, before any are fused into layers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.importing.functions import Function, Span
from shiftpair_golden.model.connections import Operation, TensorShape, Window
from shiftpair_golden.model.integer_model import check_weights

POINT = Window(kernel=(1, 1))


class Term(NamedTuple):
    """What a layer with these (inputs, units) `weights` makes of the `source`.

    Sparse weights are wiring: they only pick, scale and add values, and seldom need a layer.
    """

    source: Tensor
    weights: Any
    window: Window = POINT
    operation: Operation = "full"

    @property
    def is_wiring(self) -> bool:
        return bool(sparse.issparse(self.weights))

    @property
    def is_wiring_or_pool(self) -> bool:
        return self.is_wiring or self.operation.endswith("pool")

    @property
    def is_pointwise(self) -> bool:
        return self.window == POINT and self.operation == "full"

    @property
    def is_padded(self) -> bool:
        return any(map(any, self.window.padding))

    @property
    def gains(self) -> Floats | None:
        """If it only scales each channel."""
        inputs, units = self.weights.shape
        if not (self.is_wiring and self.is_pointwise and inputs == units):
            return None
        gains: Floats = self.weights.diagonal()
        return gains if np.count_nonzero(gains) == self.weights.count_nonzero() else None

    @property
    def table(self) -> Floats:
        check_weights(self.weights.shape[0] * self.weights.shape[1])
        return np.asarray(self.weights.toarray() if self.is_wiring else self.weights)

    @property
    def by_tap(self) -> Floats:
        """(taps, the source's channels, units), of a full operation."""
        return self.table.reshape(self.window.taps, -1, self.weights.shape[1])

    def response(self, channels: Floats) -> Floats:
        """To a source that has these values at every position, away from any padding."""
        if self.operation == "full":
            return np.asarray(np.tile(channels, self.window.taps) @ self.weights)
        terms = self.window.taps if self.operation == "sum pool" else 1
        return np.asarray(terms * channels * self.weights.sum(axis=0))

    def scaled(self, gains: Floats) -> Term:
        return self._replace(weights=self.weights @ diagonal(gains))

    def as_full(self) -> Term:
        """The same sums, from weights for every channel. A maximum has no such form."""
        if self.operation == "full":
            return self
        units = self.weights.shape[1]
        check_weights(self.window.taps * units * units)
        taps = np.broadcast_to(self.weights, (self.window.taps, units))
        weights = (taps[:, :, None] * np.eye(units)).reshape(-1, units)
        return self._replace(weights=weights, operation="full")


@dataclass(eq=False)
class Tensor:
    """`function(sum of terms + bias)`, within the `span` that a quantised file states.

    The input has no terms. `number` keeps the order of the file's operators.
    """

    shape: TensorShape
    terms: list[Term]
    bias: Floats
    function: Function | None = None
    span: Span | None = None
    number: int = field(default_factory=count().__next__)

    @classmethod
    def input(cls, shape: TensorShape) -> Tensor:
        return cls(shape, [], np.zeros(shape.channels))

    def passed_on(self, function: Function | None = None) -> Tensor:
        """A new tensor, which is a function of this one."""
        ones = np.ones(self.shape.channels)
        return Tensor(self.shape, [Term(self, diagonal(ones))], 0 * ones, function)

    @property
    def gains(self) -> Floats | None:
        """If it is element-wise in one other tensor."""
        return self.terms[0].gains if len(self.terms) == 1 else None

    @property
    def levels(self) -> Floats | None:
        """If it is rounded."""
        return self.function.levels if self.function else None

    @property
    def is_linear(self) -> bool:
        return bool(self.terms) and self.function is None


def diagonal(gains: Floats) -> Any:
    return sparse.diags_array(gains.astype(float), format="csr")


def wiring(picks: Array, gains: Floats, inputs: int) -> Any:
    """Unit u is `gains[u]` times input `picks[u]`, or 0 where that is -1."""
    units = np.flatnonzero(picks >= 0)
    return sparse.csr_array((gains[units], (picks[units], units)), (inputs, len(picks)))


def in_order(*outputs: Tensor) -> list[Tensor]:
    """All that the outputs need, each after its sources. The input comes first."""
    done: dict[Tensor, None] = {}
    waiting = list(outputs)
    while waiting:
        needed = [term.source for term in waiting[-1].terms if term.source not in done]
        if needed:
            waiting.append(min(needed, key=lambda each: each.number))
        else:
            done[waiting.pop()] = None
    return list(done)


def readers_in(tensors: Iterable[Tensor]) -> Counter[Tensor]:
    return Counter(term.source for tensor in tensors for term in tensor.terms)


def copied(output: Tensor, stand_ins: dict[Tensor, Tensor]) -> Tensor:
    """A copy of all that `output` needs, which may be changed freely."""
    copies = dict(stand_ins)
    for tensor in in_order(output):
        terms = [term._replace(source=copies[term.source]) for term in tensor.terms]
        copies.setdefault(tensor, replace(tensor, terms=terms))
    return copies[output]
