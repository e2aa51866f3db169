"""What training a mixture leaves behind, and the integer models that it can become."""

import math
from typing import Any

import numpy as np
from pydantic import ValidationInfo, model_validator

from shiftpair_golden.archive import StoredArray, StoredFloats, fetch_array, optional
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.mixture.export import decision_head, score_layer
from shiftpair_golden.mixture.structural import Mixture
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook, best_window
from shiftpair_golden.options.export import ExportOptions, MixtureExport
from shiftpair_golden.tasks.classes import Components
from shiftpair_golden.tasks.priors import with_usual_priors
from shiftpair_golden.tasks.task import Calibration, HeldOut
from shiftpair_golden.training.trained import Trained


class TrainedMixture(Trained):
    """`core` is what ships. `em` is where its tuning began, or None if it is pure EM.

    `classifier` was fitted to the features as the hardware finds them, at `threshold`, which the
    `validation` samples chose. Class n has the label `labels[n]`.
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
    validation: Dataset
    held_out: HeldOut | None = optional(None)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any, info: ValidationInfo) -> Any:
        """Up to release 0.3.0, only the margins of held-out scores were kept."""
        if isinstance(stored, dict) and "margins" in stored:
            scores = np.outer(fetch_array(stored.pop("margins"), info), [1, 0])
            stored["held_out"] = HeldOut(scores=scores, classes=np.zeros(len(scores), int))
        return stored

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.labels))

    @property
    def is_coarse(self) -> bool:
        return self.codebook.code_bits < 8

    def completed(self, options: ExportOptions) -> ExportOptions:
        return with_usual_priors(super().completed(options), self.held_out)

    def export(self, options: MixtureExport) -> IntegerModel:
        """The rule is the `best` component's class, or the paper's classifier over `features`."""
        by_features = options.rule == "features"
        threshold = self.threshold if options.features or by_features else None
        layers = [score_layer(self.core, self.codebook, threshold)]
        if by_features:
            layers.append(score_layer(self.classifier, best_window(self.classifier.log_odds)))
        task = Components(decision_head(self.labels, self.core.classes, options.features))
        calibration = Calibration(self.validation.inputs(self.input), self._unit, self.held_out)
        return task.export(self.input, tuple(layers), calibration, options)

    def float_stages(self, model: IntegerModel, test_inputs: Array) -> dict[str, Array]:
        """The class of the best component in floating point, and in integers."""
        # What the export added to the biases for its priors holds in floating point too.
        offsets = (model.layers[0].bias - score_layer(self.core, self.codebook).bias) * self._unit
        task, chunks = self.task(model), self.core.score_chunks(test_inputs)
        return {
            "float": np.concatenate([task.float_answers(scores + offsets) for _, scores in chunks]),
            "layer 1": self.core.classes[evaluate(model, test_inputs)["component"]],
        }

    @property
    def _unit(self) -> float:
        return math.ldexp(1, self.codebook.lowest)
