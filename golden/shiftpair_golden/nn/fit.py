"""The training loop: a network, a loss and an optimiser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.nn.losses import Loss
from shiftpair_golden.nn.network import FLOAT, Network, Penalty, Precision
from shiftpair_golden.nn.optimisers import Optimiser
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.threads import one_thread

_NOISE_ROWS = 4_096


class Batches(Protocol):
    """An array of inputs, or anything that can make the chosen rows of one."""

    def __len__(self) -> int: ...

    def __getitem__(self, chosen: Integers, /) -> Array: ...


class Noisy:
    """Stands for `inputs`. Each draw adds normal noise of these `deviations`."""

    def __init__(self, inputs: Array, deviations: Floats, rng: np.random.Generator) -> None:
        self._inputs, self._rng = inputs, rng
        # Fresh noise for each batch would take longer than the step itself.
        self._noise = deviations * rng.standard_normal((_NOISE_ROWS, len(deviations)), np.float32)

    def __len__(self) -> int:
        return len(self._inputs)

    def __getitem__(self, chosen: Integers) -> Floats:
        noisy: Floats = self._noise[self._rng.integers(_NOISE_ROWS, size=len(chosen))]
        noisy += self._inputs[chosen]
        return noisy


@dataclass(frozen=True)
class EarlyStopping:
    """`loss` judges the network. A run ends after `patience` epochs with no new best."""

    loss: Callable[[], float]
    patience: int


@one_thread
def fit(
    network: Network,
    inputs: Batches,
    targets: Array,
    *,
    loss: Loss,
    optimiser: Optimiser,
    rng: np.random.Generator,
    precision: Precision = FLOAT,
    penalty: Penalty | None = None,
    loss_parameters: Sequence[Floats] = (),
    between_epochs: Callable[[float], None] = lambda done: None,
    validation: EarlyStopping | None = None,
    task: str = "Training",
    progress: Progress = silent,
) -> list[float]:
    """Train `network` and `loss_parameters` in place. Returns the mean loss of each epoch.

    `between_epochs` gets the share of the epochs done, before the first and after each. With
    `validation`, the losses are its own, and the parameters are left as the best epoch had them.
    """

    def objective(chosen: Integers) -> tuple[float, list[Floats]]:
        passes = network.forward(inputs[chosen], precision, training=True)
        value, gradient, of_loss = loss(passes[-1].outputs, np.asfortranarray(targets[chosen]))
        return value, [*network.backward(passes, gradient, penalty), *of_loss]

    history: list[float] = []
    parameters = [*network.parameters, *loss_parameters]
    norms = [layer.norm for layer in network.layers if layer.norm]
    state = [*parameters, *(each for norm in norms for each in (norm.mean, norm.variance))]
    between_epochs(0)
    progress(task, 0, optimiser.epochs)
    best, kept = 0, []
    for epoch, value in enumerate(optimiser.run(objective, parameters, len(inputs), rng)):
        history.append(validation.loss() if validation else value)
        if validation and history[-1] <= history[best]:
            best, kept = epoch, [each.copy() for each in state]
        if validation and epoch - best >= validation.patience:
            progress(task, optimiser.epochs, optimiser.epochs)
            break
        between_epochs(len(history) / optimiser.epochs)
        progress(task, len(history), optimiser.epochs)
    for each, saved in zip(state, kept, strict=False):
        each[...] = saved
    return history
