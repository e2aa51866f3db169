"""The bench for whole cores: one or several in one design, driven through cocotbext-axi."""

import logging
from itertools import cycle, starmap
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, gather, select
from cocotb.utils import get_sim_steps
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from shiftpair_sim.benches.job import CoreJob
from shiftpair_sim.dut import Dut
from shiftpair_sim.harness import Verdict
from shiftpair_sim.scoreboard import Observation, ScenarioResult, judge
from shiftpair_sim.simulators.cocotb_runs import current_job
from shiftpair_sim.stimulus.scenario import Interruption, Scenario
from shiftpair_sim.stimulus.scenarios import RESET, RESETS_IN_COCOTB, SCENARIOS, scenario

_PERIOD_NS = 10


class CoreBench:
    """Owns the reset, the source and the sink of core `number` in the harness."""

    def __init__(self, top: Any, number: int, dut: Dut) -> None:
        self.dut, self.clock = dut, top.clk
        self._top, self._number = top, number
        logging.getLogger(f"cocotb.{top._name}").setLevel(logging.ERROR)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(top, f"c{number}_s_axis"), top.clk)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(top, f"c{number}_m_axis"), top.clk)
        self._hold_drivers(True)

    def port(self, name: str) -> Any:
        return getattr(self._top, f"c{self._number}_{name}")

    async def reset(self) -> None:
        """One cycle of reset, which is all that the data sheet asks for."""
        await FallingEdge(self.clock)
        self._hold_drivers(True)
        self.source.clear()
        self.sink.clear()
        self.port("rst").value = 1
        await FallingEdge(self.clock)
        self.port("rst").value = 0
        self._hold_drivers(False)

    async def run(self, name: str, played: Scenario) -> ScenarioResult:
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
        for side, pauses in ((self.source, played.source_pauses), (self.sink, played.sink_pauses)):
            if pauses.any():
                side.set_pause_generator(cycle(pauses.tolist()))
        for frame in played.frames:
            self.source.send_nowait(frame)
        probes: list[int] = []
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
                    probes.append(word)
                else:
                    await probe.value_change

        await select(watch(), self.port("verdict").value_change, self.unknown_output())
        verdict = Verdict(int(self.port("verdict").value) or Verdict.UNKNOWN)
        self._hold_drivers(True)
        frames = [self.sink.recv_nowait() for _ in range(self.sink.count())]
        ends = np.array([frame.sim_time_end - start for frame in frames], np.int64)
        seen = Observation(
            data=np.frombuffer(b"".join(map(bytes, frames)), np.uint8),
            lengths=np.array([len(frame) for frame in frames], np.int64),
            end_cycles=ends // get_sim_steps(_PERIOD_NS, "ns"),
            probes=np.array(probes, np.uint64),
            verdict=verdict,
        )
        return judge(
            self.dut, played, seen, simulator=cocotb.SIM_NAME.split()[0].lower(), name=name
        )

    async def unknown_output(self) -> None:
        """Returns at an X, and stops the drivers half a cycle before they would trip over it."""
        unknown = self.port("unknown")
        while unknown.value == 0:
            await RisingEdge(unknown)
            await FallingEdge(self.clock)
        self._hold_drivers(True)

    def _hold_drivers(self, held: bool) -> None:
        self.source.assert_reset(held)
        self.sink.assert_reset(held)


@cocotb.test()
@cocotb.parametrize(name=[cocotb.Param(value=name, name=name) for name in SCENARIOS])
async def play(top: Any, name: str) -> None:
    job: CoreJob = current_job()

    async def on_core(number: int, dut: Dut) -> ScenarioResult:
        played = scenario(name, dut, job.seed)[job.frames]
        few = played[:RESETS_IN_COCOTB] if name == RESET and job.frames.start is None else played
        return await CoreBench(top, number, dut).run(name, few)

    Clock(top.clk, _PERIOD_NS, unit="ns", impl="gpi").start()
    results = await gather(*starmap(on_core, enumerate(job.duts)))
    with job.results.open("a") as file:
        file.writelines(each.model_dump_json() + "\n" for each in results)
    for each in results:
        if each.fault:
            raise AssertionError(f"sample {each.fault.sample}: {each.fault.message}")
