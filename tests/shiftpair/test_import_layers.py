"""Windows, joins and functions are read as ONNX defines them, in few layers, or refused by name."""

from pathlib import Path

import numpy as np
import pytest

import shiftpair
from bench.exporters.architecture import random_architecture
from shiftpair import InputError
from shiftpair_golden.importing.formats import read_graph
from shiftpair_golden.importing.runtime_check import runtime_difference
from tests.support import onnx_networks
from tests.support.networks import (
    assert_follows_its_file,
    imported,
    network_in,
    predictions,
    table_of,
    written,
)

RANDOM = sorted((Path(__file__).parent.parent / "support/exports/random").iterdir())
MAP = "float[N,4,7,6] x"


def integers(name, *values):
    return f"{name} = Constant<value = int64[{len(values)}] {{{', '.join(map(str, values))}}}>()"


def unlabelled(folder, path, x, **options):
    np.savez(folder / "d.npz", x_train=x[::2], x_test=x[1::2])
    options = {"until": "export", "scaling": "none", "accept_poor": True} | options
    return shiftpair.import_onnx(path, folder / "d.npz", folder / "p", **options)["train"]


@pytest.mark.parametrize("seed", range(8))
def test_a_random_network_follows_its_file(tmp_path, seed):
    """In turn: float with channels first, float with channels last, QDQ and QONNX."""
    path, qonnx = tmp_path / "m.onnx", seed % 4 == 3
    own = {"activations": ("relu", "sign"), "norms_last": False} if qonnx else {}
    network = random_architecture(seed, **own)
    laid_out = onnx_networks.write(network, seed, path, channels_last=seed % 4 == 1, qonnx=qonnx)
    x = laid_out(network.samples(200))
    if seed % 4 == 2:
        onnx_networks.quantise_statically(path, x[:50], per_channel=seed > 4)
    made = unlabelled(tmp_path, path, x)
    assert made["exact"] == qonnx
    assert_follows_its_file(made)


@pytest.mark.parametrize("path", RANDOM, ids=lambda path: path.name)
def test_real_exports_follow_their_files(tmp_path, path):
    x = random_architecture(int(path.stem.split("-")[1])).samples(200)
    made = unlabelled(tmp_path, path, np.moveaxis(x, -1, 1) if path.suffix == ".onnx" else x)
    assert made["exact"] == (path.suffix == ".onnx")
    assert_follows_its_file(made)


@pytest.mark.parametrize(
    ("body", "kernel", "layers"),
    [
        ('h = Conv<auto_pad = "SAME_LOWER", strides = [2, 2]>(x, w)', (3, 4, 2, 3), 2),
        ('h = Conv<auto_pad = "SAME_UPPER", strides = [2, 1]>(x, w)', (3, 4, 2, 2), 2),
        ("h = Conv<group = 2, pads = [0, 1, 2, 0], dilations = [2, 1]>(x, w)", (6, 2, 2, 3), 2),
        ("h = Conv<group = 4>(x, w)", (8, 1, 3, 3), 3),
        ("h = MaxPool<kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1>(x)", (), 2),
        ("h = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)", (), 2),
        ("h = AveragePool<kernel_shape=[3, 3], pads=[1, 0, 1, 1], count_include_pad=1>(x)", (), 2),
        ("c = Conv(x, w) h = ReduceMax<axes = [2]>(c)", (2, 4, 1, 1), 3),
        ("c = Conv(x, w) r = Relu(c) h = ReduceMean<axes = [1]>(r)", (2, 4, 2, 2), 3),
        ("t = Transpose<perm = [0, 1, 3, 2]>(x) c = Conv(t, w) h = Relu(c)", (2, 4, 2, 3), 2),
        (
            "c = Conv(x, w) r = Relu(c) t = Transpose<perm = [0, 1, 3, 2]>(r) h = Conv(t, w)",
            (4, 4, 2, 3),
            3,
        ),
        (
            f"c = Conv<pads = [2, 0, 2, 0]>(x, w) {integers('a', 0)} {integers('b', -2)} "
            f"{integers('d', 2)} s = Slice(c, a, b, d) j = Add(s, x) h = Relu(j)",
            (4, 4, 3, 1),
            2,
        ),
        (f"{integers('i', 3, 0)} g = Gather<axis = 1>(x, i) h = Conv(g, w)", (3, 2, 2, 2), 2),
        ("a = Conv(x, w) b, c = Split<axis = 1>(a) h = Sub(b, c)", (4, 4, 2, 2), 2),
        ("a = Conv(x, w) b = Sigmoid(a) h = Mul(a, b)", (4, 4, 2, 2), 2),
        ("a = Conv(x, w) b = Abs(a) c = Add(b, a) h = Softsign(c)", (4, 4, 2, 2), 2),
        ("a = Conv(x, w) b = MaxPool<kernel_shape = [2, 2]>(a) h = Relu(b)", (4, 4, 2, 2), 3),
    ],
)
def test_windows_are_read_as_onnxruntime_reads_them(tmp_path, rng, body, kernel, layers):
    weights = {"w": rng.normal(size=kernel)} if kernel else {}
    graph = read_graph(written(tmp_path, f"{body} y = Flatten(h)", MAP, **weights))
    assert runtime_difference(graph, rng.normal(size=(5, graph.inputs))) < 1e-5
    assert len(network_in(graph).layers) == layers


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)", "leaves padding out"),
        ("y = AveragePool<kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1>(x)", "ceil_mode"),
        (
            f'{integers("p", 0, 0, 1, 1, 0, 0, 1, 1)} h = Pad<mode = "reflect">(x, p) '
            "y = Conv(h, w)",
            "Conv is not supported: its input was cropped, reshaped or repeated",
        ),
        (f"{integers('p', 0, 0, 1, 1, 0, 0, 1, 1)} y = Pad(x, p, one)", "another value than 0"),
        (
            f"{integers('p', 0, 0, 1, 1, 0, 0, 1, 1)} h = Pad(x, p) "
            "y = MaxPool<kernel_shape = [2, 2]>(h)",
            "padded with zeros",
        ),
        (
            f"h = Conv(x, w) {integers('s', 1, 4, 6, 7)} r = Reshape(h, s) y = Conv(r, w)",
            "reshaped",
        ),
        ("h = Conv(x, w) y = Mul(h, x)", "Mul is not supported: it combines two tensors"),
        ("y = LayerNormalization(x, one)", "'LayerNormalization'. A core has no layer normal"),
        ("y = GRU(x, w, w)", "'GRU'. A core has no recurrent layers"),
        ("y = acme.MultiHeadAttention(x)", "A core has no attention"),
        ("y, i = MaxPool<kernel_shape = [2, 2]>(x) z = Cast<to = 1>(i)", "Cast is not supported"),
        ("q = QuantizeLinear(x, one) y = Cast<to = 1>(q)", "integers that were not dequantised"),
    ],
)
def test_what_no_layer_can_do_is_refused_by_name(tmp_path, body, cause):
    with pytest.raises(InputError, match=cause):
        read_graph(written(tmp_path, body, MAP, w=np.ones((4, 4, 1, 1)), one=1))


def test_a_sum_joins_the_later_of_its_two_producers(tmp_path, rng):
    body = """a = Conv(x, w) b = Relu(a) c = Conv(b, w) d = Conv(x, w) e = Add(d, c) f = Relu(e)
        g = GlobalAveragePool(f) y = Flatten(g)"""
    graph = read_graph(written(tmp_path, body, MAP, w=rng.normal(size=(4, 4, 1, 1))))
    found = [(each.source, each.residual, each.activation) for each in network_in(graph).layers]
    relu = "unclipped relu"
    assert found == [(None, None, relu), (None, None, None), (0, 2, relu), (None, None, None)]


def test_dead_and_unread_channels_are_dropped_in_eights(tmp_path, rng):
    w, u, v = (rng.normal(size=s) for s in ((32, 4, 1, 1), (32, 1, 3, 3), (3, 32, 7, 6)))
    bias = np.zeros(32)
    w[:10], bias[:10], v[:, 20:] = 0, -1, 0
    body = """a = Conv(x, w, bias) b = Relu(a) c = Conv<group = 32, pads = [1, 1, 1, 1]>(b, u, one)
        d = Relu(c) e = Conv(d, v) y = Flatten(e)"""
    graph = read_graph(written(tmp_path, body, MAP, w=w, u=u, v=v, bias=bias, one=np.ones(32)))
    assert [each.units for each in network_in(graph).layers] == [16, 16, 3]
    assert runtime_difference(graph, rng.normal(size=(5, graph.inputs))) < 1e-5


def test_padding_is_zero_after_the_scaling_of_each_colour(tmp_path, rng):
    pictures = rng.integers(0, 256, (200, 4, 5, 3), np.uint8)
    body = "c = Conv<pads = [2, 2, 2, 2]>(x, w) r = Relu(c) g = GlobalAveragePool(r) y = Flatten(g)"
    path = written(tmp_path, body, "float[N,3,4,5] x", w=rng.normal(size=(4, 3, 3, 3)))
    stated = {"scaling": "unit", "input_offset": "0.2,0.5,0.8", "colours": "bgr"}
    assert unlabelled(tmp_path, path, pictures, **stated)["difference_pct"] < 10


@pytest.mark.slow
def test_a_class_and_a_value_come_from_one_verified_core(tmp_path, rng):
    body = "a = Gemm(x, u, b) h = Relu(a) life = MatMul(h, v) state = MatMul(h, w)"
    u, v, w = rng.normal(size=(2, 8)), 900 * rng.random((8, 1)), 4 * rng.normal(size=(8, 3))
    path = written(
        tmp_path, body, outputs="float[N,1] life, float[N,3] state", u=u, v=v, w=w, b=[1]
    )
    x = rng.normal(size=(300, 2))
    hidden = (x @ u + 1).clip(0)
    table = table_of(x, life=hidden @ v[:, 0], kind=(hidden @ w).argmax(axis=1))
    core = {"until": "report", "lanes": 2, "sim": "icarus", "samples": 3}
    made = imported(tmp_path, path, table, target="life,kind", scaling="none", **core)
    assert (made["train"]["head"], made["passed"]) == ("class and values", True)
    found = predictions(tmp_path)
    assert (found.prediction == table.kind).mean() > 0.97
    assert made["test"]["value_mae"]["life"] == pytest.approx(
        (found.prediction_life - table.life).abs().mean()
    )
    assert made["test"]["value_mae"]["life"] < 0.03 * table.life.std()


def test_one_hot_targets_are_classes(tmp_path, rng):
    x, w = rng.normal(size=(200, 2)), np.array([[9, -9, 0], [-2, -2, 9]])
    path, classes = written(tmp_path, "y = MatMul(x, w)", w=w), (x @ w).argmax(axis=1)
    hot, names = np.eye(3, dtype=int)[classes], np.array(["low", "mid", "high"])
    imported(
        tmp_path, path, table_of(x, **dict(zip(names, hot.T, strict=True))), target=list(names)
    )
    assert (predictions(tmp_path).prediction == names[classes]).mean() > 0.97
    np.savez(tmp_path / "d.npz", x=x, y=hot)
    shiftpair.import_onnx(path, tmp_path / "d.npz", tmp_path / "p", until="export")
    assert (predictions(tmp_path, "d.npz").prediction == classes).mean() > 0.97
