"""A mixture as the density of normal data, and the integer model that it becomes."""

import math
from functools import cache

import numpy as np

from shiftpair_golden.archive import optional
from shiftpair_golden.arrays import Array, Floats, float_chunks
from shiftpair_golden.data.fences import fence_inputs
from shiftpair_golden.errors import listed
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.model.heads import AnomalyHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import Codebook, window_codebook
from shiftpair_golden.nn.sigmoid import logit
from shiftpair_golden.options.export import AnomalyExport
from shiftpair_golden.tasks.anomaly import Anomalies
from shiftpair_golden.tasks.task import Calibration, HeldOut
from shiftpair_golden.training.trained import Trained

_LOWEST = -2
UNIT = math.ldexp(1, _LOWEST)
FENCE_COST = 4096
"""In nats, as are the codebook's other weights. It dwarfs the score of any normal sample."""
_COSTS = (1, 2, 3, 5, 8, 12, FENCE_COST)


def whole_window() -> Codebook:
    return window_codebook(_LOWEST, 15)


@cache
def _codebook() -> Codebook:
    """One for all data, since log odds have no scale of their own."""
    window = whole_window()
    codes = window.nearest(np.array([0, *_COSTS, *np.negative(_COSTS)], float))
    return Codebook(lowest=_LOWEST, code_bits=4, pairs=window.pairs[codes])


def costs(mixture: Mixture, form: InputFormat) -> tuple[Floats, Floats]:
    """The weights and biases that give -log(w_m F(x | m)), plus the cost of each fence crossed.

    The background cancels between components, but not against a limit, so it is part of each.
    """
    weights = -mixture.log_odds - logit(mixture.background)[:, None]
    bias = -mixture.bias - mixture.log_background(np.zeros(form.size))
    return with_fences(weights, bias, form)


def with_fences(weights: Floats, bias: Floats, form: InputFormat) -> tuple[Floats, Floats]:
    """Changes both in place. Within the fences, each sum stays as it was."""
    below, above = fence_inputs(form)
    bias += (weights[below] + FENCE_COST).sum(axis=0)
    weights[below], weights[above] = -FENCE_COST, FENCE_COST
    return weights, bias


def cost_model(mixture: Mixture, form: InputFormat, size: int) -> IntegerModel:
    """With no limit yet. Components are repeated to make up the `size`, which changes no score."""
    (weights, bias), book = costs(mixture, form), _codebook()
    bias += mixture.rounding_error(weights, book.round(weights))
    units = np.arange(size) % len(mixture)
    layer = Layer(
        codebook=book,
        weight_codes=book.nearest(weights[:, units]),
        bias=np.rint(bias[units] / UNIT).astype(np.int64),
        activation=None,
    )
    return IntegerModel(input=form, layers=(layer,), head=AnomalyHead(size=size))


class TrainedDensity(Trained):
    """`held_out` has the normal samples' sorted scores, from integer models that lacked them.

    The core has `size` components. The `steady` columns never changed. Training for area
    leaves a pruned layer, `thinned`, which takes the mixture's place.
    """

    format_name = "a shiftpair density"

    input: InputFormat
    mixture: Mixture
    size: int
    held_out: HeldOut
    steady: tuple[str, ...]
    thinned: Layer | None = optional(None)

    @property
    def is_coarse(self) -> bool:
        return False

    def notes(self, *, refitted: bool) -> list[str]:
        found = [f"the limit is set on {len(self.held_out.scores):,} samples, each held out once"]
        if self.steady:
            found.append(f"another value is an alarm in what never changes: {listed(self.steady)}")
        whole = self.input.raw.whole if self.input.raw else ()
        if refitted and len(whole) < len(self.input.columns):
            found.append("the inputs' thresholds are new too: take the header with the weights")
        return found

    def export(self, options: AnomalyExport) -> IntegerModel:
        layer = self.thinned or cost_model(self.mixture, self.input, self.size).layers[0]
        task = Anomalies(AnomalyHead(size=self.size))
        calibration = Calibration(None, UNIT, self.held_out)
        return task.export(self.input, (layer,), calibration, options)

    def float_stages(self, model: IntegerModel, test_inputs: Array) -> dict[str, Array]:
        (weights, bias), task = costs(self.mixture, self.input), self.task(model)
        if self.thinned:
            weights, bias = UNIT * self.thinned.weights, UNIT * self.thinned.bias
        sums = (chunk @ weights + bias for chunk in float_chunks(test_inputs, np.float64))
        return {"float": np.concatenate(list(map(task.float_answers, sums)))}
