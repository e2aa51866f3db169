"""Runs one block's Verilog under cocotb. Benches drive and sample on the falling edge."""

import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, ReadOnly

from shiftpair_hw.output.verilog import to_verilog
from shiftpair_sim.simulators.cocotb_runs import current_job, run_bench


def simulate(block, folder, test, bench=__name__, **job):
    source = folder / "block.v"
    # Only then are the fields of a payload nets of their own.
    source.write_text("`define FORMAL\n" + to_verilog(block, "block"))
    (outcome,) = run_bench([source], top="block", bench=bench, tests=[test], job=job, folder=folder)
    assert outcome.failure is None, outcome.failure


def bits(layout, **fields):
    return layout.const(fields).as_bits()


async def start(dut, **inputs):
    """Set `inputs`, give one cycle of reset, and return the job."""
    drive(dut, rst=1, **inputs)
    Clock(dut.clk, 10, unit="ns").start(start_high=False)
    await dut.clk.rising_edge
    await tick(dut, rst=0)
    return current_job()


def drive(dut, **inputs):
    for name, value in inputs.items():
        port = getattr(dut, name)
        port.value = int(value) % (1 << len(port))


async def tick(dut, **inputs):
    await FallingEdge(dut.clk)
    drive(dut, **inputs)


@cocotb.test()
async def flow(dut):
    """Send `inputs` with random gaps. `expected` maps an input's position to what it sets off."""

    def offer(slot):
        payload = slot[1] if slot else random.getrandbits(48)
        source = current_job().get("source", "i")
        return {f"{source}_valid": bool(slot), f"{source}_payload": payload}

    job = await start(dut, **offer(None))
    port = job.get("port", "o")
    valid, payload = (getattr(dut, f"{port}_{name}") for name in ("valid", "payload"))
    slots = []
    for item in enumerate(job["inputs"]):
        slots += [None] * random.choice([0, 0, 0, 1, 3]) + [item]
    due = {}
    for cycle, slot in enumerate(slots + [None] * (job["latency"] + 9)):
        await tick(dut, **offer(slot))
        outputs = job["expected"].get(slot[0], []) if slot else []
        for time, output in enumerate(outputs if isinstance(outputs, list) else [outputs]):
            due[cycle + job["latency"] + time] = output % (1 << len(payload))
        assert (int(payload.value) if valid.value else None) == due.pop(cycle, None), cycle
    assert job["expected"]
    assert not due


@cocotb.test()
async def stream(dut):
    """Send `inputs` with stalls on both sides, and `watch` for `expected`. None matches all."""
    job = await start(dut, i_valid=0, i_payload=0, o_ready=0)
    waiting, got, offering = list(job["inputs"]), [], False
    for cycle in range(40 * (len(waiting) + len(job["expected"]))):
        calm = cycle // 100 % 2
        offering = bool(waiting) and (offering or calm or random.random() < 0.5)
        item = waiting[0] if offering else random.getrandbits(64)
        await tick(dut, i_valid=offering, i_payload=item, o_ready=calm or random.random() < 0.5)
        await ReadOnly()
        if offering and dut.i_ready.value:
            waiting.pop(0)
            offering = False
        if dut.o_valid.value and dut.o_ready.value:
            got.append(tuple(int(getattr(dut, name).value) for name in job["watch"]))
    assert len(got) == len(job["expected"]), got
    for seen, expected in zip(got, job["expected"], strict=True):
        pairs = zip(seen, expected, strict=True)
        assert all(want in (None, value) for value, want in pairs), (seen, expected)
