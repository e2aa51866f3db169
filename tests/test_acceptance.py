"""The main job at full size, from a wheel and from a git URL installed outside the checkout."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from xml.etree import ElementTree

import pytest

from tests.support.manual import ROOT, blocks, commands
from tests.support.tables import pumps

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    pip = home / "venv/bin/pip"
    subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
    subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", home, ROOT], check=True)
    (wheel,) = home.glob("*.whl")
    subprocess.run(
        [pip, "install", "-q", "-c", ROOT / "constraints.txt", f"{wheel}[synth]"], check=True
    )

    def run(command):
        program = home / "venv/bin/shiftpair"
        return json.loads(subprocess.check_output([program, *command.split(), "--json"], cwd=home))

    run.home = home
    return run


@pytest.fixture
def from_git(installed, tmp_path):
    """An environment with the checkout as it now is, from a git URL. It borrows the libraries."""
    repository, venv = tmp_path / "repository", tmp_path / "venv"
    subprocess.run(["git", "init", "-q", repository], check=True)
    git = ["git", "-C", repository, "--work-tree", ROOT]
    subprocess.run([*git, "add", "--all"], check=True)
    author = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, *author, "commit", "-qm", "Test"], check=True)
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    url = f"git+file://localhost{repository}"
    subprocess.run([venv / "bin/pip", "install", "-q", "--no-deps", url], check=True)
    own, borrowed = (
        sysconfig.get_path("purelib", "venv", {"base": each})
        for each in (venv, installed.home / "venv")
    )
    (venv / own / "borrowed.pth").write_text(borrowed)
    return venv


def test_the_tutorial_runs_as_written(from_git, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "\n".join(commands("docs/tutorial.md"))
    env = os.environ | {"PATH": f"{from_git / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    shown = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True)
    tables = "".join(path.read_text() for path in tmp_path.glob("*.csv"))
    # The page shows some of the table and of the output. Only their figures may differ.
    seen = re.sub(r"\d[\d,.]*", "0", shown + tables)
    for block in blocks("docs/tutorial.md", ""):
        for line in block.splitlines():
            assert re.sub(r"\d[\d,.]*", "0", line) in seen
    assert len(re.findall(r"(?m)^PASS", shown)) == 8
    assert "On the up5k" in (tmp_path / "pump/report.html").read_text()
    bitstream = (tmp_path / "pump/board/shiftpair_core_board.bin").read_bytes()
    assert b"\x7e\xaa\x99\x7e" in bitstream[:64]


def test_costas_network(installed):
    built = installed("build kl digits -o kl")
    assert (built["train"]["training_samples"], built["export"]["shape"]) == (60_000, "640-64-256")
    assert built["verify"]["real_samples"] == {"verilator": 10_000, "icarus": 100}
    assert (built["passed"], built["bits_differing"]) == (True, 0)
    assert built["test"]["wrong_bits_pct"] <= 5.7
    assert built["cycles_per_sample"] <= 560
    suite = ElementTree.parse(installed.home / "kl/verify/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("12", "0")
    assert installed("update kl")["verify"] == built["verify"]
    assert {"lane", "no_overflow", "decoder", "frames_kept"} <= set(installed("prove kl")["proved"])

    assert installed("verilog kl --device up5k")["loader"]
    assert installed("verify kl --sim verilator --samples 2000")["bits_differing"] == 0
    routed = installed("synth kl --clock 48")
    assert (routed["multipliers"], routed["large_rams"]) == (0, 4)
    assert routed["samples_per_second"] >= 12_000
    assert routed["estimated_luts"] == pytest.approx(routed["luts"], rel=0.15)


def test_the_papers_recipe_is_near_the_paper_at_every_stage(installed):
    installed("train kl digits -o paper --preset paper")
    installed("export paper")
    stages = installed("report paper")["wrong_bits_pct"]
    assert all(stages["core"][stage] <= stages["paper"][stage] + 0.5 for stage in "defg")


def test_a_table_with_decimal_commas(installed):
    pumps(3000).to_csv(installed.home / "pumps.csv", sep=";", decimal=",")
    built = installed("build ordinal pumps.csv --target strain --ignore wear --lanes 2 -o pumps")
    assert (built["passed"], built["bits_differing"], built["samples"]) == (True, 0, 500)
    assert built["test"]["mae"] < 0.06


def test_grims_network_under_both_rules(installed):
    best = installed("build mixture digits -o mixture")
    assert best["test"]["error_pct"] <= 2.0
    by_features = installed(
        "build mixture digits -o mixture --rule features --features --sim verilator"
    )
    assert by_features["train"]["reused"]
    assert {"activation_1", "decoder", "frames_kept"} <= set(installed("prove mixture")["proved"])
    assert by_features["export"]["shape"] == "640-100-10"
    assert best["verify"]["real_samples"] == {"verilator": 10_000, "icarus": 100}
    assert by_features["verify"]["real_samples"] == {"verilator": 10_000}
    for built in (best, by_features):
        assert 4 <= built["test"]["rejected_pct"] <= 6
        assert built["test"]["accepted_error_pct"] <= built["test"]["error_pct"] / 2
        assert (built["passed"], built["bits_differing"]) == (True, 0)
