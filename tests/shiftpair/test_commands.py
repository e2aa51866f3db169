import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest

import shiftpair
from shiftpair.steps.verify import RtlOutputs
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.sources import Source
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel


def test_build_verifies_every_test_digit_and_reports_the_rtls_own_figure(built, project):
    assert (built["passed"], built["samples"], built["bits_differing"]) == (True, 200, 0)
    assert built["bits_compared"] > 200 * 64 * 24
    assert 600 < built["cycles_per_sample"] < built["verilog"]["worst_interval_cycles"]
    stages = json.loads((project / "report.json").read_text())["wrong_bits_pct"]["core"]
    assert stages["rtl"] == stages["g"] == built["test"]["wrong_bits_pct"]
    model, test = IntegerModel.load(project / "model.npz"), Dataset.load(project / "vectors.npz")
    outputs = RtlOutputs.load(project / "verify/outputs.npz").fields
    assert (outputs["mean"] == evaluate(model, test.values)["mean"]).all()


def test_the_page_stands_alone_and_keeps_text_as_text(project):
    page = (project / "report.html").read_text()
    assert page.count("<svg") == 2
    assert page.count('src="data:image/png') == 4 * 8
    assert not re.search(r'(src|href)="(?!data:|#)|<script', page)
    assert "&lt;b&gt;my digits.idx" in page


def test_no_file_holds_a_local_path(project, shared_folder):
    for path in filter(lambda path: path.is_file(), project.rglob("*")):
        assert bytes(shared_folder) not in path.read_bytes(), path


def test_predict_writes_the_integer_models_results(cli, project, images, tmp_path):
    output = tmp_path / "out.csv"
    for _ in range(2):
        assert cli("predict", project, images, "-o", output, "--json")["samples"] == 1200
    rows = list(csv.DictReader(output.read_text().splitlines()))
    model = IntegerModel.load(project / "model.npz")
    fields = evaluate(model, Source(str(images)).test_digits().values)
    assert np.array_equal(
        [list(map(int, row["prediction"].split())) for row in rows], fields["level"]
    )
    means = model.head.real_values(fields["mean"])
    assert [float(row["kl64"]) for row in rows] == pytest.approx(means[:, 63], abs=1e-6)


def test_the_project_of_like_must_be_loadable_and_of_the_same_kind(cli, project, tmp_path):
    command = ["digits", "--like", project, "-o", tmp_path / "p"]
    assert "--loadable" in cli("train", "kl", *command, status=2)
    assert "kind 'kl', not 'mixture'" in cli("train", "mixture", *command, status=2)


def test_an_edit_is_kept_by_update_and_voids_the_last_verification(project):
    source = project / "rtl/reader.v"
    source.write_text(source.read_text() + "// mine\n")
    shiftpair.update(project, until="verilog")
    assert source.read_text().endswith("// mine\n")
    assert shiftpair.report(project)["verify"] is None


@pytest.mark.slow
def test_an_edited_core_exits_1_and_says_where(cli, small):
    source = small / "rtl/reader.v"
    good = source.read_text()
    source.write_text(good.replace("inner_partial} + ", "inner_partial} - "))
    shown = cli("verify", small, "--sim", "icarus", "--samples", 3, status=1)
    for part in ("sample 0", "mean", "in bit", "expected", "got", "wrong: head", "mismatch.fst"):
        assert part in shown
    assert (small / "verify/mismatch.fst").stat().st_size > 10_000
    assert shiftpair.report(small)["verify"]["edited"] == ["rtl/reader.v"]
    assert "does not match the model" in (small / "report.html").read_text()

    source.write_text(good)
    assert "PASS" in cli("verify", small, "--sim", "icarus", "--samples", 3)
    assert not (small / "verify/mismatch.fst").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train pnn digits", "no kind 'pnn'. Choose from: classifier"),
        ("train kl nowhere.idx", "nowhere.idx does not exist"),
        ("train kl digits --preset huge", "no preset 'huge'"),
        ("train kl digits --optimiser sgd", "is 'adam' or 'vogl', not 'sgd'"),
        ("train kl digits --epochs 0", "--epochs is 1 or more, not 0"),
        ("train kl digits --components 5", "--components does not apply to kl"),
        ("train mixture digits --preset paper --epochs 5", "does not apply to pure EM"),
        ("train kl digits --target y", "--target does not apply to kl"),
        ("train kl digits --hidden 9999,9999", "up to 4,194,304 weights"),
        ("train kl digits --hidden 64x32", "as in 64,32"),
        ("train ordinal digits --hidden-bits 9", "--hidden-bits is 1 to 8, not 9"),
        ("train ordinal digits --output-levels 4", "3, 5, 9 or 17"),
        ("train ordinal digits --activation gelu", "'sigmoid' or 'relu'"),
        ("train mixture digits --levels a,b", "whose classes have no order"),
        ("build mixture digits --variance", "--variance does not apply"),
        ("build kl digits --rule best", "--rule does not apply to kl"),
        ("build mixture digits --rule vote", "'best' or 'features'"),
        ("build mixture digits --reject-pct 100", "less than 100"),
        ("build kl digits --lanes 0", "1 to 1024 lanes"),
        ("build kl digits --name 2fast", "cannot name"),
        ("build kl digits --sim vcs", "--sim is 'icarus' or 'verilator'"),
        ("build kl digits --samples 0", "--samples is 1 or more"),
    ],
)
def test_bad_input_exits_2_before_anything_is_written(cli, tmp_path, arguments, cause):
    assert cause in cli(*arguments.split(), "-o", tmp_path / "p", "--json", status=2)["error"]
    assert not (tmp_path / "p").exists()


def test_a_missing_simulator_exits_2_before_training(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "iverilog is not on PATH" in cli("build", "kl", "digits", "-o", tmp_path / "p", status=2)
    assert not (tmp_path / "p").exists()


@pytest.mark.slow
def test_the_papers_recipe_with_the_vogl_rule(cli, images, tmp_path):
    options = ["--preset", "paper", "--optimiser", "vogl", "--epochs", 40, "--test", images]
    assert cli("train", "kl", images, "-o", tmp_path, *options, "--json")["test_samples"] == 1200
    assert cli("export", tmp_path, "--json")["test"]["wrong_bits_pct"] < 15
    assert IntegerModel.load(tmp_path / "model.npz").head.quantities[0].steps[:3] == (1, 1, 1)
    assert "no verification holds" in cli("report", tmp_path)


@pytest.mark.slow
def test_export_and_verilog_load_no_library_that_they_do_not_need():
    code = (
        "import sys, shiftpair.steps.export, shiftpair.steps.verilog, shiftpair.hand_over.files\n"
    )
    code += "print({'scipy', 'pandas', 'cocotb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_help_loads_no_heavy_library():
    code = "import sys, shiftpair.cli.app; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
