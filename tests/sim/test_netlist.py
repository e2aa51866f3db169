"""The core after synthesis, and the cocotb benches in every simulator that can run them."""

import pytest

from shiftpair_hw.devices.catalogue import DEVICES
from shiftpair_sim.netlist import synthesised
from shiftpair_sim.runs import COCOTB_TESTS, run_cocotb, run_verilator
from shiftpair_sim.simulators import verilator
from tests.support.files import dut_in
from tests.support.graph_models import small_convolutional_model
from tests.support.models import random_decision_model, random_model

CASES = {
    "up5k": ({"device": "up5k", "loadable": True}, ["SB_SPRAM256KA", "SB_RAM40_4K"], "SB_LUT4"),
    "ecp5-25f": ({}, ["DP16KD", "TRELLIS_DPR16X4", "CCU2C"], "LUT4"),
    "xc7": ({"loadable": True}, ["RAMB18E1", "CARRY4"], "LUT4"),
}


@pytest.mark.regression
@pytest.mark.parametrize("device", CASES)
def test_the_netlist_passes_and_one_with_wrong_luts_does_not(tmp_path, device):
    options, expected, lut = CASES[device]
    model = random_model(inputs=300, hidden=[9], variance_bits=8, equal=False)
    dut = dut_in(tmp_path / "rtl", model, lanes=4, **options)
    cells = synthesised(dut, DEVICES[device], tmp_path)
    netlist = cells.sources[-1].read_text()
    assert [name for name in expected if f"  {name} " not in netlist] == []
    found = run_verilator(cells, seed=0, frames=slice(100))
    assert found.passed, (found.first_faulty, found.errors)
    assert all(each.bits_compared for each in found.results)

    assert f"  {lut} " in netlist
    cells.sources[-1].write_text(netlist.replace("INIT(16'h0", "INIT(16'h8"))
    assert run_verilator(cells, seed=0, frames=slice(8)).first_faulty


@pytest.mark.regression
def test_the_netlist_of_a_convolutional_core_passes(tmp_path):
    options = {"device": "up5k", "loadable": True, "lanes": 4, "drain": 2}
    dut = dut_in(tmp_path / "rtl", small_convolutional_model(), 8, large_maps=True, **options)
    cells = synthesised(dut, DEVICES["up5k"], tmp_path)
    assert "  SB_SPRAM256KA " in cells.sources[-1].read_text()
    found = run_verilator(cells, seed=0, frames=slice(8))
    assert found.passed, (found.first_faulty, found.errors)
    assert all(each.bits_compared for each in found.results)


@pytest.mark.regression
@pytest.mark.parametrize("simulator", ["icarus", *["verilator"] * verilator.runs_cocotb()])
def test_the_cocotb_benches(tmp_path, simulator):
    duts = [
        dut_in(tmp_path / "a", random_model(variance_bits=8), name="left", lanes=3),
        dut_in(tmp_path / "b", random_decision_model(features=True), name="right", loadable=True),
    ]
    found = run_cocotb(duts, COCOTB_TESTS, simulator=simulator)
    assert found.passed, (found.first_faulty, found.errors)
    assert [each.simulator for each in found.results] == [simulator] * 2 * len(COCOTB_TESTS)
