import csv
import io
from pathlib import Path

import numpy as np

from shiftpair.files import replacing
from shiftpair.kinds import kind_of
from shiftpair.project import MODEL, Project, Result
from shiftpair_golden.data.sources import Source
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent

_CHUNK = 8192
_HEADER_START = b"prediction"


def predict(
    folder: Path | str, data: Path | str, output: Path | str, *, progress: Progress = silent
) -> Result:
    """Write the integer model's results for `data` as CSV, one row a sample."""
    project, output = Project(folder), Path(output)
    project.need("train", "export")
    if output.exists() and not _holds_predictions(output):
        raise InputError(f"{output} exists and holds no predictions. Move it, or use another name")
    kind, model = kind_of(project), IntegerModel.load(project / MODEL)
    digits = Source(str(data)).test_digits()
    with (
        replacing(output) as file,
        io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="") as text,
    ):
        writer = csv.writer(text, lineterminator="\n")
        for start in range(0, len(digits), _CHUNK):
            progress("Predicting", start, len(digits))
            part = digits[start : start + _CHUNK]
            columns = kind.columns(model, evaluate(model, part.inputs(model.input)))
            if part.files is not None:
                columns["file"] = np.array(list(map(_not_a_formula, part.files)))
            if not start:
                writer.writerow(columns)
            writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
    progress("Predicting", len(digits), len(digits))
    return {"samples": len(digits), "output": str(output)}


def _not_a_formula(name: str) -> str:
    """A spreadsheet would run `=1+1.png`. With `./` before it, it is text and the same file."""
    return name if name[0].isalnum() else f"./{name}"


def _holds_predictions(path: Path) -> bool:
    """An empty file counts, since scripts often make one to get a name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_HEADER_START)) in (b"", _HEADER_START)
