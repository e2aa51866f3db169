"""The two networks as scikit-learn estimators. They predict with the integer model."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from shiftpair.kinds import TRAINERS
from shiftpair.kinds.choices import Choices, given
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair.steps.export import export
from shiftpair.steps.train import save_trained
from shiftpair_golden.arrays import Array, Fields, Floats
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.rows import Column, Rows, columns_of
from shiftpair_golden.errors import require
from shiftpair_golden.extras import needing_extra
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import silent
from shiftpair_golden.tables.reading import first_rows, rows_like
from shiftpair_golden.tables.sheet import Sheet
from shiftpair_golden.training.trained import answers

with needing_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import r2_score
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data


class _Estimator(BaseEstimator):
    """After `fit`, `model_` is the integer model. X may be a data frame with columns of words."""

    _kind: ClassVar[str]
    _export_options: ClassVar[tuple[str, ...]]
    model_: IntegerModel

    def save(self, folder: Path | str, X: Any, y: Any, *, force: bool = False) -> Result:
        """Make a project of this very model, with X and y as its test vectors.

        Returns what `export` does. `shiftpair.update(folder)` then gives the verified core.
        """
        check_is_fitted(self)
        checked, y = self._validated(X, y, reset=False)
        sheet = self._sheet(checked, y, [target.name for target in self._targets])
        vectors = Rows.joined(list(rows_like(sheet, columns_of(self.model_.input), self._targets)))
        with Project.locked(folder, create=True, force=force) as project:
            project.check_free([NETWORK, VECTORS])
            save_trained(project, self._trained, vectors, self._recorded, self._facts)
            return export(folder, **self._exporting)

    def _fit(self, X: Array, y: Array, names: list[str], request: Request) -> Self:
        settings, trainer = self.get_params(), TRAINERS[self._kind]
        choices = Choices(
            **{f.name: settings[f.name] for f in fields(Choices) if f.name in settings}
        )
        self._exporting = given({name: settings[name] for name in self._export_options})
        trainer.check_export(**self._exporting)
        seed = settings["random_state"] or 0
        require(isinstance(seed, int | np.integer), f"random_state is an integer, not {seed!r}")
        rows = first_rows(self._sheet(X, y, names), request)
        chosen = trainer.settings("default", choices, rows, request)
        self._trained, self._targets = trainer.train(rows, chosen, seed, silent), rows.targets
        self._recorded = {"kind": self._kind, "seed": int(seed)}
        self._facts = {"preset": "default", "data": "an array", "training_samples": len(rows)}
        self.model_ = self._trained.export(**self._exporting)
        return self

    def _validated(self, X: Any, y: Any = "no_validation", *, reset: bool) -> Any:
        # Only a data frame may hold words, and the table reader says where one is missing.
        form = {"dtype": None, "ensure_all_finite": False} if hasattr(X, "columns") else {}
        if not isinstance(y, str):
            form["multi_output"] = self.__sklearn_tags__().target_tags.multi_output
        return validate_data(self, X, y, reset=reset, ensure_min_samples=1 + reset, **form)

    def _columns(self) -> list[str]:
        return list(
            getattr(self, "feature_names_in_", map("x{}".format, range(self.n_features_in_)))
        )

    def _target_names(self, y: Any, count: int) -> list[str]:
        names = list(map(str, getattr(y, "columns", [getattr(y, "name", None) or "target"])))
        if len(names) != count or set(names) & set(self._columns()):
            return [f"target{number}" for number in range(count)]
        return names

    def _sheet(self, X: Array, y: Array | None = None, names: Sequence[str] = ()) -> Sheet:
        parts = [pd.DataFrame(X, columns=self._columns())]
        if y is not None:
            parts.append(pd.DataFrame(y, columns=list(names)))
        return Sheet.of("X", pd.concat(parts, axis=1).infer_objects(), first_row=0)

    def _fields(self, X: Any) -> Fields:
        check_is_fitted(self)
        form = self.model_.input
        parts = rows_like(self._sheet(self._validated(X, reset=False)), columns_of(form))
        return evaluate(self.model_, np.concatenate([part.inputs(form) for part in parts]))

    def rejects(self, X: Any) -> Array:
        """Where the core raises its reject flag."""
        found = self._fields(X)
        require("reject" in found, "this model has no variance, and so no reject flag")
        return _plain(found["reject"].astype(bool))


class OrdinalRegressor(RegressorMixin, _Estimator):
    """Costa's network for one or several targets: integers, real numbers, or words in `levels`.

    The parameters are the options of `shiftpair train ordinal` and `export`.
    """

    _kind, _export_options = "ordinal", ("variance", "reject_pct")

    def __init__(
        self,
        *,
        hidden: Sequence[int] | None = None,
        hidden_bits: int | None = None,
        activation: str | None = None,
        output_levels: int | None = None,
        input_bits: int | None = None,
        weight_bits: int | None = None,
        levels: Any = None,
        spacing: str | None = None,
        epochs: int | None = None,
        area: float | None = None,
        terms: int | None = None,
        variance: bool | None = None,
        reject_pct: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.hidden, self.hidden_bits, self.activation = hidden, hidden_bits, activation
        self.output_levels, self.input_bits = output_levels, input_bits
        self.levels, self.spacing, self.epochs = levels, spacing, epochs
        self.weight_bits, self.area, self.terms = weight_bits, area, terms
        self.variance, self.reject_pct, self.random_state = variance, reject_pct, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, values = self._validated(X, y, reset=True)
        names = self._target_names(y, np.reshape(values, (len(X), -1)).shape[1])
        return self._fit(X, values, names, Request.of(names, self.levels))

    def predict(self, X: Any) -> Array:
        """The nearest level, or for a target that was cut into levels, the mean."""
        found = answers(self._head(), self._fields(X))
        if not any(target.categories for target in self._targets):
            return _plain(found)
        named = [_named(target, each) for target, each in zip(self._targets, found.T, strict=True)]
        return _plain(np.stack(named, axis=1))

    def predict_variance(self, X: Any) -> Floats:
        """The core's variance, eq. (5)."""
        found = self._fields(X)
        require("variance" in found, "this model has no variance. Set variance=True")
        return _plain(self._head().real_variances(found["variance"]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², in which words count by their positions in `levels`."""
        found = answers(self._head(), self._fields(X))
        sheet = Sheet.of("y", pd.DataFrame(np.asarray(y), columns=[t.name for t in self._targets]))
        truth = np.concatenate([part.truth for part in rows_like(sheet, (), self._targets)])
        return float(r2_score(truth, found, sample_weight=sample_weight))

    def _head(self) -> ThermometricHead:
        check_is_fitted(self)
        assert isinstance(self.model_.head, ThermometricHead)
        return self.model_.head


class MixtureClassifier(ClassifierMixin, _Estimator):
    """Grim's network. The parameters are the options of `shiftpair train mixture` and `export`."""

    _kind, _export_options = "mixture", ("rule", "reject_pct")

    def __init__(
        self,
        *,
        components: int | None = None,
        epochs: int | None = None,
        weight_bits: int | None = None,
        rule: str | None = None,
        reject_pct: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.components, self.epochs, self.rule = components, epochs, rule
        self.weight_bits, self.reject_pct, self.random_state = weight_bits, reject_pct, random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, labels = self._validated(X, y, reset=True)
        check_classification_targets(labels)
        self.classes_, names = np.unique(labels), self._target_names(y, 1)
        require(len(self.classes_) > 1, "y has one class, and a classifier needs two")
        levels = {names[0]: tuple(map(str, self.classes_.tolist()))}
        return self._fit(
            X, labels, names, Request(targets=(*names,), levels=levels, targets_are="classes")
        )

    def predict(self, X: Any) -> Array:
        positions = self._fields(X)["class"][:, 0]
        decided: Array = self.classes_[positions]
        return decided


def _plain(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _named(target: Column, values: Floats) -> Array:
    words = np.array(target.categories, object)
    return words[values.astype(int)] if target.categories else values.astype(object)
