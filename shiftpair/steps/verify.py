import json
from importlib.metadata import version
from pathlib import Path

from shiftpair.project import MODEL, RTL, VECTORS, Project, Result
from shiftpair_golden.archive import Archive, StoredIntegers
from shiftpair_golden.data.loading import load_samples
from shiftpair_golden.errors import InputError, VerificationError, choose
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.output.manifest import MANIFEST
from shiftpair_sim import verify as simulation
from shiftpair_sim.scenarios import REAL
from shiftpair_sim.scoreboard import Tally
from shiftpair_sim.simulators.icarus import junit_xml
from shiftpair_sim.subject import Subject
from shiftpair_sim.verify import ICARUS_SAMPLES, SIMULATORS, Findings, Simulator

RESULT = "verify/result.json"
OUTPUTS = "verify/outputs.npz"
JUNIT = "verify/junit.xml"
WAVEFORM = "verify/mismatch.fst"


class RtlOutputs(Archive):
    """The core's own results for the test vectors."""

    format_name = "a shiftpair core's results"

    fields: dict[str, StoredIntegers]


def verify(
    folder: Path | str,
    *,
    sim: str | None = None,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Result:
    """Simulate the files in `rtl/`, as they are, against the integer model.

    Raises `VerificationError` if they differ, once the findings are saved in `verify/`.
    """
    simulators = simulators_for(sim, samples, seed)
    tools = {"shiftpair": version("shiftpair"), **simulation.tool_versions(simulators)}
    with Project.locked(folder) as project:
        written = project.need("train", "export", "verilog").outputs
        project.check_free([RESULT, OUTPUTS, JUNIT, WAVEFORM])
        model = IntegerModel.load(project / MODEL)
        inputs = load_samples(project / VECTORS)[:samples].inputs(model.input)
        subject = Subject.of(project / RTL, model, inputs)
        image = [subject.manifest.loader.image] if subject.manifest.loader else []
        rtl = [f"{RTL}/{name}" for name in (*subject.manifest.files, *image, MANIFEST)]
        hashes = project.hashes([MODEL, VECTORS, *rtl])
        found = simulation.verify(
            subject,
            simulators=simulators,
            icarus_samples=samples if samples and sim == "icarus" else ICARUS_SAMPLES,
            seed=seed,
            progress=progress,
        )
        if project.hashes(hashes) != hashes:
            raise InputError(f"a file in {project / RTL} changed during the run; verify again")
        result = _summary(found) | {
            "seed": seed,
            "tools": tools,
            "sha256": hashes,
            "edited": [name for name in rtl if hashes[name] != written.get(name)],
        }
        files = {RESULT: json.dumps(result, indent=1).encode()}
        if found.outcomes:
            files[JUNIT] = junit_xml(subject.manifest.name, found.outcomes).encode()
        if found.outputs:
            files[OUTPUTS] = RtlOutputs(fields=found.outputs).to_bytes()
        if found.waveform:
            files[WAVEFORM] = found.waveform
        options = {"sim": sim, "samples": samples, "seed": seed}
        project.save("verify", files, options=options, inputs=hashes, result=result)
    if not result["passed"]:
        raise VerificationError(failure_message(result), result)
    return result


def simulators_for(sim: str | None, samples: int | None, seed: int) -> tuple[Simulator, ...]:
    if seed < 0 or (samples is not None and samples < 1):
        raise InputError(
            f"the seed is 0 or more and the samples 1 or more, not {seed} and {samples}"
        )
    return (choose("simulator", sim, {name: name for name in SIMULATORS}),) if sim else SIMULATORS


def failure_message(result: Result) -> str:
    fault = result["mismatch"]
    if fault is None:
        return "\n".join(result["errors"])
    return f"Sample {fault['sample']} of {fault['scenario']}: {fault['message']}"


def _summary(found: Findings) -> Result:
    """Counts cover every scenario. `samples` and the cycles are those of the most real samples."""
    real = [tally for tally in found.tallies if tally.scenario == REAL]
    widest = max(real, key=lambda tally: tally.samples, default=None)
    total = Tally.total(found.tallies).model_dump() if found.tallies else {}
    counts = ("bits_compared", "bits_differing", "inner_values_compared", "inner_values_differing")
    mismatch = None
    if (faulty := found.first_faulty) and faulty.fault:
        place = faulty.model_dump(include={"simulator", "scenario"})
        mismatch = place | faulty.fault.model_dump() | {"waveform": found.waveform and WAVEFORM}
    return {
        "passed": found.passed,
        "samples": widest.samples if widest else 0,
        **{name: total.get(name, 0) for name in counts},
        "cycles_per_sample": widest and widest.cycles_per_sample,
        "real_samples": {tally.simulator: tally.samples for tally in real},
        "differing_by_field": total.get("differing_by_field", {}),
        "scenarios": [
            tally.model_dump(exclude={"core", "differing_by_field"}) for tally in found.tallies
        ],
        "mismatch": mismatch,
        "errors": found.errors,
    }
