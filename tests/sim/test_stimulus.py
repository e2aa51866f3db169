"""The directed scenarios reach what they are for."""

from dataclasses import replace

import numpy as np
import pytest

from shiftpair_golden.model.evaluate import trace
from shiftpair_sim.harness import Verdict
from shiftpair_sim.observation import FRAME, Observation
from shiftpair_sim.packing import pack_results
from shiftpair_sim.runs import read_back, run_cocotb
from shiftpair_sim.scoreboard import judge
from shiftpair_sim.stimulus.corners import corner_inputs
from shiftpair_sim.stimulus.scenario import Interruption, Scenario
from shiftpair_sim.stimulus.scenarios import RESET, scenario
from shiftpair_sim.stimulus.steering import Target, steered_inputs
from tests.support.files import dut_in, edit, flip
from tests.support.models import random_decision_model, random_model, random_plain_model


def test_the_search_puts_sums_on_both_sides_of_every_threshold(rng):
    model = random_model(bits=6, hidden=[], probability_bits=2)
    inputs = corner_inputs(model, np.zeros((1, 20), int), rng)
    sums = set(trace(model, inputs).sums[0].ravel())
    assert {t - side for t in model.layers[0].activation.thresholds for side in (0, 1)} <= sums


def test_the_search_finds_a_tie_and_both_sides_of_the_reject_limit(rng):
    model = random_plain_model("class", 7)
    inputs = corner_inputs(model, np.zeros((1, 20), int), rng)
    assert {0, 19, 20} <= set(trace(model, inputs).fields["margin"].ravel())


def test_the_search_finds_both_sides_of_the_alarm_and_each_unit_as_the_least(rng):
    model = random_plain_model("anomaly", 5)
    found = trace(model, corner_inputs(model, np.zeros((1, 20), int), rng))
    assert {0, 1} <= set(found.fields["score"].ravel() - model.head.alarm_above)
    # The first and the last unit are twins.
    assert set(found.sums[-1].argmin(axis=1)) == {0, 1, 2, 3}


def test_the_search_makes_each_two_neighbours_the_winner_and_the_runner_up(rng):
    model = random_decision_model(inputs=200, components=24)
    inputs = corner_inputs(model, np.zeros((1, 200), int), rng)
    leaders = set(map(tuple, np.argsort(-trace(model, inputs).sums[0])[:, :2].tolist()))
    # The first and the last unit are twins.
    assert {pair for n in range(1, 22) for pair in ((n, n + 1), (n + 1, n))} <= leaders


def test_steering_puts_many_sums_behind_a_hidden_layer_in_a_band(rng):
    model = random_model(inputs=100, hidden=[40], sizes=[8])
    noise = trace(model, rng.integers(2, size=(2000, 100))).sums[1]
    low, high = np.percentile(noise, [35, 65], axis=0)
    target = Target(1, 200, lambda sums: sums.clip(low, high))
    steered = trace(model, steered_inputs(model, target, rng)).sums[1]
    by_chance, by_steering = ((target.wanted(s) == s).all(axis=1).mean() for s in (noise, steered))
    assert by_steering > 20 * by_chance > 0


def test_a_reset_that_leaves_only_a_delay_behind_is_caught(tmp_path):
    dut = dut_in(tmp_path, random_model(), lanes=4)
    played = scenario(RESET, dut, 0)[:12]
    form = dut.manifest.result
    fields = trace(dut.model, played.inputs).fields | {"status": played.statuses[:, None]}
    without_probes = replace(dut, manifest=dut.manifest.model_copy(update={"probes": None}))

    def fault_with(ends):
        results = np.array([(end, end, form.frame_bytes) for end in ends], FRAME)
        data = pack_results(form, fields).ravel()
        seen = Observation(data, results, results, np.empty(0), Verdict.QUIET)
        return judge(without_probes, played, seen, simulator="", name=RESET).fault

    ends = 50 + played.inputs.sum(axis=1)
    assert fault_with(ends) is None
    ends[8] += 1
    assert fault_with(ends).sample == 8
    assert "ended 51 cycles after it, and 50 after an earlier" in fault_with(ends).message


@pytest.mark.slow
def test_a_needless_wait_within_the_worst_case_is_caught(tmp_path):
    dut = dut_in(tmp_path, random_model(inputs=70, hidden=[], sizes=[30]), name="dut", lanes=20)
    edit(dut, "dut__sequencer", r"draining == draining_to", "draining == draining_to + 5'd4")
    found = run_cocotb([dut], ["blank_and_full", "blank_burst"])
    assert [bool(each.fault) for each in found.results] == [False, True]
    assert "with its zeros it needs at most" in found.first_faulty.fault.message


def test_the_read_back_names_a_weight_that_no_sum_can_show(tmp_path):
    model = random_model(hidden_bits=0)
    dut = dut_in(tmp_path, model, name="dut", lanes=4, store_latency=8)
    assert model.layers[0].top == 0
    found = read_back(dut)
    assert (found.errors, found.weights_compared) == ([], 20 * 7 + 7 * 8)
    edit(dut, "dut__weights", r"(words\[42\] = 32'h)(\w+)", flip(0x100))
    assert (
        "1 of the weights differ: the stored weight from input 2 to unit 1 in layer 2"
        in (read_back(dut).errors[0])
    )
    edit(dut, "dut__weights", r"words\[42\] = [^;]*;", "")
    assert "Only 53 of 54 rows" in read_back(dut).errors[0]


def test_a_part_of_a_scenario_keeps_its_own_interruptions():
    cuts = {n: Interruption([], n, sink_is_blocked=False) for n in (0, 3)}
    whole = Scenario([bytes([n]) for n in range(5)], np.arange(5), np.zeros(5, int))
    rounds = replace(whole, interruptions=cuts)[1:].rounds()
    assert [(each.first_sample, len(each.frames), each.interruptions) for each in rounds] == [
        (1, 2, {}),
        (3, 2, {0: cuts[3]}),
    ]
