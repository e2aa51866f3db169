import os
import subprocess
import sys

import pytest

import shiftpair
from shiftpair.project import Project


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_same_training_is_kept_and_a_new_one_makes_the_rest_stale(cli, project, images):
    assert shiftpair.train("kl", images, project, epochs=6)["reused"]
    assert not shiftpair.train("kl", images, project, epochs=1)["reused"]
    for step in ("verilog", "verify", "report"):
        assert "Run: shiftpair export" in cli(step, project, status=2)
    shiftpair.export(project)
    assert "Run: shiftpair verilog" in cli("verify", project, status=2)
    assert shiftpair.report(project)["verify"] is None
    assert "Unverified" in (project / "report.html").read_text()
    core = shiftpair.update(project, until="verilog")["verilog"]
    assert (core["name"], core["lanes"]) == ("reader", 24)


def test_an_edit_is_kept_by_update_and_voids_the_last_verification(project):
    source = project / "rtl/reader.v"
    source.write_text(source.read_text() + "// mine\n")
    shiftpair.update(project, until="verilog")
    assert source.read_text().endswith("// mine\n")
    assert shiftpair.report(project)["verify"] is None


def test_a_new_name_replaces_our_files_and_leaves_the_users(project):
    (project / "rtl/mine.v").write_text("mine")
    shiftpair.verilog(project, name="other", lanes=2)
    names = {path.name for path in (project / "rtl").iterdir()}
    assert {"other.v", "other.h", "other_tb.v"} <= names
    others = {name for name in names if not name.startswith("other")}
    assert others == {"mine.v", "manifest.json", "datasheet.md"}
    before = contents(project)
    with pytest.raises(shiftpair.InputError, match=r"mine\.v is in the way"):
        shiftpair.verilog(project, name="mine", lanes=2)
    with pytest.raises(shiftpair.InputError, match="holds no predictions"):
        shiftpair.predict(project, "digits", project / "weights.csv")
    assert contents(project) == before


def test_a_full_disk_leaves_the_earlier_files_whole(cli, project, monkeypatch):
    before, calls = contents(project), []

    def fail_on_third(descriptor):
        calls.append(descriptor)
        if len(calls) == 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_on_third)
    assert "No space left" in cli("verilog", project, "--name", "reader", "--lanes", 2, status=2)
    assert contents(project) == before


def test_a_second_run_on_one_folder_is_refused(project):
    with Project.locked(project):
        command = [sys.executable, "-m", "shiftpair", "export", project]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "another shiftpair run" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.npz", lambda old: old[:100], "model.npz has changed"),
        ("rtl/manifest.json", lambda old: old[:100], "not a core's manifest"),
        ("shiftpair.json", lambda old: old.replace(b'"version": 1', b'"version": 2'), "newer"),
        ("shiftpair.json", lambda old: old.replace(b'"weights.csv"', b'"../x"'), "damaged"),
    ],
)
def test_a_damaged_project_is_refused(cli, project, name, change, cause):
    (project / name).write_bytes(change((project / name).read_bytes()))
    assert cause in cli("verify", project, status=2)


def test_a_folder_that_is_no_project_is_left_alone(cli, tmp_path):
    assert "not a shiftpair project" in cli("export", tmp_path, status=2)
    assert not list(tmp_path.iterdir())
