"""A simulation that stalls is ended, and one that is only slow is not."""

import sys
from pathlib import Path

import pytest

from shiftpair_sim import runs
from shiftpair_sim.simulators import time_limits, verilator
from shiftpair_sim.simulators.tools import BuildError
from shiftpair_sim.stimulus.scenarios import REAL, scenario
from tests.support.files import dut_in, edit
from tests.support.models import random_model

RING = """wire ring = rst === 1'b0 ? ring !== 1'b1 : 1'b0;
always @(posedge clk) if (ring) $write(".");"""
SPIN = """reg [7:0] turn;
always @(posedge clk) for (turn = 0; turn != 7 + rst * 2; turn = turn + 2) $write("");"""


@pytest.fixture
def _little_patience(monkeypatch):
    monkeypatch.setattr(time_limits, "MAX_STALL_SECONDS", 0.5)
    monkeypatch.setattr(time_limits, "_NO_HEARTBEAT_FACTOR", 1000)
    monkeypatch.setattr(time_limits, "_POLL_SECONDS", 0.05)


def core_with(text, folder):
    model = random_model(inputs=2, hidden=[], sizes=[3])
    dut = dut_in(folder, model, samples=2, lanes=1, name="dut")
    edit(dut, "dut__weights", r"\Z", f"{text}\n")
    return dut


@pytest.mark.slow
@pytest.mark.usefixtures("_little_patience")
def test_a_combinational_loop_ends_in_icarus(tmp_path):
    dut = core_with(RING, tmp_path)
    for found in (runs.run_cocotb([dut], [REAL]), runs.read_back(dut)):
        (error,) = found.errors
        assert "stopped advancing in Icarus" in error
        assert "combinational loop" in error


@pytest.mark.regression
@pytest.mark.parametrize(
    ("text", "said"), [(RING, "never settles"), (SPIN, "stopped advancing")], ids=["ring", "spin"]
)
@pytest.mark.usefixtures("_little_patience")
def test_a_loop_ends_in_verilator(tmp_path, text, said):
    (error,) = runs.run_verilator(core_with(text, tmp_path), seed=0).errors
    assert f"{said} in Verilator" in error
    assert "combinational loop" in error


@pytest.mark.regression
def test_every_bench_beats(tmp_path, monkeypatch):
    def noting(process, heartbeat, limit):
        said = wait(process, heartbeat, limit)
        if heartbeat.exists() and heartbeat.stat().st_size:
            beating.append(Path(process.args[0]).name)
        return said

    wait, beating = time_limits._wait, []
    monkeypatch.setattr(time_limits, "_wait", noting)
    dut = dut_in(tmp_path, random_model(inputs=20, hidden=[], sizes=[3]), 300, lanes=1)
    assert runs.run_cocotb([dut], [REAL], frames=slice(3)).passed
    assert not runs.read_back(dut).errors
    verilator.run(verilator.build(dut), dut, scenario(REAL, dut, 0))
    assert [name == "vvp" for name in beating] == [True, True, False]


def run_python(code, folder):
    command = [sys.executable, "-S", "-c", f"import time\n{code}\nprint('done')"]
    return time_limits.run_limited(command, folder, simulator="it", heartbeat=True).stdout


@pytest.mark.slow
@pytest.mark.usefixtures("_little_patience")
def test_only_work_without_a_beat_counts(tmp_path):
    work = "while time.process_time() < 1: "
    beat = "sum(range(100_000)); open('heartbeat', 'a').write('.')"
    assert run_python(work + beat, tmp_path) == "done\n"
    assert run_python("time.sleep(1)", tmp_path) == "done\n"
    with pytest.raises(BuildError, match="stopped advancing"):
        run_python("while True: pass", tmp_path)
