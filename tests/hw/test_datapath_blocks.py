import random
from itertools import product

import cocotb
import numpy as np
import pytest
from amaranth import signed

from shiftpair_golden.model.activations import Comparators, NearBest, Table
from shiftpair_golden.model.heads import DecisionHead
from shiftpair_hw.blocks.activations import activation_unit
from shiftpair_hw.blocks.bias_adder import BiasAdder
from shiftpair_hw.blocks.mac_array import MacArray
from shiftpair_hw.folded.plan import Folding, HeadFeed, NumberFormats, Plan
from shiftpair_hw.folded.router import Router
from shiftpair_hw.heads.decision import DecisionUnit
from shiftpair_hw.logic import pack
from tests.support import reference
from tests.support.block_bench import bits, simulate, start, tick
from tests.support.models import random_model


def plan_of(model, lanes, ways=1):
    return Plan(NumberFormats(model), Folding(lanes, ways), HeadFeed(range(model.layers[-1].units)))


@pytest.mark.parametrize(
    "activation",
    [
        Table(shift=2, first=-14, entries=[0] + [1] * 13 + [2] * 13 + [3]),
        Table(shift=0, first=3, entries=[200, 7, 0, 255, 9]),
        Table(shift=3, first=-8, entries=range(-8, 8)),
        Table(shift=7, first=-9, entries=range(16)),
        Comparators(thresholds=[-105, 106]),
        Comparators(thresholds=[-999, -256, 0, 0, 255, 256]),
    ],
)
def test_an_activation_on_every_sum(tmp_path, activation):
    block, sums = activation_unit(activation, order=[0], sum_shape=signed(9)), range(-256, 256)
    expected = {n: reference.activation(activation, total) for n, total in enumerate(sums)}
    simulate(block, tmp_path, "flow", inputs=sums, expected=expected, latency=block.latency)


def test_the_bias_adder_cycles_through_its_biases(tmp_path):
    biases, totals = [-100, 0, 77], range(-32, 32)
    block = BiasAdder(biases=biases, total_shape=signed(6), sum_shape=signed(9))
    expected = {n: total + biases[n % 3] for n, total in enumerate(totals)}
    simulate(block, tmp_path, "flow", inputs=totals, expected=expected, latency=block.latency)


def test_the_bias_adder_repeats_a_layer_for_each_position_and_scales(tmp_path, rng):
    biases, shifts, totals = [-100, 0, 77], [0, 3, 1], rng.integers(-32, 32, 40).tolist()
    shapes = {"total_shape": signed(6), "sum_shape": signed(9)}
    block = BiasAdder(biases=biases, shifts=shifts, layers=[(2, 3), (1, 2)], **shapes)
    units = [0, 1, 0, 1, 0, 1, 2, 2] * 5
    expected = {n: totals[n] + biases[unit] >> shifts[unit] for n, unit in enumerate(units)}
    simulate(block, tmp_path, "flow", inputs=totals, expected=expected, latency=block.latency)


@pytest.mark.parametrize("port", ["hidden_0", "codes"])
def test_the_router_gives_each_layer_its_own_activation(tmp_path, rng, port):
    model = random_model(hidden=[5, 3])
    block, inputs, expected = Router(plan_of(model, 4)), [], {}
    for layer in model.layers * 6:
        for unit, total in enumerate(rng.integers(-200, 200, layer.units).tolist()):
            code = reference.activation(layer.activation, total)
            if port == "codes":
                expected[len(inputs)] = code
            elif layer is not model.layers[-1]:
                entry = {"index": unit, "value": code, "last": unit == layer.units - 1}
                expected[len(inputs)] = bits(block.hidden[0].payload.shape(), **entry)
            inputs.append(total)
    latency = block.latency + block.activations[0].latency
    simulate(block, tmp_path, "flow", inputs=inputs, expected=expected, latency=latency, port=port)


@pytest.mark.parametrize("units", [1, 3])
def test_near_best_on_every_input(tmp_path, units):
    block = activation_unit(NearBest(gap=2), order=range(units), sum_shape=signed(3))
    inputs, expected = [], {}
    for sums in product(range(-4, 4), repeat=units):
        inputs += sums
        expected[len(inputs) - 1] = [int(total >= max(sums) - 2) for total in sums]
    simulate(block, tmp_path, "flow", inputs=inputs, expected=expected, latency=block.latency)


def test_the_decision_on_every_input(tmp_path):
    head = DecisionHead(labels=["a", "b", "c"], classes=[1, 0, 1, 2, 0], reject_below=2)
    block = DecisionUnit(head, voting=False, sum_shape=signed(2), bus_bits=8)
    inputs, expected = [], {}
    for sums in product(range(-2, 2), repeat=5):
        inputs += sums
        record = reference.decide(head, sums)
        expected[len(inputs) - 1] = bits(block.o.payload.shape(), **record)
    job = {"inputs": inputs, "expected": expected, "latency": block.latency}
    simulate(block, tmp_path, "flow", source="scores", **job)


@cocotb.test()
async def accumulate(dut):
    job = await start(dut, i=0, codes=0)
    due = {}
    for cycle, (operation, codes, totals) in enumerate(job["cycles"] + [(0, 0, [])] * 40):
        await tick(dut, i=operation, codes=codes if operation & 1 else random.getrandbits(99))
        due |= dict(enumerate(totals, cycle + job["latency"]))
        got = dut.o_payload.value.to_signed() if dut.o_valid.value else None
        assert got == due.pop(cycle, None), cycle
    assert not due


def run_passes(tmp_path, plan, passes):
    """Each pass is a layer's number, its inputs and its (inputs, lanes) codes."""
    block, decoder = MacArray(plan.array), plan.array.decoder
    layout, cycles = block.i.shape(), []
    for number, inputs, codes in passes:
        start, book = len(cycles), decoder.book_of_layer[number]
        rows = np.pad(codes, ((0, 0), (0, plan.lanes - codes.shape[1])))
        for at in range(0, len(inputs), plan.ways):
            taken = slice(at, at + plan.ways)
            operation = bits(layout, add=1, x=inputs[taken].tolist(), book=book)
            cycles.append((operation, pack(rows[taken].ravel(), decoder.code_bits), []))
        cycles += [(0, 0, [])] * (plan.lanes - 1 - (len(cycles) - start))
        totals = (inputs @ plan.model.layers[number].codebook.values[codes]).tolist()
        cycles.append((bits(layout, flush=1, count=len(totals)), 0, totals))
    simulate(block, tmp_path, "accumulate", __name__, cycles=cycles, latency=block.latency)


def test_a_lane_on_every_code_and_input(tmp_path):
    plan = plan_of(random_model(bits=3, signed=True, hidden=[4], sizes=[4]), 4)
    rows = np.arange(256).reshape(-1, 1, 4)
    run_passes(tmp_path, plan, [(0, np.array([x]), row) for x in range(-4, 4) for row in rows])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"hidden": [30]}, {"bits": 16, "signed": True, "window": 15}, {"code_bits": 4}, {"window": 5}],
    ids=str,
)
@pytest.mark.parametrize("ways", [1, 4])
def test_every_accumulator_of_every_layer_at_both_extremes(tmp_path, options, ways):
    model = random_model(**options)
    passes = []
    for number, (layer, codes) in enumerate(zip(model.layers, model.input_ranges, strict=True)):
        for unit, sign in product(range(layer.units), (1, -1)):
            inputs = np.where(sign * layer.weights[:, unit] > 0, codes[-1], codes[0])
            passes.append((number, inputs, layer.weight_codes[:, unit // 3 * 3 :][:, :3]))
    run_passes(tmp_path, plan_of(model, 3, ways), passes)
