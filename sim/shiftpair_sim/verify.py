"""Runs the scenarios on a core's Verilog in both simulators, and says what was found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import get_args

from shiftpair_golden.errors import InputError
from shiftpair_golden.machine import scratch_folder
from shiftpair_golden.progress import Progress, silent, single_step
from shiftpair_hw.devices.catalogue import Device
from shiftpair_sim.bus.runs import run_bus_in_cocotb, run_bus_in_verilator
from shiftpair_sim.dut import Dut
from shiftpair_sim.netlist import synthesised
from shiftpair_sim.parallel import run_all
from shiftpair_sim.runs import (
    COCOTB_TESTS,
    FRONT_END_TESTS,
    Findings,
    Simulator,
    read_back,
    run_cocotb,
    run_verilator,
)
from shiftpair_sim.simulators import icarus, verilator
from shiftpair_sim.stimulus.budget import FRAMES_TO_FILL, icarus_frames, most_real_samples
from shiftpair_sim.stimulus.scenarios import REAL, SCENARIOS, scenarios_for

SIMULATORS: tuple[Simulator, ...] = get_args(Simulator)
ICARUS_SAMPLES = 100
_MAX_NETLIST_CYCLES = 1_000_000
_LEAST_FRAMES = 4  # of a scenario that is worth starting
_TESTS = [*COCOTB_TESTS[:2], *FRONT_END_TESTS, *COCOTB_TESTS[2:]]
_SHORT_TESTS = [name for name in _TESTS if name not in (REAL, "accumulator_extremes")]


def tool_versions(simulators: Sequence[Simulator]) -> dict[str, str]:
    """Raises `ToolError` when one is missing, so call it before any long work."""
    if not simulators or set(simulators) - set(SIMULATORS):
        raise InputError(f"the simulators are {' and '.join(SIMULATORS)}, not {list(simulators)}")
    # Icarus also records the waveform when Verilator finds a fault.
    versions = {"icarus": icarus.version(), "cocotb": version("cocotb")}
    return versions | ({"verilator": verilator.version()} if "verilator" in simulators else {})


def verify(
    dut: Dut,
    *,
    simulators: Sequence[Simulator] = SIMULATORS,
    whole: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Findings:
    """Each simulator plays as much as the work allows.

    With `whole`, the faster of them plays all of the dut's real samples, however long that takes.
    """
    tool_versions(simulators)
    jobs: list[Callable[[], Findings]] = []
    alone = "verilator" not in simulators
    on_bus, dut = dut, dut.stream
    if not whole:
        dut = replace(dut, inputs=dut.inputs[: most_real_samples(dut)])
    few = dut if whole and alone else replace(dut, inputs=dut.inputs[:ICARUS_SAMPLES])
    if not alone:
        jobs.append(partial(run_verilator, dut, seed))
    left_out = []
    if "icarus" in simulators:
        wanted = [name for name in _TESTS if name in scenarios_for(few)]
        tests, frames = _icarus_share(few, wanted, alone=alone)
        left_out = wanted[len(tests) :]
        # The budget counts worst cases, and a real sample takes about half of one.
        all_real = (whole and alone) or len(few.inputs) <= 2 * icarus_frames(few)
        for group in ([REAL], ["accumulator_extremes"], _SHORT_TESTS):
            if chosen := [name for name in group if name in tests]:
                own = slice(None) if all_real and chosen == [REAL] else frames
                jobs.append(partial(run_cocotb, [few], chosen, seed, own))
    if on_bus.manifest.bus:
        jobs += [partial(run_bus_in_verilator, on_bus, seed)] * (not alone)
        jobs += [partial(run_bus_in_cocotb, on_bus, seed, whole=alone)] * ("icarus" in simulators)
    if dut.manifest.probes:
        jobs.append(partial(read_back, dut))

    task = "Simulating in " + " and ".join(name.title() for name in simulators)
    parts = run_all(jobs, task, progress)
    found = Findings(
        results=[each for part in parts for each in part.results],
        outcomes=[outcome for part in parts for outcome in part.outcomes],
        errors=list(dict.fromkeys(error for part in parts for error in part.errors)),
        outputs=parts[0].outputs,
        too_long_for_icarus=left_out + [n for part in parts for n in part.too_long_for_icarus],
        weights_compared=parts[-1].weights_compared,
        weights_differing=parts[-1].weights_differing,
    )
    if faulty := found.first_faulty:
        _record_waveform(found, dut if faulty.simulator == "verilator" else few, seed, progress)
    return found


def verify_netlist(
    dut: Dut, device: Device, *, whole: bool, seed: int = 0, progress: Progress = silent
) -> Findings:
    """Synthesise the core, and run the scenarios on its cells in Verilator.

    Cells are slow to simulate, so each scenario is cut short. `whole` spares the real samples.
    """
    frames = slice(max(FRAMES_TO_FILL, _MAX_NETLIST_CYCLES // dut.manifest.worst_interval_cycles))
    with scratch_folder() as scratch:
        cells = synthesised(dut, device, scratch, progress)
        cells = cells if whole else replace(cells, inputs=cells.inputs[frames])
        with single_step(progress, "Simulating the netlist in Verilator"):
            if dut.manifest.bus:
                return run_bus_in_verilator(cells, seed)
            found = run_verilator(cells, seed, frames)
        _record_waveform(found, cells, seed, progress)
    return found


def _icarus_share(dut: Dut, tests: list[str], *, alone: bool) -> tuple[list[str], slice]:
    """The scenarios that Icarus plays, and the frames of each. `alone`, it leaves none out."""
    if alone and dut.model.is_dense:
        return tests, slice(None)
    frames = icarus_frames(dut)
    each = max(frames // len(tests), _LEAST_FRAMES if alone else min(frames, _LEAST_FRAMES), 1)
    return tests if alone else tests[: frames // each], slice(each)


def _record_waveform(found: Findings, dut: Dut, seed: int, progress: Progress) -> None:
    frames = FRAMES_TO_FILL if dut.model.is_dense else icarus_frames(dut)
    if frames and (faulty := found.first_faulty) and faulty.fault and faulty.scenario in SCENARIOS:
        sample = faulty.fault.sample
        lead_up = slice(max(0, sample + 1 - min(frames, FRAMES_TO_FILL)), sample + 1)
        with single_step(progress, "Recording the waveform"):
            again = run_cocotb([dut], [faulty.scenario], seed, lead_up, waves=True)
        found.waveform = again.waveform
