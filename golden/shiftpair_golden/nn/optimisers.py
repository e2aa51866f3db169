"""Rules that lower a loss. Each changes its parameters in place and yields after every epoch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from shiftpair_golden.arrays import Floats, Integers

Objective = Callable[[Integers], tuple[float, list[Floats]]]
"""The total loss of the chosen samples, and its gradient at each parameter."""


class Optimiser(Protocol):
    @property
    def epochs(self) -> int: ...

    def run(
        self,
        objective: Objective,
        parameters: Sequence[Floats],
        samples: int,
        rng: np.random.Generator,
    ) -> Iterator[float]:
        """Yield the mean loss of each epoch."""


_AXES_MEMORY, _AXES_EVERY = 0.95, 20


class _Axes:
    """The principal axes of the rows and of the columns of a matrix's recent gradients."""

    def __init__(self, matrix: Floats) -> None:
        self._grams = [np.zeros((size, size), matrix.dtype) for size in matrix.shape]
        self._left, self._right = (np.eye(size, dtype=matrix.dtype) for size in matrix.shape)

    def rotated(self, gradient: Floats, mean: Floats, step: int) -> Floats:
        """`mean` is along the axes, and follows them when they turn."""
        for gram, own in zip(self._grams, (gradient, gradient.T), strict=True):
            gram *= _AXES_MEMORY
            gram += own @ own.T
        if step % _AXES_EVERY == 1:
            plain = self.restored(mean)
            self._left, self._right = (np.linalg.eigh(each)[1] for each in self._grams)
            mean[...] = self._left.T @ plain @ self._right
        along: Floats = self._left.T @ gradient @ self._right
        return along

    def restored(self, matrix: Floats) -> Floats:
        plain: Floats = self._left @ matrix @ self._right.T
        return plain


@dataclass(frozen=True, kw_only=True)
class Adam:
    """Kingma and Ba's rule on shuffled batches. The rate warms up, then falls linearly to zero.

    `rates` holds the peak rate of each parameter. Matrices shrink by `weight_decay` times their
    rate at each step (Loshchilov and Hutter, 2019). If `rotated`, they take their steps along the
    axes of their own gradients, which is SOAP (Vyas et al., 2024).
    """

    epochs: int
    rates: Sequence[float | Floats]
    batch: int = 256
    weight_decay: float = 0
    decays: tuple[float, float] = (0.9, 0.995)
    warm_up: int = 100
    rotated: bool = False

    def run(
        self,
        objective: Objective,
        parameters: Sequence[Floats],
        samples: int,
        rng: np.random.Generator,
    ) -> Iterator[float]:
        means = [np.zeros_like(parameter) for parameter in parameters]
        squares = [np.zeros_like(parameter) for parameter in parameters]
        axes = [_Axes(each) if self.rotated and each.ndim == 2 else None for each in parameters]
        fast, slow = self.decays
        batches = -(-samples // self.batch)
        step = 0
        for _ in range(self.epochs):
            total = 0.0
            for chosen in np.array_split(rng.permutation(samples), batches):
                pace = 1 - step / (batches * self.epochs)
                step += 1
                pace *= min(1, step / self.warm_up)
                shrink = pace * self.weight_decay
                # The running sums leave out their factors (1 - decay), which are made up here.
                pace *= (1 - fast) / (1 - fast**step) * ((1 - slow**step) / (1 - slow)) ** 0.5
                value, gradients = objective(chosen)
                total += value
                for parameter, gradient, mean, square, rate, own in zip(
                    parameters, gradients, means, squares, self.rates, axes, strict=True
                ):
                    if own:
                        gradient = own.rotated(gradient, mean, step)
                    mean *= fast
                    mean += gradient
                    square *= slow
                    square += np.square(gradient, out=gradient)
                    change = np.sqrt(square, out=gradient)
                    change += 1e-5
                    np.divide(mean, change, out=change)
                    change *= rate * pace
                    parameter -= own.restored(change) if own else change
                    if shrink and parameter.ndim == 2:
                        parameter *= 1 - rate * shrink
            yield total / samples


@dataclass(frozen=True, kw_only=True)
class Vogl:
    """The paper's rule (Vogl et al., 1988): one step an epoch, with one adaptive rate.

    A step that lowers the loss raises the rate. One that raises the loss by more than `tolerance`
    is taken back, cuts the rate and clears the momentum.
    """

    epochs: int
    rate: float = 0.02
    momentum: float = 0.97
    growth: float = 1.05
    cut: float = 0.7
    tolerance: float = 0.005

    def run(
        self,
        objective: Objective,
        parameters: Sequence[Floats],
        samples: int,
        rng: np.random.Generator,
    ) -> Iterator[float]:
        def whole_set() -> tuple[float, list[Floats]]:
            chunks = np.array_split(np.arange(samples), -(-samples // 1024))
            loss, totals = 0.0, [np.zeros_like(parameter) for parameter in parameters]
            for value, gradients in map(objective, chunks):
                loss += value / samples
                for total, gradient in zip(totals, gradients, strict=True):
                    total += gradient / samples
            return loss, totals

        rate = self.rate
        changes = [np.zeros_like(parameter) for parameter in parameters]
        loss, gradients = whole_set()
        for _ in range(self.epochs):
            before = [parameter.copy() for parameter in parameters]
            for parameter, change, gradient in zip(parameters, changes, gradients, strict=True):
                change *= self.momentum
                change -= rate * gradient
                parameter += change
            new_loss, new_gradients = whole_set()
            if new_loss <= loss * (1 + self.tolerance):
                rate *= self.growth if new_loss < loss else 1
                loss, gradients = new_loss, new_gradients
            else:
                rate *= self.cut
                for parameter, change, old in zip(parameters, changes, before, strict=True):
                    parameter[...] = old
                    change[...] = 0
            yield loss
