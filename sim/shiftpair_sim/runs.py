"""One run of each sort: the scenarios in Verilator, the cocotb benches, and the read-back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from shiftpair_golden.arrays import Fields
from shiftpair_golden.machine import scratch_folder
from shiftpair_sim.benches.job import CoreJob
from shiftpair_sim.dut import Dut
from shiftpair_sim.harness import TOP, harness, write_images
from shiftpair_sim.packing import unpack_results
from shiftpair_sim.read_back import stored_rows
from shiftpair_sim.scoreboard import ScenarioResult, judge, whole_frames
from shiftpair_sim.simulators import verilator
from shiftpair_sim.simulators.cocotb_runs import run_bench
from shiftpair_sim.simulators.junit import Outcome
from shiftpair_sim.simulators.tools import BuildError
from shiftpair_sim.stimulus.scenarios import DEEP, REAL, SCENARIOS, scenario, scenarios_for
from shiftpair_sim.stored_weights import wrong_weights

Simulator = Literal["icarus", "verilator"]
_ALL = slice(None)
# These are hundreds of frames each, so they are left to Verilator.
_LONG = (DEEP, "lone_inputs", "corners", "everything_at_once")
COCOTB_TESTS = [name for name in SCENARIOS if name not in _LONG]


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
    weights_compared: int = 0
    weights_differing: int = 0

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
    found, form = Findings(), dut.manifest.result
    try:
        program = verilator.build(dut)
        for name in scenarios_for(dut):
            played = scenario(name, dut, seed)[_ALL if name == REAL else frames]
            seen = verilator.run(program, dut, played)
            found.results.append(judge(dut, played, seen, simulator="verilator", name=name))
            if name == REAL:
                found.outputs = unpack_results(form, whole_frames(form, seen))
    except BuildError as error:
        found.errors.append(str(error))
    return found


def run_cocotb(
    duts: Sequence[Dut],
    tests: Sequence[str],
    seed: int = 0,
    frames: slice = _ALL,
    *,
    waves: bool = False,
    simulator: Simulator = "icarus",
) -> Findings:
    """Run `tests` on one design that holds all the cores."""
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
                job=CoreJob(tuple(duts), seed, results, frames),
                folder=folder,
                waves=waves,
                simulator=simulator,
                heartbeat=True,
            )
        except BuildError as error:
            failed = [Outcome(name, 0, str(error)) for name in tests]
            return Findings(outcomes=failed, errors=[str(error)])
        found = Findings(
            list(map(ScenarioResult.model_validate_json, results.read_text().splitlines())),
            outcomes,
        )
        explained = {each.scenario for each in found.results if each.fault}
        found.errors = [
            f"The bench {outcome.name} failed: {outcome.failure}"
            for outcome in outcomes
            if outcome.failure is not None and outcome.name not in explained
        ]
        if waves:
            found.waveform = (folder / f"{TOP}.fst").read_bytes()
        return found
