"""Cores behind a front end equal their models, and a fault in one is found."""

from dataclasses import replace

import pytest

from shiftpair_sim.proofs.prove import prove
from shiftpair_sim.runs import COCOTB_TESTS, FRONT_END_TESTS, run_cocotb, run_verilator
from shiftpair_sim.stimulus.scenarios import REAL, scenarios_for
from tests.support.files import edit
from tests.support.front_ends import fronted_designs

TABLE, WINDOWS, UNROLLED, BOX = 0, 4, 6, 8
CLAIMS = [
    "front_inlet",
    "slider",
    "splitter",
    "scaler",
    "boxer",
    "packer",
    "marker",
    "front_wiring",
]


def faults(found):
    return [(each.core, each.scenario, each.fault.message) for each in found.results if each.fault]


@pytest.mark.slow
def test_each_front_end_equals_its_model(tmp_path):
    duts = [each.dut(tmp_path, 3) for each in fronted_designs([TABLE, 1, 2, 6])]
    found = run_cocotb(duts, [REAL, "front_end"], frames=slice(4))
    assert found.passed, (faults(found), found.errors)


@pytest.mark.slow
def test_a_sensor_that_is_too_fast_gets_flags_and_right_answers(tmp_path):
    found = run_verilator(fronted_designs([WINDOWS])[0].dut(tmp_path), 0)
    assert found.passed, (faults(found), found.errors)
    samples = {each.scenario: each.samples for each in found.results}
    assert 2 <= samples["overrun"] < 20
    assert samples["sensor_rate"] == 8


@pytest.mark.regression
@pytest.mark.parametrize("number", range(72))
def test_a_random_front_end_passes_every_scenario(tmp_path, number):
    dut = fronted_designs([number])[0].dut(tmp_path)
    tests = [name for name in (*COCOTB_TESTS, *FRONT_END_TESTS) if name in scenarios_for(dut)]
    for found in (
        run_verilator(dut, 0),
        run_cocotb([dut], tests[number % 3 :: 3], frames=slice(4)),
    ):
        assert found.passed, (faults(found), found.errors)


@pytest.mark.regression
@pytest.mark.parametrize("number", range(12))
def test_every_property_holds_behind_a_front_end(tmp_path, number):
    outcomes = prove(fronted_designs([number])[0].dut(tmp_path))
    assert [(each.name, each.failure) for each in outcomes if each.failure] == []


@pytest.mark.slow
def test_a_sound_front_end_is_proved(tmp_path):
    outcomes = prove(fronted_designs([WINDOWS])[0].dut(tmp_path), only=CLAIMS)
    assert [(each.name, each.failure) for each in outcomes if each.failure] == []
    assert {"slider", "scaler", "front_wiring"} <= {each.name for each in outcomes}


@pytest.mark.slow
def test_an_unrolled_scaler_is_proved_input_by_input(tmp_path):
    def failure():
        return next(each.failure for each in prove(dut, only=["scaler"]) if each.name == "scaler")

    dut = fronted_designs([UNROLLED])[0].dut(tmp_path)
    assert failure() is None
    edit(dut, f"front{UNROLLED}__scaler", r"\binput1 <= ", "input1 <= ~input1 ^ ")
    assert "at: alone_input1." in failure()


@pytest.mark.regression
@pytest.mark.parametrize(
    ("number", "block", "claim", "pattern", "replacement", "scenario"),
    [
        (
            WINDOWS,
            "inlet",
            "slider",
            r"\bflagged <= (?!\d+'[bd]\d+;)[^;]*",
            "flagged <= 0",
            "overrun",
        ),
        (
            WINDOWS,
            "inlet",
            "slider",
            r"\bnewest <= (?!\d+'[bd]\d+;)[^;]*",
            "newest <= newest + 1",
            "sliding",
        ),
        (
            TABLE,
            "scaler",
            "scaler",
            r"\bsaturated <= (?!\d+'[bd]\d+;)[^;]*",
            "saturated <= 0",
            "front_end",
        ),
        (
            BOX,
            "boxer",
            "boxer",
            r"\bacross_final <= (?!\d+'[bd]\d+;)[^;]*",
            "across_final <= column",
            "front_end",
        ),
    ],
)
def test_a_fault_fails_its_scenario_and_its_proof(
    tmp_path, number, block, claim, pattern, replacement, scenario
):
    dut = fronted_designs([number])[0].dut(tmp_path)
    edit(dut, f"front{number}__{block}", pattern, replacement)
    assert scenario in {each[1] for each in faults(run_verilator(dut, 0))}
    assert claim in {each.name for each in prove(dut, only=[claim]) if each.failure}


@pytest.mark.slow
def test_a_rate_that_the_core_cannot_sustain_is_found(tmp_path):
    dut = fronted_designs([WINDOWS])[0].dut(tmp_path)
    beats = dut.manifest.beats_in // dut.manifest.sample.groups
    front = dut.manifest.front_end.model_copy(update={"cycles_per_instant": beats + 1})
    boastful = replace(dut, manifest=dut.manifest.model_copy(update={"front_end": front}))
    assert [each[1] for each in faults(run_verilator(boastful, 0))] == ["sensor_rate"]
