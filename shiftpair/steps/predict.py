import io
import re
from pathlib import Path

import numpy as np

from shiftpair.files import replacing
from shiftpair.kinds import kind_of
from shiftpair.project import MODEL, Project, Result
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.loading import samples_for
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent

_HEADER = re.compile(rb"(prediction(,(prediction_|mean|margin|component|kl1|file)|\n)|$)")
_SPECIAL = re.compile(r'[,"\r\n]')
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+$)")


def predict(
    folder: Path | str, data: Path | str, output: Path | str, *, progress: Progress = silent
) -> Result:
    """Write the integer model's results for `data` as CSV, one row a sample."""
    project, output = Project(folder), Path(output)
    project.need("train", "export")
    if output.exists() and not _holds_predictions(output):
        raise InputError(f"{output} exists and holds no predictions. Move it, or use another name")
    if output.exists() and Path(data).exists() and output.samefile(data):
        raise InputError(f"{output} is the data itself. Use another name")
    kind, model = kind_of(project), IntegerModel.load(project / MODEL)
    expected, chunks = samples_for(model.input, str(data))
    done = 0
    with (
        replacing(output) as file,
        io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="") as text,
    ):
        for part in chunks:
            progress("Predicting", done, max(done + 1, expected))
            columns = kind.columns(model, evaluate(model, part.inputs(model.input)))
            if part.files is not None:
                # With `./` before it, `=1+1.png` is text to a spreadsheet, and still the same file.
                columns["file"] = np.array([n if n[0].isalnum() else f"./{n}" for n in part.files])
            if not done:
                text.write(",".join(map(_quoted, columns)) + "\n")
            rows = zip(*map(_cells, columns.values()), strict=True)
            text.write("\n".join([*map(",".join, rows), ""]))
            done += len(part)
    progress("Predicting", done, done)
    return {"samples": done, "output": str(output)}


def _cells(column: Array) -> list[str]:
    """A core gives few different values, so each is spelled only once."""
    values, positions = np.unique(column, return_inverse=True)
    kind = column.dtype.kind
    spell = "{:z.10g}".format if kind == "f" else _inert if kind == "U" else str
    cells: list[str] = np.array(list(map(spell, values.tolist())), object)[positions].tolist()
    return cells


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _SPECIAL.search(text) else text


def _inert(text: str) -> str:
    """A spreadsheet would run the label `=1+1`. After an apostrophe, it is text."""
    return _quoted(f"'{text}" if _FORMULA.match(text) else text)


def _holds_predictions(path: Path) -> bool:
    """An empty file counts, since scripts often make one to get a name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_HEADER.match(file.read(32)))
