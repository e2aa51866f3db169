"""What training a mixture leaves behind, and the integer models that it can become."""

import numpy as np

from shiftpair_golden.archive import Archive, StoredFloats, StoredIntegers
from shiftpair_golden.arrays import Bits, Fields, Integers
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.errors import InputError, choose
from shiftpair_golden.mixture.export import decision_head, score_layer
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import InputFormat, IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook, best_window

_USES_FEATURES = {"best": False, "features": True}


def check_export(rule: str = "best", features: bool = False, reject_pct: float = 5) -> None:
    choose("rule", rule, _USES_FEATURES)
    if not 0 <= reject_pct < 100:
        raise InputError(f"the share to reject is at least 0 and under 100%, not {reject_pct}")


def classes_of(digits: Digits, labels: Integers) -> Integers:
    """Each digit's position in `labels`, or -1 for a label that training never saw."""
    matches = np.asarray(digits.labels)[:, None] == labels
    return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)


class TrainedMixture(Archive):
    """`core` is what ships. `em` is where its tuning began, or None if it is pure EM.

    `classifier` was fitted to the features as the hardware finds them, at `threshold`. Class n has
    the label `labels[n]`. `validation` digits were not trained on.
    """

    format_name = "a shiftpair mixture"

    input: InputFormat
    labels: StoredIntegers
    class_means: StoredFloats
    core: Mixture
    em: Mixture | None
    codebook: Codebook
    threshold: float
    classifier: Mixture
    validation: Digits

    def export(
        self, rule: str = "best", features: bool = False, reject_pct: float = 5
    ) -> IntegerModel:
        """The rule is the `best` component's class, or the paper's classifier over `features`.

        The core rejects the margins that the lowest `reject_pct` of the validation digits have.
        """
        check_export(rule, features, reject_pct)
        threshold = self.threshold if features or _USES_FEATURES[rule] else None
        layers = [score_layer(self.core, self.codebook, threshold)]
        if _USES_FEATURES[rule]:
            layers.append(score_layer(self.classifier, best_window(self.classifier.log_odds)))

        def rejecting(below: int) -> IntegerModel:
            head = decision_head(self.labels, self.core.classes, below, features)
            return IntegerModel(input=self.input, layers=tuple(layers), head=head)

        margins = evaluate(rejecting(0), self.validation.inputs(self.input))["margin"]
        limit = np.quantile(margins, reject_pct / 100, method="higher")
        return rejecting(int(limit) if reject_pct else 0)

    def errors(self, fields: Fields, digits: Digits) -> Bits:
        wrong: Bits = fields["class"][:, 0] != classes_of(digits, self.labels)
        return wrong

    def score(self, model: IntegerModel, digits: Digits) -> dict[str, float]:
        fields = evaluate(model, digits.inputs(model.input))
        wrong, accepted = self.errors(fields, digits), fields["reject"][:, 0] == 0
        return {
            "error_pct": 100 * float(wrong.mean()),
            "rejected_pct": 100 * float((~accepted).mean()),
            "accepted_error_pct": 100 * float(wrong[accepted].sum() / max(1, accepted.sum())),
        }
