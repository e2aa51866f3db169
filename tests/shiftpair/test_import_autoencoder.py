import numpy as np
import pytest

import shiftpair
from shiftpair_golden.errors import InputError
from tests.support.networks import predictions, table_of, written

BODY = "h = MatMul(x, down) r = Relu(h) s = MatMul(r, up) y = Add(s, bias)"


@pytest.fixture
def plane(tmp_path, rng):
    """Normal rows lie near a plane, and the autoencoder gives the nearest point of it."""
    axes = np.linalg.qr(rng.normal(size=(6, 2)))[0].T

    def rows(count, noise):
        return rng.normal(0, 3, (count, 2)) @ axes + rng.normal(0, noise, (count, 6))

    both = np.vstack([axes, -axes])
    model = written(tmp_path, BODY, "float[N,6] x", down=both.T, up=both, bias=np.zeros(6))
    test = np.vstack([rows(2000, 0.2), rows(200, 0.8)])
    table_of(rows(3000, 0.2)).to_csv(tmp_path / "normal.csv", index=False)
    table_of(test, label=[0] * 2000 + [1] * 200).to_csv(tmp_path / "t.csv", index=False)
    return model, np.square(test - test @ axes.T @ axes).mean(axis=1)


def imported(model, folder, **options):
    options = {"head": "anomaly", "test": folder / "t.csv", "until": "export"} | options
    return shiftpair.import_onnx(model, folder / "normal.csv", folder / "p", **options)


def test_the_score_is_the_reconstruction_error(tmp_path, plane):
    model, errors = plane
    test = imported(model, tmp_path, false_alarm_pct=2)["test"]
    assert test["auc"] == pytest.approx(test["float_auc"], abs=0.005)
    assert test["auc"] > 0.97
    assert 1 < test["false_alarm_pct"] < 3.5
    assert np.corrcoef(predictions(tmp_path)["score"][:2000], errors[:2000])[0, 1] > 0.95


@pytest.mark.slow
def test_its_core_raises_the_alarm(tmp_path, plane):
    made = imported(plane[0], tmp_path, until="report", lanes=2, sim="verilator")
    assert made["verify"]["bits_differing"] == 0
    assert "from an autoencoder" in (tmp_path / "p/report.html").read_text()


def test_another_model_is_refused(tmp_path, plane):
    model = written(tmp_path, "y = MatMul(x, w)", "float[N,6] x", w=np.ones((6, 2)))
    with pytest.raises(InputError, match="gives its 6 inputs back"):
        imported(model, tmp_path)
    with pytest.raises(InputError, match="give --data"):
        shiftpair.import_onnx(model, folder=tmp_path / "q", head="anomaly")
