from itertools import pairwise
from pathlib import Path
from typing import Any

from shiftpair.kinds import kind_of, load_trained
from shiftpair.project import MODEL, NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.loading import load_samples
from shiftpair_golden.model.weight_table import weight_table
from shiftpair_golden.progress import Progress, silent

# For each measure, its name in a sentence, and the rise that counts as much: so many units, plus
# such a share of the float figure.
_MEASURES = {
    "error_pct": ("the error, in %,", 0.5, 0),
    "mae": ("the mean absolute error", 0, 0.05),
    "wrong_bits_pct": ("the wrong bits, in %,", 0.5, 0.2),
}


def export(
    folder: Path | str, *, force: bool = False, progress: Progress = silent, **options: Any
) -> Result:
    """Write the integer model and its table of shift pairs, and score it on the test vectors.

    The `options` are `reject_pct`, `variance` for an ordinal head, and a mixture's `rule` and
    `features`.
    """
    with Project.locked(folder, force=force) as project:
        kind, trained = kind_of(project), load_trained(project)
        options = project.inherited("export") | options
        kind.check_export(**options)
        progress("Exporting shift pairs", 0, 1)
        model, test = trained.export(**options), load_samples(project / VECTORS)
        scores, stages = trained.score(model, test), trained.stages(model, test)
        measure = measure_in(scores)
        result = {
            **options,
            "shape": model.shape,
            "weights": sum(layer.codes.size for layer in model.layers),
            "layers": [
                {
                    "code_bits": layer.codebook.code_bits,
                    "lowest_exponent": layer.codebook.lowest,
                    "zero_weights_pct": 100 * float((layer.weights == 0).mean()),
                }
                for layer in model.layers
            ],
            "test": {"samples": len(test), **scores, f"float_{measure}": stages["float"]},
            "stages": stages,
            "warning": _warning(measure, stages),
        }
        files = {MODEL: model.to_bytes(), "weights.csv": weight_table(model).encode()}
        progress("Exporting shift pairs", 1, 1)
        inputs = project.hashes([NETWORK, VECTORS])
        return project.save("export", files, options=options, inputs=inputs, result=result)


def measure_in(scores: dict[str, float]) -> str:
    """The name of the score that a model is judged by."""
    return next(name for name in _MEASURES if name in scores)


def _warning(measure: str, stages: dict[str, float]) -> str | None:
    """If rounding costs much, a sentence that names the stage where the error rises most."""
    title, units, share = _MEASURES[measure]
    first, *_, last = stages.values()
    if last - first <= units + share * first:
        return None
    rises = {name: after - before for (_, before), (name, after) in pairwise(stages.items())}
    return (
        f"Rounding to integers raises {title} from {first:.4g} to {last:.4g}. "
        f"Most is lost in {max(rises, key=lambda name: rises[name])}."
    )
