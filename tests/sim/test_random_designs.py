"""Random designs give the same bits in plain Python integers, on BLAS and in their Verilog."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

from shiftpair_golden.model.evaluate import evaluate, trace
from shiftpair_sim.runs import COCOTB_TESTS, run_cocotb
from shiftpair_sim.stimulus.scenarios import REAL, scenario
from tests.support import reference
from tests.support.designs import designs, seeded_designs
from tests.support.models import random_inputs

DESIGNS, SHARD = 500, 10


def assert_plainly_right(model, inputs):
    traced = trace(model, inputs)
    for row, sample in enumerate(inputs):
        sums, codes = zip(*reference.layers(model, sample), strict=True)
        assert [each[row].tolist() for each in traced.sums] == list(sums)
        assert [each[row].tolist() for each in traced.activations] == list(filter(None, codes))
        fields = {name: each[row].tolist() for name, each in traced.fields.items()}
        assert fields == reference.result(model, sample)


def checked(chosen, folder, tests):
    """Simulate the designs in one harness, and count what was compared."""
    duts = [design.dut(folder) for design in chosen]
    for dut in duts:
        for name in (REAL, "blank_and_full", "accumulator_extremes"):
            assert_plainly_right(dut.model, scenario(name, dut, 0).inputs)
    found = run_cocotb(duts, tests)
    faults = [(t.core, t.scenario, t.fault.message) for t in found.results if t.fault]
    assert found.passed, (faults, found.errors)
    compared = {(each.core, each.scenario) for each in found.results if each.bits_compared}
    assert len(compared) == len(chosen) * len(tests)
    counts = ("samples", "bits_compared", "bits_differing", "inner_values_compared")
    return {"designs": len(chosen)} | {
        name: sum(getattr(each, name) for each in found.results) for name in counts
    }


@given(designs())
def test_blas_equals_plain_integers(design):
    inputs = random_inputs(design.model.input, np.random.default_rng(0), 5)
    assert_plainly_right(design.model, inputs)


@settings(max_examples=2)
@given(designs())
def test_a_drawn_design_equals_its_model(tmp_path_factory, design):
    checked([design], tmp_path_factory.mktemp("drawn"), [REAL])


@pytest.mark.regression
@settings(max_examples=40)
@given(designs())
def test_many_drawn_designs_equal_their_models(tmp_path_factory, design):
    checked([design], tmp_path_factory.mktemp("drawn"), [REAL])


def test_every_head_passes_every_bench(tmp_path):
    checked(seeded_designs(range(6)), tmp_path, COCOTB_TESTS)


@pytest.mark.regression
@pytest.mark.parametrize("first", range(0, DESIGNS, SHARD))
def test_hundreds_of_designs_pass_every_bench(tmp_path, first, record_property):
    chosen = seeded_designs(range(first, first + SHARD))
    record_property("random designs", checked(chosen, tmp_path, COCOTB_TESTS))


def traits(design):
    """(what, which) for all that a design is an example of."""
    model, options, head = design.model, design.options, design.model.head
    style = next((name for name in ("unrolled", "loadable") if options.get(name)), "folded")
    kind = [head.kind]
    if head.kind == "thermometric":
        kind.append(head.variance_bits is not None)
        yield "probability bits", head.probability_bits
        for each in head.quantities:
            yield "unequal steps, negative levels", (len(set(each.steps)) > 1, each.levels[0] < 0)
    if head.kind == "decision":
        kind += [len(model.layers) > 1, head.features]
    yield "head in each style", (*kind, style)
    yield "input format", (model.input.bits, model.input.signed)
    yield "one input", (model.input.size == 1, style)
    yield "layers", len(model.layers)
    yield "bus bits", options["bus_bits"]
    yield "reset", options["aresetn"]
    if style != "unrolled":
        yield "lanes", min(options["lanes"], 16)
        yield "store latency", options["store_latency"]
    for layer, magnitude in zip(model.layers, model.magnitudes, strict=True):
        rule, book = layer.activation, layer.codebook
        yield "one unit", (layer.units == 1, style)
        yield "activation in each style", (rule and rule.kind, style)
        yield "code bits", book.code_bits
        yield "window", book.shifts.max()
        yield "sums too wide for float32", magnitude >= 1 << 24
        yield "all weights zero", (not layer.weights.any(), style)
        yield "all weights extreme", (np.abs(layer.weights) == np.abs(book.values).max()).all()
        if rule and rule.kind == "table":
            yield "constant table", (len(set(rule.entries)) == 1, style)
        if rule and rule.kind == "comparators":
            yield "equal thresholds", (len(set(rule.thresholds)) < rule.top, style)
            yield "threshold out of reach", (max(map(abs, rule.thresholds)) > magnitude, style)


def test_the_hundreds_are_distinct_lively_and_of_every_kind(rng):
    every = seeded_designs(range(DESIGNS))
    assert len({design.model.to_bytes() for design in every}) == DESIGNS
    results = [evaluate(d.model, random_inputs(d.model.input, rng, 12)) for d in every]
    lively = [any(np.ptp(field, axis=0).any() for field in each.values()) for each in results]
    assert sum(lively) > 0.8 * DESIGNS
    assert Counter(what for what, _ in {trait for d in every for trait in traits(d)}) == {
        "head in each style": 8 * 3,
        "activation in each style": 4 * 3,
        "probability bits": 4,
        "unequal steps, negative levels": 4,
        "input format": 16 * 2,
        "layers": 4,
        "bus bits": 10,
        "reset": 2,
        "lanes": 16,
        "store latency": 8,
        "code bits": 8,
        "window": 15,
        "sums too wide for float32": 2,
        "all weights extreme": 2,
        "all weights zero": 2 * 3,
        "one input": 2 * 3,
        "one unit": 2 * 3,
        "constant table": 2 * 3,
        "equal thresholds": 2 * 3,
        "threshold out of reach": 2 * 3,
    }
