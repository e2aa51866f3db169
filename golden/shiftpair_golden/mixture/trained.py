"""What training a mixture leaves behind, and the integer models that it can become."""

import numpy as np

from shiftpair_golden.archive import Archive, StoredArray, StoredFloats, optional
from shiftpair_golden.arrays import Array, Bits, Fields, Integers
from shiftpair_golden.data.loading import Samples
from shiftpair_golden.errors import choose
from shiftpair_golden.mixture.export import decision_head, score_layer
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.model.confidence import check_reject_pct, rejecting
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook, best_window
from shiftpair_golden.training.trained import scores_of

_USES_FEATURES = {"best": False, "features": True}


def check_export(rule: str = "best", features: bool = False, reject_pct: float = 5) -> None:
    choose("rule", rule, _USES_FEATURES)
    check_reject_pct(reject_pct)


def classes_of(samples: Samples, labels: Array) -> Integers:
    """Each sample's position in `labels`, or -1 for a label that training never saw."""
    matches = np.asarray(samples.labels)[:, None] == labels
    return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)


class TrainedMixture(Archive):
    """`core` is what ships. `em` is where its tuning began, or None if it is pure EM.

    `classifier` was fitted to the features as the hardware finds them, at `threshold`. Class n has
    the label `labels[n]`. `validation` samples set the reject flag's limit. Where `core` was
    trained on them too, `margins` do: those that they got from mixtures that were not.
    """

    format_name = "a shiftpair mixture"

    input: InputFormat
    labels: StoredArray
    class_means: StoredFloats
    core: Mixture
    em: Mixture | None
    codebook: Codebook
    threshold: float
    classifier: Mixture
    validation: Samples
    margins: StoredFloats | None = optional(None)

    def export(
        self, rule: str = "best", features: bool = False, reject_pct: float = 5
    ) -> IntegerModel:
        """The rule is the `best` component's class, or the paper's classifier over `features`.

        The core rejects the margins that the lowest `reject_pct` of the validation samples have.
        """
        check_export(rule, features, reject_pct)
        threshold = self.threshold if features or _USES_FEATURES[rule] else None
        layers = [score_layer(self.core, self.codebook, threshold)]
        if _USES_FEATURES[rule]:
            layers.append(score_layer(self.classifier, best_window(self.classifier.log_odds)))
        head = decision_head(self.labels, self.core.classes, features)
        model = IntegerModel(input=self.input, layers=tuple(layers), head=head)
        if self.margins is None:
            margins = evaluate(model, self.validation.inputs(self.input))["margin"]
        else:
            margins = np.ldexp(self.margins, -self.codebook.lowest).astype(int)
        return model.model_copy(update={"head": rejecting(head, margins, reject_pct)})

    def errors(self, fields: Fields, samples: Samples) -> Bits:
        wrong: Bits = fields["class"][:, 0] != classes_of(samples, self.labels)
        return wrong

    def score(self, model: IntegerModel, samples: Samples) -> dict[str, float]:
        fields = evaluate(model, samples.inputs(model.input))
        return scores_of(100.0 * self.errors(fields, samples)[:, None], fields, "error_pct")

    def stages(self, model: IntegerModel, samples: Samples) -> dict[str, float]:
        """The error of the best component in floating point, and then with each integer layer."""
        chunks = self.core.score_chunks(samples.inputs(self.input))
        best = np.concatenate([scores.argmax(axis=1, keepdims=True) for _, scores in chunks])
        fields = evaluate(model, samples.inputs(self.input))
        decided = {
            "float": self.core.classes[best],
            "layer 1": self.core.classes[fields["component"]],
        }
        decided[f"layer {len(model.layers)}"] = fields["class"]
        return {
            name: 100 * float(self.errors({"class": each}, samples).mean())
            for name, each in decided.items()
        }
