"""Networks with windows, through the commands."""

import json

import pandas as pd
import pytest

import shiftpair
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support.pictures import bars, saved, tones

LAYERS = "conv 4 3x3/2, conv 4 3x3 add=1, maxpool 2x2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bars")
    for seed, name in enumerate(["first", "later"]):
        saved(folder / name, *bars(240, seed))
    return folder


@pytest.fixture(scope="module")
def shown(cli, folder):
    options = [
        "--layers",
        LAYERS,
        "--epochs",
        15,
        "--device",
        "hx8k",
        "--loadable",
        "--until",
        "verilog",
    ]
    return cli("build", "classifier", folder / "first.npz", "-o", folder / "p", *options)


def test_the_summary_states_the_samples_and_the_layers(shown, folder):
    assert "8x8x1 bytes of pixels" in shown
    assert LAYERS in shown
    shiftpair.predict(folder / "p", folder / "later.npz", folder / "out.csv")
    assert (pd.read_csv(folder / "out.csv").prediction == bars(240, 1)[1]).mean() > 0.97


def test_the_ledger_knows_the_layers_however_they_are_spelled(shown, folder):
    options = {"layers": LAYERS.upper().split(","), "epochs": 15, "until": "export"}
    options |= {"device": "hx8k", "loadable": True}
    assert shiftpair.build("classifier", folder / "first.npz", folder / "p", **options)["train"][
        "reused"
    ]


@pytest.mark.slow
def test_new_weights_load_into_the_old_core(shown, folder):
    old, new = folder / "p", folder / "new"
    options = {"like": old, "epochs": 15, "seed": 1}
    made = shiftpair.build("classifier", folder / "later.npz", new, until="verilog", **options)
    assert made["train"]["layers"] == LAYERS
    assert made["verilog"]["inputs_per_cycle"] > 1
    assert made["test"]["error_pct"] <= 5
    verilog, images = (
        {(each / "rtl" / name).read_bytes() for each in (old, new)}
        for name in ("shiftpair_core.v", "weights.bin")
    )
    assert (len(verilog), len(images)) == (1, 2)


@pytest.mark.slow
def test_a_device_sizes_the_network_and_then_the_core(tmp_path):
    data = saved(tmp_path / "d", *bars(60, shape=(24, 24, 1)))
    options = {"preset": "large", "epochs": 1}
    free = shiftpair.train("classifier", data, tmp_path / "p", **options)
    sized = shiftpair.train("classifier", data, tmp_path / "p", device="hx8k", **options)
    assert "conv 128" in free["layers"]
    assert "conv 128" not in sized["layers"]
    shiftpair.export(tmp_path / "p", accept_poor=True)
    assert shiftpair.update(tmp_path / "p", until="verilog")["verilog"]["device"] == "hx8k"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build classifier --unrolled", "--unrolled takes only plain dense layers"),
        ("train classifier --layers dense --preset large", "--preset large is for convolutions"),
        ("train classifier --device up5k --hidden 4", "--device does not apply to training with"),
        ("train mixture --device up5k", "--device does not apply to training a mixture"),
        ("train classifier --picture-size 96", "rows by columns, as in 96x128"),
        ("build classifier --picture-size 256x256 --device hx8k", "block RAMs, and the hx8k has"),
    ],
)
def test_what_cannot_work_is_refused_before_training(cli, folder, tmp_path, command, message):
    arguments = [*command.split(), folder / "first.npz", "-o", tmp_path, "--epochs", 1, "--json"]
    assert message in cli(*arguments, status=2)["error"]


@pytest.mark.slow
def test_explore_varies_the_layers(folder, tmp_path):
    family = {"hidden_bits": 4, "input_bits": 8, "weight_bits": 4, "epochs": 10, "lanes": 2}
    layers = ["conv 4 3x3/2", "conv 4 5x5/2"]
    made = shiftpair.explore(
        "classifier", folder / "first.npz", tmp_path, jobs=1, layers=layers, **family
    )
    assert sorted(member["options"]["layers"] for member in made["members"]) == layers
    best = tmp_path / made["members"][0]["project"]
    assert json.loads((best / "shiftpair.json").read_text())["steps"]["verilog"]


@pytest.mark.parametrize(("samples", "layers"), [(bars, None), (tones, "conv1d 4 5/2, maxpool 4")])
def test_an_estimator_takes_pictures_and_signals(tmp_path, samples, layers):
    (x, y), unseen = samples(160), samples(60, 1)
    model = shiftpair.Classifier(layers=layers, epochs=15).fit(x, y)
    assert not model.model_.is_dense
    assert model.score(*unseen) > 0.95
    assert model.save(tmp_path, *unseen)["test"]["error_pct"] < 5
    assert IntegerModel.load(tmp_path / "model.npz").to_bytes() == model.model_.to_bytes()
    with pytest.raises(ValueError, match="has samples of shape"):
        model.predict(x[:, :, :1])
