import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import shiftpair
from shiftpair import AnomalyDetector, Classifier, MixtureClassifier, OrdinalRegressor
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support.tables import WEAR, pumps

TABLE = pumps(500)
X = TABLE.iloc[:, :-2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        OrdinalRegressor(hidden=[8], epochs=15),
        Classifier(hidden=[8], epochs=15),
        MixtureClassifier(components=8, epochs=5),
    ],
    ids=type,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 45


@pytest.mark.slow
def test_scikit_learns_own_checks_of_an_outlier_detector():
    results = check_estimator(AnomalyDetector(components=2, false_alarm_pct=30), on_skip=None)
    passed = {each["check_name"] for each in results if each["status"] == "passed"}
    assert {"check_outliers_train", "check_outliers_fit_predict"} < passed


@pytest.mark.slow
def test_a_pipeline_is_cross_validated():
    pipeline = make_pipeline(StandardScaler(), OrdinalRegressor(hidden=[8], epochs=60))
    assert cross_val_score(pipeline, X.drop(columns="bearing"), TABLE.strain, cv=2).min() > 0.8


@pytest.mark.slow
def test_a_grid_search_finds_that_a_ring_needs_a_hidden_layer(rng):
    points = rng.normal(size=(300, 2))
    inside = np.hypot(*points.T) < 1.2
    search = GridSearchCV(Classifier(epochs=40), {"hidden": ["none", 12]}, cv=2).fit(points, inside)
    assert search.best_params_ == {"hidden": 12}
    assert search.best_score_ > 0.85
    again = clone(search.best_estimator_).fit(points, inside)
    assert again.model_.to_bytes() == search.best_estimator_.model_.to_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        OrdinalRegressor(levels=WEAR, hidden=[8], epochs=60),
        Classifier(hidden=[8], epochs=60),
        MixtureClassifier(epochs=60),
    ],
    ids=type,
)
def test_what_was_scored_is_what_ships(tmp_path, estimator):
    found = estimator.fit(X[:400], TABLE.wear[:400]).predict(X[400:])
    assert (found == TABLE.wear[400:]).mean() > 0.8
    assert estimator.score(X[400:], TABLE.wear[400:]) > 0.7
    estimator.save(tmp_path, X[400:], TABLE.wear[400:])
    assert IntegerModel.load(tmp_path / "model.npz").to_bytes() == estimator.model_.to_bytes()
    X[400:].to_csv(tmp_path / "new.csv")
    shiftpair.predict(tmp_path, tmp_path / "new.csv", tmp_path / "out.csv")
    written = np.genfromtxt(tmp_path / "out.csv", None, delimiter=",", names=True)
    assert (written["prediction"] == found).all()
    assert (written["reject"] == estimator.rejects(X[400:])).all()
    assert shiftpair.report(tmp_path)["train"]["test_samples"] == 100


def test_a_missing_value_is_named():
    with pytest.raises(ValueError, match="row 3, column 'leak': the value is missing"):
        OrdinalRegressor().fit(X.assign(leak=X.leak.mask(X.index == 3)), TABLE.strain)
