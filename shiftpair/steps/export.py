from pathlib import Path
from typing import Any

from shiftpair.kinds import kind_of, load_trained
from shiftpair.project import MODEL, NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.model.weight_table import weight_table
from shiftpair_golden.progress import Progress, silent


def export(folder: Path | str, *, progress: Progress = silent, **options: Any) -> Result:
    """Write the integer model and its table of shift pairs, and score it on the test vectors.

    A mixture takes the `options` `rule`, `features` and `reject_pct`.
    """
    with Project.locked(folder) as project:
        kind, trained = kind_of(project), load_trained(project)
        kind.check_export(**options)
        progress("Exporting shift pairs", 0, 1)
        model, test = kind.export(trained, **options), Digits.load(project / VECTORS)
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
            "test": {"samples": len(test), **kind.score(trained, model, test)},
        }
        files = {MODEL: model.to_bytes(), "weights.csv": weight_table(model).encode()}
        progress("Exporting shift pairs", 1, 1)
        inputs = project.hashes([NETWORK, VECTORS])
        return project.save("export", files, options=options, inputs=inputs, result=result)
