"""A value far outside those of training is flagged, and one a little outside is not."""

import pandas as pd
import pytest

import shiftpair
from shiftpair_golden.model.input_format import Thermometer


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "options"), [("ordinal", {"hidden": 2}), ("mixture", {})])
def test_predict_flags_and_rejects_rows_outside_the_range(tmp_path, rng, kind, options):
    temp, load = rng.permutation([20, 90, *rng.uniform(20, 90, 118)]), rng.uniform(0, 1, 120)
    table = pd.DataFrame({"temp": temp, "load": load, "hot": (temp > 55).astype(int)})
    table.to_csv(data := tmp_path / "train.csv", index=False)
    shiftpair.train(kind, data, tmp_path / "p", target="hot", test=data, epochs=30, **options)
    shiftpair.export(tmp_path / "p", reject_pct=0)
    fresh = {"temp": [25, 13.1, 96.9, 12.9, 97.1, 900, 25], "load": [0.5] * 5 + [-9999] * 2}
    pd.DataFrame(fresh).to_csv(tmp_path / "fresh.csv", index=False)
    result = shiftpair.predict(tmp_path / "p", tmp_path / "fresh.csv", tmp_path / "out.csv")
    rows = pd.read_csv(tmp_path / "out.csv")
    assert rows["out_of_range"].tolist() == rows["reject"].tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert (result["out_of_range"], result["out_of_range_by_column"]) == (4, {"temp": 3, "load": 2})


def test_a_thermometer_that_was_stored_without_a_span_has_no_range():
    stored = {"kind": "thermometer", "name": "temp", "thresholds": [1.0]}
    rule = Thermometer.model_validate(stored)
    assert (rule.limits, rule.model_dump(mode="json")) == (None, stored)
