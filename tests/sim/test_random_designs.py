# amaranth: UnusedElaboratable=no
"""Random designs give the same bits in plain Python integers, on BLAS and in their Verilog."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

from shiftpair_golden.model.activations import ChannelComparators
from shiftpair_golden.model.evaluate import evaluate, trace
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_sim.runs import COCOTB_TESTS, read_back, run_cocotb
from shiftpair_sim.stimulus.gradients import tap_positions
from shiftpair_sim.stimulus.scenarios import REAL, scenario
from tests.support import reference
from tests.support.designs import designs, seeded_designs, wide_designs
from tests.support.models import random_inputs

DESIGNS, SHARD = 500, 10
WIDE_DESIGNS, WIDE_SHARD = 200, 5


def assert_plainly_right(model, inputs):
    traced = trace(model, inputs)
    for row, sample in enumerate(inputs):
        sums, codes = zip(*reference.layers(model, sample), strict=True)
        assert [each[row].tolist() for each in traced.sums] == list(sums)
        assert [each[row].tolist() for each in traced.activations] == list(filter(None, codes))
        fields = {name: each[row].tolist() for name, each in traced.fields.items()}
        assert fields == reference.result(model, sample)


def checked(chosen, folder, tests, samples=12, frames=None):
    """Simulate the designs in one harness, and count what was compared."""
    duts = [design.dut(folder, samples) for design in chosen]
    for dut in duts:
        for name in (REAL, "blank_and_full", "accumulator_extremes"):
            assert_plainly_right(dut.model, scenario(name, dut, 0).inputs[: 4 * samples])
        if dut.manifest.inputs_per_cycle > 1 or not dut.model.is_dense:
            assert read_back(dut).errors == []
    found = run_cocotb(duts, tests, frames=slice(frames))
    faults = [(t.core, t.scenario, t.fault.message) for t in found.results if t.fault]
    assert found.passed, (faults, found.errors)
    compared = {(each.core, each.scenario) for each in found.results if each.bits_compared}
    assert len(compared) == len(chosen) * len(tests)
    counts = ("samples", "bits_compared", "bits_differing", "inner_values_compared")
    return {"designs": len(chosen)} | {
        name: sum(getattr(each, name) for each in found.results) for name in counts
    }


@pytest.mark.slow
@given(designs())
def test_blas_equals_plain_integers(design):
    inputs = random_inputs(design.model.input, np.random.default_rng(0), 5)
    assert_plainly_right(design.model, inputs)


@pytest.mark.slow
@settings(max_examples=2)
@given(designs())
def test_a_drawn_design_equals_its_model(tmp_path_factory, design):
    checked([design], tmp_path_factory.mktemp("drawn"), [REAL])


@pytest.mark.regression
@settings(max_examples=40)
@given(designs())
def test_many_drawn_designs_equal_their_models(tmp_path_factory, design):
    checked([design], tmp_path_factory.mktemp("drawn"), [REAL])


@pytest.mark.slow
def test_every_head_passes_every_bench(tmp_path):
    checked(seeded_designs(range(6)), tmp_path, COCOTB_TESTS)


@pytest.mark.regression
@pytest.mark.parametrize("first", range(0, DESIGNS, SHARD))
def test_hundreds_of_designs_pass_every_bench(tmp_path, first, record_property):
    chosen = seeded_designs(range(first, first + SHARD))
    record_property("random designs", checked(chosen, tmp_path, COCOTB_TESTS))


@pytest.mark.slow
def test_wide_designs_equal_their_models(tmp_path):
    checked(wide_designs(range(4)), tmp_path, [REAL, "wrong_lengths"], samples=2, frames=4)


@pytest.mark.regression
@pytest.mark.parametrize("first", range(0, WIDE_DESIGNS, WIDE_SHARD))
def test_hundreds_of_wide_designs_pass_the_benches(tmp_path, first, record_property):
    """Each shard takes its turn of the other benches, since a sample takes hundreds of cycles."""
    chosen, others = wide_designs(range(first, first + WIDE_SHARD)), COCOTB_TESTS[1:]
    tests = [REAL, *others[first // WIDE_SHARD % 4 :: 4]]
    record_property("random designs", checked(chosen, tmp_path, tests, samples=3, frames=5))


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


@pytest.mark.slow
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


def layer_features(layer, place, number):
    """The names of all that a layer is an example of."""
    window, taps = place.window, tap_positions(place)
    spans = (np.array(window.kernel) - 1) * window.dilation + 1
    of_window = {
        "of any sort": True,
        "one column": place.input.columns == 1 < window.kernel[0],
        "rows and columns": min(window.kernel) > 1 < place.output.positions,
        "stride": max(window.stride) > 1 < place.output.positions,
        "dilation": max(window.dilation) > 1,
        "uneven padding": any(first != last for first, last in window.padding),
        "larger than its input": (spans > place.input[:2]).any(),
        "wholly in padding": (taps < 0).all(axis=1).any(),
        "global": window.kernel == place.input[:2] and taps.size == place.input.positions > 1,
        "one channel": place.input.channels == 1,
        "odd channels": place.input.channels in (3, 5, 7),
        "earlier source": place.source < number,
        "residual": layer.residual is not None,
        "channel shifts": layer.channel_shifts is not None,
        "signed codes": layer.codes[0] < 0,
        "channel comparators": isinstance(layer.activation, ChannelComparators),
        "last": layer.activation is None,
    }
    yield from ((layer.operation, name) for name, holds in of_window.items() if holds)
    others = {
        "residual of the input": layer.residual == 0,
        "residual of the source": layer.residual == place.source,
        "one term": np.count_nonzero(layer.codebook.signs, axis=1).max() == 1,
    }
    yield from (("any layer", name) for name, holds in others.items() if holds)


def wide_features(design):
    """The widths are those that the plan kept."""
    model, options = design.model, design.options
    given = {name: value for name, value in options.items() if name != "name"}
    core = FoldedCore(model, **given).structure()
    sort = "dense" if model.is_dense else "maps"
    yield f"{sort}: inputs a cycle", core["inputs_per_cycle"]
    yield f"{sort}: drain", min(core["drain"], 8)
    yield f"{sort}: bus bits", options["bus_bits"]
    yield f"{sort}: head", model.head.kind
    yield f"{sort}: loadable, several stores", (options["loadable"], core["inputs_per_cycle"] > 1)
    if not model.is_dense:
        yield "map word", core["map_word"]
        yield "single port, wide drain", (core["large_maps"], core["drain"] > 1)
        for number, (layer, place) in enumerate(zip(model.layers, model.geometries, strict=True)):
            yield from layer_features(layer, place, number)


@pytest.mark.regression
def test_the_wide_designs_reach_every_feature():
    found = {each for design in wide_designs(range(WIDE_DESIGNS)) for each in wide_features(design)}
    assert Counter(what for what, _ in found) == {
        **dict.fromkeys(["full", "depthwise", "max pool", "sum pool"], 17),
        "any layer": 3,
        "map word": 7,
        "single port, wide drain": 4,
        "dense: head": 5,
        "maps: head": 4,
        **{
            f"{sort}: {what}": count
            for sort in ("dense", "maps")
            for what, count in {
                "inputs a cycle": 5,
                "drain": 4,
                "bus bits": 8,
                "loadable, several stores": 4,
            }.items()
        },
    }
