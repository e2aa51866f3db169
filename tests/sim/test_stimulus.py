"""The directed scenarios reach what they are for."""

from dataclasses import replace

import numpy as np

from shiftpair_golden.model.evaluate import trace
from shiftpair_sim.runs import read_back
from shiftpair_sim.stimulus.corners import corner_inputs
from shiftpair_sim.stimulus.scenario import Interruption, Scenario
from tests.support.files import edit, flip, subject_in
from tests.support.models import random_model, random_plain_model


def test_the_search_puts_sums_on_both_sides_of_every_threshold(rng):
    model = random_model(bits=6, hidden=[], probability_bits=2)
    inputs = corner_inputs(model, np.zeros((1, 20), int), rng)
    sums = set(trace(model, inputs).sums[0].ravel())
    assert {t - side for t in model.layers[0].activation.thresholds for side in (0, 1)} <= sums


def test_the_search_finds_a_tie_and_both_sides_of_the_reject_limit(rng):
    model = random_plain_model("class", 7)
    inputs = corner_inputs(model, np.zeros((1, 20), int), rng)
    assert {0, 19, 20} <= set(trace(model, inputs).fields["margin"].ravel())


def test_the_read_back_names_a_weight_that_no_sum_can_show(tmp_path):
    model = random_model(hidden_bits=0)
    subject = subject_in(tmp_path, model, name="dut", lanes=4, store_latency=8)
    assert model.layers[0].top == 0
    found = read_back(subject)
    assert (found.errors, found.weights_compared) == ([], 20 * 7 + 7 * 8)
    edit(subject, "dut__weights", r"(words\[42\] = 32'h)(\w+)", flip(0x100))
    assert (
        "1 of the weights differ: the stored weight from input 2 to unit 1 in layer 2"
        in (read_back(subject).errors[0])
    )
    edit(subject, "dut__weights", r"words\[42\] = .*", "")
    assert "Only 53 of 54 rows" in read_back(subject).errors[0]


def test_a_part_of_a_scenario_keeps_its_own_interruptions():
    cuts = {n: Interruption([], n, sink_is_blocked=False) for n in (0, 3)}
    whole = Scenario([bytes([n]) for n in range(5)], np.arange(5), np.zeros(5, int))
    rounds = replace(whole, interruptions=cuts)[1:].rounds()
    assert [(each.first_sample, len(each.frames), each.interruptions) for each in rounds] == [
        (1, 2, {}),
        (3, 2, {0: cuts[3]}),
    ]
