"""What the first release wrote must always open. Never make `stored/version-1.zip` anew."""

import shutil
from pathlib import Path

import pytest

import shiftpair


@pytest.mark.parametrize("kind", ["kl", "mixture"])
def test_a_project_of_format_version_1_opens_whole(cli, tmp_path, kind):
    shutil.unpack_archive(Path(__file__).parent / "stored/version-1.zip", tmp_path)
    project, model = tmp_path / kind, (tmp_path / kind / "model.npz").read_bytes()
    assert "PASS" in cli("report", project)
    assert shiftpair.verify(project, sim="verilator")["passed"]
    shiftpair.predict(project, tmp_path / "few-images.idx", tmp_path / "now.csv")
    assert (tmp_path / "now.csv").read_text() == (tmp_path / f"{kind}.csv").read_text()
    shiftpair.export(
        project,
        **({"accept_poor": True} if kind == "kl" else {"rule": "features", "features": True}),
    )
    assert (project / "model.npz").read_bytes() == model
