"""The classifier's defaults beside scikit-learn's MLP and the mixture, on the same splits."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import typer
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bench.accuracy.tables import red_wine, shuffled, validation_splits
from shiftpair import Classifier, MixtureClassifier
from shiftpair_golden.arrays import Array


def float_mlp(rows: int) -> Any:
    """Scaled inputs, with the width and the penalty chosen on validation rows."""
    model = make_pipeline(StandardScaler(), MLPClassifier(max_iter=300, random_state=0))
    grid = {
        "mlpclassifier__alpha": [1e-4, 0.03, 1],
        "mlpclassifier__hidden_layer_sizes": [(32, 16), (128, 64)],
    }
    return GridSearchCV(model, grid, cv=validation_splits(rows))


def weights(model: Any) -> int:
    if isinstance(model, GridSearchCV):
        return sum(each.size for each in model.best_estimator_[-1].coefs_)
    return sum(layer.weight_codes.size for layer in model.model_.layers)


def compare(name: str, X: Array, y: Array, splits: list[tuple[Array, Array]]) -> None:
    """All decide by the classes' shares of the training rows, as the plain error rewards."""
    models = {
        "classifier": Classifier(priors="trained"),
        "the MLP": float_mlp(len(y)),
        "mixture": MixtureClassifier(priors="trained"),
    }
    errors, cells = {}, []
    for title, model in models.items():
        scores = [
            (100 * (1 - model.fit(X[train], y[train]).score(X[test], y[test])), weights(model))
            for train, test in splits
        ]
        errors[title], size = np.mean(scores, axis=0).round(2)
        cells.append(f"{errors[title]:8.2f} ({size:6,.0f})")
    better = " and ".join(title for title in models if errors[title] < errors["classifier"])
    print(f"{name:14} {len(y):7,} {len(splits):7}", *cells, better and f"loses to {better}")


def main(data: Path, splits: int = 3) -> None:
    """DATA holds wine/winequality-red.csv. None of these sets had a say in the defaults."""
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print("Error on test rows in %, and weights, as means over the splits")
    titles = "".join(f"{title:>18}" for title in ("classifier", "Float MLP", "mixture"))
    print(f"{'':14} {'Rows':>7} {'Splits':>7}{titles}")
    sets = {
        "Breast cancer": load_breast_cancer(return_X_y=True),
        "Digits, 8x8": load_digits(return_X_y=True),
        "Red wine": red_wine(data),
    }
    for name, (X, y) in sets.items():
        compare(name, X, y, shuffled(y, splits))


if __name__ == "__main__":
    typer.run(main)
