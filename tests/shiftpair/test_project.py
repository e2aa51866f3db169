import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shiftpair
from shiftpair.exploring.cache import Cache
from shiftpair.project import Project
from shiftpair.steps.train import train_for
from shiftpair_golden.data.dataset import Dataset
from tests.support.files import contents

SMALL = {"target": "strain", "hidden": 3, "epochs": 40}


@pytest.mark.slow
def test_the_same_training_is_kept_and_a_new_one_makes_the_rest_stale(cli, small, small_table):
    assert shiftpair.train("ordinal", small_table, small, **SMALL)["reused"]
    assert not shiftpair.train("ordinal", small_table, small, **SMALL | {"epochs": 1})["reused"]
    for step in ("verilog", "verify", "report"):
        assert "Run: shiftpair export" in cli(step, small, status=2)
    shiftpair.export(small, accept_poor=True)
    assert "Run: shiftpair verilog" in cli("verify", small, status=2)
    assert shiftpair.report(small)["verify"] is None
    assert "Unverified" in (small / "report.html").read_text()
    core = shiftpair.update(small, until="verilog")["verilog"]
    assert (core["name"], core["lanes"]) == ("reader", 2)


def test_a_new_name_replaces_our_files_and_leaves_the_users(small, small_table):
    for name in ("mine.v", "reader.h"):
        (small / "rtl" / name).write_text("mine")
    shiftpair.verilog(small, name="other", lanes=2)
    names = {path.name for path in (small / "rtl").iterdir()}
    assert {"other.v", "other.h", "other_tb.v"} <= names
    others = {name for name in names if not name.startswith("other")}
    assert others == {"mine.v", "reader.h", "manifest.json", "datasheet.md"}
    before = contents(small)
    with pytest.raises(shiftpair.InputError, match=r"reader\.h is in the way"):
        shiftpair.verilog(small, name="reader", lanes=2)
    with pytest.raises(shiftpair.InputError, match="holds no predictions"):
        shiftpair.predict(small, small_table, small / "weights.csv")
    assert contents(small) == before


@pytest.mark.parametrize(
    ("command", "name", "output"),
    [
        ("train ordinal DATA --target strain", "network.npz", "."),
        ("build ordinal DATA --target strain", "vectors.npz", "."),
        ("build ordinal DATA --target strain", "shiftpair.json", "."),
        ("build ordinal DATA --target strain", "file", "file"),
        ("import m.onnx --data DATA", "network.npz", "."),
        ("explore ordinal DATA --target strain", "explore.html", "."),
        ("predict PROJECT DATA", "out.csv", "out.csv"),
        ("pack-digits .", "digits.npz", "digits.npz"),
    ],
)
@pytest.mark.parametrize("linked", [False, True])
def test_the_output_never_takes_a_users_file(
    cli, small, small_table, tmp_path, command, name, output, linked
):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / ("real" if linked else name)).write_text("mine")
    if linked:
        (folder / name).symlink_to("real")
    before, places = contents(folder), {"DATA": small_table, "PROJECT": small}
    words = [places.get(word, word) for word in command.split()]
    assert str(folder / name) in cli(*words, "-o", folder / output, status=2)
    assert (contents(folder), (folder / name).is_symlink()) == (before, linked)


@pytest.mark.parametrize("make", [lambda path: path.symlink_to("nowhere"), Path.mkdir])
def test_a_link_or_a_folder_under_one_of_our_names_is_the_users(cli, small, make):
    (small / "weights.csv").unlink()
    make(small / "weights.csv")
    assert "weights.csv is in the way" in cli("export", small, status=2)


def test_predictions_are_written_through_a_link(small, small_table, tmp_path):
    (tmp_path / "latest.csv").symlink_to("today.csv")
    shiftpair.predict(small, small_table, tmp_path / "latest.csv")
    assert (tmp_path / "latest.csv").is_symlink()
    assert (tmp_path / "today.csv").read_text().startswith("prediction")


def in_another_thread(work, *arguments, **options):
    """What the work raised, as text."""
    with ThreadPoolExecutor() as pool:
        return str(pool.submit(work, *arguments, **options).exception())


def test_a_second_run_on_one_folder_is_refused(small):
    with Project.locked(small):
        command = [sys.executable, "-m", "shiftpair", "export", small]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "another shiftpair run" in in_another_thread(shiftpair.export, small)
    assert (done.returncode, "another shiftpair run" in done.stderr) == (2, True)


def test_no_run_gets_in_between_the_steps_of_a_build(small_table, tmp_path, monkeypatch):
    def train_then_intrude(*arguments, **options):
        trained = train_for(*arguments, **options)
        assert "another shiftpair run" in in_another_thread(shiftpair.export, tmp_path)
        return trained | {"intruded": True}

    monkeypatch.setattr("shiftpair.steps.build.train_for", train_then_intrude)
    built = shiftpair.build("ordinal", small_table, tmp_path, until="export", **SMALL)
    assert built["train"]["intruded"]


def test_a_prediction_keeps_to_one_model_and_has_its_output_to_itself(small, small_table, tmp_path):
    def intrude(task, done, total):
        if not done:
            shiftpair.export(small, variance=False)
            said.append(in_another_thread(shiftpair.predict, small, small_table, output))

    said, output = [], tmp_path / "out/p.csv"
    shiftpair.predict(small, small_table, output)
    alone = contents(output.parent)
    shiftpair.predict(small, small_table, output, progress=intrude)
    assert said == [f"another shiftpair run is using {output}; let it finish"]
    assert contents(output.parent) == alone
    assert sorted(alone) == [".p.csv.shiftpair-sha256", "p.csv"]


def test_a_board_is_not_sent_the_files_of_two_runs(small, monkeypatch):
    def export_then_load(path, load=Dataset.load):
        monkeypatch.undo()
        shiftpair.export(small, variance=False)
        return load(path)

    monkeypatch.setattr(Dataset, "load", export_then_load)
    with pytest.raises(shiftpair.InputError, match="another shiftpair run"):
        shiftpair.run(small, port=str(small / "no port"))


def test_explore_leaves_a_project_that_another_run_is_in(tmp_path):
    Cache(tmp_path).put_project("front/a", "", Path.mkdir)
    with Project.locked(tmp_path / "front/a", create=True):
        assert "another shiftpair run" in in_another_thread(Cache(tmp_path).drop_projects, but=[])
    assert (tmp_path / "front/a").is_dir()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.npz", lambda old: old[:100], "model.npz has changed"),
        ("rtl/manifest.json", lambda old: old[:100], "not a core's manifest"),
        ("shiftpair.json", lambda old: old.replace(b'"version": 1', b'"version": 2'), "newer"),
        ("shiftpair.json", lambda old: old.replace(b'"weights.csv"', b'"../x"'), "damaged"),
    ],
)
def test_a_damaged_project_is_refused(cli, small, name, change, cause):
    (small / name).write_bytes(change((small / name).read_bytes()))
    assert cause in cli("verify", small, status=2)


def test_a_folder_that_is_no_project_is_left_alone(cli, tmp_path):
    assert "not a shiftpair project" in cli("export", tmp_path, status=2)
    assert not list(tmp_path.iterdir())
