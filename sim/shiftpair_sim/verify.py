"""Runs the scenarios on a core's Verilog in both simulators, and says what was found."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args

from shiftpair_golden.arrays import Fields
from shiftpair_golden.errors import InputError
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.devices.catalogue import Device
from shiftpair_hw.devices.tools import SYNTHESISING
from shiftpair_sim.benches.job import CoreJob
from shiftpair_sim.harness import TOP, harness, write_images
from shiftpair_sim.netlist import synthesised
from shiftpair_sim.packing import unpack_results
from shiftpair_sim.read_back import stored_rows
from shiftpair_sim.scenarios import DEEP, FRAMES_TO_FILL, REAL, SCENARIOS, scenario, scenarios_for
from shiftpair_sim.scoreboard import Tally, judge, whole_frames
from shiftpair_sim.simulators import icarus, verilator
from shiftpair_sim.simulators.cocotb_runs import Outcome, run_bench
from shiftpair_sim.simulators.tools import BuildError
from shiftpair_sim.stored_weights import wrong_weights
from shiftpair_sim.subject import Subject

Simulator = Literal["icarus", "verilator"]
SIMULATORS: tuple[Simulator, ...] = get_args(Simulator)
ICARUS_SAMPLES = 100
_ICARUS_CYCLES = 150_000  # about half a minute
_ALL = slice(None)
_NETLIST_CYCLES = 1_000_000
# These are hundreds of frames each, so they are left to Verilator.
_LONG = (DEEP, "lone_inputs", "corners", "everything_at_once")
COCOTB_TESTS = [name for name in SCENARIOS if name not in _LONG]


@dataclass
class Findings:
    """`outputs` are the core's own results for the real samples, from Verilator.

    `errors` are failures that no tally explains, such as Verilog that does not compile.
    """

    tallies: list[Tally] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    outputs: Fields | None = None
    waveform: bytes | None = None
    weights_compared: int = 0
    weights_differing: int = 0

    @property
    def first_faulty(self) -> Tally | None:
        """A wrong output is shown before a wrong inner value, and a real sample before others."""
        faulty = [tally for tally in self.tallies if tally.fault]
        return min(faulty, key=lambda t: (not t.bits_differing, t.scenario != REAL), default=None)

    @property
    def passed(self) -> bool:
        return bool(self.tallies) and not self.errors and self.first_faulty is None


def tool_versions(simulators: Sequence[Simulator]) -> dict[str, str]:
    """Raises `ToolError` when one is missing, so call it before any long work."""
    if not simulators or set(simulators) - set(SIMULATORS):
        raise InputError(f"the simulators are {' and '.join(SIMULATORS)}, not {list(simulators)}")
    # Icarus also records the waveform when Verilator finds a fault.
    versions = {"icarus": icarus.version(), "cocotb": version("cocotb")}
    return versions | ({"verilator": verilator.version()} if "verilator" in simulators else {})


def verify(
    subject: Subject,
    *,
    simulators: Sequence[Simulator] = SIMULATORS,
    icarus_samples: int = ICARUS_SAMPLES,
    seed: int = 0,
    progress: Progress = silent,
) -> Findings:
    """Verilator takes all of the subject's real samples, and Icarus the first `icarus_samples`.

    When both run, Icarus cuts short the scenarios that would keep it for minutes on a slow core.
    """
    tool_versions(simulators)
    jobs: list[Callable[[], Findings]] = []
    frames = _ALL
    if "verilator" in simulators:
        jobs.append(partial(run_verilator, subject, seed))
        frames = _frames_in(_ICARUS_CYCLES, subject)
    if "icarus" in simulators:
        few = replace(subject, inputs=subject.inputs[:icarus_samples])
        long = ["accumulator_extremes", REAL]
        groups = [*([name] for name in long), [name for name in COCOTB_TESTS if name not in long]]
        jobs += [partial(run_cocotb, [few], tests, seed, frames) for tests in groups]
    if subject.manifest.probes:
        jobs.append(partial(read_back, subject))

    task = "Simulating in " + " and ".join(name.title() for name in simulators)
    progress(task, 0, len(jobs))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        futures = [pool.submit(job) for job in jobs]
        try:
            for done, _ in enumerate(as_completed(futures), 1):
                progress(task, done, len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
    parts = [future.result() for future in futures]
    found = Findings(
        tallies=[tally for part in parts for tally in part.tallies],
        outcomes=[outcome for part in parts for outcome in part.outcomes],
        errors=list(dict.fromkeys(error for part in parts for error in part.errors)),
        outputs=parts[0].outputs,
        weights_compared=parts[-1].weights_compared,
        weights_differing=parts[-1].weights_differing,
    )
    if faulty := found.first_faulty:
        _record_waveform(found, subject if faulty.simulator == "verilator" else few, seed, progress)
    return found


def verify_netlist(
    subject: Subject, device: Device, *, whole: bool, seed: int = 0, progress: Progress = silent
) -> Findings:
    """Synthesise the core, and run the scenarios on its cells in Verilator.

    Cells are slow to simulate, so each scenario is cut short. `whole` spares the real samples.
    """
    frames = _frames_in(_NETLIST_CYCLES, subject)
    with TemporaryDirectory(prefix="shiftpair-") as scratch:
        progress(SYNTHESISING, 0, 1)
        cells = synthesised(subject, device, Path(scratch))
        progress(SYNTHESISING, 1, 1)
        cells = cells if whole else replace(cells, inputs=cells.inputs[frames])
        progress("Simulating the netlist in Verilator", 0, 1)
        found = run_verilator(cells, seed, frames)
        progress("Simulating the netlist in Verilator", 1, 1)
        _record_waveform(found, cells, seed, progress)
    return found


def _frames_in(cycles: int, subject: Subject) -> slice:
    return slice(max(FRAMES_TO_FILL, cycles // subject.manifest.worst_interval_cycles))


def _record_waveform(found: Findings, subject: Subject, seed: int, progress: Progress) -> None:
    if (faulty := found.first_faulty) and faulty.fault:
        progress("Recording the waveform", 0, 1)
        sample = faulty.fault.sample
        lead_up = slice(max(0, sample + 1 - FRAMES_TO_FILL), sample + 1)
        found.waveform = run_cocotb(
            [subject], [faulty.scenario], seed, lead_up, waves=True
        ).waveform
        progress("Recording the waveform", 1, 1)


def read_back(subject: Subject) -> Findings:
    try:
        count, first = wrong_weights(stored_rows(subject), subject)
    except BuildError as error:
        return Findings(errors=[str(error)])
    return Findings(
        errors=[f"{count:,} of the weights differ: {first}."] if count else [],
        weights_compared=sum(layer.codes.size for layer in subject.model.layers),
        weights_differing=count,
    )


def run_verilator(subject: Subject, seed: int, frames: slice = _ALL) -> Findings:
    """`frames` cuts every scenario but the real samples."""
    found, form = Findings(), subject.manifest.result
    try:
        program = verilator.build(subject)
        for name in scenarios_for(subject):
            played = scenario(name, subject, seed)[_ALL if name == REAL else frames]
            seen = verilator.run(program, subject, played)
            found.tallies.append(judge(subject, played, seen, simulator="verilator", name=name))
            if name == REAL:
                found.outputs = unpack_results(form, whole_frames(form, seen))
    except BuildError as error:
        found.errors.append(str(error))
    return found


def run_cocotb(
    subjects: Sequence[Subject],
    tests: Sequence[str],
    seed: int = 0,
    frames: slice = _ALL,
    *,
    waves: bool = False,
    simulator: Simulator = "icarus",
) -> Findings:
    """Run `tests` on one design that holds all the cores."""
    with TemporaryDirectory(prefix="shiftpair-") as scratch:
        folder = Path(scratch)
        top, tallies = folder / "harness.v", folder / "tallies"
        top.write_text(harness([subject.manifest for subject in subjects]))
        tallies.touch()
        write_images(subjects, folder)
        try:
            outcomes = run_bench(
                [top, *(source for subject in subjects for source in subject.sources)],
                top=TOP,
                bench="shiftpair_sim.benches.core",
                tests=tests,
                job=CoreJob(tuple(subjects), seed, tallies, frames),
                folder=folder,
                waves=waves,
                simulator=simulator,
            )
        except BuildError as error:
            failed = [Outcome(name, 0, str(error)) for name in tests]
            return Findings(outcomes=failed, errors=[str(error)])
        found = Findings(
            list(map(Tally.model_validate_json, tallies.read_text().splitlines())), outcomes
        )
        explained = {tally.scenario for tally in found.tallies if tally.fault}
        found.errors = [
            f"The bench {outcome.name} failed: {outcome.failure}"
            for outcome in outcomes
            if outcome.failure is not None and outcome.name not in explained
        ]
        if waves:
            found.waveform = (folder / f"{TOP}.fst").read_bytes()
        return found
