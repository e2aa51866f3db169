"""The ordinal network's defaults beside scikit-learn's float models, on the same splits."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from shiftpair import OrdinalRegressor
from shiftpair_golden.arrays import Array


def float_mlp(rows: int) -> Any:
    """Scaled inputs and target, with the width and the penalty chosen on validation rows."""
    mlp = MLPRegressor(max_iter=500, early_stopping=rows > 5_000, random_state=0)
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), mlp), transformer=StandardScaler()
    )
    grid = {
        "regressor__mlpregressor__alpha": [1e-4, 0.03, 1, 10] if rows < 5_000 else [1e-4, 0.03],
        "regressor__mlpregressor__hidden_layer_sizes": [(100,), (64, 32)],
    }
    return GridSearchCV(model, grid, cv=validation_splits(rows), scoring="neg_mean_absolute_error")


def validation_splits(rows: int) -> Any:
    return ShuffleSplit(3 if rows < 5_000 else 1, test_size=0.2, random_state=0)


def compare(name: str, X: Array, y: Array, splits: list[tuple[Array, Array]]) -> None:
    """Where the target is whole, the peers' answers are rounded, which lowers their error."""
    cells, whole = [], len(np.unique(y)) <= 32
    for model in (OrdinalRegressor(), float_mlp(len(y)), HistGradientBoostingRegressor()):
        errors, started = [], time.perf_counter()
        for train, test in splits:
            found = model.fit(X[train], y[train]).predict(X[test])
            errors.append(np.abs((np.rint(found) if whole else found) - y[test]).mean())
        seconds = (time.perf_counter() - started) / len(splits)
        cells.append(f"{np.mean(errors):9.4g} ({seconds:3.0f} s)")
    print(f"{name:18} {len(y):8,} {len(splits):7}", *cells, flush=True)


def shuffled(y: Array, count: int) -> list[tuple[Array, Array]]:
    return list(ShuffleSplit(count, test_size=0.2, random_state=0).split(y))


def red_wine(data: Path) -> tuple[Array, Array]:
    wine = pd.read_csv(data / "wine/winequality-red.csv", sep=";")
    quality = wine.pop("quality")
    return wine.to_numpy(), quality.to_numpy()


def main(data: Path) -> None:
    """DATA holds fireman/train.csv, fireman/test.csv and wine/winequality-red.csv."""
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print("Mean absolute error on test rows, and the time of a fit, on one thread")
    titles = "".join(f"{title:>18}" for title in ("Integer model", "Float MLP", "Boosted trees"))
    print(f"{'':18} {'Rows':>8} {'Splits':>7}{titles}")
    parts = [pd.read_csv(data / f"fireman/{part}.csv") for part in ("train", "test")]
    both = pd.concat(parts)
    y = both.pop("response").to_numpy()
    train, test = np.split(np.arange(len(y)), [len(parts[0])])
    compare("Fireman", both.to_numpy(), y, [(train, test)])
    X, y = red_wine(data)
    compare("Red wine", X, y, shuffled(y, 5))
    X, y = load_diabetes(return_X_y=True)
    compare("Diabetes", X, y, shuffled(y, 5))
    for rows, count in ((500, 5), (500_000, 1)):
        X, y = make_friedman1(rows, noise=0.5, random_state=1)
        compare("Friedman's first", X, y, shuffled(y, count))


if __name__ == "__main__":
    typer.run(main)
