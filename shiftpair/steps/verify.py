import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shiftpair.hand_over.header_check import changed_pieces
from shiftpair.options import SimulationOptions, VerifyOptions
from shiftpair.project import MODEL, RTL, VECTORS, Project, Result
from shiftpair_golden.archive import Archive, StoredIntegers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, VerificationError, listed, require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.devices.catalogue import device_named
from shiftpair_hw.devices.tools import tool_versions as synthesis_versions
from shiftpair_hw.output.manifest import MANIFEST
from shiftpair_sim import verify as simulation
from shiftpair_sim.dut import Dut
from shiftpair_sim.manifest_check import manifest_differences
from shiftpair_sim.netlist import check_simulated
from shiftpair_sim.runs import Findings, Simulator
from shiftpair_sim.scoreboard import ScenarioResult
from shiftpair_sim.simulators.junit import junit_xml
from shiftpair_sim.stimulus.scenarios import LONE, REAL
from shiftpair_sim.verify import SIMULATORS

RESULT = "verify/result.json"
OUTPUTS = "verify/outputs.npz"
JUNIT = "verify/junit.xml"
WAVEFORM = "verify/mismatch.fst"
FILES = (RESULT, OUTPUTS, JUNIT, WAVEFORM)
_MAX_DIFFERENCES = 10


class RtlOutputs(Archive):
    """The core's own results for the test vectors."""

    format_name = "a shiftpair core's results"

    fields: dict[str, StoredIntegers]


def verify(
    folder: Path | str,
    *,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Simulate the files in `rtl/`, as they are, against the integer model.

    With `netlist`, a device, they are synthesised first, and its cells are simulated.
    Raises `VerificationError` if they differ, once the findings are saved in `verify/`.
    """
    chosen = VerifyOptions.of("verify", **options)
    sim, samples, netlist, seed = chosen.sim, chosen.samples, chosen.netlist, chosen.seed
    simulators = simulators_for(chosen)
    tools = {"shiftpair": version("shiftpair"), **simulation.tool_versions(simulators)}
    device = None if netlist is None else device_named(netlist)
    if device:
        require(sim != "icarus", "a netlist is simulated in Verilator, so leave out --sim")
        check_simulated(device)
        tools["yosys"] = synthesis_versions(device)["yosys"]
    with Project.locked(folder, force=force) as project:
        project.need("train", "export", "verilog")
        project.check_free(FILES)
        with checking(project, samples, descriptions=True) as (dut, checked):
            given: dict[str, Any] = {"whole": bool(samples), "seed": seed, "progress": progress}
            if errors := _manifest_and_header_errors(project, dut, checked["edited"]):
                found = Findings(errors=errors)
            elif device:
                found = simulation.verify_netlist(dut, device, **given)
            else:
                found = simulation.verify(dut, simulators=simulators, **given)
        result = _summary(found) | {"netlist": netlist, "seed": seed, "tools": tools, **checked}
        result["test_samples"] = len(dut.inputs)
        files = {RESULT: json.dumps(result, indent=1).encode()}
        if found.outcomes:
            files[JUNIT] = junit_xml(dut.manifest.name, found.outcomes).encode()
        if found.outputs:
            files[OUTPUTS] = RtlOutputs(fields=found.outputs).to_bytes()
        if found.waveform:
            files[WAVEFORM] = found.waveform
        project.save(
            "verify", files, options=chosen.stated, inputs=checked["sha256"], result=result
        )
    if not result["passed"]:
        raise VerificationError(failure_message(result), result)
    return result


@contextmanager
def checking(
    project: Project, samples: int | None, *, descriptions: bool = False
) -> Iterator[tuple[Dut, Result]]:
    """The core with its first test `samples`, and the hashes of files that must not change.

    With `descriptions`, it is the caller who checks the manifest, and the C header too.
    """
    model = IntegerModel.load(project / MODEL)
    inputs = Dataset.load(project / VECTORS)[:samples].sent(model.input)
    dut = (Dut.unchecked if descriptions else Dut.of)(project / RTL, model, inputs)
    image = [dut.manifest.loader.image] if dut.manifest.loader else []
    rtl = [f"{RTL}/{name}" for name in (*dut.manifest.files, *image, MANIFEST)]
    if descriptions:
        rtl += [name for name in project.outputs("verilog") if name.endswith(".h")]
    hashes, written = project.hashes([MODEL, VECTORS, *rtl]), project.need("verilog").outputs
    edited = [name for name in rtl if hashes.get(name) != written.get(name)]
    yield dut, {"sha256": hashes, "edited": edited}
    if project.hashes(hashes) != hashes:
        raise InputError(f"a file in {project / RTL} changed during the run; run it again")


def _manifest_and_header_errors(project: Project, dut: Dut, edited: list[str]) -> list[str]:
    """Where firmware that follows the manifest or the C header would not follow the model."""
    differences = manifest_differences(dut.manifest, dut.model)[:_MAX_DIFFERENCES]
    errors = [f"In {RTL}/{MANIFEST}, {each}." for each in differences]
    # A header as an earlier release wrote it is right, though it differs from today's.
    for name in (name for name in edited if name.endswith(".h") and not differences):
        header = (project / name).read_text("utf-8", "replace")
        if changed := changed_pieces(header, dut.manifest):
            errors.append(f"In {name}, the generated code of {listed(changed)} has been changed.")
    remedy = f"Undo the edit, or lose all edits with: shiftpair verilog {project.folder} --force"
    return [*errors, remedy] if errors else []


def simulators_for(options: SimulationOptions) -> tuple[Simulator, ...]:
    return (options.sim,) if options.sim else SIMULATORS


def failure_message(result: Result) -> str:
    fault = result["mismatch"]
    if fault is None:
        return "\n".join(result["errors"])
    return f"Sample {fault['sample']} of {fault['scenario']}: {fault['message']}"


def _summary(found: Findings) -> Result:
    """Counts cover every scenario. `samples` and the cycles are those of the most real samples."""
    real = [each for each in found.results if each.scenario == REAL]
    largest = max(real, key=lambda each: each.samples, default=None)
    lone = [each for each in found.results if each.scenario == LONE and real]
    timed = max(lone, key=lambda each: each.samples, default=None)
    total = ScenarioResult.total(found.results).model_dump() if found.results else {}
    counts = ("bits_compared", "bits_differing", "inner_values_compared", "inner_values_differing")
    mismatch = None
    if (faulty := found.first_faulty) and faulty.fault:
        place = faulty.model_dump(include={"simulator", "scenario"})
        mismatch = place | faulty.fault.model_dump() | {"waveform": found.waveform and WAVEFORM}
    return {
        "passed": found.passed,
        "samples": largest.samples if largest else 0,
        **{name: total.get(name, 0) for name in counts},
        "weights_compared": found.weights_compared,
        "weights_differing": found.weights_differing,
        "cycles_per_sample": largest and largest.cycles_per_sample,
        "latency_cycles": timed and timed.latency_cycles,
        "latency_samples": timed.samples if timed else 0,
        "real_samples": {each.simulator: 0 for each in found.results}
        | {each.simulator: each.samples for each in real},
        "too_long_for_icarus": found.too_long_for_icarus,
        "differing_by_field": total.get("differing_by_field", {}),
        "scenarios": [
            each.model_dump(exclude={"core", "differing_by_field"}) for each in found.results
        ],
        "mismatch": mismatch,
        "errors": found.errors,
    }
