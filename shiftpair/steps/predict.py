import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from shiftpair.kinds import load_trained
from shiftpair.output_file import replacing_ours
from shiftpair.project import MODEL, Project, Result
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.ranges import outside_range
from shiftpair_golden.data.streaming import samples_for
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.options.data import CellOptions
from shiftpair_golden.progress import Progress, silent

_SPECIAL = re.compile(r'[,"\r\n]')
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+$)")


def predict(
    folder: Path | str,
    data: Path | str,
    output: Path | str,
    *,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Write the integer model's results for `data` as CSV, one row a sample or a window.

    A row outside the model's range is flagged, and rejected. Without `force`, only predictions
    that nobody has edited are replaced.
    """
    project, output = Project(folder), Path(output)
    chosen = CellOptions.of("predict", **options)
    project.need("train", "export")
    if output.exists() and Path(data).exists() and output.samefile(data):
        raise InputError(f"{output} is the data itself. Use another name")
    model = IntegerModel.load(project / MODEL)
    task = load_trained(project).task(model)
    ranged = any(rule.limits for rule in model.input.columns)
    done, flagged, by_column = 0, 0, Counter[str]()
    left_out: dict[str, str] = {}
    with (
        replacing_ours(output, force=force) as file,
        io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="") as text,
    ):
        chunks, expected, test_part = samples_for(model.input, str(data), chosen)
        for part in filter(len, chunks):
            progress("Predicting", done, max(done + 1, expected))
            fields = evaluate(model, part.inputs(model.input))
            outside = outside_range(part, model.input)
            flags = np.any([np.zeros(len(part), bool), *outside.values()], axis=0)
            if "reject" in fields:
                fields["reject"] = fields["reject"] | flags[:, None]
            columns = task.columns(fields)
            if part.files is not None:
                # With `./` before it, `=1+1.png` is text to a spreadsheet, and still the same file.
                columns["file"] = np.array([n if n[0].isalnum() else f"./{n}" for n in part.files])
            if part.row is not None:
                columns["row"] = part.row
            if ranged:
                columns["out_of_range"] = flags.astype(int)
            if not done:
                text.write(",".join(map(_quoted, columns)) + "\n")
            rows = zip(*map(_cells, columns.values()), strict=True)
            text.write("\n".join([*map(",".join, rows), ""]))
            done, flagged = done + len(part), flagged + int(flags.sum())
            left_out |= part.left_out
            by_column.update({name: int(each.sum()) for name, each in outside.items()})
    progress("Predicting", done, done)
    return {
        "samples": done,
        "output": str(output),
        "test_part": test_part,
        "left_out": left_out,
        "out_of_range": flagged if ranged else None,
        "out_of_range_by_column": dict(+by_column),
    }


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
