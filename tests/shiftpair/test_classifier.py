"""The kind `classifier`, from a user's files to a core."""

from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import shiftpair
from shiftpair_golden.data.dataset import Column
from shiftpair_golden.data.splitting import validation_folds
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import silent
from shiftpair_golden.training.search import Space, Trial, search
from tests.support.tables import pumps, rows_of

TABLE = {"target": "wear", "ignore": "strain"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    for seed, name in enumerate(["train", "test", "later"]):
        pumps(400, seed).replace({"high": "<b>high"}).to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def built(folder):
    options = TABLE | {"test": folder / "test.csv", "hidden": [8], "epochs": 60}
    core = {"lanes": 2, "name": "mine", "loadable": True, "sim": "icarus", "samples": 5}
    return shiftpair.build("classifier", folder / "train.csv", folder / "p", **options, **core)


def test_a_table_becomes_a_verified_core(built, folder):
    assert (built["passed"], built["bits_differing"]) == (True, 0)
    assert set(built["verify"]["differing_by_field"]) >= {"class", "margin", "reject"}
    assert built["test"]["error_pct"] < 10
    shiftpair.predict(folder / "p", folder / "test.csv", folder / "out.csv")
    found = pd.read_csv(folder / "out.csv")
    wrong = found.prediction != pd.read_csv(folder / "test.csv").wear
    assert 100 * wrong.mean() == pytest.approx(built["test"]["error_pct"])
    assert 0.02 < found.reject.mean() < 0.1
    assert wrong[found.reject == 1].mean() > 3 * wrong.mean()


def test_the_report_shows_the_classes(built, folder):
    page = (folder / "p/report.html").read_text()
    assert "A classifier, 6-8-3" in page
    assert "&lt;b&gt;high" in page
    assert "<b>high" not in page
    assert "thermometric" not in page


@pytest.mark.slow
def test_new_weights_load_into_the_old_core(built, folder):
    old, new = folder / "p", folder / "later"
    options = {"like": old, "epochs": 60, "seed": 1, "sim": "icarus", "samples": 5}
    made = shiftpair.build("classifier", folder / "later.csv", new, **options)
    assert made["passed"]
    assert made["test"]["error_pct"] < 15
    assert (old / "rtl/mine.v").read_bytes() == (new / "rtl/mine.v").read_bytes()
    first, second = (IntegerModel.load(each / "model.npz").layers[0] for each in (old, new))
    assert (first.weight_codes != second.weight_codes).mean() > 0.5


@pytest.mark.slow
def test_pictures_need_no_option(tmp_path, rng):
    for number in range(120):
        label, image = ("across", "down")[number % 2], rng.normal(100, 25, (4, 4, 3))
        (image if label == "across" else image.swapaxes(0, 1))[1] += 50
        (tmp_path / "d" / label).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(image.clip(0, 255).astype(np.uint8))
        picture.save(tmp_path / "d" / label / f"{number}.png")
    made = shiftpair.build("classifier", tmp_path / "d", tmp_path / "p", until="export")
    assert made["export"]["shape"].startswith("4x4x3-")
    assert (made["test"]["samples"], made["test"]["error_pct"]) == (20, 0)


@pytest.mark.slow
def test_a_family_is_explored(folder, tmp_path):
    family = {"hidden": [2, 8], "hidden_bits": 4, "input_bits": 6, "weight_bits": 4, "epochs": 30}
    made = shiftpair.explore(
        "classifier", folder / "train.csv", tmp_path, jobs=1, **TABLE, **family
    )
    small, large = sorted(made["members"], key=lambda member: member["core"]["luts"])
    assert (small["shape"], large["shape"]) == ("6-2-3", "6-8-3")
    assert large["test"] < made["constant"]["test"] / 3
    assert (tmp_path / small["project"] / "rtl/shiftpair_core.v").exists()


@pytest.mark.slow
def test_many_classes_are_reported_by_their_commonest_mistakes(tmp_path, rng):
    classes = np.arange(600) % 30
    table = pd.DataFrame({"code": [f"k{each}" for each in classes], "x": rng.normal(size=600)})
    table["y"] = [f"c{each}" for each in classes]
    table[:450].to_csv(tmp_path / "train.csv", index=False)
    table[450:].replace({"c7": "c3"}).to_csv(tmp_path / "test.csv", index=False)
    options = {"target": "y", "test": tmp_path / "test.csv", "hidden": "none", "epochs": 20}
    shiftpair.build("classifier", tmp_path / "train.csv", tmp_path / "p", until="export", **options)
    shiftpair.report(tmp_path / "p")
    page = (tmp_path / "p/report.html").read_text()
    assert '<tr><td>c3</td><td class="text">c7</td><td>5</td></tr>' in page


@pytest.mark.parametrize(("run", "blocks"), [(5, 5), (500, 1)])
def test_a_recording_is_validated_in_blocks_that_span_several_runs(run, blocks):
    classes = np.arange(2000) // run % 2
    targets = (Column(name="y", categories=("idle", "run")),)
    data = rows_of(np.arange(2000), classes)
    data = data.model_copy(update={"targets": targets, "order": "recording"})
    folds = validation_folds(data, seed=0)
    assert len(np.intersect1d(folds[0].validation, folds[1].validation)) == 0
    held = np.isin(np.flatnonzero(classes), folds[0].validation)
    stretches = [len(list(rows)) for is_held, rows in groupby(held) if is_held]
    assert stretches == [200 // blocks] * blocks


@pytest.mark.parametrize(
    ("errors", "size"),
    [((0.099, 0.1, 0.098), 2), ((0.11, 0.1, 0.09), 3), ((0.09, 0.1, 0.1), 1), ((0.001, 0, 0), 1)],
)
def test_the_search_takes_no_gain_that_chance_could_give(errors, size):
    learner = SimpleNamespace(
        units="units",
        fit=lambda trial, *_: trial,
        outputs=lambda trial, rows: np.full(len(rows), errors[trial.size[0] - 1]),
        objective=SimpleNamespace(validation_loss=lambda outputs, rows: outputs.mean()),
    )
    sizes = {"start": Trial((2,), 1, 1), "smaller": [(1,)], "larger": [(3,)]}
    space = Space(
        **sizes, size_gain=0, max_steps=0, step_gain=0, standard_errors=0.5, head_start=0.002
    )
    assert search(learner, space, rows_of(np.arange(5000)), 0, silent).trial.size == (size,)
