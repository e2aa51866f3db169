"""Cores behind each memory-mapped bus, and the faults that the host's programs and proofs find."""

import pytest

from shiftpair_sim.bus.program import PROGRAMS
from shiftpair_sim.bus.runs import run_bus_in_cocotb, run_bus_in_verilator
from shiftpair_sim.proofs.prove import prove
from shiftpair_sim.runs import run_verilator
from tests.support.files import dut_in, edit
from tests.support.front_ends import fronted_designs
from tests.support.models import random_decision_model, random_model

CORES = {
    "axi-lite": (lambda: random_model(inputs=6, hidden=[3]), {"lanes": 2, "loadable": True}),
    "wishbone": (lambda: random_model(inputs=6, hidden=[], sizes=[2] * 3), {"unrolled": True}),
    "spi": (random_decision_model, {"lanes": 2, "aresetn": True}),
}


def behind(bus, folder):
    model, options = CORES[bus]
    return dut_in(folder, model(), 6, name="c", bus=bus, **options)


def assert_whole(found):
    assert found.passed, (found.first_faulty, found.errors)
    assert [each.scenario for each in found.results] == list(PROGRAMS)
    assert found.results[1].bits_compared


@pytest.mark.parametrize("bus", ["axi-lite", pytest.param("spi", marks=pytest.mark.slow)])
def test_a_host_in_verilator_gets_the_models_answers(tmp_path, bus):
    assert_whole(run_bus_in_verilator(behind(bus, tmp_path), 0))


@pytest.mark.parametrize(
    "bus",
    ["wishbone", *(pytest.param(n, marks=pytest.mark.regression) for n in ("axi-lite", "spi"))],
)
def test_a_cocotb_driver_gets_the_models_answers(tmp_path, bus):
    assert_whole(run_bus_in_cocotb(behind(bus, tmp_path), 0, whole=True))


@pytest.mark.regression
@pytest.mark.parametrize("seed", range(9))
def test_every_front_end_works_behind_every_bus(tmp_path, seed):
    (design,) = fronted_designs([seed])
    design.options.update(bus=list(CORES)[seed // 3], bus_bits=32)
    assert_whole(run_bus_in_verilator(design.dut(tmp_path, 6), 0))


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["lost_write", "empty_read"])
def test_a_flag_that_never_rises_is_found(tmp_path, flag):
    dut = behind("wishbone", tmp_path)
    edit(dut, "c__registers", rf"\b{flag} <= (?!1'b0;)[^;]*;", f"{flag} <= 1'h0;")
    assert "read of status" in run_bus_in_cocotb(dut, 0).first_faulty.fault.message


@pytest.mark.slow
@pytest.mark.parametrize(("bus", "net"), [("axi-lite", "s_axi_bvalid"), ("wishbone", "answered")])
def test_the_rules_of_a_bus_are_proved_and_a_port_that_never_answers_is_not(tmp_path, bus, net):
    def failures():
        return {each.name: bool(each.failure) for each in prove(dut, only=["bus"])}["bus"]

    dut = behind(bus, tmp_path)
    assert not failures()
    edit(dut, "c__port", rf"\b{net} <= (?!1'b0;)[^;]*;", f"{net} <= 1'h0;")
    assert failures()


@pytest.mark.slow
def test_a_stream_with_no_tlast_is_framed_by_count(tmp_path):
    dut = dut_in(tmp_path, random_model(inputs=20), frame_by_count=True, lanes=2)
    found = run_verilator(dut, seed=0, frames=slice(30))
    assert found.passed, (found.first_faulty, found.errors)
    assert [each.name for each in prove(dut) if each.failure] == []
