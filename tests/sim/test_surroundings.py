"""A fault of the machine is never a verdict on the Verilog, and paths may hold any sign."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from shiftpair_golden.errors import ToolError
from shiftpair_sim import runs
from shiftpair_sim.benches.job import CoreJob
from shiftpair_sim.simulators import verilator
from shiftpair_sim.stimulus.scenarios import REAL
from tests.support.files import dut_in
from tests.support.interruptions import REFUSED, files_of_at_most, in_a_child
from tests.support.models import random_model


@pytest.fixture(scope="module")
def dut(tmp_path_factory):
    model = random_model(inputs=2, hidden=[], sizes=[3])
    return dut_in(tmp_path_factory.mktemp("my core") / 'a "b" \\c', model, samples=500, lanes=1)


@pytest.fixture(autouse=True)
def _scratch_with_a_space(tmp_path, monkeypatch):
    (scratch := tmp_path / "my scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)


@pytest.mark.slow
def test_verilator_needs_room_and_minds_no_spaces(dut):
    assert runs.run_verilator(dut, seed=0).passed
    assert in_a_child(lambda: runs.run_verilator(dut, 0), files_of_at_most(9000)) == REFUSED


@pytest.mark.slow
def test_icarus_needs_room_and_minds_no_spaces(dut, monkeypatch):
    def run():
        return runs.run_cocotb([replace(dut, inputs=dut.inputs[:2])], [REAL])

    assert run().passed
    assert not runs.read_back(dut).errors
    assert in_a_child(run, files_of_at_most(50_000)) == REFUSED
    monkeypatch.setattr(
        runs, "CoreJob", lambda *job: replace(CoreJob(*job), results=Path("no folder/results"))
    )
    with pytest.raises(ToolError, match="could not use its files"):
        run()


def test_a_compiler_that_fails_without_a_word_blames_no_verilog(dut, tmp_path, monkeypatch):
    (tmp_path / "iverilog").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "iverilog").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(ToolError, match=r"^Icarus failed\.$"):
        runs.run_cocotb([dut], [REAL])


def test_an_old_verilator_is_named(tmp_path, monkeypatch):
    (tmp_path / "verilator").write_text("#!/bin/sh\necho Verilator 4.038 2020-07-11\n")
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(ToolError, match=r"5\.002 or later.*4\.038.*--sim icarus"):
        verilator.version()
