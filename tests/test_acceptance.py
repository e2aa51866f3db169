"""The main job at full size, from a wheel installed outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.tables import pumps

pytestmark = pytest.mark.full_size
ROOT = Path(__file__).parent.parent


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


def test_costas_network(installed):
    built = installed("build kl digits -o kl")
    assert (built["train"]["training_samples"], built["export"]["shape"]) == (60_000, "640-64-256")
    assert built["verify"]["real_samples"] == {"verilator": 10_000, "icarus": 100}
    assert (built["passed"], built["bits_differing"]) == (True, 0)
    assert built["test"]["wrong_bits_pct"] <= 5.7
    assert built["cycles_per_sample"] <= 560
    suite = ElementTree.parse(installed.home / "kl/verify/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("8", "0")
    assert installed("update kl")["verify"] == built["verify"]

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


def test_a_table_becomes_a_bitstream(installed):
    pumps(3000).to_csv(installed.home / "pumps.csv", sep=";", decimal=",")
    built = installed("build ordinal pumps.csv --target strain --ignore wear --lanes 2 -o pumps")
    assert (built["passed"], built["bits_differing"], built["samples"]) == (True, 0, 500)
    assert built["test"]["mae"] < 0.06
    board = installed("board pumps --board icebreaker")
    assert b"\x7e\xaa\x99\x7e" in (installed.home / "pumps" / board["bitstream"]).read_bytes()[:64]
    assert installed("run pumps --port simulated")["bits_differing"] == 0


def test_grims_network_under_both_rules(installed):
    best = installed("build mixture digits -o mixture")
    assert best["test"]["error_pct"] <= 2.0
    by_features = installed("build mixture digits -o mixture --rule features --features")
    assert by_features["train"]["reused"]
    assert by_features["export"]["shape"] == "640-100-10"
    for built in (best, by_features):
        assert 4 <= built["test"]["rejected_pct"] <= 6
        assert built["test"]["accepted_error_pct"] <= built["test"]["error_pct"] / 2
        assert built["verify"]["real_samples"] == {"verilator": 10_000, "icarus": 100}
        assert (built["passed"], built["bits_differing"]) == (True, 0)
