"""Giving an integer model its variance and its reject flag."""

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.errors import require
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import ClassHead, DecisionHead, Head, ThermometricHead, ValueHead
from shiftpair_golden.model.integer_model import IntegerModel

DEFAULT_REJECT_PCT = 5


def check_reject_pct(reject_pct: float | None) -> None:
    fits = reject_pct is None or 0 <= reject_pct < 100
    require(fits, f"the share to reject is at least 0 and under 100%, not {reject_pct}")


def with_confidence(
    model: IntegerModel,
    inputs: Array | None,
    *,
    variance: bool | None = None,
    reject_pct: float | None = None,
) -> IntegerModel:
    """The model that rejects what it doubts most, which is `reject_pct` of the samples in `inputs`.

    Three output levels keep almost no variance, so they give it only when asked.
    """
    check_reject_pct(reject_pct)
    head, share = model.head, (DEFAULT_REJECT_PCT if reject_pct is None else reject_pct) / 100
    if isinstance(head, ThermometricHead):
        require(variance is not False or not reject_pct, "--reject-pct needs the variance")
        if not (head.probability_bits > 1 or reject_pct if variance is None else variance):
            return model
        model = _with_head(model, _with_variance(head))
    else:
        require(variance is None, "only an ordinal model has a variance")
        require(not (isinstance(head, ValueHead) and reject_pct), "values have no reject flag")
    head = model.head
    if isinstance(head, ValueHead) or not share:
        return model
    require(inputs is not None, "this network kept no samples to set a limit by. Train it again")
    fields = evaluate(model, np.asarray(inputs))
    if not isinstance(head, ThermometricHead):
        return _with_head(model, rejecting(head, fields["margin"], 100 * share))
    limits = np.quantile(fields["variance"], 1 - share, axis=0, method="lower").tolist()
    quantities = tuple(
        each.model_copy(update={"reject_above": limit})
        for each, limit in zip(head.quantities, limits, strict=True)
    )
    return _with_head(model, head.model_copy(update={"quantities": quantities}))


def rejecting(head: DecisionHead | ClassHead, margins: Array, reject_pct: float) -> Head:
    """The head that rejects the lowest `reject_pct` of these margins."""
    below = int(np.quantile(margins, reject_pct / 100, method="higher")) if reject_pct else 0
    return head.model_copy(update={"reject_below": below})


def _with_variance(head: ThermometricHead) -> ThermometricHead:
    exact = 2 * head.probability_bits * max(head.sizes)
    bits = exact if head.probability_bits == 1 else head.fraction_bits
    bits = min(bits, head.most_variance_bits)
    return ThermometricHead(
        probability_bits=head.probability_bits,
        fraction_bits=min(head.fraction_bits, bits),
        quantities=head.quantities,
        variance_bits=bits,
    )


def _with_head(model: IntegerModel, head: Head) -> IntegerModel:
    return IntegerModel(input=model.input, layers=model.layers, head=head)
