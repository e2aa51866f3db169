"""The bench for whole cores: one or several in one design, driven through cocotbext-axi."""

import logging
from itertools import cycle, starmap
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer, gather, select
from cocotb.utils import get_sim_steps
from cocotbext.axi import AxiStreamBus, AxiStreamMonitor, AxiStreamSink, AxiStreamSource

from shiftpair_golden.arrays import Array, Integers
from shiftpair_sim.benches.job import CoreJob
from shiftpair_sim.dut import Dut
from shiftpair_sim.harness import Verdict
from shiftpair_sim.observation import FRAME, Observation
from shiftpair_sim.scoreboard import ScenarioResult, judge
from shiftpair_sim.simulators.cocotb_runs import current_job
from shiftpair_sim.stimulus.scenario import Interruption, Scenario
from shiftpair_sim.stimulus.scenarios import SCENARIOS

_PERIOD_NS = 10


class CoreBench:
    """Owns the reset, the source and the sink of core `number` in the harness."""

    def __init__(self, top: Any, number: int, dut: Dut) -> None:
        self.dut, self.clock = dut, top.clk
        self._top, self._number = top, number
        logging.getLogger(f"cocotb.{top._name}").setLevel(logging.ERROR)
        inlet, outlet = (AxiStreamBus.from_prefix(top, f"c{number}_{s}_axis") for s in "sm")
        self.source, self.taken = AxiStreamSource(inlet, top.clk), AxiStreamMonitor(inlet, top.clk)
        self.sink = AxiStreamSink(outlet, top.clk)
        self._hold_drivers(True)

    def port(self, name: str) -> Any:
        return getattr(self._top, f"c{self._number}_{name}")

    async def reset(self) -> None:
        """One cycle of reset, which is all that the data sheet asks for."""
        await FallingEdge(self.clock)
        self._hold_drivers(True)
        for driver in (self.source, self.taken, self.sink):
            driver.clear()
        self.port("rst").value = 1
        await FallingEdge(self.clock)
        self.port("rst").value = 0
        self._hold_drivers(False)

    async def run(self, name: str, played: Scenario) -> ScenarioResult:
        for mode, is_on in played.modes.items():
            self.port(mode).value = is_on
        return ScenarioResult.total([await self._round(name, each) for each in played.rounds()])

    async def _interrupted(self, interruption: Interruption) -> None:
        await self.reset()
        self.sink.pause = interruption.sink_is_blocked
        for frame in interruption.frames:
            self.source.send_nowait(frame)

        async def moment() -> None:
            await RisingEdge(self.port("started"))
            await ClockCycles(self.clock, interruption.cycles)

        await select(moment(), self.port("verdict").value_change, self.unknown_output())
        self.sink.pause = False

    async def _round(self, name: str, played: Scenario) -> ScenarioResult:
        """Reset, play the frames until the harness gives a verdict, and judge them."""
        for interruption in played.interruptions.values():
            await self._interrupted(interruption)
        await self.reset()
        pausing = [
            cocotb.start_soon(self._pause(self.source, played.source_pauses)),
            cocotb.start_soon(
                self._pause(self.sink, played.sink_pauses, played.sink_blocked_cycles)
            ),
        ]
        for frame in played.on_the_wire:
            self.source.send_nowait(frame)
        probes, size = bytearray(), 8 * self.dut.manifest.drain
        start = 0

        async def watch() -> None:
            nonlocal start
            await RisingEdge(self.port("started"))
            start = int(get_sim_time())
            probe, edge = self.port("probe"), RisingEdge(self.clock)
            while True:
                await edge
                try:
                    word = int(probe.value)
                except ValueError:
                    return
                if word:
                    probes.extend(word.to_bytes(size, "little"))
                else:
                    await probe.value_change

        await select(watch(), self.port("verdict").value_change, self.unknown_output())
        verdict = Verdict(int(self.port("verdict").value) or Verdict.UNKNOWN)
        self._hold_drivers(True)
        for task in pausing:
            task.cancel()
        samples, results = (
            [side.recv_nowait() for _ in range(side.count())] for side in (self.taken, self.sink)
        )
        seen = Observation(
            data=np.frombuffer(b"".join(map(bytes, results)), np.uint8),
            samples=_records(samples, start),
            results=_records(results, start),
            probes=np.frombuffer(probes, np.uint64),
            verdict=verdict,
        )
        return judge(
            self.dut, played, seen, simulator=cocotb.SIM_NAME.split()[0].lower(), name=name
        )

    async def _pause(self, side: Any, pauses: Integers, blocked_cycles: int = 0) -> None:
        side.pause = bool(blocked_cycles)
        if blocked_cycles:
            await RisingEdge(self.port("started"))
            await FallingEdge(self.clock)
            await Timer(blocked_cycles * _PERIOD_NS, "ns")
            side.pause = False
        for cycles in cycle(pauses.ravel().tolist()):
            await Timer(cycles * _PERIOD_NS, "ns")
            side.pause = not side.pause

    async def unknown_output(self) -> None:
        """Returns at an X, and stops the drivers half a cycle before they would trip over it."""
        unknown = self.port("unknown")
        while unknown.value == 0:
            await RisingEdge(unknown)
            await FallingEdge(self.clock)
        self._hold_drivers(True)

    def _hold_drivers(self, held: bool) -> None:
        for driver in (self.source, self.taken, self.sink):
            driver.assert_reset(held)


def _records(frames: list[Any], start: int) -> Array:
    period = get_sim_steps(_PERIOD_NS, "ns")
    return np.array(
        [
            (
                (each.sim_time_start - start) // period,
                (each.sim_time_end - start) // period,
                len(each),
            )
            for each in frames
        ],
        FRAME,
    )


@cocotb.test()
@cocotb.parametrize(name=[cocotb.Param(value=name, name=name) for name in SCENARIOS])
async def play(top: Any, name: str) -> None:
    job: CoreJob = current_job()

    async def on_core(number: int, dut: Dut) -> ScenarioResult:
        return await CoreBench(top, number, dut).run(name, job.scenarios[name][number])

    Clock(top.clk, _PERIOD_NS, unit="ns", impl="gpi").start()
    results = await gather(*starmap(on_core, enumerate(job.duts)))
    with job.results.open("a") as file:
        file.writelines(each.model_dump_json() + "\n" for each in results)
    for each in results:
        if each.fault:
            raise AssertionError(f"sample {each.fault.sample}: {each.fault.message}")
