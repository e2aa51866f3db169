from pathlib import Path

from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.digits import Digits
from shiftpair_golden.data.loading import load_samples
from shiftpair_golden.data.sources import Source
from shiftpair_golden.errors import InputError
from shiftpair_golden.mixture.recipes import paper_table
from shiftpair_golden.progress import Progress, silent


def table(folder: Path | str, data: Path | str, *, progress: Progress = silent) -> Result:
    """Repeat Grim's five experiments on `data`, which the project's mixture was trained on."""
    with Project.locked(folder) as project:
        trained = project.need("train").options
        vectors = load_samples(project / VECTORS)
        if trained["kind"] != "mixture" or not isinstance(vectors, Digits):
            raise InputError(f"the table is about mixtures of digits, and {folder} holds none")
        test = vectors if trained["test_given"] else None
        split = Source(str(data), labelled=True).split(test, trained["seed"])
        if split.train.fingerprint() != trained["training_data"]:
            raise InputError(f"{folder} was not trained on {data}; give the same data as to train")
        if record := project.fresh("table"):
            return record.result
        result = {"sizes": paper_table(split, seed=trained["seed"], progress=progress)}
        inputs = project.hashes([NETWORK, VECTORS])
        return project.save("table", {}, options={}, inputs=inputs, result=result)
