"""Cores of chosen shapes against the golden model. Random ones are in test_random_designs.py."""

from dataclasses import replace

import numpy as np
import pytest

from shiftpair_sim.packing import pack_results, pack_samples, unpack_results
from shiftpair_sim.runs import COCOTB_TESTS, run_cocotb, run_verilator
from shiftpair_sim.simulators import verilator
from shiftpair_sim.stimulus.scenarios import REAL, RESET
from tests.support.files import dut_in
from tests.support.models import random_decision_model, random_model, random_plain_model

SHAPES = {
    "one lane": ({}, {"lanes": 1}),
    "lanes that divide nothing": ({"inputs": 70, "hidden": [13]}, {"lanes": 5}),
    "more lanes than units": ({"equal": False}, {"lanes": 64, "bus_bits": 8}),
    "one of everything": ({"inputs": 1, "hidden": [1], "sizes": [1], "hidden_bits": 1}, {}),
    "no hidden layer": ({"hidden": [], "sizes": [1] * 9}, {"lanes": 4, "aresetn": True}),
    "deep": ({"hidden": [9, 2, 6], "hidden_bits": 8, "bits": 5}, {"lanes": 4, "bus_bits": 24}),
    "wide numbers": (
        {"bits": 16, "signed": True, "window": 15, "probability_bits": 4, "equal": False},
        {"lanes": 3, "bus_bits": 128},
    ),
    "a variance": (
        {"probability_bits": 4, "equal": False, "fraction_bits": 9, "variance_bits": 18},
        {"lanes": 3},
    ),
    "small codebooks": ({"code_bits": 4, "bits": 1, "signed": True}, {"store_latency": 3}),
}


def assert_passed(found, tests):
    assert found.passed, (found.first_faulty, found.errors)
    assert {each.scenario for each in found.results} >= set(tests)
    assert all(each.bits_compared and each.inner_values_compared for each in found.results)


@pytest.mark.regression
@pytest.mark.parametrize(("model", "options"), SHAPES.values(), ids=SHAPES)
def test_a_core_passes_every_bench(tmp_path, model, options):
    dut = dut_in(tmp_path, random_model(**model), **options)
    assert_passed(run_cocotb([dut], COCOTB_TESTS), COCOTB_TESTS)


@pytest.mark.regression
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ({}, {"lanes": 4}),
        ({"features": True, "inputs": 3, "components": 19}, {"bus_bits": 8}),
        ({"features": True, "inputs": 1, "components": 2}, {}),
        ({"rule": "features"}, {"lanes": 3}),
        ({"rule": "features", "inputs": 1, "components": 2}, {}),
        ({"rule": "features", "features": True, "components": 32}, {"bus_bits": 16}),
    ],
    ids=str,
)
def test_a_deciding_core_passes_every_bench(tmp_path, model, options):
    dut = dut_in(tmp_path, random_decision_model(**model), samples=150, **options)
    assert_passed(run_cocotb([dut], COCOTB_TESTS), COCOTB_TESTS)


@pytest.mark.regression
@pytest.mark.parametrize(
    ("kind", "units"), [("class", 2), ("class", 7), ("value", 1), ("value", 5)]
)
def test_a_core_that_reads_sums_passes_every_bench(tmp_path, kind, units):
    dut = dut_in(tmp_path, random_plain_model(kind, units), lanes=3, bus_bits=16)
    assert_passed(run_cocotb([dut], COCOTB_TESTS), COCOTB_TESTS)


@pytest.mark.slow
def test_different_cores_in_one_design(tmp_path):
    cores = {
        "decoding": (random_model(1), {"lanes": 2}),
        "deciding": (random_decision_model(2, rule="features", features=True), {"bus_bits": 8}),
        "tied": (random_plain_model("class"), {"lanes": 3}),
    }
    duts = [
        dut_in(tmp_path / name, model, name=name, **options)
        for name, (model, options) in cores.items()
    ]
    found = run_cocotb(duts, [REAL, "both_stall", RESET])
    assert_passed(found, [REAL, "both_stall", RESET])
    assert [each.core for each in found.results] == list(cores) * 3


@pytest.mark.slow
def test_with_no_zeros_the_core_takes_exactly_its_worst_case(tmp_path):
    model = random_model(lowest_code=1, hidden=[7, 9])
    duts = [dut_in(tmp_path / f"c{n}", model, name=f"c{n}", lanes=n) for n in (2, 7)]
    for count, promise in ((1, "worst_latency_cycles"), (12, "worst_interval_cycles")):
        full = [replace(each, inputs=np.ones((count, 20), int)) for each in duts]
        cycles = [each.cycles_per_sample for each in run_cocotb(full, [REAL]).results]
        assert cycles == [getattr(each.manifest, promise) for each in duts]


@pytest.mark.slow
def test_verilator_agrees_with_icarus_and_caches_its_build(tmp_path):
    model, options = SHAPES["wide numbers"]
    dut = dut_in(tmp_path / "a folder", random_model(**model), **options)
    found = run_verilator(dut, seed=0)
    assert_passed(found, [REAL, "deep_extremes"])
    same = run_cocotb([dut], [REAL]).results[0].model_copy(update={"simulator": "verilator"})
    assert found.results[0] == same
    built = verilator.build(dut).stat()
    assert verilator.build(dut).stat().st_ino == built.st_ino


def test_packing_is_little_endian(tmp_path):
    model = random_model(inputs=3, bits=3, signed=True, sizes=[6, 1], equal=False)
    manifest = dut_in(tmp_path, model).manifest
    assert bytes(pack_samples(manifest.sample, np.array([[1, -1, -4]]))) == b"\x71\x04\0\0"
    fields = {"mean": np.array([[-2, 258]]), "level": np.array([[6, 1]]), "status": np.array([[2]])}
    frames = pack_results(manifest.result, fields)
    assert bytes(frames) == b"\xfe\xff\x06\0\x02\x01\x01\0\x02\0\0\0"
    assert all((unpack_results(manifest.result, frames)[k] == v).all() for k, v in fields.items())
