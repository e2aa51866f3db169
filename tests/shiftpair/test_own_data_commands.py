import csv
import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import shiftpair
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support.files import grey
from tests.support.tables import WEAR, pumps

pytestmark = pytest.mark.slow

QUICK = {"hidden": [8], "epochs": 60}
NAMES = {"temperature": "température", "leak": "*/", "vibration": "module", "wear": "</script>"}
WORDS = {"low": "=1+1", "medium": "-1", "high": "<img src=x>|", "ball": "@SUM(A1)\n# `x`"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("own")


@pytest.fixture(scope="module")
def table(folder):
    odd = pumps(700).replace(WORDS).rename(columns=NAMES)
    odd[:600].to_csv(folder / "train.csv", index=False, sep=";", decimal=",")
    odd[600:].iloc[:, ::-1].to_csv(folder / "test.csv", index=False)
    return odd[600:]


@pytest.fixture(scope="module")
def ordinal(cli, folder, table):
    levels = "</script>=" + ",".join(WORDS[word] for word in WEAR)
    data = [folder / "train.csv", "--test", folder / "test.csv", "--target", "</script>,strain"]
    options = ["--levels", levels, "--hidden", "12,8", "--epochs", 100, "--sim", "verilator"]
    return cli("build", "ordinal", *data, *options, "-o", folder / "ordinal", "--json")


@pytest.fixture(scope="module")
def mixture(cli, folder, table):
    data = [folder / "train.csv", "--test", folder / "test.csv", "--target", "</script>"]
    options = [
        "--ignore",
        "strain",
        "--components",
        6,
        "--lanes",
        6,
        "--sim",
        "icarus",
        "--samples",
        5,
    ]
    return cli("build", "mixture", *data, *options, "-o", folder / "mixture", "--json")


def predicted(project, data):
    shiftpair.predict(project, data, project / "out.csv")
    with (project / "out.csv").open(newline="") as file:
        return pd.DataFrame(csv.DictReader(file))


def test_a_table_with_two_targets_becomes_a_verified_core(ordinal, folder, table):
    assert (ordinal["passed"], ordinal["samples"], ordinal["bits_differing"]) == (True, 100, 0)
    assert set(ordinal["verify"]["differing_by_field"]) >= {"mean", "variance", "reject"}
    found = predicted(folder / "ordinal", folder / "test.csv")
    levels = [WORDS[word] for word in WEAR]
    errors = [
        found.prediction.str.lstrip("'").map(levels.index)
        - table["</script>"].map(levels.index).array,
        found.prediction_strain.astype(float) - table.strain.array,
    ]
    assert np.abs(errors).mean() == pytest.approx(ordinal["test"]["mae"])
    assert ordinal["test"]["mae"] < 0.12
    assert set(found.prediction) == {"'=1+1", "-1", "<img src=x>|"}


def test_a_mixture_classifies_a_table(mixture, folder, table):
    assert (mixture["passed"], mixture["bits_differing"]) == (True, 0)
    found = predicted(folder / "mixture", folder / "test.csv").prediction.str.lstrip("'")
    assert mixture["test"]["error_pct"] == pytest.approx((found != table["</script>"].array).sum())
    assert mixture["test"]["error_pct"] < 18
    assert 0 < mixture["test"]["rejected_pct"] < 15


@pytest.mark.parametrize("kind", ["ordinal", "mixture"])
def test_users_text_stays_text(request, folder, kind):
    request.getfixturevalue(kind)
    page, sheet = (
        (folder / kind / name).read_text() for name in ("report.html", "rtl/datasheet.md")
    )
    assert not re.search("</script|<img src=x", page + sheet)
    assert "&lt;img src=x&gt;" in page
    assert "température" in page
    assert "température" in sheet
    assert "\n# `x`" not in sheet
    verilog = (folder / kind / "rtl/shiftpair_core.v").read_text()
    assert verilog.isascii()
    assert "script" not in verilog


@pytest.mark.parametrize("kind", ["ordinal", "mixture"])
def test_firmware_can_make_the_inputs_from_the_manifest_alone(request, folder, table, kind):
    request.getfixturevalue(kind)
    rules = json.loads((folder / kind / "rtl/manifest.json").read_text())["sample"]["columns"]

    def codes(rule, value):
        if rule["kind"] == "one-hot":
            return [rule["hot"] * (value == word) for word in rule["categories"]]
        if rule["kind"] == "thermometer":
            return [value >= threshold for threshold in rule["thresholds"]]
        knots, codes = rule["knots"], rule["codes"]
        value = min(max(value, knots[0]), knots[-1])
        n = sum(value > knot for knot in knots[1:])
        rise = (value - knots[n]) / (knots[n + 1] - knots[n])
        return [(codes[n] + rise * (codes[n + 1] - codes[n]) + 0.5) // 1]

    made = [[c for r in rules for c in codes(r, row[r["name"]])] for _, row in table.iterrows()]
    form = IntegerModel.load(folder / kind / "model.npz").input
    assert np.array_equal(made, Dataset.load(folder / kind / "vectors.npz").inputs(form))
    assert "mains" not in [rule["name"] for rule in rules]


def test_a_failed_prediction_keeps_the_last_one(cli, ordinal, folder, table, tmp_path):
    command = ["predict", folder / "ordinal", tmp_path / "d.csv", "-o", tmp_path / "out.csv"]
    table.to_csv(tmp_path / "d.csv")
    cli(*command)
    before = (tmp_path / "out.csv").read_bytes()
    table.assign(bearing="air").to_csv(tmp_path / "d.csv")
    assert "row 2, column 'bearing': 'air' is not one of" in cli(*command, status=2)
    assert (tmp_path / "out.csv").read_bytes() == before
    assert "reads a table" in cli(*command[:2], "digits", *command[3:], status=2)


def test_the_seed_fixes_the_split_and_the_variance_is_optional(tmp_path):
    pumps(120).to_csv(tmp_path / "d.csv")
    options = {"target": "strain", "ignore": "wear", **QUICK}
    runs = [
        shiftpair.train("ordinal", tmp_path / "d.csv", tmp_path, seed=n, **options)
        for n in (1, 1, 2)
    ]
    assert [(run["reused"], run["test_samples"]) for run in runs] == [
        (False, 20),
        (True, 20),
        (False, 20),
    ]
    shiftpair.export(tmp_path, variance=False)
    assert list(predicted(tmp_path, tmp_path / "d.csv")) == ["prediction", "mean", "out_of_range"]


def save_pictures(folder, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{number}.png")


def test_folders_of_handwriting_are_read_as_ink(tmp_path, mnist):
    digits = mnist.train[np.flatnonzero(mnist.train.labels.astype(int) < 3)[:240]]
    names = np.array(["zero", "one", "<two>"])[digits.labels.astype(int)]
    save_pictures(tmp_path / "d", 255 - grey(digits), names)
    made = shiftpair.build("mixture", tmp_path / "d", tmp_path / "p", components=6, until="export")
    assert (made["export"]["shape"], made["test"]["samples"]) == ("640-6", 40)
    assert made["test"]["error_pct"] <= 7.5
    found = predicted(tmp_path / "p", tmp_path / "d")
    assert (found.prediction == found.file.str.lstrip("./").str.split("/").str[0]).mean() > 0.97
    shiftpair.report(tmp_path / "p")
    assert "<two>" not in (tmp_path / "p/report.html").read_text()


@pytest.mark.parametrize(
    ("kind", "options"),
    [("ordinal", {"levels": "green,turning,ripe", **QUICK}), ("mixture", {"components": 3})],
)
def test_other_pictures_are_read_as_pixels(tmp_path, rng, kind, options):
    ripeness = np.arange(90) % 3
    shades = np.array([[60, 160, 40], [120, 130, 40], [190, 95, 40]])[ripeness]
    images = [
        rng.normal(shade, 15, (8 + n % 5 // 4, 6, 3)).clip(0).astype("u1")
        for n, shade in enumerate(shades)
    ]
    save_pictures(tmp_path / "d", images, np.array(["green", "turning", "ripe"])[ripeness])
    shiftpair.build(kind, tmp_path / "d", tmp_path / "p", until="verilog", lanes=1, **options)
    sample = json.loads((tmp_path / "p/rtl/manifest.json").read_text())["sample"]
    assert (sample["encoding"], sample["picture"]) == ("pixels", [8, 6, 3])
    found = predicted(tmp_path / "p", tmp_path / "d")
    assert (found.prediction == found.file.str.split("/").str[0]).all()
    assert shiftpair.report(tmp_path / "p")["decisions_from"] == "integer model"
