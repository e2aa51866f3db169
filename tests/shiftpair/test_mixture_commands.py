import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import shiftpair
from shiftpair_golden.mixture import recipes
from tests.support.files import grey, idx_bytes


@pytest.fixture
def labelled(tmp_path, mnist):
    """Labels 10 to 19, so that a label cannot be mistaken for a class's index."""
    digits = mnist.train[:3000]
    (tmp_path / "my-labels.idx").write_bytes(idx_bytes(digits.labels.astype(np.uint8) + 10))
    (tmp_path / "my-images.idx").write_bytes(idx_bytes(grey(digits)))
    return tmp_path / "my-images.idx"


@pytest.mark.slow
def test_build_by_features_then_read_pictures(cli, labelled, tmp_path, mnist):
    folder, options = tmp_path / "p", "--components 30 --epochs 20 --lanes 8 --sim verilator"
    options += " --rule features --features --json"
    built = cli("build", "mixture", labelled, "-o", folder, *options.split())
    assert (built["samples"], built["bits_differing"]) == (500, 0)
    assert built["export"]["shape"] == "640-30-10"
    report = json.loads((folder / "report.json").read_text())
    assert report["decisions_from"] == "rtl"
    assert report["error_pct"] == built["test"]["error_pct"] < 15
    right = sum(row[n] for n, row in enumerate(report["confusion"]))
    assert right == 500 - len(report["wrong_samples"])
    assert (folder / "report.html").read_text().count("→1") == len(report["wrong_samples"])

    pictures, digits = tmp_path / "pictures", mnist.test[:20]
    pictures.mkdir()
    for number, image in enumerate(grey(digits)):
        Image.fromarray(255 - image).resize((150, 200)).save(pictures / f"={number:02}.JPG")
    cli("predict", folder, pictures, "-o", tmp_path / "read.csv")
    rows = list(csv.DictReader((tmp_path / "read.csv").read_text().splitlines()))
    assert (
        sum(
            int(row["prediction"]) - 10 == y
            for row, y in zip(rows, digits.labels.astype(int), strict=True)
        )
        >= 17
    )
    assert rows[0]["file"] == "./=00.JPG"
    assert all(row["component"] in row["features"].split() for row in rows)


@pytest.mark.slow
def test_the_papers_preset_and_table(cli, labelled, tmp_path, monkeypatch):
    folder = tmp_path / "p"
    shiftpair.train("mixture", labelled, folder, preset="paper", components=20)
    exported = shiftpair.export(folder)
    assert (exported["shape"], exported["test"]["error_pct"] < 20) == ("1024-20", True)
    sizes = [replace(size, components=10 + n) for n, size in enumerate(recipes.PAPER_SIZES)]
    monkeypatch.setattr(recipes, "PAPER_SIZES", sizes)
    assert "was not trained on digits" in cli("table", folder, "digits", status=2)
    assert "Components" in cli("table", folder, labelled)
    assert [row["components"] for row in shiftpair.report(folder)["sizes"]] == [10, 11, 12, 13, 14]


def test_images_without_labels_are_refused(cli, images, tmp_path):
    assert "has no labels" in cli("train", "mixture", images, "-o", tmp_path / "p", status=2)
