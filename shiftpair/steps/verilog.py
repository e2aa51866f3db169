from dataclasses import asdict
from pathlib import Path
from typing import Any

from shiftpair.hand_over.files import hand_over_files
from shiftpair.project import MODEL, RTL, VECTORS, Project, Result
from shiftpair_golden.data.loading import load_samples
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.output.generate import CoreOptions, generate
from shiftpair_hw.output.manifest import MANIFEST, Manifest
from shiftpair_sim.subject import Subject

_TASK = "Writing Verilog (a first run compiles Yosys for some 15 s)"
_SHOWN = {"name", "lanes", "bus_bits", "worst_latency_cycles", "worst_interval_cycles"}


def verilog(folder: Path | str, *, progress: Progress = silent, **options: Any) -> Result:
    """Write `rtl/`. `options` are those of `shiftpair_hw.output.generate.CoreOptions`."""
    chosen = CoreOptions(**options)
    with Project.locked(folder) as project:
        project.need("train", "export")
        progress(_TASK, 0, 1)
        model = IntegerModel.load(project / MODEL)
        texts = generate(model, chosen)
        manifest = Manifest.model_validate_json(texts[MANIFEST])
        samples = load_samples(project / VECTORS).inputs(model.input)
        texts |= hand_over_files(Subject(project / RTL, manifest, model, samples), chosen.clock)
        progress(_TASK, 1, 1)
        files = {f"{RTL}/{name}": text.encode() for name, text in texts.items()}
        result = manifest.model_dump(include=_SHOWN) | {"files": list(files)}
        inputs = project.hashes([MODEL, VECTORS])
        return project.save("verilog", files, options=asdict(chosen), inputs=inputs, result=result)
