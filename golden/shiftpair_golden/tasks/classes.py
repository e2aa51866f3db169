"""Classes with no order: by the greatest sum, or by a mixture's best component."""

from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Array, Fields, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import ClassHead, DecisionHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.nn.losses import Measured, cross_entropy
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.options.export import ClassExport, MixtureExport
from shiftpair_golden.tasks.measures import ERROR
from shiftpair_golden.tasks.priors import prior_offsets, prior_ratios, rare_classes, score_offsets
from shiftpair_golden.tasks.task import Calibration, HeldOut, Scores, Task


class _Classes[Deciding: (ClassHead, DecisionHead)](Task[Deciding]):
    """Answers are positions in the head's `labels`. A label that it lacks is -1."""

    measure = ERROR

    def truth(self, data: Dataset) -> Array:
        return data.classes_in(self.head.labels)[:, None]

    def answers(self, fields: Fields) -> Array:
        return fields["class"]

    def errors(self, answers: Array, truth: Array) -> Floats:
        errors: Floats = 100.0 * (answers != truth)
        return errors

    def constant(self, truth: Array) -> Array:
        classes, counts = np.unique(truth, return_counts=True)
        return np.full((1, 1), classes[counts.argmax()])

    def doubt(self, fields: Fields) -> Array | None:
        return -fields["margin"] if self.head.margin else None

    def labelled(self, target: int, answers: Array) -> tuple[tuple[str, ...], Integers]:
        return self.head.labels, answers[:, target]

    def columns(self, fields: Fields) -> dict[str, Array]:
        names = [name for name in ("component", "margin", "reject") if name in fields]
        prediction = np.array(self.head.labels)[fields["class"][:, 0]]
        return {"prediction": prediction} | {name: fields[name][:, 0] for name in names}

    def scores(self, fields: Fields, truth: Array) -> Scores:
        """Figures by class are of the classes that the samples have."""
        right, rejected = fields["class"] == truth, fields.get("reject", 0 * truth) != 0
        members = {label: truth == n for n, label in enumerate(self.head.labels) if n in truth}

        def by_class(marked: Array, among: Array | bool = True) -> dict[str, float | None]:
            chosen = {label: marked[own & among] for label, own in members.items()}
            return {label: _percent(each) for label, each in chosen.items()}

        answers, constant = self.answers(fields), self.constant(truth)
        return super().scores(fields, truth) | {
            "balanced_error_pct": float(self.views(answers, truth)[:, 1].mean()),
            "constant_balanced_error_pct": float(self.views(constant, truth)[:, 1].mean()),
            "class_samples": {label: int(own.sum()) for label, own in members.items()},
            "recall_pct": by_class(right),
            "class_rejected_pct": by_class(rejected),
            "accepted_recall_pct": by_class(right, ~rejected),
        }

    def views(self, answers: Array, truth: Array) -> Floats:
        """The plain and the balanced error, so that no rare class is outweighed."""
        errors = self.errors(answers, truth)
        return np.hstack([errors, errors * balancing_weights(truth[:, 0])[:, None]])

    def unlearned(self, answers: Array, truth: Array, *, balanced: bool = False) -> list[int]:
        """A `balanced` decision may gain in either view, since it pays in false alarms."""
        failed = super().unlearned(answers, truth)
        return [0] if 0 in failed and (1 in failed or not balanced) else []

    def _with_reject_limit(
        self,
        model: IntegerModel,
        calibration: Calibration,
        offsets: Floats | None,
        options: ClassExport,
    ) -> IntegerModel:
        """The core rejects the margins that the lowest `reject_pct` of held-out samples have."""
        if options.margin is False:
            return model.with_head(self.head.model_copy(update={"margin": False}))
        if not (pct := options.reject_pct):
            return model
        if calibration.held_out is None:
            margins: Array = evaluate(model, calibration.samples())["margin"]
        else:
            scores = calibration.held_out.scores + (0 if offsets is None else offsets)
            margins = np.diff(np.sort(scores, axis=1)[:, -2:]) / calibration.unit
        below = int(np.quantile(margins, pct / 100, method="higher"))
        return model.with_head(self.head.model_copy(update={"reject_below": below}))


class Classes(_Classes[ClassHead]):
    def export(
        self,
        form: InputFormat,
        layers: tuple[Layer, ...],
        calibration: Calibration,
        options: ClassExport,
        shape: TensorShape | None = None,
    ) -> IntegerModel:
        self.refuse_others(options, ClassExport, "classes")
        offsets = score_offsets(self.head.labels, calibration.held_out, options)
        if offsets is not None:
            layers = (*layers[:-1], _raised(layers[-1], offsets / calibration.unit))
        model = IntegerModel(input=form, layers=layers, head=self.head, input_shape=shape)
        return self._with_reject_limit(model, calibration, offsets, options)

    def float_answers(self, sums: Floats) -> Array:
        return np.asarray(sums.argmax(axis=1, keepdims=True))


class Components(_Classes[DecisionHead]):
    """The first layer's sums are the scores of components. A second layer reads their features."""

    def export(
        self,
        form: InputFormat,
        layers: tuple[Layer, ...],
        calibration: Calibration,
        options: MixtureExport,
        shape: TensorShape | None = None,
    ) -> IntegerModel:
        held_out, last = calibration.held_out, layers[-1]
        offsets = score_offsets(self.head.labels, held_out, options)
        if offsets is not None and len(layers) == 1:
            last = _raised(last, offsets[list(self.head.classes)] / calibration.unit)
        elif offsets is not None:
            # The classifier over features gives log-probabilities as it stands.
            assert held_out and held_out.frequencies is not None  # noqa: PT018
            ratios = prior_ratios(self.head.labels, held_out.frequencies, options)
            last, offsets = _raised(last, np.ldexp(np.log(ratios), -last.codebook.lowest)), None
        model = IntegerModel(
            input=form, layers=(*layers[:-1], last), head=self.head, input_shape=shape
        )
        return self._with_reject_limit(model, calibration, offsets, options)

    def float_answers(self, sums: Floats) -> Array:
        classes: Array = np.take(self.head.classes, sums.argmax(axis=1, keepdims=True))
        return classes

    def columns(self, fields: Fields) -> dict[str, Array]:
        columns = super().columns(fields)
        if self.head.features:
            bits = np.unpackbits(fields["features"].astype(np.uint8), axis=1, bitorder="little")
            columns["features"] = np.array([" ".join(map(str, row.nonzero()[0])) for row in bits])
        return columns


def _raised(layer: Layer, counts: Floats) -> Layer:
    bias = layer.bias + np.rint(counts - counts.mean()).astype(np.int64)
    return layer.model_copy(update={"bias": bias})


def balancing_weights(classes: Array) -> Floats:
    """For each sample, with a mean of 1 and the same total in each class."""
    _, positions, counts = np.unique(classes, return_inverse=True, return_counts=True)
    weights: Floats = len(classes) / len(counts) / counts[positions]
    return weights


def _percent(marks: Array) -> float | None:
    return 100 * float(marks.mean()) if len(marks) else None


def class_labels(data: Dataset, fixed: Sequence[str] | None = None) -> tuple[str, ...]:
    """The labels that the samples have. A loadable core's `fixed` ones must be just those."""
    require(len(data.targets) == 1, "classes take one --target")
    present = np.unique(data.truth[:, 0]).astype(int)
    labels = tuple(data.targets[0].categories[position] for position in present)
    require(len(labels) > 1, f"every sample has the label {labels[0]}, and a classifier needs two")
    if fixed is not None and set(fixed) != set(labels):
        raise InputError(f"the core has the classes {listed(fixed)}, and the data {listed(labels)}")
    return labels if fixed is None else tuple(fixed)


class ClassObjective:
    """Softmax cross-entropy. Validation judges the decision that an export makes by default."""

    def __init__(self, labels: Sequence[str], data: Dataset) -> None:
        self.targets: Array = data.classes_in(labels)
        self.outputs = len(labels)
        self._frequencies = np.bincount(self.targets) / len(data)

    def first_bias(self, rows: Integers) -> Floats:
        logs: Floats = np.log(self._frequencies * self.outputs)
        return logs

    def loss(self, sums: Floats, targets: Array, *, quantised: bool) -> Measured:
        return cross_entropy(sums, targets)

    def validation_loss(self, sums: Floats, rows: Integers, *, quantised: bool = False) -> float:
        """The share of errors, with near ties counted in part, which steadies it on few rows."""
        classes, weights = self.targets[rows], np.ones(self.outputs)
        if len(rare_classes(self._frequencies)):
            weights = 1 / self._frequencies
            sums = sums + prior_offsets(sums, classes, weights)
        own = np.arange(self.outputs) == classes[:, None]
        leads = sums[own] - np.where(own, -np.inf, sums).max(axis=1)
        errors = sigmoid(-leads / (0.1 * np.abs(leads).mean() or 1))
        return float(np.average(errors, weights=weights[classes]))

    def held_out(self, sums: Floats, rows: Integers) -> HeldOut:
        scores = (sums - sums.max(axis=1, keepdims=True)).astype(np.float32)
        return HeldOut(scores=scores, classes=self.targets[rows], frequencies=self._frequencies)
