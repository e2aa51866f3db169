"""The networks as scikit-learn estimators. They predict with the integer model."""

from collections.abc import Sequence
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from shiftpair.kinds import TRAINERS
from shiftpair.kinds.room import room_in
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair.steps.export import export
from shiftpair.steps.train import save_trained
from shiftpair_golden.arrays import Array, Fields, Floats
from shiftpair_golden.data.array_files import labelled_array
from shiftpair_golden.data.dataset import LABEL, Column, Dataset
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.row_order import with_order
from shiftpair_golden.data.streaming import stream_of
from shiftpair_golden.data.tables.normal import all_normal, check_truth
from shiftpair_golden.data.tables.reading import infer_rows, rows_like
from shiftpair_golden.data.tables.sheet import Sheet
from shiftpair_golden.errors import require
from shiftpair_golden.extras import needing_extra
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import silent
from shiftpair_hw.options import CoreOptions

with needing_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
    from sklearn.metrics import r2_score
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

_NO_PARAMETERS = ("seed", "like")


class _Estimator(BaseEstimator):
    """After `fit`, `model_` is the integer model. X may be a data frame with columns of words,
    or an array of pictures or signals."""

    _kind: ClassVar[str]
    model_: IntegerModel

    def __init_subclass__(cls, kind: str = "", more: Sequence[str] = (), **others: Any) -> None:
        """The parameters are the kind's options of training and export, and `more`."""
        super().__init_subclass__(**others)
        if not kind:
            return
        cls._kind, trainer = kind, TRAINERS[kind]
        names = [*trainer.options.model_fields, *trainer.export_options.model_fields, *more]
        names += ["device"] * trainer.fits_devices
        defaults = {n: None for n in names if n not in _NO_PARAMETERS} | {"random_state": 0}

        def initialise(self: Any, **parameters: Any) -> None:
            signature(initialise).bind(self, **parameters)
            vars(self).update(defaults | parameters)

        keywords = [Parameter(n, Parameter.KEYWORD_ONLY, default=v) for n, v in defaults.items()]
        own, _ = signature(initialise).parameters.values()
        vars(initialise)["__signature__"] = signature(initialise).replace(
            parameters=[own, *keywords]
        )
        cls.__init__ = initialise  # type: ignore[method-assign]

    def __init__(self, **parameters: Any) -> None:
        """Each kind's class gets its own, since scikit-learn reads the parameters from there."""

    def save(self, folder: Path | str, X: Any, y: Any, *, force: bool = False) -> Result:
        """Make a project of this very model, with X and y as its test vectors.

        Returns what `export` does. `shiftpair.update(folder)` then gives the verified core.
        """
        check_is_fitted(self)
        checked, y = self._validated(X, y, reset=False)
        truth = {"targets": self._targets, "truth": self._truth(y)}
        test = Dataset.joined(self._samples(checked)).model_copy(update=truth)
        with Project.locked(folder, create=True, force=force) as project:
            project.check_free([NETWORK, VECTORS])
            save_trained(project, self._trained, test, self._recorded, self._facts)
            return export(folder, **self._exporting.stated)

    def _fit(self, X: Array, y: Array | None, names: list[str], levels: Any) -> Self:
        parameters, trainer = self.get_params(), TRAINERS[self._kind]
        seed = parameters["random_state"] or 0
        require(isinstance(seed, int | np.integer), f"random_state is an integer, not {seed!r}")
        options = trainer.options.take(parameters | {"seed": seed})
        self._exporting = trainer.export_options.take(dict(parameters))
        request = Request.of(target=names, levels=levels, targets_are=trainer.targets_are)
        self._sample_shape = X.shape[1:]
        if y is None:
            data = all_normal(infer_rows(self._sheet(X), request))
        elif X.ndim == 2:
            data = request.with_levels(infer_rows(self._sheet(X, y, names), request))
        else:
            require(len(names) == 1, "pictures and signals take one target")
            request = request.model_copy(update={"target": (), "convolves": options.convolves})
            part = labelled_array("X", X, y)
            data = Reading({"train": part}, request, seed).training_part(ink=False)
        core, data = CoreOptions.of(device=parameters.get("device")), with_order(data)
        room = room_in(core, parameters.get("variance")) if core.device else None
        self._trained, self._targets = trainer.train(data, options, silent, room=room), data.targets
        self._recorded = {"kind": self._kind, "seed": options.seed}
        self._facts = {"preset": options.preset, "data": "an array", "training_samples": len(data)}
        self._facts["device"] = core.device
        self.model_ = self._trained.export(self._trained.completed(self._exporting))
        return self

    def _validated(self, X: Any, y: Any = "no_validation", *, reset: bool) -> Any:
        # Only a data frame may hold words, and the table reader says where one is missing.
        form = {"dtype": None, "ensure_all_finite": False} if hasattr(X, "columns") else {}
        if not isinstance(y, str):
            form["multi_output"] = self.__sklearn_tags__().target_tags.multi_output
        return validate_data(
            self, X, y, reset=reset, ensure_min_samples=1 + reset, allow_nd=True, **form
        )

    def _columns(self) -> list[str]:
        return list(
            getattr(self, "feature_names_in_", map("x{}".format, range(self.n_features_in_)))
        )

    def _target_names(self, X: Array, y: Any, count: int) -> list[str]:
        if np.ndim(X) > 2:
            return [LABEL] * count
        names = list(map(str, getattr(y, "columns", [getattr(y, "name", None) or "target"])))
        if len(names) != count or set(names) & set(self._columns()):
            return [f"target{number}" for number in range(count)]
        return names

    def _sheet(self, X: Array, y: Array | None = None, names: Sequence[str] = ()) -> Sheet:
        parts = [pd.DataFrame(X, columns=self._columns())]
        if y is not None:
            parts.append(pd.DataFrame(y, columns=list(names)))
        return Sheet.of("X", pd.concat(parts, axis=1).infer_objects(), first_row=0)

    def _samples(self, X: Array) -> list[Dataset]:
        own = self._sample_shape
        require(X.shape[1:] == own, f"X has samples of shape {X.shape[1:]}, and fit had {own}")
        part = self._sheet(X) if X.ndim == 2 else labelled_array("X", X, None)
        return list(stream_of(self.model_.input, part).chunks)

    def _truth(self, y: Any) -> Floats:
        sheet = Sheet.of("y", pd.DataFrame(np.asarray(y), columns=[t.name for t in self._targets]))
        return np.concatenate([part.truth for part in rows_like(sheet, (), self._targets)])

    def _fields(self, X: Any) -> Fields:
        check_is_fitted(self)
        form, parts = self.model_.input, self._samples(self._validated(X, reset=False))
        return evaluate(self.model_, np.concatenate([part.inputs(form) for part in parts]))

    def _answers(self, X: Any) -> Array:
        fields = self._fields(X)
        return self._trained.task(self.model_).answers(fields)


class _Predictor(_Estimator):
    def rejects(self, X: Any) -> Array:
        """Where the core raises its reject flag."""
        found = self._fields(X)
        require("reject" in found, "this model has no variance or margin, and so no reject flag")
        return _plain(found["reject"].astype(bool))


class OrdinalRegressor(RegressorMixin, _Predictor, kind="ordinal", more=["levels"]):
    """Costa's network for one or several targets: integers, real numbers, or words in `levels`.

    The parameters are the options of `shiftpair train ordinal` and `export`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, values = self._validated(X, y, reset=True)
        names = self._target_names(X, y, np.reshape(values, (len(X), -1)).shape[1])
        return self._fit(X, values, names, self.levels)

    def predict(self, X: Any) -> Array:
        """The nearest level, or for a target that was cut into levels, the mean."""
        found = self._answers(X)
        if not any(target.categories for target in self._targets):
            return _plain(found)
        named = [_named(target, each) for target, each in zip(self._targets, found.T, strict=True)]
        return _plain(np.stack(named, axis=1))

    def predict_variance(self, X: Any) -> Floats:
        """The core's variance, eq. (5)."""
        found = self._fields(X)
        require("variance" in found, "this model has no variance. Set variance=True")
        return _plain(self._trained.task(self.model_).head.real_variances(found["variance"]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², in which words count by their positions in `levels`."""
        found = self._answers(X)
        return float(r2_score(self._truth(y), found, sample_weight=sample_weight))


class _Classifier(ClassifierMixin, _Predictor):
    def fit(self, X: Any, y: Any) -> Self:
        X, labels = self._validated(X, y, reset=True)
        check_classification_targets(labels)
        self.classes_, names = np.unique(labels), self._target_names(X, y, 1)
        require(len(self.classes_) > 1, "y has one class, and a classifier needs two")
        return self._fit(X, labels, names, {names[0]: self.classes_.tolist()})

    def predict(self, X: Any) -> Array:
        positions = self._answers(X)[:, 0]
        decided: Array = self.classes_[positions]
        return decided


class Classifier(_Classifier, kind="classifier"):
    """A softmax network. The parameters are the options of `train classifier` and `export`."""


class MixtureClassifier(_Classifier, kind="mixture"):
    """Grim's network. The parameters are the options of `shiftpair train mixture` and `export`."""


class AnomalyDetector(OutlierMixin, _Estimator, kind="anomaly"):
    """Grim's mixture as the density of normal samples, with scikit-learn's signs: lower is odder.

    The parameters are the options of `shiftpair train anomaly` and `export`. The share of fresh
    normal samples that `predict` calls outliers is `false_alarm_pct`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Every row of X is normal, and y is ignored."""
        X = self._validated(X, reset=True)
        require(X.ndim == 2, f"anomaly takes a table, and X has the shape {X.shape}")
        self._fit(X, None, [], None)
        self.offset_ = -float(self._trained.task(self.model_).head.alarm_above)
        return self

    def score_samples(self, X: Any) -> Floats:
        """Minus the core's score."""
        return -self._answers(X)[:, 0].astype(float)

    def decision_function(self, X: Any) -> Floats:
        """Below 0 just where the core raises its alarm."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for an alarm, and 1 for a normal sample."""
        return np.where(self._fields(X)["alarm"][:, 0], -1, 1)

    def save(self, folder: Path | str, X: Any, y: Any = None, *, force: bool = False) -> Result:
        """As in a file of test data, y is 0 for a normal sample. Without y, all are normal."""
        return super().save(folder, X, np.zeros(len(X)) if y is None else y, force=force)

    def _truth(self, y: Any) -> Floats:
        truth = super()._truth(y)
        check_truth("y", truth)
        return truth


def _plain(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _named(target: Column, values: Floats) -> Array:
    words = np.array(target.categories, object)
    return words[values.astype(int)] if target.categories else values.astype(object)
