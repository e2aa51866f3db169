"""What `verify` plays and says on a core with feature maps."""

from dataclasses import replace

import numpy as np
import pytest

from shiftpair_golden.model.connections import Window
from shiftpair_golden.model.evaluate import trace
from shiftpair_sim import verify as simulation
from shiftpair_sim.harness import UNKNOWN, Verdict
from shiftpair_sim.inner_values import InnerValues
from shiftpair_sim.manifest_check import manifest_differences
from shiftpair_sim.observation import FRAME, Observation
from shiftpair_sim.runs import COCOTB_TESTS, read_back, run_cocotb, run_verilator
from shiftpair_sim.scoreboard import judge
from shiftpair_sim.simulators import verilator
from shiftpair_sim.stimulus import budget
from shiftpair_sim.stimulus.scenarios import FULL_RATE, LONE, REAL, SCENARIOS, scenario
from shiftpair_sim.timing_checks import timing_fault
from tests.support.files import dut_in
from tests.support.graph_models import Outline, convolution, graph_model, small_convolutional_model


@pytest.fixture(scope="module")
def dut(tmp_path_factory):
    widths = {"lanes": 4, "inputs_per_cycle": 2, "drain": 2}
    return dut_in(tmp_path_factory.mktemp("maps"), small_convolutional_model(), 2, **widths)


def revised(value, **changes):
    fields = {name: getattr(value, name) for name in type(value).model_fields}
    return type(value)(**fields | changes)


def with_weight_changed(model, number, place):
    layer = model.layers[number]
    codes = layer.weight_codes.copy()
    codes[place] = np.flatnonzero(layer.codebook.values == -layer.weights[place])[0]
    assert layer.weights[place]
    layers = list(model.layers)
    layers[number] = revised(layer, weight_codes=codes)
    return revised(model, layers=layers)


def test_a_wrong_sum_is_named_by_its_layer_row_column_and_channel(dut):
    other = with_weight_changed(dut.model, 1, (0, 3))
    sums = [trace(model, dut.inputs).sums[1].reshape(2, 6, 5, 4) for model in (dut.model, other)]
    sample, row, column, channel = np.argwhere(sums[0] != sums[1])[0]
    assert (row > 0, column > 0, channel) == (True, True, 3)
    fault = run_cocotb([replace(dut, model=other)], [REAL]).first_faulty.fault
    assert fault.first_wrong_layer == "layer 2"
    assert f"the sum of row {row}, column {column}, channel 3 in layer 2" in fault.message
    assert f"got {sums[0][sample, row, column, channel]}" in fault.message


def test_a_value_that_is_unknown_or_never_comes_is_named(dut):
    golden = trace(dut.model, dut.inputs[:1])
    sums, codes = (
        np.hstack(each)[0].astype(np.int64) for each in (golden.sums, golden.activations)
    )

    def message(sums, codes):
        words = np.r_[sums & (1 << 48) - 1 | 1 << 62, (codes & 0x3FFF | 0x8000) << 48]
        fault = InnerValues(dut, golden, words).first_fault()
        return fault and fault.message

    assert message(sums, codes) is None
    assert (
        message(sums[:146], codes) == "the sum of row 1, column 1, channel 2 in layer 2 never came"
    )
    codes[7] = UNKNOWN["code"]
    assert message(sums, codes) == "the code of row 0, column 1, channel 3 in layer 1 is X or Z"


def test_the_read_back_names_a_weight_in_either_store(dut):
    model = with_weight_changed(with_weight_changed(dut.model, 0, (5, 2)), 1, (8, 1))
    found = read_back(replace(dut, model=model))
    assert (found.weights_compared, found.weights_differing) == (72 + 36 + 4 + 72, 2)
    assert "from input 5 to unit 2 in layer 1" in found.errors[0]


def test_a_manifest_with_another_window_is_refused(dut):
    first, *rest = dut.manifest.layers
    moved = revised(first, window=revised(first.window, padding=((2, 0), (1, 1))))
    found = manifest_differences(revised(dut.manifest, layers=[moved, *rest]), dut.model)
    assert found[0] == "layers[0].window.padding[0][0] is 2, and the model's is 1"


def timed(dut, played, samples, results):
    """The fault, if frames of these (first, last) cycles were seen."""
    frames = (np.array([(*each, 0) for each in side], FRAME) for side in (samples, results))
    seen = Observation(np.empty(0), *frames, np.empty(0), Verdict.QUIET)
    return timing_fault(dut, played, seen, trace(dut.model, played.inputs).activations)


@pytest.mark.slow
def test_a_blank_sample_that_is_as_slow_as_a_full_one_fails(tmp_path):
    model = graph_model((4, 4, 8), [convolution(4), Outline(2)])
    dut = dut_in(tmp_path, model, lanes=4)
    both = replace(dut, inputs=np.repeat([[0], [15]], 128, axis=1))
    mean = run_cocotb([both], [LONE]).results[0].latency_cycles
    blank = scenario(LONE, both, 0)[:1]
    fault = timed(dut, blank, [(0, 15)], [(mean, mean)])
    assert "with its zeros it needs at most" in fault.message
    assert timed(dut, scenario(LONE, both, 0)[1:], [(0, 15)], [(mean, mean)]) is None


def test_a_port_that_skips_a_cycle_fails(dut):
    played, core = scenario(FULL_RATE, dut, 0), dut.manifest
    assert (core.beats_in, core.beats_out) == (8, 2)
    assert timed(dut, played, [(0, 7)], [(900, 901)]) is None
    assert "s_axis moved 8 beats in 9 cycles" in timed(dut, played, [(0, 8)], [(900, 901)]).message
    assert "m_axis moved 2 beats in 3 cycles" in timed(dut, played, [(0, 7)], [(900, 902)]).message


@pytest.mark.regression
def test_a_core_with_no_test_data_is_verified_on_noise(dut):
    found = simulation.verify(replace(dut, inputs=dut.inputs[:0]))
    assert found.passed, (found.first_faulty, found.errors)
    played = {each.scenario for each in found.results if each.inner_values_compared}
    assert played == set(SCENARIOS) - {REAL}


@pytest.mark.regression
def test_what_is_played_follows_the_work(dut, monkeypatch):
    frame = dut.manifest.worst_interval_cycles * (4 * 2 + 8**2 // 16 + 48)
    for name, frames in (("_REAL_WORK", 21), ("_SCENARIO_WORK", 12), ("_ICARUS_WORK", 9)):
        monkeypatch.setattr(budget, name, frames * frame)
    monkeypatch.setattr(budget, "_MAX_INNER_VALUES", 5 * 267)
    many = replace(dut, inputs=np.tile(dut.inputs, (15, 1)))
    found = simulation.verify(many)
    assert found.passed, (found.first_faulty, found.errors)
    counts = {(each.simulator, each.scenario): each.samples for each in found.results}
    assert (counts["verilator", REAL], counts["verilator", "lone_inputs"]) == (21, 12)
    assert {name: n for (simulator, name), n in counts.items() if simulator == "icarus"} == (
        dict.fromkeys(COCOTB_TESTS[:2], 4)
    )
    assert found.too_long_for_icarus == COCOTB_TESTS[2:]
    assert (found.outputs["margin"] == trace(dut.model, many.inputs[:21]).fields["margin"]).all()
    assert simulation.verify(many, simulators=["verilator"], whole=True).results[0].samples == 30


def large_picture():
    pool = Outline(window=Window(kernel=(4, 4), stride=(4, 4)), operation="max pool")
    whole = Outline(window=Window(kernel=(16, 16)), operation="sum pool")
    layers = [convolution(8), convolution(None, stride=2, operation="depthwise"), pool, whole]
    return graph_model((128, 128, 3), [*layers, Outline(4)], bits=8)


def many_layers():
    blocks = [
        [
            convolution(8),
            convolution(None, operation="depthwise"),
            convolution(8, 1, residual=3 * n),
        ]
        for n in range(21)
    ]
    return graph_model((5, 4, 8), [*(layer for block in blocks for layer in block), Outline(4)])


@pytest.mark.regression
@pytest.mark.parametrize("make", [large_picture, many_layers])
def test_the_limits_are_bit_exact(tmp_path, make):
    model = make()
    assert model.input.size == 128 * 128 * 3 or len(model.layers) == 64
    dut = dut_in(tmp_path, model, 4, lanes=8, inputs_per_cycle=2, drain=2)
    assert np.ptp(trace(model, dut.inputs).sums[-1], axis=0).all()
    found = run_verilator(dut, seed=0, frames=slice(3))
    assert found.passed, (found.first_faulty, found.errors)
    values = 2 * sum(each.size for each in model.tensors[1:]) - 4
    assert all(each.inner_values_compared == each.samples * values > 0 for each in found.results)


@pytest.mark.slow
def test_no_result_begins_before_a_long_frame_ends(dut):
    played = scenario(REAL, dut, 0)[:2]
    excess = bytes(8 * dut.manifest.worst_latency_cycles)
    long = played.statuses * 0 + dut.manifest.result.status_codes["long"]
    played = replace(played, frames=[frame + excess for frame in played.frames], statuses=long)
    seen = verilator.run(verilator.build(dut), dut, played)
    assert judge(dut, played, seen, simulator="verilator", name="long").fault is None
