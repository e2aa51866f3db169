"""Each folded head against the golden head: at every width and pace."""

import random
from itertools import product

import cocotb
import numpy as np
import pytest
from amaranth import Module, signed, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.model.evaluate_heads import head_evaluator
from shiftpair_golden.model.heads import (
    AnomalyHead,
    ClassHead,
    ClassValueHead,
    DecisionHead,
    Scale,
    ValueHead,
)
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.framing import ResultFrame, beats
from shiftpair_hw.heads import HEADS
from shiftpair_hw.logic import extremes, pack
from tests.support.block_bench import bits, simulate, start, tick
from tests.support.models import thermometric_head

COSTA = [16, 15, 14, 12, 10, 9, 9, 8, 8, 8, 7, 6, 6, 6, *[5] * 5, *[4] * 5, *[3] * 10, *[2] * 17]
COSTA += [1] * 13


def unit_of(head, width, shape=None, *, layers=1, loadable=False):
    options = {"sum_shape": shape or signed(3), "bus_bits": 8, "loadable": loadable}
    return HEADS[head.kind].folded(head, layers=layers, width=width, **options)


def groups_of(rng, unit, values):
    """The tap's payloads for (samples, units) `values`, with junk in the idle slots."""
    size = next(iter(unit.taps.values())).shape.width
    junk = rng.integers(1 << size, size=(len(values), len(unit.order)))
    items = np.where(np.array(unit.order) < 0, junk, values[:, unit.order])
    return [pack(group, size) for group in items.reshape(-1, unit.width)]


def records_of(head, section, values):
    """For each sample, the fields of each of its records."""
    fields = head_evaluator(head)([values], [values])
    return [
        [
            {name: int(fields[name][sample, n]) for name, _ in section.record}
            for n in range(section.count)
        ]
        for sample in range(len(values))
    ]


@cocotb.test()
async def records(dut):
    """Load `limits`, and send `groups` at full pace or slower. Each has its `due` records."""
    tap = "scores" if hasattr(dut, "scores_valid") else "i"
    loads = {"load_valid": 0, "load_payload": 0} if hasattr(dut, "load_valid") else {}
    job = await start(dut, **{f"{tap}_valid": 0, f"{tap}_payload": 0}, **loads)
    for word in job["limits"]:
        await tick(dut, load_valid=1, load_payload=word)
    await tick(dut, **loads)
    offers = []
    for item in zip(job["groups"], job["due"], strict=True):
        offers += [item] + [None] * (job["interval"] - 1 + random.choice([0, 0, 0, 0, 1, 3]))
    flags, port = (getattr(dut, f"{job['port']}_{name}") for name in ("valid", "payload"))
    due, slots, size = {}, len(flags), len(port) // len(flags)
    for cycle, offer in enumerate(offers + [None] * (job["latency"] + 9)):
        payload, due[cycle + job["latency"]] = offer or (random.getrandbits(200), {})
        await tick(dut, **{f"{tap}_valid": bool(offer), f"{tap}_payload": payload})
        valid, shown = int(flags.value), str(port.value)[::-1]
        got = {n: int(shown[n * size :][:size][::-1], 2) for n in range(slots) if valid >> n & 1}
        assert got == due.pop(cycle, {}), cycle


def check(tmp_path, rng, head, unit, values, port="o"):
    output, groups = unit.outputs[port], len(unit.order) // unit.width
    section, due = output.section, [{} for _ in range(groups * len(values))]
    assert sorted(each for each in unit.order if each >= 0) == list(range(values.shape[1]))
    for sample, own in enumerate(records_of(head, section, values)):
        for record, end, slot in zip(own, output.ends, section.slots or [0] * 99, strict=False):
            due[sample * groups + end][slot] = bits(section.record, **record)
    limits = [
        bits(unit.load.payload.shape(), address=address, data=word)
        for address, word in enumerate(unit.contents.words if unit.contents.loadable else [])
    ]
    job = {"groups": groups_of(rng, unit, values), "due": due, "limits": limits}
    job |= {"latency": output.latency, "interval": unit.interval, "port": port}
    simulate(unit, tmp_path, "records", __name__, **job)


def random_codes(rng, head, samples):
    """A third are certain, so that the means reach their spans."""
    certain = 1 << head.probability_bits
    return rng.integers(3 * certain // 2 + 1, size=(samples, sum(head.sizes))).clip(max=certain)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "interval", "options"),
    [
        (range(1, 7), 1, {}),
        (range(1, 7), 1, {"equal": False}),
        ([2, 1], 1, {"probability_bits": 2, "fraction_bits": 3}),
        ([3, 1, 2], 2, {"probability_bits": 3, "equal": False, "fraction_bits": 4}),
        ([2, 1], 2, {"probability_bits": 4, "fraction_bits": 0}),
        (range(1, 6), 1, {"variance_bits": 10}),
        ([3, 1, 2], 3, {"probability_bits": 2, "equal": False, "variance_bits": 12}),
        ([2, 1], 4, {"probability_bits": 3, "fraction_bits": 2, "variance_bits": 5}),
        (
            [2, 1],
            5,
            {"probability_bits": 4, "equal": False, "fraction_bits": 3, "variance_bits": 3},
        ),
    ],
)
def test_the_decoder_on_every_input(tmp_path, rng, sizes, interval, options):
    head = thermometric_head(rng, sizes, **options)
    runs = np.array(list(product(range(head.output_levels), repeat=max(sizes))))
    unit = unit_of(head, 1)
    assert unit.interval == interval
    check(tmp_path, rng, head, unit, np.hstack([runs[:, :size] for size in sizes]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "width", "loadable", "options"),
    [
        ([3, 1, 4, 1, 2], 2, False, {"equal": False}),
        ([1, 1, 1], 8, False, {}),
        ([2, 5, 1, 1, 3, 1, 1], 4, True, {"equal": False, "variance_bits": 10}),
        ([1, 3, 2], 4, True, {"probability_bits": 4, "fraction_bits": 6, "variance_bits": 6}),
    ],
)
def test_a_wide_decoder(tmp_path, rng, sizes, width, loadable, options):
    head = thermometric_head(rng, sizes, **options)
    if head.variance_bits:
        own = [
            each.model_copy(update={"reject_above": (n << head.variance_bits) // 5 or None})
            for n, each in enumerate(head.quantities)
        ]
        head = head.model_copy(update={"quantities": tuple(own)})
    unit = unit_of(head, width, loadable=loadable)
    assert unit.width == width
    check(tmp_path, rng, head, unit, random_codes(rng, head, 100))


@pytest.mark.parametrize(
    ("classes", "width", "shape"),
    [
        ([1, 0, 1, 2, 0], 2, signed(2)),
        ([0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2], 4, signed(4)),
        ([n * n % 7 % 3 for n in range(37)], 16, signed(7)),
        (range(3), 8, unsigned(2)),
        (range(16), 8, signed(5)),
    ],
)
def test_a_wide_search_with_many_ties(tmp_path, rng, classes, width, shape):
    labels = list(map(str, range(max(classes) + 1)))
    head = ClassHead(labels=labels, reject_below=2)
    if not isinstance(classes, range):
        head = DecisionHead(labels=labels, classes=classes, reject_below=2)
    least, most = extremes(shape)
    scores = rng.integers(least, most + 1, (300, len(classes)))
    scores = np.minimum(scores, rng.integers(least, 2 * most + 2, (300, 1)))
    unit = unit_of(head, width, shape, loadable=width == 4)
    assert unit.width == width
    check(tmp_path, rng, head, unit, scores)


@pytest.mark.parametrize("port", ["o", "values"])
def test_a_class_with_values_beside_it(tmp_path, rng, port):
    head = ClassValueHead(labels=list("abc"), reject_below=2, values=[Scale(name="v", scale=1)] * 2)
    unit = unit_of(head, 4, loadable=True)
    check(tmp_path, rng, head, unit, rng.integers(-4, 4, (100, 5)), port)


@pytest.mark.parametrize(
    ("size", "shape", "limit", "loadable"),
    [(4, signed(2), -1, True), (1, unsigned(2), 1, False)],
)
def test_the_anomaly_head_on_every_input(tmp_path, rng, size, shape, limit, loadable):
    head, (least, most) = AnomalyHead(size=size, alarm_above=limit), extremes(shape)
    sums = rng.permutation(list(product(range(least, most + 1), repeat=size)))
    check(tmp_path, rng, head, unit_of(head, 4, shape, loadable=loadable), sums)


def test_a_head_that_cannot_go_wide_stays_narrow(rng):
    decision = DecisionHead(labels=["a", "b"], classes=[0, 1, 1], reject_below=0)
    units = [
        unit_of(ValueHead(values=[Scale(name="v", scale=1)] * 3), 4),
        unit_of(thermometric_head(rng, [3]), 4),
        unit_of(decision, 4, layers=2),
        unit_of(decision.model_copy(update={"features": True}), 4),
    ]
    assert [(each.width, len(each.order)) for each in units] == [(1, 3), (1, 3), (1, 2), (1, 3)]


@pytest.mark.parametrize("width", [2, 4, 8, 16])
def test_costas_outputs_need_no_idle_slot(rng, width):
    assert sorted(unit_of(thermometric_head(rng, COSTA), width).order) == list(range(256))


class Written(wiring.Component):
    """A decoder and its writer."""

    def __init__(self, unit, bus_bits):
        self.unit = unit
        self.writer = FrameWriter(ResultFrame({"i": unit.outputs["o"].section}, bus_bits), early={})
        super().__init__({"i": In(unit.i.signature.flip()), "o": Out(beats(bus_bits))})

    def elaborate(self, platform):
        m = Module()
        m.submodules.head, m.submodules.writer = self.unit, self.writer
        wiring.connect(m, wiring.flipped(self.i), self.unit.i)
        wiring.connect(m, self.unit.o, self.writer.i)
        wiring.connect(m, self.writer.o, wiring.flipped(self.o))
        return m


@cocotb.test()
async def frames(dut):
    """Two frames at a time fill the queues. They leave with stalls, or a beat in each cycle."""
    job = await start(dut, i_valid=0, i_payload=0, o_ready=0)
    for number, (groups, expected) in enumerate(job["pairs"]):
        for group in groups:
            await tick(dut, i_valid=1, i_payload=group, o_ready=0)
        for _ in range(20):
            await tick(dut, i_valid=0)
        for beat in expected:
            while number % 2 and random.random() < 0.5:
                await tick(dut, o_ready=0)
            await tick(dut, o_ready=1)
            assert (int(dut.o_valid.value), int(dut.o_payload.value)) == (1, beat)
        await tick(dut, o_ready=0)
        assert not dut.o_valid.value


@pytest.mark.slow
@pytest.mark.parametrize(("sizes", "width", "bus_bits"), [(COSTA, 8, 32), ([1, 4, 2, 1], 4, 8)])
def test_a_wide_decoders_frame_is_that_of_a_narrow_one(tmp_path, rng, sizes, width, bus_bits):
    head = thermometric_head(rng, sizes, equal=False)
    unit, narrow, pairs = unit_of(head, width), unit_of(head, 1).outputs["o"].section, []
    beat_bytes = bus_bits // 8
    for codes in random_codes(rng, head, 6).reshape(3, 2, -1):
        expected = []
        for own in records_of(head, narrow, codes):
            for record in own:
                text = b"".join(
                    (record[name] % 256**size).to_bytes(size, "little")
                    for name, size in narrow.field_bytes.items()
                )
                cuts = range(0, len(text), beat_bytes)
                expected += [int.from_bytes(text[at : at + beat_bytes], "little") for at in cuts]
            expected[-1] |= 1 << bus_bits
        pairs.append((groups_of(rng, unit, codes), expected))
    simulate(Written(unit, bus_bits), tmp_path, "frames", __name__, pairs=pairs)
