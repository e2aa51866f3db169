"""The measure of the stimulus must itself be sound."""

import pytest

from bench.mutate.equivalence import QUICK, is_proved
from bench.mutate.logic_faults import CAUGHT, EQUIVALENT, Mutants
from bench.mutate.miter import Circuit, write_miter
from bench.mutate.planting import REGIONS, draw_faults, with_faults
from bench.mutate.weight_bits import flip_weight_bits
from shiftpair_sim.scoreboard import judge
from shiftpair_sim.simulators import verilator
from shiftpair_sim.stimulus.scenarios import REAL, scenario
from tests.support.files import dut_in
from tests.support.graph_models import small_convolutional_model
from tests.support.models import random_model

pytestmark = pytest.mark.regression


@pytest.mark.parametrize("rom_bits", [0, 1 << 17], ids=["ROM cut out", "ROM in gates"])
def test_no_fault_that_changes_a_result_is_proved_equivalent(tmp_path, monkeypatch, rom_bits):
    monkeypatch.setattr("bench.mutate.miter._MAX_ROM_BITS", rom_bits)
    dut = dut_in(tmp_path / "rtl", random_model(inputs=9, hidden=[3], sizes=[2]), lanes=2)
    faults = draw_faults(dut, 16, rom_bits, tmp_path)
    assert {fault.region for fault in faults} == set(REGIONS) - {"maps"}
    faulty, played = with_faults(dut, faults, tmp_path), scenario(REAL, dut, 0)
    program, circuit = verilator.build(faulty), Circuit.of(dut.manifest, tmp_path)
    fates = []
    for number in range(len(faults) + 1):
        seen = verilator.run(program, faulty, played, [f"+fault={number}"])
        differs = judge(faulty, played, seen, simulator="verilator", name=REAL).bits_differing
        # No guess at the registers that differ may lead to a false proof.
        for differing in ((), list(circuit.aig.registers)[::2], circuit.aig.registers):
            write_miter(circuit, number, differing, tmp_path / "miter.aig")
            fates.append((bool(differs), is_proved(tmp_path / "miter.aig", QUICK[:1])))
    assert fates[0] == (False, True)
    assert (True, False) in fates
    assert (True, True) not in fates


def test_a_fault_that_changes_registers_but_no_port_is_proved_equivalent(tmp_path):
    dut = dut_in(tmp_path / "rtl", random_model(inputs=5, hidden=[3], sizes=[2]), lanes=2)
    faults = draw_faults(dut, 40, 0, tmp_path)
    mutants = Mutants(dut, faults, tmp_path)
    sound = mutants.survives(0, 40)
    unseen = [n for n in range(1, 41) if mutants.survives(n, 40) not in (None, sound)]
    assert EQUIVALENT in map(mutants.fate, unseen)


def test_faults_in_the_feature_maps_are_planted_and_caught(tmp_path):
    dut = dut_in(tmp_path / "rtl", small_convolutional_model(), lanes=2, inputs_per_cycle=2)
    faults = draw_faults(dut, 10, 0, tmp_path)
    assert {fault.region for fault in faults} == set(REGIONS)
    mutants = Mutants(dut, faults, tmp_path)
    assert CAUGHT in (mutants.fate(n) for n, each in enumerate(faults, 1) if each.region == "maps")


@pytest.mark.parametrize("loadable", [False, True])
@pytest.mark.parametrize(("make", "ways"), [(random_model, 1), (small_convolutional_model, 2)])
def test_just_the_flips_that_change_a_weight_are_caught(tmp_path, make, ways, loadable):
    dut = dut_in(tmp_path / "rtl", make(), lanes=3, inputs_per_cycle=ways, loadable=loadable)
    changing, caught, false_alarms = flip_weight_bits(dut, 40, 0, tmp_path)
    assert (caught, false_alarms) == (changing, 0)
    assert 0 < changing < 40
