"""The losses of Costa's thermometric outputs. Each is a total over the samples, not a mean."""

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.model.layout import Layout
from shiftpair_golden.nn.losses import Loss, Measured
from shiftpair_golden.nn.sigmoid import on_levels, sigmoid
from shiftpair_golden.tasks.thermometric_code import ThermometricCode, nested_sum


def _entropy(sums: Floats, smooth: Floats, above: Array, cared: Array) -> Measured:
    """`above` and `cared` are the chances that the truth is above each level, and reaches it."""
    terms = (np.maximum(sums, 0) + np.log1p(np.exp(-np.abs(sums)))) * cared - sums * above
    return Measured(float(terms.sum()), smooth * cared - above)


def log_odds_start(code: ThermometricCode, truth: Floats) -> Floats:
    """The biases at which each output is the frequency of its target."""
    targets, cared = code.targets(code.nearest(truth).astype(np.int16))
    ones, zeros = targets.sum(axis=0), (cared & ~targets).sum(axis=0)
    odds: Floats = np.log((ones + 1) / (zeros + 1))
    return odds


class EntropicLoss:
    """Minus the log of section 3.2's likelihood. Targets are each quantity's level index."""

    def __init__(self, code: ThermometricCode) -> None:
        self._code = code

    def __call__(self, sums: Floats, indices: Array) -> Measured:
        return _entropy(sums, sigmoid(sums), *self._code.targets(indices))


class Decoder:
    """Eq. (4) as a layer that can be trained through, with the levels as its parameters.

    Steps are kept as logarithms, so that levels cannot cross. `fixed` levels are no parameters.
    """

    def __init__(
        self, code: ThermometricCode, dtype: np.dtype[np.floating], *, fixed: bool = False
    ) -> None:
        self._layout = code.layout
        self._first = np.array([levels[0] for levels in code.levels], dtype)
        self._log_steps = np.log(np.concatenate([np.diff(v) for v in code.levels])).astype(dtype)
        self.parameters: list[Floats] = [] if fixed else [self._first, self._log_steps]

    def code(self) -> ThermometricCode:
        """The levels as they stand."""
        steps = np.split(np.exp(self._log_steps.astype(np.float64)), self._layout.starts[1:])
        levels = (np.cumsum([first, *rest]) for first, rest in zip(self._first, steps, strict=True))
        return ThermometricCode(levels=tuple(levels))

    def then(self, error: Loss, output_levels: int | None, entropic: float = 0) -> Loss:
        """The loss that decodes outputs of `output_levels` levels and gives `error` the means.

        An `entropic` weight adds section 3.2's loss, which keeps the outputs true probabilities,
        and so the variance useful. It does not move the levels.
        """

        def loss(sums: Floats, targets: Array) -> Measured:
            smooth = sigmoid(sums)
            outputs, steps = on_levels(smooth, output_levels), np.exp(self._log_steps)
            totals, brackets = nested_sum(self._layout, outputs, steps)
            value, of_means, _ = error(totals + self._first, targets)
            reaching, of_steps = _carried_up(self._layout, outputs, of_means)
            gradient = reaching * brackets * smooth * (1 - smooth)
            if entropic:
                entropy = _entropy(sums, smooth, *self._shares(targets, steps))
                value, gradient = value + entropic * entropy.value, gradient + entropic * entropy[1]
            of_levels = (of_means.sum(axis=0), of_steps * steps) if self.parameters else ()
            return Measured(value, gradient, of_levels)

        return loss

    def _shares(self, truth: Floats, steps: Floats) -> tuple[Floats, Floats]:
        """A value between two levels is shared between them, so that eq. (4) gives it back."""
        layout = self._layout
        below = np.cumsum(steps) - steps
        below += (self._first - below[layout.starts])[layout.owner]
        above = ((truth.T[layout.owner] - below[:, None]) / steps[:, None]).clip(0, 1)
        cared = np.empty_like(above)
        cared[1:] = above[:-1]
        cared[layout.starts] = 1
        return above.T, cared.T


def _carried_up(layout: Layout, outputs: Floats, of_means: Floats) -> tuple[Floats, Floats]:
    """The gradient that reaches each output's product, and the gradient at each step."""
    if len(layout.sizes) == 1:
        # The usual case. Picking its rows by index would take half of a training step.
        chain = np.cumprod(np.concatenate([of_means.T, outputs.T]), axis=0)
        return chain[:-1].T, chain[1:].sum(axis=1)
    carried = of_means.T.copy()
    reaching = np.empty(outputs.T.shape, carried.dtype)
    of_steps = np.empty(len(reaching), carried.dtype)
    for columns, quantities in layout.ranks:
        reaching[columns] = here = carried[quantities]
        carried[quantities] = onward = here * outputs.T[columns]
        of_steps[columns] = onward.sum(axis=1)
    return reaching.T, of_steps
