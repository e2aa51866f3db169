"""The measure of the stimulus must itself be sound."""

import pytest

from bench.mutate.equivalence import is_equivalent, write_circuits
from bench.mutate.planting import REGIONS, draw_faults, with_faults
from bench.mutate.weight_bits import flip_weight_bits
from shiftpair_sim.scoreboard import judge
from shiftpair_sim.simulators import verilator
from shiftpair_sim.stimulus.scenarios import REAL, scenario
from tests.support.files import subject_in
from tests.support.models import random_model

pytestmark = pytest.mark.full_size


def test_no_fault_that_changes_a_result_is_proved_equivalent(tmp_path, monkeypatch):
    subject = subject_in(tmp_path / "rtl", random_model(inputs=5, hidden=[3], sizes=[2]), lanes=2)
    faults = draw_faults(subject, 8, 0, tmp_path)
    assert {fault.region for fault in faults} == set(REGIONS)
    faulty, played = with_faults(subject, faults, tmp_path), scenario(REAL, subject, 0)
    program = verilator.build(faulty)
    write_circuits(faults, subject.manifest, tmp_path)
    fates = []
    for number in range(len(faults) + 1):
        seen = verilator.run(program, faulty, played, [f"+fault={number}"])
        differs = judge(faulty, played, seen, simulator="verilator", name=REAL).bits_differing
        fates.append((bool(differs), is_equivalent(number, tmp_path)))
        # ABC would spend all of its time on each real fault. A false proof would come at once.
        monkeypatch.setattr("bench.mutate.equivalence._SECONDS", 3)
    assert fates[0] == (False, True)
    assert (True, False) in fates
    assert (True, True) not in fates


@pytest.mark.parametrize("loadable", [False, True])
def test_just_the_flips_that_change_a_weight_are_caught(tmp_path, loadable):
    subject = subject_in(tmp_path / "rtl", random_model(), lanes=3, loadable=loadable)
    changing, caught, false_alarms = flip_weight_bits(subject, 40, 0, tmp_path)
    assert (caught, false_alarms) == (changing, 0)
    assert 0 < changing < 40
