import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import shiftpair
from shiftpair.project import MODEL
from shiftpair_golden.importing.formats import read_graph
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support.files import grey
from tests.support.networks import imported, predictions, scores, table_of, written
from tests.support.tables import pumps

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
EXPORTS = sorted((Path(__file__).parent.parent / "support/exports").glob("*.onnx"))
NUMBERS = ["temperature", "vibration", "leak", "mains"]


def exported(folder, model, X, y):
    X = np.asarray(X, np.float32)
    (folder / "m.onnx").write_bytes(to_onnx(model.fit(X, y), X[:1]).SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("path", EXPORTS, ids=lambda p: p.name)
def test_real_exports_keep_their_decisions(tmp_path, rng, path):
    read = read_graph(path)
    x = rng.normal(1, 2, (1500, read.inputs))
    table = pd.DataFrame(x).add_prefix("x").assign(y=scores(read, x).argmax(axis=1))
    table.loc[:2, "y"] = [0, 1, 2]
    made = imported(tmp_path, path, table, scaling="none", accept_poor=True)
    assert made["train"]["head"] == "class"
    assert made["train"]["onnxruntime_difference"] < 1e-5
    assert made["test"]["float_error_pct"] <= 0.2
    # Random weights leave many samples near a tie.
    assert made["test"]["error_pct"] < 5


@pytest.mark.slow
@pytest.mark.parametrize("labels", [["low", "medium", "high"], ["low", "high", "high"]], ids=str)
def test_a_pipeline_with_word_labels_becomes_a_verified_core(cli, tmp_path, labels):
    table = pumps(900)[[*NUMBERS, "wear"]]
    table["wear"] = table.wear.replace(["low", "medium", "high"], labels)
    model = make_pipeline(StandardScaler(), MLPClassifier((12,), "tanh", random_state=0))
    path = exported(tmp_path, model, table[NUMBERS], table.wear)
    table.to_csv(tmp_path / "t.csv", index=False)
    data = ["--data", tmp_path / "t.csv", "--test", tmp_path / "t.csv", "--target", "wear"]
    core = ["--lanes", 4, "--sim", "icarus", "--samples", 5]
    made = cli("import", path, *data, *core, "-o", tmp_path / "p", "--json")
    own = model.predict(table[NUMBERS].to_numpy())
    assert made["test"]["float_error_pct"] == pytest.approx(100 * (own != table.wear).mean())
    assert (made["passed"], made["bits_differing"]) == (True, 0)
    assert (predictions(tmp_path).prediction == own).mean() > 0.98
    assert "m.onnx" in (tmp_path / "p/report.html").read_text()


@pytest.mark.slow
def test_values_of_very_different_sizes(tmp_path, rng):
    x = rng.uniform(-5, 900, (1000, 3))
    y = np.stack([np.abs(x[:, 0] - x[:, 1]) / 50, x[:, 2] / 900], axis=1)
    mlp = MLPRegressor(hidden_layer_sizes=(24, 12), learning_rate_init=0.01, random_state=0)
    model = make_pipeline(MinMaxScaler(), mlp)
    path, table = exported(tmp_path, model, x, y), pd.DataFrame(np.hstack([x, y]), None, [*"abcuv"])
    made = imported(tmp_path, path, table, target="u,v", until="report", sim="icarus", samples=5)
    assert (made["train"]["head"], made["passed"]) == ("value", True)
    ours, own = predictions(tmp_path)[["prediction_u", "prediction_v"]], model.predict(x)
    assert ((ours - own).std() < 0.05 * own.std(axis=0)).all()


def test_a_corn_head(tmp_path, rng):
    body = """w = Constant<value = float[2,3] {8, 8, 8, 0, 0, 0}>()
        b = Constant<value = float[3] {8, 0, -8}>()
        y = Gemm(x, w, b)"""
    x = rng.normal(size=(600, 2))
    table = pd.DataFrame(x, None, [*"ab"]).assign(y=10 + 5 * np.digitize(x[:, 0], [-1, 0, 1]))
    with pytest.raises(shiftpair.InputError, match=r"gives 3 numbers.*--head corn"):
        imported(tmp_path, written(tmp_path, body), table)
    made = imported(tmp_path, written(tmp_path, body), table, head="corn")
    assert (made["train"]["head"], made["test"]["float_mae"]) == ("corn", 0)
    found = predictions(tmp_path)
    assert (found.prediction == table.y).mean() > 0.97
    assert found.variance[np.abs(x[:, 0]) < 0.05].min() > 4


@pytest.fixture(scope="module")
def reader(tmp_path_factory, mnist):
    """An MLP on pixels of 0 to 1, and images of bytes."""
    folder, images = tmp_path_factory.mktemp("reader"), grey(mnist.train[:6000])
    labels = mnist.train.labels.astype(int)[:6000]
    model = MLPClassifier((32, 16), max_iter=25, random_state=0)
    path = exported(folder, model, images[:4000].reshape(4000, -1) / 255, labels[:4000])
    parts = {"x_train": images[:4000], "x_test": images[4000:]}
    np.savez(folder / "d.npz", **parts, y_train=labels[:4000], y_test=labels[4000:])
    error = 100 - 100 * model.score(images[4000:].reshape(2000, -1) / 255, labels[4000:])
    return path, folder / "d.npz", error


@pytest.mark.slow
def test_a_digit_reader_loses_at_most_half_a_point(tmp_path, reader):
    with pytest.raises(shiftpair.InputError, match="give --scaling unit"):
        shiftpair.import_onnx(*reader[:2], tmp_path, until="export")
    made = shiftpair.import_onnx(*reader[:2], tmp_path, until="export", scaling="unit")
    assert {layer["code_bits"] for layer in made["export"]["layers"]} == {8}
    assert made["test"]["float_error_pct"] == pytest.approx(reader[2])
    assert made["test"]["error_pct"] <= reader[2] + 0.5
    assert made["export"]["warning"] is None


def test_a_loss_that_no_wider_code_mends_fails_and_names_its_layer(cli, tmp_path, rng):
    """Layer 2 uses a sliver of its sigmoid, which eight bits cannot resolve."""
    body = """eye = Constant<value = float[2,2] {1, 0, 0, 1}>()
        faint = Constant<value = float[2,1] {0.002, -0.002}>()
        loud = Constant<value = float[1,2] {0, 2000}>()
        bias = Constant<value = float[2] {0, -1148.885}>()
        lift = Constant<value = float[1] {0.3}>()
        a = MatMul(x, eye) b = Relu(a) c = Gemm(b, faint, lift)
        d = Sigmoid(c) y = Gemm(d, loud, bias)"""
    x = rng.random((300, 2))
    table = pd.DataFrame(x, None, [*"ab"]).assign(y=1 * (x[:, 0] > x[:, 1]))
    with pytest.raises(shiftpair.CheckError, match="loses more than the limit") as failed:
        imported(tmp_path, written(tmp_path, body), table, scaling="none")
    made = failed.value.result
    assert made["test"]["float_error_pct"] == 0
    assert made["export"]["warning"].endswith("Most is lost in layer 2.")
    assert "Most is lost in layer 2" in cli("report", tmp_path / "p")
    assert "Most is lost in layer 2" in (tmp_path / "p/report.html").read_text()


@pytest.mark.slow
def test_one_large_weight_widens_the_codes_unless_they_are_stated(tmp_path, rng):
    body = "s = MatMul(x, w) h = Tanh(s) y = MatMul(h, v)"
    w, v = np.array([[400, 0.9], [0, 1.1]]), np.array([[1], [0.85]])
    x = np.column_stack([rng.choice([-1, 1], 300), rng.normal(size=300)])
    path, table = written(tmp_path, body, w=w, v=v), table_of(x, y=(np.tanh(x @ w) @ v)[:, 0])

    def bits(**stated):
        imported(tmp_path, path, table, **stated)
        model = IntegerModel.load(tmp_path / "p" / MODEL)
        return [model.input.bits, *(layer.codebook.code_bits for layer in model.layers)]

    assert bits(weight_bits=8, accept_poor=True)[1:] == [8, 8]
    assert bits(input_bits=9, accept_poor=True) == [9, 10, 10]
    assert bits()[1:] == [10, 10]
    assert (predictions(tmp_path).prediction - table.y).abs().max() < 0.05
    for core in ({}, {"loadable": True}, {"loadable": False, "unrolled": True}):
        shiftpair.verilog(tmp_path / "p", **core)
        assert shiftpair.verify(tmp_path / "p", sim="icarus", samples=5)["passed"]


@pytest.mark.slow
def test_fine_tuning_wins_back_what_narrow_codes_cost(tmp_path, reader):
    options = {"until": "export", "scaling": "unit", "hidden_bits": 1, "weight_bits": 8}
    options["accept_poor"] = True
    plain, tuned = (
        shiftpair.import_onnx(*reader[:2], tmp_path, epochs=n, **options)["test"] for n in (0, 8)
    )
    assert tuned["error_pct"] < plain["error_pct"] - 2


def test_wrong_files_and_shapes_are_refused(cli, tmp_path):
    def error(path):
        return cli("import", path, "--data", "digits", "-o", tmp_path / "p", status=2)

    assert "takes 6 inputs, and a raster of ink has 640" in error(EXPORTS[0])
    (tmp_path / "m.onnx").write_text("not a model")
    assert "cannot be read as an ONNX model" in error(tmp_path / "m.onnx")
    assert "No such file" in error(tmp_path / "none.onnx")


def test_without_the_extra_the_cure_is_named(cli, tmp_path, monkeypatch):
    for name in [name for name in sys.modules if "importing.formats.onnx" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    error = cli("import", EXPORTS[0], "--data", "d", "-o", tmp_path, status=2)
    assert "pip install '.[onnx]'" in error
