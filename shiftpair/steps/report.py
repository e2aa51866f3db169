import json
from importlib import import_module
from pathlib import Path

from shiftpair.kinds import kind_of, load_trained
from shiftpair.project import MODEL, NETWORK, RTL, VECTORS, Project, Record, Result
from shiftpair.reporting.evidence import Evidence
from shiftpair.reporting.layer_table import MAX_SAMPLES, layer_table
from shiftpair.reporting.page import render_page
from shiftpair.steps.verify import OUTPUTS, RtlOutputs
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.output.manifest import Manifest

PAGE, FIGURES = "report.html", "report.json"


def report(folder: Path | str, *, force: bool = False, progress: Progress = silent) -> Result:
    """Write `report.html` and `report.json`. A stale core or verification is left out of them."""
    with Project.locked(folder, force=force) as project:
        trained, exported = project.need("train"), project.need("export")
        core = project.fresh("verilog")
        verified = core and project.fresh("verify")
        proved = core and project.fresh("prove")
        routed = core and project.fresh("synth")
        table = project.fresh("table")
        progress("Drawing the report", 0, 1)
        simulated = verified and OUTPUTS in verified.outputs
        passed = bool(verified and verified.result["passed"])
        kind, model = kind_of(project), IntegerModel.load(project / MODEL)
        test = Dataset.load(project / VECTORS)
        evidence = Evidence(
            trained=load_trained(project),
            model=model,
            test=test,
            rtl=dict(RtlOutputs.load(project / OUTPUTS).fields) if simulated else None,
            passed=passed,
            table=_result_of(table),
        )
        # Matplotlib takes half a second to load, and only the report needs it.
        from shiftpair.reporting.signal_chart import signal_chart

        page = "anomaly" if model.head.kind == "anomaly" else kind.report
        section = import_module(f"shiftpair.reporting.{page}_section").section(evidence)
        pictures = {**section.pictures, "signal": test.window and signal_chart(evidence)}
        own = {"page": PAGE, **section.facts}
        manifest = Manifest.load(project / RTL) if passed else None
        result = own | {
            "layers": layer_table(model, test[:MAX_SAMPLES].inputs(model.input), manifest),
            "train": trained.result,
            "export": exported.result,
            "verilog": _result_of(core),
            "verify": _result_of(verified),
            "prove": _result_of(proved),
            "synth": _result_of(routed),
        }
        files = {
            PAGE: render_page(f"{page}.html", result, pictures, model.input).encode(),
            FIGURES: json.dumps(result, indent=1).encode(),
        }
        progress("Drawing the report", 1, 1)
        read = [
            name for record in (core, verified, proved, routed) if record for name in record.outputs
        ]
        inputs = project.hashes([NETWORK, VECTORS, MODEL, *read])
        project.save("report", files, options={}, inputs=inputs, result=own)
        return result


def _result_of(record: Record | None) -> Result | None:
    return record.result if record else None
