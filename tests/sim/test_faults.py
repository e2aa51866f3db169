"""Each check must be able to fail: plant a fault in the Verilog, and require that it is named."""

import re
from dataclasses import replace

import pytest

from shiftpair_golden.errors import ToolError
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_sim.runs import run_cocotb
from shiftpair_sim.simulators.cocotb_runs import run_bench
from shiftpair_sim.stimulus.scenarios import REAL, RESET
from shiftpair_sim.verify import verify
from tests.support.files import dut_in, edit, flip
from tests.support.models import random_model


@pytest.fixture
def dut(tmp_path):
    return dut_in(tmp_path, random_model(), name="dut", lanes=4)


def fault_in(dut, test=REAL):
    found = run_cocotb([dut], [test])
    assert not found.passed
    assert found.outcomes[0].failure
    return found.first_faulty.fault


def test_a_corrupt_weight_fails_in_both_simulators_with_a_waveform(dut):
    edit(dut, "dut__weights", r"(words\[3\] = 32'h)(\w+)", flip(0x87878787))
    found = verify(dut)
    assert not found.passed
    real = [each for each in found.results if each.scenario == REAL]
    assert [each.simulator for each in real] == ["verilator", "icarus"]
    assert real[0].fault == real[1].fault
    fault = found.first_faulty.fault
    assert fault.first_wrong_layer == "layer 1"
    assert dut.inputs[fault.sample, 3] == 1
    name, index = re.fullmatch(r"(\w+)\[(\d+)\]", fault.field).groups()
    assert fault.expected == evaluate(dut.model, dut.inputs)[name][fault.sample, int(index)]
    assert fault.got == found.outputs[name][fault.sample, int(index)]
    assert (fault.expected ^ fault.got) >> fault.bit & 1
    assert len(found.waveform) > 2000


@pytest.mark.slow
def test_a_weight_that_no_real_sample_uses_is_still_caught(dut):
    dut.inputs[:, 3] = 0
    edit(dut, "dut__weights", r"(words\[3\] = 32'h)(\w+)", flip(1))
    assert run_cocotb([dut], [REAL]).passed
    assert "unit 0 in layer 1" in fault_in(dut, "blank_and_full").message


def test_a_corrupt_threshold_names_its_layer(dut):
    edit(dut, "dut__activation2", r" - 11'd\d+;", " - 11'd0;")
    fault = fault_in(dut)
    assert fault.first_wrong_layer == "layer 2"
    assert "the code of unit" in fault.message


def test_a_corrupt_decoder_names_the_head(dut):
    edit(dut, "dut__head", r"= inner \+ ", "= inner - ")
    fault = fault_in(dut)
    assert (fault.first_wrong_layer, fault.field[:4]) == ("head", "mean")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "pattern", "replacement", "test", "cause"),
    [
        ("dut__outlet", r"o_payload <= (i_payload)", r"o_payload <= \1 ^ 33'hx00", REAL, "X or Z"),
        ("dut__outlet", r"o_valid <= i_valid[^;]*", "o_valid <= 1'bx", RESET, "X or Z"),
        ("dut__weights", r"words\[3\] = [^;]*;", "", REAL, "X or Z"),
        ("dut__outlet", r"o_valid <= i_valid[^;]*", "o_valid <= 0", REAL, "hung"),
        ("dut__inlet", r"i_ready <= ~[^;]*", "i_ready <= 0", REAL, "hung"),
        ("dut__outlet", r"o_valid <= i_valid[^;]*", "o_valid <= 1", REAL, "no sample had asked"),
        ("dut__outlet", r"= o_ready \| ", "= 1 | ", "sink_stalls", "changed before"),
        (
            "dut__outlet",
            r"o_payload <= (i_payload)",
            r"o_payload <= {1'b1, \1[31:0]}",
            REAL,
            "4 bytes",
        ),
        ("dut__reader", r"past_end \? 2'd2", "past_end ? 2'd0", "wrong_lengths", "status differs"),
        ("dut__lane", r"if \(rst\)", "if (0)", RESET, "differs"),
    ],
)
def test_a_broken_rule_is_named(dut, module, pattern, replacement, test, cause):
    edit(dut, module, pattern, replacement)
    assert cause in fault_in(dut, test).message


def test_a_core_slower_than_its_manifest_fails(dut):
    boastful = dut.manifest.model_copy(update={"worst_interval_cycles": 5})
    assert "the manifest promises" in fault_in(replace(dut, manifest=boastful)).message


def test_verilog_that_does_not_compile_fails(dut):
    edit(dut, "dut", "input  wire clk,", "input  wire clk")
    found = verify(dut)
    assert not found.passed
    assert sorted(error.split()[0] for error in found.errors) == ["Icarus", "Verilator"]


@pytest.mark.parametrize(
    ("bench", "test"), [("no_such_bench", "flow"), ("tests.support.block_bench", "no_such_test")]
)
def test_a_bench_that_does_not_run_is_no_pass(dut, tmp_path, bench, test):
    with pytest.raises(ToolError, match="ran 0 of 1"):
        run_bench(dut.sources, top="dut", bench=bench, tests=[test], job=None, folder=tmp_path)
