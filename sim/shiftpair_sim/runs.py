"""One run of each sort: the scenarios in Verilator, the cocotb benches, and the read-back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from shiftpair_golden.arrays import Array, Fields
from shiftpair_golden.machine import scratch_folder
from shiftpair_golden.progress import silent
from shiftpair_sim.benches.job import CoreJob
from shiftpair_sim.dut import Dut
from shiftpair_sim.harness import TOP, harness, write_images
from shiftpair_sim.packing import unpack_results
from shiftpair_sim.parallel import run_all
from shiftpair_sim.read_back import stored_rows
from shiftpair_sim.scoreboard import ScenarioResult, judge
from shiftpair_sim.simulators import verilator
from shiftpair_sim.simulators.cocotb_runs import run_bench
from shiftpair_sim.simulators.junit import Outcome
from shiftpair_sim.simulators.tools import BuildError
from shiftpair_sim.stimulus.budget import frames_per_run
from shiftpair_sim.stimulus.scenario import Scenario
from shiftpair_sim.stimulus.scenarios import FULL_RATE, LONE, REAL, RESET, scenario, scenarios_for
from shiftpair_sim.stored_weights import wrong_weights

Simulator = Literal["icarus", "verilator"]
_ALL = slice(None)
COCOTB_TESTS = [
    REAL,
    "both_stall",
    RESET,
    "wrong_lengths",
    "blank_and_full",
    "accumulator_extremes",
    LONE,
    "waiting_sink",
    FULL_RATE,
    "blank_burst",
    "source_stalls",
    "sink_stalls",
]
"""The most telling come first. Others are hundreds of frames each, and left to Verilator."""
FRONT_END_TESTS = ["front_end", "sliding", "overrun"]
_COCOTB_FRAMES = {RESET: 5, LONE: 4, "front_end": 12, "sliding": 12, "overrun": 40}


@dataclass
class Findings:
    """`outputs` are the core's own results for the real samples, from Verilator.

    `errors` are failures that no result explains, such as Verilog that does not compile.
    """

    results: list[ScenarioResult] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    outputs: Fields | None = None
    waveform: bytes | None = None
    too_long_for_icarus: list[str] = field(default_factory=list)
    weights_compared: int = 0
    weights_differing: int = 0

    @classmethod
    def of_bench(cls, results: Path, outcomes: list[Outcome]) -> Self:
        """`results` has a line of JSON for each scenario that was judged."""
        judged = list(map(ScenarioResult.model_validate_json, results.read_text().splitlines()))
        explained = {each.scenario for each in judged if each.fault}
        errors = [
            f"The bench {outcome.name} failed: {outcome.failure}"
            for outcome in outcomes
            if outcome.failure is not None and outcome.name not in explained
        ]
        return cls(judged, outcomes, errors)

    @property
    def first_faulty(self) -> ScenarioResult | None:
        """A wrong output is shown before a wrong inner value, and a real sample before others."""
        faulty = [each for each in self.results if each.fault]
        return min(faulty, key=lambda t: (not t.bits_differing, t.scenario != REAL), default=None)

    @property
    def passed(self) -> bool:
        return bool(self.results) and not self.errors and self.first_faulty is None


def read_back(dut: Dut) -> Findings:
    try:
        count, first = wrong_weights(stored_rows(dut), dut)
    except BuildError as error:
        return Findings(errors=[str(error)])
    return Findings(
        errors=[f"{count:,} of the weights differ: {first}."] if count else [],
        weights_compared=sum(layer.weight_codes.size for layer in dut.model.layers),
        weights_differing=count,
    )


def run_verilator(dut: Dut, seed: int, frames: slice = _ALL) -> Findings:
    """`frames` cuts every scenario but the real samples."""
    names, form = scenarios_for(dut), dut.manifest.result
    jobs: list[Callable[[], Any]] = [partial(verilator.build, dut)]
    jobs += [partial(scenario, name, dut, seed) for name in names]
    try:
        program, *whole = run_all(jobs, "", silent)
        runs = [
            (name, part)
            for name, each in zip(names, whole, strict=True)
            for part in each[_ALL if name == REAL else frames].parts(frames_per_run(dut))
        ]
        played = run_all([partial(_play, program, dut, *run) for run in runs], "", silent)
    except BuildError as error:
        return Findings(errors=[str(error)])
    totals = [ScenarioResult.total([r for r, _ in played if r.scenario == name]) for name in names]
    outputs = []
    for (name, part), (_, results) in zip(runs, played, strict=True):
        outputs += [results] * (name == REAL)
        if len(results) != len(part.frames):
            break
    return Findings(totals, outputs=unpack_results(form, np.vstack(outputs)) if outputs else None)


def _play(program: Path, dut: Dut, name: str, played: Scenario) -> tuple[ScenarioResult, Array]:
    """The verdict and the result frames. The inner values are let go."""
    seen = verilator.run(program, dut, played)
    result = judge(dut, played, seen, simulator="verilator", name=name)
    return result, seen.whole_frames(dut.manifest.result.frame_bytes)


def run_cocotb(
    duts: Sequence[Dut],
    tests: Sequence[str],
    seed: int = 0,
    frames: slice = _ALL,
    *,
    waves: bool = False,
    simulator: Simulator = "icarus",
) -> Findings:
    """Run `tests` on one design that holds all the cores.

    Only the start of some is played, unless `frames` has a start of its own.
    """

    def cut(name: str, dut: Dut) -> Scenario:
        played = scenario(name, dut, seed)[frames]
        return played[: _COCOTB_FRAMES.get(name)] if frames.start is None else played

    scenarios = {name: [cut(name, dut) for dut in duts] for name in tests}
    with scratch_folder() as folder:
        top, results = folder / "harness.v", folder / "results"
        top.write_text(harness([dut.manifest for dut in duts]))
        results.touch()
        write_images(duts, folder)
        sources = [top]
        for number, dut in enumerate(duts):
            sources += dut.copy_sources(folder / f"rtl{number or ''}")
        try:
            outcomes = run_bench(
                sources,
                top=TOP,
                bench="shiftpair_sim.benches.core",
                tests=tests,
                job=CoreJob(tuple(duts), scenarios, results),
                folder=folder,
                waves=waves,
                simulator=simulator,
                heartbeat=True,
            )
        except BuildError as error:
            failed = [Outcome(name, 0, str(error)) for name in tests]
            return Findings(outcomes=failed, errors=[str(error)])
        found = Findings.of_bench(results, outcomes)
        if waves:
            found.waveform = (folder / f"{TOP}.fst").read_bytes()
        return found
