# amaranth: UnusedElaboratable=no
"""Cores whose trained numbers come from a weight image."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator

from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_sim.runs import run_cocotb
from shiftpair_sim.stimulus.scenarios import REAL
from tests.support.damage import damaged
from tests.support.files import dut_in
from tests.support.models import random_decision_model, random_model, random_plain_model

MODELS = {
    "variance": lambda: random_model(bits=3, signed=True, probability_bits=2, variance_bits=16),
    "features": lambda: random_decision_model(rule="features", features=True),
    "class": lambda: random_plain_model("class"),
    "value": lambda: random_plain_model("value"),
}


def retrained(model, rng, extreme=False):
    """Other weights, biases and limits in the same frame. `extreme` takes the greatest weight."""
    layers = []
    for layer in model.layers:
        codes, rule = rng.permutation(layer.weight_codes), layer.activation
        if extreme:
            codes[:, 0], codes[:, 1] = (
                layer.codebook.values.argmax(),
                layer.codebook.values.argmin(),
            )
        if rule and rule.kind != "table":
            moved = (
                {"gap": 1}
                if rule.kind == "near best"
                else {"thresholds": [t + 40 for t in rule.thresholds]}
            )
            rule = type(rule)(**moved)
        layers.append(
            type(layer)(
                codebook=layer.codebook, weight_codes=codes, bias=layer.bias[::-1], activation=rule
            )
        )
    head = model.head
    if head.kind == "thermometric":
        limited = [each.model_copy(update={"reject_above": 0}) for each in head.quantities]
        head = head.model_copy(update={"quantities": tuple(limited)})
    elif head.kind != "value":
        head = head.model_copy(update={"reject_below": 1 << 40})
    return IntegerModel(input=model.input, layers=layers, head=head)


@pytest.mark.slow
def test_two_models_pass_on_one_netlist(tmp_path, rng):
    firsts, seconds = [], []
    for name, make in MODELS.items():
        options = {"samples": 12, "name": f"{name}_core", "lanes": 3, "loadable": True}
        first = dut_in(tmp_path / name / "a", make(), **options)
        other = retrained(first.model, rng, extreme=True)
        second = dut_in(tmp_path / name / "b", other, **options)
        assert first.sources[0].read_bytes() == second.sources[0].read_bytes()
        assert first.image != second.image
        firsts.append(first)
        seconds.append(replace(second, rtl=first.rtl))
    for duts, tests in ((firsts, [REAL]), (seconds, [REAL, "accumulator_extremes"])):
        found = run_cocotb(duts, tests)
        assert found.passed, (found.first_faulty, found.errors)


@pytest.mark.slow
def test_verify_says_when_the_image_is_refused(tmp_path):
    dut = dut_in(tmp_path, random_model(), lanes=2, loadable=True)
    found = run_cocotb([replace(dut, image=dut.image[:-1])], [REAL])
    assert "refused the weight image" in found.first_faulty.fault.message


async def send(ctx, port, payloads):
    for number, payload in enumerate(payloads, 1):
        ctx.set(port.payload, {"data": payload, "last": number == len(payloads)})
        ctx.set(port.valid, 1)
        await ctx.tick().until(port.ready)
    ctx.set(port.valid, 0)


def simulate(core, bench, results):
    """Run `bench`, and add the first byte of each result to `results`."""

    async def sink(ctx):
        ctx.set(core.o.ready, 1)
        async for _, _, valid, beat in ctx.tick().sample(core.o.valid, core.o.payload):
            if valid and not beat.last:
                results.append(beat.data & 0xFF)

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(sink, background=True)
    simulator.add_testbench(bench)
    simulator.run()


def test_no_result_comes_from_a_missing_or_bad_image_and_none_is_lost_to_a_new_one(rng):
    first = random_model(inputs=6, hidden=[3], sizes=[3])
    models = first, retrained(first, rng)
    core = FoldedCore(first, lanes=2, loadable=True)
    good, new = (FoldedCore(each, lanes=2, loadable=True).image() for each in models)
    foreign = FoldedCore(random_model(1, inputs=6, hidden=[3], sizes=[3]), lanes=2, loadable=True)
    flipped = good[:20] + bytes([good[20] ^ 4]) + good[21:]
    assert len(foreign.image()) == len(good)
    inputs = np.unpackbits(np.arange(64, dtype="u1")[:, None], 1, 6, "little")
    means = np.array([evaluate(each, inputs)["mean"][:, 0] for each in models])
    sample, results = int((means[0] != means[1]).argmax()), []

    async def bench(ctx):
        await send(ctx, core.i, [sample])
        for bad in (b"", good[:-1], good[:9], good + b"\0", flipped, foreign.image(), good * 2):
            await send(ctx, core.load, bad)
            await ctx.tick().repeat(core.timing.latency + 20)
            assert (ctx.get(core.loaded), results) == (0, [])
        await send(ctx, core.load, good)
        await ctx.tick().until(core.loaded)
        await send(ctx, core.i, [sample])
        await ctx.tick().repeat(3)
        await send(ctx, core.load, new)
        await send(ctx, core.i, [sample])
        await ctx.tick().repeat(core.timing.latency + 20)
        assert ctx.get(core.loaded)
        await send(ctx, core.load, flipped)
        await ctx.tick().repeat(8)
        assert not ctx.get(core.loaded)

    simulate(core, bench, results)
    assert results == means[[0, 0, 1], sample].tolist()
    assert len(set(results)) == 2


@pytest.mark.parametrize("count", [4, pytest.param(100, marks=pytest.mark.regression)])
def test_every_damaged_image_is_refused_and_the_next_good_one_taken(rng, count):
    model = random_model(inputs=4, hidden=[], sizes=[3])
    core, results = FoldedCore(model, lanes=2, loadable=True), []
    good = core.image()
    images = [image for image in damaged(good, rng, count) if image not in (good, b"")]
    samples = rng.integers(16, size=len(images), dtype="u1")

    async def bench(ctx):
        for image, sample in zip(images, samples.tolist(), strict=True):
            await send(ctx, core.load, image)
            await send(ctx, core.i, [sample])
            for _ in range(10):
                await ctx.tick()
                assert not ctx.get(core.loaded), image.hex()
            await send(ctx, core.load, good)
            await ctx.tick().repeat(core.timing.latency + 10)
            assert ctx.get(core.loaded)

    simulate(core, bench, results)
    inputs = np.unpackbits(samples[:, None], 1, 4, "little")
    assert results == evaluate(model, inputs)["mean"][:, 0].tolist()
    assert len(set(results)) > 1
