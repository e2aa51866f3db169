from pathlib import Path
from typing import Any

from shiftpair.kinds import kind_of, load_trained
from shiftpair.project import MODEL, NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import CheckError
from shiftpair_golden.model.weight_table import weight_table
from shiftpair_golden.progress import Progress, silent
from shiftpair_golden.training.assessment import assess

WEIGHTS = "weights.csv"


def export(
    folder: Path | str, *, force: bool = False, progress: Progress = silent, **options: Any
) -> Result:
    """Write the integer model and its table of shift pairs, and score it on the test vectors.

    `options` are the kind's, in `shiftpair_golden.options.export`. Raises `CheckError` for a model
    that is not fit to use, once its files are saved.
    """
    with Project.locked(folder, force=force) as project:
        kind, trained = kind_of(project), load_trained(project)
        stated = kind.export_options.of(kind.what, **project.inherited("export") | options)
        progress("Exporting shift pairs", 0, 1)
        chosen = trained.completed(stated)
        model = trained.export(chosen)
        found = assess(trained, model, Dataset.load(project / VECTORS), chosen)
        result = {
            **chosen.stated,
            "rare_class": getattr(chosen, "priors", None) != getattr(stated, "priors", None),
            "shape": model.shape,
            "weights": sum(layer.weight_codes.size for layer in model.layers),
            "layers": [
                {
                    "code_bits": layer.codebook.code_bits,
                    "lowest_exponent": layer.codebook.lowest,
                    "zero_weights_pct": 100 * float((layer.weights == 0).mean()),
                }
                for layer in model.layers
            ],
            "test": found.scores,
            "stages": found.stages,
            "warning": found.warning,
            "failures": found.failures,
        }
        files = {MODEL: model.to_bytes(), WEIGHTS: weight_table(model).encode()}
        progress("Exporting shift pairs", 1, 1)
        inputs = project.hashes([NETWORK, VECTORS])
        project.save("export", files, options=stated.stated, inputs=inputs, result=result)
    if reason := refusal(result):
        raise CheckError(reason, result)
    return result


def refusal(result: Result) -> str | None:
    """Why an export may go no further: it failed its checks, and nobody has accepted that."""
    if not result.get("failures") or result.get("accept_poor"):
        return None
    return " ".join([*result["failures"], "To use it all the same, export it with --accept-poor"])
