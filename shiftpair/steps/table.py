from pathlib import Path

from shiftpair.files import digest
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.data.sources import Source
from shiftpair_golden.errors import InputError
from shiftpair_golden.mixture.recipes import paper_table
from shiftpair_golden.progress import Progress, silent


def table(folder: Path | str, data: Path | str, *, progress: Progress = silent) -> Result:
    """Repeat Grim's five experiments on `data`, which the project's mixture was trained on."""
    with Project.locked(folder) as project:
        trained = project.need("train").options
        if trained["kind"] != "mixture":
            raise InputError(f"the table is about mixtures, and {folder} holds '{trained['kind']}'")
        test = Digits.load(project / VECTORS) if trained["test_given"] else None
        split = Source(str(data), labelled=True).split(test, trained["seed"])
        if digest(split.train.to_bytes()) != trained["training_data"]:
            raise InputError(f"{folder} was not trained on {data}; give the same data as to train")
        if record := project.fresh("table"):
            return record.result
        result = {"sizes": paper_table(split, seed=trained["seed"], progress=progress)}
        inputs = project.hashes([NETWORK, VECTORS])
        return project.save("table", {}, options={}, inputs=inputs, result=result)
