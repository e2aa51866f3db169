"""What a release wrote must always open. Never make the archives in `stored/` anew."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import shiftpair
from shiftpair_hw.output.manifest import Manifest


@pytest.mark.slow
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


@pytest.fixture
def old(tmp_path):
    """Projects of tables, as release 0.3.0 saved them, with its predictions."""
    shutil.unpack_archive(Path(__file__).parent / "stored/release-0.3.0.zip", tmp_path)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("name", ["loadable", "mixture", "area", "imported"])
def test_a_project_of_a_table_opens_whole(cli, old, name):
    project, model = old / name, (old / name / "model.npz").read_bytes()
    assert "Report" in cli("report", project)
    assert shiftpair.verify(project, sim="icarus", samples=5)["passed"]
    shiftpair.predict(
        project, old / ("scaled.csv" if name == "imported" else "pumps.csv"), old / "now"
    )
    then = pd.read_csv(old / f"{name}.csv")
    inside = pd.read_csv(old / "now").query(
        "out_of_range == 0" if name != "mixture" else "margin >= 0"
    )
    assert len(inside) > 230
    assert inside[then.columns].equals(then.loc[inside.index])
    shiftpair.export(project)
    assert (project / "model.npz").read_bytes() == model


@pytest.mark.slow
def test_an_old_weight_image_loads_into_a_new_core_and_a_new_one_into_the_old(old):
    first, second = old / "loadable", old / "second"
    verilog, image = (first / "rtl" / name for name in ("shiftpair_core.v", "weights.bin"))
    old_verilog, old_image = verilog.read_bytes(), image.read_bytes()
    shiftpair.build("ordinal", old / "later.csv", second, like=first, epochs=40, until="verilog")
    (second / "rtl/shiftpair_core.v").write_bytes(old_verilog)
    # The old core keeps its own timing, and takes the new model's limits.
    core, new = (Manifest.load(each / "rtl") for each in (first, second))
    core = core.model_copy(update={"result": new.result})
    (second / "rtl/manifest.json").write_text(core.model_dump_json())
    assert (second / "rtl/weights.bin").read_bytes() != old_image
    assert shiftpair.verify(second, sim="icarus", samples=5)["passed"]
    shiftpair.verilog(first, lanes=2, loadable=True)
    assert image.read_bytes() == old_image


def test_an_old_model_has_no_scores_to_set_priors_by(old):
    with pytest.raises(shiftpair.InputError, match="Train or import it again"):
        shiftpair.export(old / "mixture", priors="equal")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["classifier", "ordinal"])
def test_a_project_from_before_the_feature_maps_keeps_its_model_and_image(tmp_path, name):
    shutil.unpack_archive(Path(__file__).parent / "stored/release-0.4.0.zip", tmp_path)
    project = tmp_path / name
    files = [project / "model.npz", project / "rtl/weights.bin"]
    stored = [each.read_bytes() for each in files]
    assert shiftpair.verify(project, sim="icarus", samples=5)["passed"]
    shiftpair.predict(project, tmp_path / "pumps.csv", tmp_path / "now.csv")
    assert (tmp_path / "now.csv").read_text() == (tmp_path / f"{name}.csv").read_text()
    shiftpair.export(project)
    shiftpair.verilog(project, device="up5k", lanes=2, loadable=True)
    assert [each.read_bytes() for each in files] == stored
