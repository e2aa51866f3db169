"""What an ONNX file does not say stops the import, and the named option gives the right answers."""

import numpy as np
import pytest

import shiftpair
from shiftpair import InputError
from tests.support.networks import imported, predictions, table_of, written

GEMM = "y = Gemm(x, w, b)"
MEANS, DEVIATIONS = np.array([300.0, 2.0]), np.array([20.0, 0.1])


def standard(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


@pytest.mark.parametrize("bias", [-14, -10], ids=["plain", "weighted"])
def test_a_rare_fault_is_found_once_the_scaling_and_the_word_are_stated(tmp_path, rng, bias):
    x = rng.normal(MEANS, DEVIATIONS, (3000, 2))
    logits = standard(x) @ [5, -4]
    table = table_of(x, y=np.where(logits + rng.logistic(size=3000) > 14, "fault", "ok"))
    path = written(tmp_path, GEMM, w=[[5], [-4]], b=[bias])
    with pytest.raises(InputError, match="--levels fault,ok or --levels ok,fault"):
        imported(tmp_path, path, table, scaling="standard")
    with pytest.raises(InputError, match="give --scaling standard"):
        imported(tmp_path, path, table, levels="ok,fault")
    imported(tmp_path, path, table, levels="ok,fault", scaling="standard")
    alarms, own = predictions(tmp_path).prediction == "fault", logits + bias > 0
    assert (alarms != own).sum() <= 0.05 * own.sum()


def test_a_regression_on_0_and_1_is_not_taken_for_a_logit(tmp_path, rng):
    x = rng.random((300, 2))
    table, path = table_of(x, y=1 * (x[:, 0] > 0.5)), written(tmp_path, GEMM, w=[[1], [0]], b=[0])
    with pytest.raises(InputError, match="--head value"):
        imported(tmp_path, path, table)
    imported(tmp_path, path, table, head="value", scaling="none", target_scaling="none")
    assert predictions(tmp_path).prediction.to_numpy() == pytest.approx(x[:, 0], abs=0.01)


@pytest.mark.parametrize(
    "stated",
    [
        {"input_offset": "300,2", "input_scale": "20,0.1"},
        {"input_offset": "b=2,a=300", "input_scale": DEVIATIONS},
        {"input_offset": {"b": 2, "a": 300}, "input_scale": [20, 0.1]},
    ],
)
def test_offsets_and_scales_are_stated_by_column(tmp_path, rng, stated):
    x = rng.normal(MEANS + 10 * DEVIATIONS, DEVIATIONS, (200, 2))
    table = table_of(x, y=7 + 1000 * ((x - MEANS) / DEVIATIONS @ [1, -2]))
    path = written(tmp_path, GEMM, w=[[1], [-2]], b=[0])
    with pytest.raises(InputError, match="--target-offset and --target-scale"):
        imported(tmp_path, path, table, **stated)
    imported(tmp_path, path, table, **stated, target_offset=7, target_scale="y=1000")
    assert (predictions(tmp_path).prediction - table.y).abs().max() < 0.03 * table.y.std()


def test_standardised_inputs_and_targets_are_both_asked_for(tmp_path, rng):
    x = rng.uniform(0, 10, (120, 1))
    table, path = (
        table_of(x, y=50 - 4 * x[:, 0]),
        written(tmp_path, GEMM, "float[N,1] x", w=[[-1]], b=[0]),
    )
    with pytest.raises(InputError, match="give --scaling standard --target-scaling standard"):
        imported(tmp_path, path, table)
    with pytest.raises(InputError, match="give --target-scaling standard"):
        imported(tmp_path, path, table, scaling="standard")
    imported(tmp_path, path, table, scaling="standard", target_scaling="standard")
    assert (predictions(tmp_path).prediction - table.y).abs().max() < 0.2


def test_columns_in_another_order_are_noticed(tmp_path, rng):
    x, w = rng.normal(size=(200, 4)), np.array([1, -2, 4, 0.3])
    table = table_of(x, y=x @ w)[[*"cadby"]]
    path = written(tmp_path, GEMM, "float[N,4] x", w=w[:, None], b=[0])
    with pytest.raises(InputError, match=r"such as a,b,c,d.*--inputs"):
        imported(tmp_path, path, table)
    imported(tmp_path, path, table.assign(spare=x[::-1, 0]), target="y", inputs="a,b,c,d")
    assert (predictions(tmp_path).prediction - table.y).abs().max() < 0.15


@pytest.mark.parametrize("labels", [["low", "mid", "high"], [2, 0, 1], [30, 10, 20]], ids=str)
def test_classes_in_another_order_are_noticed(tmp_path, rng, labels):
    x, w = rng.normal(size=(300, 2)), np.array([[9, -9, 0], [-2, -2, 9]])
    table = table_of(x, y=np.array(labels)[(x @ w).argmax(axis=1)])
    path, order = written(tmp_path, GEMM, w=w, b=[0, 0, 0]), ",".join(map(str, labels))
    with pytest.raises(InputError, match=f"better as {order} than.*--levels"):
        imported(tmp_path, path, table)
    imported(tmp_path, path, table, levels=order)
    assert (predictions(tmp_path).prediction == table.y).mean() > 0.98


@pytest.mark.parametrize(
    ("shape", "planes", "bgr", "stated", "asked"),
    [
        ("3,4,5", True, False, {}, None),
        ("4,5,3", False, False, {}, None),
        ("60", True, False, {"channels": "first"}, "--channels first"),
        ("60", False, False, {"channels": "last"}, "--channels last"),
        ("3,4,5", True, True, {"colours": "bgr"}, "--colours bgr"),
    ],
)
def test_colours_go_where_the_graph_or_the_user_says(
    tmp_path, rng, shape, planes, bgr, stated, asked
):
    pictures = rng.integers(0, 256, (300, 4, 5, 3), np.uint8)
    fed = (pictures / 255 - [0.4, 0.5, 0.6]) / [0.2, 0.3, 0.4]
    fed = fed[..., ::-1] if bgr else fed
    w = rng.choice([-1, 1], (60, 3)) * rng.choice([1, 2], (60, 3))
    labels = ((fed.transpose(0, 3, 1, 2) if planes else fed).reshape(300, 60) @ w).argmax(axis=1)
    np.savez(tmp_path / "d.npz", x=pictures, y=labels)
    path = written(tmp_path, "f = Flatten(x) y = MatMul(f, w)", f"float[N,{shape}] x", w=w)
    options = {
        "scaling": "unit",
        "input_offset": "red=0.4,green=0.5,blue=0.6",
        "input_scale": {"red": 0.2, "green": 0.3, "blue": 0.4},
        "test": tmp_path / "d.npz",
        "until": "export",
    }
    if asked:
        with pytest.raises(InputError, match=asked):
            shiftpair.import_onnx(path, tmp_path / "d.npz", tmp_path / "p", **options)
    made = shiftpair.import_onnx(path, tmp_path / "d.npz", tmp_path / "p", **options, **stated)
    assert made["test"]["float_error_pct"] == 0


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"input_scale": 0}, "cannot be 0"),
        ({"input_scale": "1,2,3"}, "has 3 numbers"),
        ({"input_offset": "c=1"}, "names 'c', not 'a', 'b'"),
        ({"input_offset": "a=1,2"}, "takes numbers"),
        ({"target_offset": "nan"}, "finite"),
        ({"inputs": "a,c"}, "--inputs names 'c'"),
        ({"channels": "first"}, "only to pictures in colour"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, rng, stated, cause):
    x = rng.normal(size=(40, 2))
    path = written(tmp_path, GEMM, w=[[1], [1]], b=[0])
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, path, table_of(x, y=x.sum(axis=1)), **stated)


def test_a_stated_decision_replaces_the_graphs_own(tmp_path, rng):
    """The logit is the true one, so Bayes's rule says where each decision lies."""
    faulty = rng.random(6000) < 0.05
    x = rng.normal(size=(6000, 2)) + np.outer(faulty, [2, 0])
    path = written(tmp_path, GEMM, w=[[2], [0]], b=[np.log(0.05 / 0.95) - 2])
    imported(tmp_path, path, table_of(x, y=1 * faulty))

    def threshold(**options):
        shiftpair.export(tmp_path / "p", **options)
        return x[predictions(tmp_path).prediction == 1, 0].min()

    assert threshold() == pytest.approx(1 + np.log(19) / 2, abs=0.05)
    assert threshold(priors="equal") == pytest.approx(1, abs=0.1)
    assert threshold(priors="0=4,1=1") == pytest.approx(1 + np.log(4) / 2, abs=0.1)
    imported(tmp_path, path, table_of(x, y=1 * faulty), false_alarm_pct=2)
    assert predictions(tmp_path).prediction[~faulty].mean() == pytest.approx(0.02, abs=0.003)


def test_no_prior_weighs_a_class_that_the_data_lacks(tmp_path, rng):
    x, path = rng.normal(size=(99, 2)), written(tmp_path, GEMM, w=[[-9, 9, 0]] * 2, b=[0, 0, -9])
    imported(tmp_path, path, table_of(x, y=1 * (x.sum(axis=1) > 0)), head="class")
    with pytest.raises(InputError, match="to set its decision by"):
        shiftpair.export(tmp_path / "p", priors="equal")


@pytest.mark.parametrize("constant", [0, 0.1, -3e6])
def test_another_value_of_a_constant_column_is_out_of_range(tmp_path, rng, constant):
    x = np.column_stack([rng.uniform(0, 1, 100), np.full(100, constant)])
    path = written(tmp_path, GEMM, w=[[2], [2**-10]], b=[-constant / 2**10])
    made = imported(tmp_path, path, table_of(x, y=2 * x[:, 0]), scaling="none")
    assert "the data has one value of 'b', so any other is out of range" in made["train"]["notes"]
    step = 1e-4 * (abs(constant) or 1)
    fresh = np.array([[0.5, constant], [0.5, constant + step], [0.5, constant - step]])
    table_of(fresh).to_csv(tmp_path / "fresh.csv", index=False)
    found = predictions(tmp_path, "fresh.csv")
    assert found.out_of_range.tolist() == [0, 1, 1]
    assert found.prediction[0] == pytest.approx(1, abs=0.02)
