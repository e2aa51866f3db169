from pathlib import Path

from shiftpair.kinds import TRAINERS
from shiftpair.project import NETWORK, VECTORS, Project, Result
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.errors import require
from shiftpair_golden.mixture.recipes import paper_table
from shiftpair_golden.mixture.trained import TrainedMixture
from shiftpair_golden.options.data import DataOptions
from shiftpair_golden.progress import Progress, silent


def table(folder: Path | str, data: Path | str, *, progress: Progress = silent) -> Result:
    """Repeat Grim's five experiments on `data`, which the project's mixture was trained on."""
    with Project.locked(folder) as project:
        trained, test = project.need("train"), Dataset.load(project / VECTORS)
        require(
            trained.options["kind"] == "mixture" and test.encoding == "raster",
            f"the table is about mixtures of digits, and {folder} holds none",
        )
        seed, count = trained.options["seed"], trained.result["training_samples"]
        samples = TRAINERS["mixture"].read(str(data), DataOptions(pictures="ink"), seed)
        # With test digits of its own, the project was trained on all of these.
        train = samples.train if len(samples.train) == count else Dataset.joined(samples)
        kept = TrainedMixture.load(project / NETWORK).validation
        require(
            len(train) == count and set(map(bytes, kept.values)) <= set(map(bytes, train.values)),
            f"{folder} was not trained on {data}; give the same data as to train",
        )
        if record := project.fresh("table"):
            return record.result
        result = {"sizes": paper_table(Split(train, test), seed=seed, progress=progress)}
        inputs = project.hashes([NETWORK, VECTORS])
        return project.save("table", {}, options={}, inputs=inputs, result=result)
