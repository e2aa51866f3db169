"""Unrolled cores against the golden model, in the benches that folded cores pass."""

import numpy as np
import pytest
from amaranth.sim import Simulator

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.activations import ChannelComparators
from shiftpair_golden.model.connections import Window
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import window_codebook
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import generate
from shiftpair_hw.unrolled.core import UnrolledCore
from shiftpair_hw.unrolled.sharing import share, terms_of
from shiftpair_sim.packing import pack_results, pack_samples
from shiftpair_sim.proofs.prove import prove
from shiftpair_sim.runs import COCOTB_TESTS, run_cocotb
from shiftpair_sim.stimulus.scenarios import REAL, RESET
from tests.support.files import dut_in, edit
from tests.support.models import random_decision_model, random_model, random_plain_model

SMALL = {"inputs": 4, "hidden": [3], "sizes": [3, 1]}


def changed(model, *updates):
    layers = [a.model_copy(update=b) for a, b in zip(model.layers, updates, strict=True)]
    return IntegerModel(input=model.input, layers=layers, head=model.head)


def by_channel():
    """Signed codes from a table and from each channel's thresholds, and each channel's shift."""
    model = random_model(inputs=4, bits=3, hidden=[4, 4], lowest_code=-4, sizes=[3, 1])
    rows = [[-90, -20, 0, 7, 60], [-9, -9, 1, 2, 30], [-300, -5, 40, 41, 200], [1 << 20] * 5]
    own = ChannelComparators(thresholds=np.array(rows), first=-3)
    shifts = [{"channel_shifts": np.array(each)} for each in ([0, 1, 2, 15], [1, 0, 0, 1])]
    return changed(model, shifts[0], {"activation": own}, shifts[1])


MODELS = {
    "channels": by_channel,
    "sigmoids": lambda: random_model(**SMALL, bits=3, signed=True),
    "variance": lambda: random_model(
        **SMALL, bits=16, probability_bits=2, equal=False, fraction_bits=3, variance_bits=6
    ),
    "tiny": lambda: random_model(inputs=1, hidden=[], sizes=[1]),
    "classes": lambda: random_plain_model("class", 3),
    "values": lambda: random_plain_model("value", 2),
    "alarms": lambda: random_plain_model("anomaly", 3),
    "best": lambda: random_decision_model(inputs=5, components=9, features=True),
    "votes": lambda: random_decision_model(inputs=5, components=4, rule="features"),
}


def unrolled(folder, name):
    return dut_in(folder / name, MODELS[name](), samples=60, name=name, unrolled=True)


@pytest.mark.slow
def test_every_activation_and_head_gives_a_sample_a_cycle_with_no_multiplier(tmp_path):
    duts = [unrolled(tmp_path, name) for name in MODELS]
    found = run_cocotb(duts, [REAL, "accumulator_extremes"])
    assert found.passed, (found.first_faulty, found.errors)
    assert [each.cycles_per_sample for each in found.results] == [1] * 2 * len(MODELS)
    assert not any(" * " in dut.sources[0].read_text() for dut in duts)


@pytest.mark.parametrize("name", ["channels", "variance", "votes"])
def test_the_same_core_runs_in_amaranth(tmp_path, name):
    dut = unrolled(tmp_path, name)
    core, inputs, got = UnrolledCore(dut.model), dut.inputs[:20], []

    async def bench(ctx):
        ctx.set(core.o.ready, 1)
        ctx.set(core.i.valid, 1)
        for frame in [*pack_samples(dut.manifest.sample, inputs), *[b""] * core.timing.latency]:
            ctx.set(core.i.payload, {"data": int.from_bytes(bytes(frame), "little"), "last": 1})
            *_, valid, beat = await ctx.tick().sample(core.o.valid, core.o.payload.data)
            got.extend([beat] * valid)

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    fields = evaluate(dut.model, inputs) | {"status": 0 * inputs[:, :1]}
    frames = pack_results(dut.manifest.result, fields)
    assert got[:20] == [int.from_bytes(bytes(each), "little") for each in frames]


@pytest.mark.slow
def test_stalls_long_frames_and_resets(tmp_path):
    found = run_cocotb([unrolled(tmp_path, name) for name in ("sigmoids", "tiny")], COCOTB_TESTS)
    assert found.passed, (found.first_faulty, found.errors)
    assert {each.scenario for each in found.results} >= {RESET, "both_stall", "wrong_lengths"}


def test_a_wrong_adder_is_found_without_probes(tmp_path):
    dut = unrolled(tmp_path, "sigmoids")
    source = dut.sources[0]
    source.write_text(source.read_text().replace(" + ", " ^ "))
    fault = run_cocotb([dut], [REAL]).first_faulty.fault
    assert "differs in bit" in fault.message
    assert fault.first_wrong_layer is None


def test_sharing_keeps_every_weight_and_saves_adders():
    weights = np.random.default_rng(0).choice(window_codebook(0, 4).values, (40, 12))
    pairs, units = share(terms_of(weights), 80)
    sources = [sign * row for row in np.eye(40, dtype=int) for sign in (1, -1)]

    def value(terms):
        return sum(sources[term.source] << term.shift for term in terms)

    for pair in pairs:
        sources.append(value(pair))
    assert (np.stack([value(terms) for terms in units], axis=1) == weights).all()
    assert len(pairs) + sum(map(len, units)) < 0.9 * sum(map(len, terms_of(weights)))


def test_what_cannot_be_unrolled_is_refused():
    with pytest.raises(InputError, match=r"non-zero weights.*--area"):
        generate(random_model(inputs=640, hidden=[64]), CoreOptions(unrolled=True))
    windowed = changed(random_model(**SMALL), {"window": Window(kernel=(1, 1))}, {})
    with pytest.raises(InputError, match=r"a convolution.*leaving out --unrolled"):
        generate(windowed, CoreOptions(unrolled=True))
    with pytest.raises(InputError, match="--lanes does not apply"):
        CoreOptions.of(unrolled=True, lanes=4)


def failures(dut):
    """Of the datapath. The streams' claims are left out."""
    return {each.name: each.failure for each in prove(dut, only=["none"]) if each.failure}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.regression] * (n != "channels")) for n in MODELS]
)
def test_the_arithmetic_is_proved(tmp_path, name):
    assert failures(unrolled(tmp_path, name)) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "broken", "cause"),
    [
        (r"(part\w+ <= .*) \+ ", r"\1 - ", "adders", "unit"),
        (r"(part\w+ <= .*) \+ ", r"\1 ^ ", "adders", "xor cell"),
        (r"(wire .*layer2_sum0 = )(.*);", r"\1\2 + 1'b1;", "adders", "is not the model's"),
        (r"(wire .*layer1_code0 = )([^;]*);", r"\1(\2) | 1'b1;", "activations", "another code"),
        (r"(?s)if \(advance\)( begin  // Stage 2)", r"\1", "stages", "not so"),
        (r"(status_at3 <= status_at)2", r"\g<1>1", "stages", "not so"),
        (r"(?s).*", lambda text: text[0].replace("layer2_", "other_"), "adders", "The head reads"),
    ],
)
def test_each_proof_fails_on_its_own_fault(tmp_path, old, new, broken, cause):
    dut = unrolled(tmp_path, "sigmoids")
    edit(dut, "sigmoids__datapath", old, new)
    assert cause in failures(dut)[broken]
