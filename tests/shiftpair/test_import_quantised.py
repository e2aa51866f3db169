"""Quantised files: their own codes, no data, and exactness."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import Builder

import shiftpair
from bench.exporters.architecture import Architecture, Block, random_architecture
from shiftpair import InputError
from shiftpair.project import MODEL
from shiftpair_golden.data.streaming import samples_for
from shiftpair_golden.importing.formats import read_graph
from shiftpair_golden.importing.runtime_check import run_source
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support import onnx_networks
from tests.support.networks import predictions, table_of, written

INT8 = Path(__file__).parent.parent / "support/exports/random/tflite_int8-8.tflite"
RELU, NORM, SIGN, FLAT = map(Block, ("relu", "norm", "sign", "flatten"))


def codes_for(folder, **arrays):
    np.savez(folder / "d.npz", **arrays)
    form = IntegerModel.load(folder / "p" / MODEL).input
    return next(samples_for(form, str(folder / "d.npz")).chunks).inputs(form)


@pytest.mark.slow
def test_an_int8_file_needs_no_data_and_takes_its_own_codes(cli, tmp_path):
    said = cli("import", INT8, "-o", tmp_path / "p", "--until", "verilog", "--lanes", 2)
    assert "rounded, since its weights have eight bits" in said
    assert "of 256 made-up samples" in said
    interpreter = Interpreter(str(INT8))
    interpreter.allocate_tensors()
    (first,), (last,) = interpreter.get_input_details(), interpreter.get_output_details()
    step, zero = first["quantization"]
    q = (np.rint(random_architecture(8).samples(100) / step) + zero).clip(-128, 127).astype(np.int8)
    wanted = q.reshape(100, -1).astype(int) - zero
    assert np.array_equal(codes_for(tmp_path, x=step * (q - float(zero))), wanted)
    assert np.array_equal(codes_for(tmp_path, x=q), wanted)
    manifest = json.loads((tmp_path / "p/rtl/manifest.json").read_text())
    assert manifest["sample"]["file_codes"] == {"type": "int8", "zero_point": zero}

    def litert(sample):
        interpreter.set_tensor(first["index"], sample[None])
        interpreter.invoke()
        return interpreter.get_tensor(last["index"]).argmax()

    own = np.array(list(map(litert, q)))
    assert (predictions(tmp_path, "d.npz").prediction == own).mean() > 0.9
    with pytest.raises(InputError, match="import with --data"):
        shiftpair.export(tmp_path / "p", reject_pct=5)

    def again(x, **options):
        np.savez(tmp_path / "d.npz", x=x)
        given = {"folder": tmp_path / "p", "test": tmp_path / "d.npz", "until": "export"}
        return shiftpair.import_onnx(INT8, **given, **options)["train"]

    assert again(q)["agreement_ties_apart_pct"] > 90
    with pytest.raises(InputError, match="own int8 codes, so no scaling applies"):
        again(q, input_scale=2)
    with pytest.raises(InputError, match="--input-bits does not apply to a file that rounds"):
        again(q, input_bits=4)
    with pytest.raises(InputError, match=r"lie outside the model's inputs.*its own int8 codes"):
        again(q.astype(int))


@pytest.mark.parametrize(("step", "zero", "pictures"), [(1 / 255, -128, True), (0.05, 7, False)])
def test_planes_of_codes_reach_their_own_channels(tmp_path, rng, step, zero, pictures):
    """With the range 0 .. 1, a picture's bytes are the codes. Otherwise the samples are a table."""
    body = f"""zero = Constant<value = int8 {{{zero}}}>() r = DequantizeLinear(x, step, zero)
        c = Conv<pads = [1, 1, 1, 1], strides = [9, 9]>(r, w) y = Flatten(c)"""
    w = rng.integers(-4, 4, (2, 3, 5, 6))
    path = written(tmp_path, body, "int8[N,3,4,5] x", step=step, w=w)
    assert shiftpair.import_onnx(path, None, tmp_path / "p", until="export")["train"]["exact"]
    q = rng.integers(-128, 128, (9, 3, 4, 5), np.int8)
    pixels = q.transpose(0, 2, 3, 1).astype(int) - zero
    assert np.array_equal(codes_for(tmp_path, x=q), pixels.reshape(9, -1))
    if pictures:
        assert np.array_equal(codes_for(tmp_path, x=pixels.astype(np.uint8)), pixels.reshape(9, -1))
    wanted = step * np.einsum("nrkc,ucrk->nu", pixels, w[:, :, 1:, 1:])
    found = predictions(tmp_path, "d.npz")[["prediction_y0", "prediction_y1"]]
    assert found.to_numpy() == pytest.approx(wanted, rel=1e-6)


def dense(*sizes, after):
    return [block for size in sizes for block in (Block("dense", size), *after)]


EXACT = {
    "six bits, with ties": Architecture((5,), dense(9, 7, after=[RELU]), 6, 6, None),
    "binary": Architecture((12,), dense(16, 16, after=[NORM, SIGN]), 1, 1, 1),
    "eight bits on a map": Architecture(
        (5, 4, 2), [Block("conv", 3, 3, same=True), NORM, RELU, Block("max pool", 0, 2, 2), FLAT], 8
    ),
    "binary, with padding": Architecture(
        (6, 1), [Block("conv", 4, 3), NORM, SIGN, Block("conv", 4, 3, same=True), SIGN, FLAT], 1, 1
    ),
}


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_import_gives_the_files_class_on_every_sample(tmp_path, name):
    path, network = tmp_path / "m.onnx", EXACT[name]
    network = network._replace(blocks=[*network.blocks, Block("dense", 4)])
    laid_out = onnx_networks.write(network, 0, path, qonnx=True)
    made = shiftpair.import_onnx(
        path, None, tmp_path / "p", until="export", head="class", exact=True
    )
    assert made["train"]["exact"]
    # In coarse fixed point, the inputs need no rounding, and many sums are ties.
    x = np.rint(laid_out(network.samples(500)) * 16) / 16
    np.savez(tmp_path / "d.npz", x=x)
    graph = read_graph(path)
    (scores,) = run_source(graph, x.reshape(500, -1), list(graph.outputs.values()))
    found = predictions(tmp_path, "d.npz").prediction
    assert len(set(found)) > 1
    assert np.array_equal(found, scores.argmax(axis=1))


def test_what_cannot_be_exact_says_why(tmp_path, rng):
    network = Architecture((4,), [*dense(6, after=[Block("tanh")]), Block("dense", 3)])
    onnx_networks.write(network, 0, tmp_path / "m.onnx", qonnx=True)
    np.savez(tmp_path / "d.npz", x=network.samples(100))
    files = tmp_path / "m.onnx", tmp_path / "d.npz", tmp_path / "p"
    with pytest.raises(
        InputError, match="cannot be met: layer 1 gives values that are not rounded"
    ):
        shiftpair.import_onnx(*files, exact=True)
    made = shiftpair.import_onnx(*files, until="export")["train"]
    assert not made["exact"]
    assert 0 < made["difference_pct"] < 10
    onnx_networks.write(network, 0, tmp_path / "m.onnx")
    with pytest.raises(InputError, match="give --data"):
        shiftpair.import_onnx(tmp_path / "m.onnx", folder=tmp_path / "p")


def test_an_early_qonnx_file_declares_no_domain(tmp_path):
    onnx_networks.write(Architecture((4,), [Block("dense", 3)]), 0, tmp_path / "m.onnx", qonnx=True)
    model = onnx.load(tmp_path / "m.onnx")
    del model.opset_import[1:]
    for node in model.graph.node:
        node.domain = node.domain and "onnx.brevitas"
    onnx.save(model, tmp_path / "m.onnx")
    made = shiftpair.import_onnx(tmp_path / "m.onnx", folder=tmp_path / "p", until="export")
    assert made["train"]["difference_pct"] < 1e-3


def test_a_tflite_file_is_refused_by_the_name_of_its_operator(tmp_path):
    model = schema.ModelT.InitFromPackedBuf(INT8.read_bytes(), 0)
    code = model.operatorCodes[0]
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.LSTM
    builder = Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (tmp_path / "m").write_bytes(builder.Output())
    with pytest.raises(InputError, match=r"'LSTM'\. A core has no recurrent layers"):
        read_graph(tmp_path / "m")
    for content in (b"", INT8.read_bytes()[:900]):
        (tmp_path / "m.tflite").write_bytes(content)
        with pytest.raises(InputError, match="cannot be read as a TFLite model"):
            read_graph(tmp_path / "m.tflite")


def test_a_table_of_just_the_inputs_is_scored_against_the_file(tmp_path):
    network = Architecture((4,), [*dense(6, after=[RELU]), Block("dense", 3), Block("softmax")])
    onnx_networks.write(network, 0, tmp_path / "m.onnx", qonnx=True)
    table = table_of(np.rint(network.samples(200) * 16) / 16, run=np.arange(200))
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    files = tmp_path / "m.onnx", tmp_path / "t.csv", tmp_path / "p"
    made = shiftpair.import_onnx(*files, until="export", ignore="run", levels="low,mid,high")
    assert (made["train"]["samples"], made["test"]["error_pct"]) == ("unlabelled", 0)
    assert set(predictions(tmp_path).prediction) <= {"low", "mid", "high"}


def test_colours_that_are_scaled_apart_are_rounded_inside_the_core(tmp_path, rng):
    blocks = [Block("conv", 3, 3, same=True), RELU, FLAT, Block("dense", 3)]
    onnx_networks.write(Architecture((4, 5, 3), blocks), 0, tmp_path / "m.onnx", qonnx=True)
    np.savez(tmp_path / "d.npz", x=rng.integers(0, 256, (100, 4, 5, 3), np.uint8))
    files = tmp_path / "m.onnx", tmp_path / "d.npz", tmp_path / "p"
    scaling = {"scaling": "unit", "input_offset": "0.4,0.5,0.6", "input_scale": "0.21,0.33,0.47"}
    made = shiftpair.import_onnx(*files, until="export", **scaling)["train"]
    assert made["exact"]
    assert made["difference_pct"] < 1e-3
