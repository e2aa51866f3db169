import random
from collections import deque
from itertools import chain, pairwise

import cocotb
import pytest
from amaranth import signed, unsigned
from amaranth.lib import data
from cocotb.triggers import ReadOnly

from shiftpair_golden.model.input_format import InputFormat
from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.blocks.register_slice import OutputRegister, RegisterSlice
from shiftpair_hw.blocks.scanner import Scanner
from shiftpair_hw.blocks.store import Store
from shiftpair_hw.folded.plan import Folding, HeadFeed, NumberFormats, Plan
from shiftpair_hw.folded.sequencer import Sequencer
from shiftpair_hw.framing import STATUS, InputFrame, ResultFrame, Section, Status
from shiftpair_hw.logic import pack
from tests.support.block_bench import bits, drive, simulate, start, tick
from tests.support.models import random_inputs, random_model


@pytest.mark.slow
@pytest.mark.parametrize("register", [RegisterSlice, OutputRegister])
def test_a_register_loses_and_repeats_nothing(tmp_path, register):
    job = {"inputs": range(100), "expected": [(n,) for n in range(100)], "watch": ["o_payload"]}
    simulate(register(8), tmp_path, "stream", **job)


@pytest.mark.parametrize(
    ("form", "bus"),
    [(InputFormat(size=19, bits=1), 8), (InputFormat(size=14, bits=3, signed=True), 24)],
)
def test_the_reader_marks_non_zero_inputs_and_flags_wrong_lengths(tmp_path, rng, form, bus):
    frame = InputFrame(form, bus)
    block, inputs, expected = FrameReader(frame), [], []
    endless = form.model_copy(update={"size": 5 * frame.slots_per_beat})
    for beats, values in zip([3, 1, 3, 2, 4, 5, 3], random_inputs(endless, rng, 7), strict=True):
        words = values.reshape(5, -1)[:beats]
        inputs += [pack(w, frame.slot_bits) | (n == beats - 1) << bus for n, w in enumerate(words)]
        slots = frame.slots_per_beat
        for beat, word in enumerate(words):
            marked = [x != 0 and beat * slots + n < form.size for n, x in enumerate(word)]
            last, base = int(beat == beats - 1), beat * slots if any(marked) else None
            status = Status.OK if beats == 3 else Status.SHORT if beats < 3 else Status.LONG
            tag = int(status) if last else None
            expected.append((pack(word, form.bits), pack(marked, 1), base, last, tag))
    watch = [f"o_payload_{name}" for name in ("values", "nonzero", "base", "last", "tag")]
    simulate(block, tmp_path, "stream", inputs=inputs, expected=expected, watch=watch)


@pytest.mark.slow
@pytest.mark.parametrize(("slots", "width", "ways"), [(4, 3, 1), (16, 2, 2), (24, 1, 2)])
def test_the_scanner_gives_each_ways_values_in_turn(tmp_path, rng, slots, width, ways):
    block = Scanner(slots=slots, bits=width, ways=ways, rows=64)
    inputs, expected = [], []
    for density in rng.choice([0, 0.2, 0.6, 1], 30):
        values = rng.integers(1, 1 << width, slots).tolist()
        marked, carry = rng.random(slots) < density, rng.integers(0, 2, ways).tolist()
        base, last = int(rng.integers(40)), int(rng.integers(2))
        chunk = {"values": values, "nonzero": pack(marked, 1), "carry": pack(carry, 1)}
        inputs.append(bits(block.i.payload.shape(), **chunk, base=base, last=last))
        found = [
            [
                (base + carry[way] + n // ways, values[n])
                for n in range(way, slots, ways)
                if marked[n]
            ]
            for way in range(ways)
        ]
        most = max(map(len, found))
        steps = most + 1 if slots // ways > 8 else max(1, most)
        for step in range(steps):
            entries = [own[step] if step < len(own) else (None, 0) for own in found]
            expected.append((*chain(*entries), last and int(step == steps - 1)))
    watch = [f"o_payload_entries_{w}_{name}" for w in range(ways) for name in ("index", "value")]
    job = {"inputs": inputs, "expected": expected, "watch": [*watch, "o_payload_last"]}
    simulate(block, tmp_path, "stream", **job)


@cocotb.test()
async def read_and_write(dut):
    job = await start(dut, address=0, write=0, write_data=0)
    words, due = list(job["words"]), {}
    for cycle in range(300):
        address, write, word = random.randrange(len(words)), cycle % 7 == 6, random.getrandbits(70)
        await tick(dut, address=address, write=write, write_data=word)
        if write:
            words[address] = word
        else:
            due[cycle + job["latency"]] = words[address]
        if cycle in due:
            assert int(dut.data.value) == due[cycle]


@pytest.mark.parametrize("latency", [1, 3])
def test_the_store_reads_at_its_latency_what_was_last_written(tmp_path, latency):
    words = [n << 60 | n for n in range(11)]
    block = Store(shape=70, words=words, latency=latency, writable=True)
    simulate(block, tmp_path, "read_and_write", __name__, words=words, latency=latency)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def replay_lists(dut):
    job = await start(dut, i_valid=0, i_payload=0, o_fetch=0, o_rewind=0, o_release=0)
    waiting = deque(job["entries"])
    for expected in job["lists"]:
        writing = random.choice([0.2, 1])
        for passes_left in reversed(range(random.randint(1, 3))):
            got, fetches, done = [], deque([False] * NonZeroList.read_latency), False
            while not done:
                offer = bool(waiting) and random.random() < writing
                await tick(dut, i_valid=offer, i_payload=waiting[0] if offer else -1)
                if offer and dut.i_ready.value:
                    waiting.popleft()
                if fetches.popleft():
                    got.append((int(dut.o_index.value), int(dut.o_value.value)))
                done = bool(dut.o_exhausted.value) and not any(fetches)
                fetches.append(bool(dut.o_available.value) and random.random() < 0.7)
                drive(dut, o_fetch=fetches[-1], o_rewind=done, o_release=not passes_left)
            assert got == expected


@pytest.mark.parametrize("width", [1, 3])
def test_the_list_replays_each_sample_while_the_next_arrives(tmp_path, rng, width):
    block = NonZeroList(size=5, shape=unsigned(width))
    samples = [*random_inputs(InputFormat(size=5, bits=width), rng, 150).tolist(), [1] * 5, [0] * 5]
    entries = [
        bits(block.i.payload.shape(), index=n, value=x, last=n == 4)
        for sample in samples
        for n, x in enumerate(sample)
    ]
    lists = [[(n, x) for n, x in enumerate(sample) if x] for sample in samples]
    simulate(block, tmp_path, "replay_lists", __name__, entries=entries, lists=lists)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def write_frames(dut):
    job = await start(dut, i_valid=0, status_valid=0, claim=0, o_ready=0)
    got, waited = [], 0

    async def cycle(**inputs):
        idle = {"i_valid": 0, "status_valid": 0, "claim": 0}
        await tick(dut, o_ready=random.random() < 0.2, **idle | inputs)
        await ReadOnly()
        if dut.o_valid.value and dut.o_ready.value:
            got.append(int(dut.o_payload.value))

    for records, status in job["frames"]:
        await cycle(status_valid=1, status_payload=status)
        while not dut.room.value:
            waited += 1
            await cycle()
        for number, record in enumerate(records, 1):
            await cycle(i_valid=1, i_payload=record, claim=number == len(records))
    for _ in range(500):
        await cycle()
    assert got == job["beats"]
    assert waited


def test_the_writer_aligns_fields_and_holds_two_frames(tmp_path, rng):
    layout = data.StructLayout({"mean": signed(10), "level": 3})
    frames, beats = [], []
    for status in [0, 1, 2, 0, 0, 2]:
        values = rng.integers([-512, 0], [512, 8], (3, 2)).tolist()
        frames.append(([bits(layout, mean=mean, level=level) for mean, level in values], status))
        beats += [beat for mean, level in values for beat in (mean & 0xFFFF, level)]
        beats.append(status | 1 << 16)
    block = FrameWriter(
        ResultFrame({"i": Section(layout, 3, {}), "status": STATUS}, 16), early={"status": 1}
    )
    simulate(block, tmp_path, "write_frames", __name__, frames=frames, beats=beats)


@cocotb.test()
async def sequence(dut):
    """Each list holds one entry, whose index tells the lists apart."""
    lists = {"inputs_0_index": 2, "inputs_0_value": 1, "hidden_0_index": 1, "hidden_0_value": 3}
    read = {"inputs_0": False, "hidden_0": False}
    flags = [f"{name}_{flag}" for name in read for flag in ("available", "exhausted")]
    job = await start(dut, room=0, **lists, **dict.fromkeys(flags, 0))
    events, flushes, claims = [], [], []
    for cycle in range(200):
        states = {f"{name}_available": not done for name, done in read.items()}
        states |= {f"{name}_exhausted": done for name, done in read.items()}
        await tick(dut, room=cycle >= 40, **states)
        await ReadOnly()
        for name in read:
            fetch, rewind = (bool(getattr(dut, f"{name}_{n}").value) for n in ("fetch", "rewind"))
            read[name] = (read[name] or fetch) and not rewind
        if dut.o_add.value:
            events.append(("add", int(dut.row_0.value), int(dut.o_x.value)))
        if dut.o_flush.value:
            events.append(("flush", int(dut.o_count.value)))
            flushes.append((cycle, int(dut.o_count.value)))
        claims += [len(flushes)] * int(dut.claim.value)
    assert events[: len(job["events"])] == job["events"]
    assert flushes[1][0] < 40 < flushes[2][0], "only the last layer waits for room"
    gaps = [(then - now, count) for (now, count), (then, _) in pairwise(flushes[2:])]
    assert all(gap == count for gap, count in gaps)
    assert claims[:2] == [3, 7]


def test_the_sequencer_walks_rows_and_spaces_its_flushes(tmp_path):
    plan = Plan(
        NumberFormats(random_model(inputs=20, hidden=[7], sizes=[9])),
        Folding(5),
        HeadFeed(range(9)),
    )
    frame = [("add", 2, 1), ("flush", 5), ("add", 22, 1), ("flush", 2)]
    frame += [("add", 41, 3), ("flush", 5), ("add", 48, 3), ("flush", 4)]
    block = Sequencer(plan, input_shape=unsigned(1))
    simulate(block, tmp_path, "sequence", __name__, events=frame * 3)
