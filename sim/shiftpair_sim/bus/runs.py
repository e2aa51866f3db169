"""A host's programs in each simulator, and what they showed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from shiftpair_golden.machine import scratch_folder
from shiftpair_sim.bus.plain_bench import bench_text, program_lines
from shiftpair_sim.bus.program import Access, Verb, access_cycles, programs_for
from shiftpair_sim.dut import Dut
from shiftpair_sim.observation import Fault
from shiftpair_sim.runs import Findings
from shiftpair_sim.scoreboard import ScenarioResult
from shiftpair_sim.simulators.cocotb_runs import run_bench
from shiftpair_sim.simulators.time_limits import HEARTBEAT
from shiftpair_sim.simulators.tools import BuildError, first_lines
from shiftpair_sim.simulators.verilator import run_clocked

_FILE = "accesses.hex"
_MAX_ICARUS_CYCLES = 30_000  # of a program, whose every cycle runs Python


@dataclass(frozen=True)
class BusJob:
    """The bench adds a line of JSON to `results` for each program."""

    dut: Dut
    programs: Mapping[str, Sequence[Access]]
    results: Path


def judged(
    dut: Dut, simulator: str, name: str, done: Sequence[Access], why: str = "", got: int = 0
) -> ScenarioResult:
    """With `why`, the last access that was `done` went wrong, and `got` that word."""
    words, last, fault = [each for each in done if each.sample >= 0], done[-1], None
    samples = len({each.sample for each in words})
    if why and dut.manifest.bus:
        register = next(n for n, r in dut.manifest.bus.registers.items() if r.offset == last.offset)
        what = "irq" if last.verb == Verb.IRQ else f"{last.verb.name.lower()} of {register}"
        message = f"{why} at access {len(done)}, {what}: expected {last.word:#x}, got {got:#x}"
        fault = Fault(sample=max(0, samples - 1), message=message)
    return ScenarioResult(
        simulator=simulator,
        scenario=name,
        core=dut.manifest.name,
        samples=samples,
        bits_compared=32 * len(words),
        bits_differing=(got ^ last.word).bit_count() if why and last.sample >= 0 else 0,
        differing_by_field={each.name: [0] * each.count for each in dut.manifest.result.fields},
        inner_values_compared=0,
        inner_values_differing=0,
        cycles_per_sample=None,
        latency_cycles=None,
        fault=fault,
    )


def affordable_in_icarus(dut: Dut, programs: Mapping[str, Sequence[Access]]) -> list[str]:
    def cycles(accesses: Sequence[Access]) -> int:
        samples = len({each.sample for each in accesses}) - 1
        return len(accesses) * access_cycles(dut) + samples * dut.manifest.worst_latency_cycles

    return [name for name, each in programs.items() if cycles(each) <= _MAX_ICARUS_CYCLES]


def run_bus_in_verilator(dut: Dut, seed: int) -> Findings:
    programs = programs_for(dut, "verilator", seed)
    lines = program_lines(list(chain(*programs.values())))
    bench = bench_text(dut, _FILE, len(lines), HEARTBEAT)
    try:
        said = run_clocked(
            dut, bench, f"{dut.manifest.name}_tb", {_FILE: "".join(lines)}, heartbeat=True
        )
    except BuildError as error:
        return Findings(errors=[str(error)])
    failed = re.search(r"^FAIL: (.*) in line (\d+), which got (\w+)", said, re.MULTILINE)
    if not (failed or re.search("^PASS", said, re.MULTILINE)):
        return Findings(errors=[f"The simulation stopped early.\n{first_lines(said)}"])
    found, left = Findings(), int(failed[2]) if failed else len(lines) + 1
    for name, accesses in programs.items():
        wrong = (failed[1], int(failed[3], 16)) if failed and left <= len(accesses) else ("", 0)
        found.results.append(judged(dut, "verilator", name, accesses[:left], *wrong))
        if (left := left - len(accesses)) <= 0:
            break
    return found


def run_bus_in_cocotb(dut: Dut, seed: int, *, whole: bool = False) -> Findings:
    """With `whole`, it leaves out no program, however long that takes."""
    programs = programs_for(dut, "icarus", seed)
    tests = list(programs) if whole else affordable_in_icarus(dut, programs)
    with scratch_folder() as folder:
        (results := folder / "results").touch()
        try:
            outcomes = run_bench(
                dut.copy_sources(folder / "rtl"),
                top=dut.manifest.name,
                bench="shiftpair_sim.benches.bus",
                tests=tests,
                job=BusJob(dut, programs, results),
                folder=folder,
                heartbeat=True,
            )
        except BuildError as error:
            return Findings(errors=[str(error)])
        found = Findings.of_bench(results, outcomes)
    found.too_long_for_icarus = [name for name in programs if name not in tests]
    return found
