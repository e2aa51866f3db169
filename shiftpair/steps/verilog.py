from dataclasses import asdict
from pathlib import Path
from typing import Any

from shiftpair.hand_over.files import hand_over_files, hand_over_names
from shiftpair.project import MODEL, RTL, VECTORS, Project, Result
from shiftpair.steps.export import refusal
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent, single_step
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import constraint_mhz, fitted, generate
from shiftpair_hw.output.manifest import IMAGE, MANIFEST, Manifest
from shiftpair_sim.dut import Dut

_TASK = "Writing Verilog"
_SHOWN = {
    "name",
    "lanes",
    "inputs_per_cycle",
    "drain",
    "map_word",
    "unrolled",
    "bus_bits",
    "worst_latency_cycles",
    "worst_interval_cycles",
    "loader",
    "device",
}


def verilog(
    folder: Path | str, *, force: bool = False, progress: Progress = silent, **options: Any
) -> Result:
    """Write `rtl/`. `options` are those of `shiftpair_hw.options.CoreOptions`."""
    with Project.locked(folder, force=force) as project:
        if reason := refusal(project.need("train", "export").result):
            raise InputError(reason)
        chosen = CoreOptions.of("verilog", **project.inherited("verilog") | options)
        project.check_free(rtl_files(project, chosen.stated))
        with single_step(progress, _TASK):
            model = IntegerModel.load(project / MODEL)
            fit = fitted(model, chosen)
            made = generate(model, chosen, fit)
            manifest = Manifest.model_validate_json(made[MANIFEST])
            samples = Dataset.load(project / VECTORS).sent(model.input)
            dut = Dut(project / RTL, manifest, model, samples, made.get(IMAGE))
            clock = constraint_mhz(chosen)
            made |= {name: text.encode() for name, text in hand_over_files(dut, clock).items()}
        files = {f"{RTL}/{name}": content for name, content in made.items()}
        result = manifest.model_dump(include=_SHOWN) | {"files": list(files), "clock_mhz": clock}
        if manifest.front_end:
            result["cycles_per_instant"] = manifest.front_end.cycles_per_instant
        if fit:
            result["estimate"] = asdict(fit)
        inputs = project.hashes([MODEL, VECTORS])
        return project.save("verilog", files, options=chosen.stated, inputs=inputs, result=result)


def rtl_files(project: Project, options: Result) -> list[str]:
    """What such a core will write, as far as that is known before it is generated."""
    name, bus = (
        options.get(key) or CoreOptions.model_fields[key].default for key in ("name", "bus")
    )
    names = [f"{name}.v", MANIFEST, "datasheet.md", *hand_over_names(name, bus)]
    files, last = [f"{RTL}/{each}" for each in names], project.outputs("verilog")
    return files + last if files[0] in last else files
