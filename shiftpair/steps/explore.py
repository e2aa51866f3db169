import json
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shiftpair.exploring.family import Member, family
from shiftpair.exploring.front import pareto_front
from shiftpair.exploring.shelf import Shelf
from shiftpair.exploring.workers import Job, Workers
from shiftpair.files import digest
from shiftpair.kinds import TRAINERS
from shiftpair.kinds.choices import Choices
from shiftpair.project import Project, Result
from shiftpair.steps.build import EXPORT_OPTIONS
from shiftpair.steps.export import export, measure_in
from shiftpair.steps.train import check_seed, save_trained, training_options
from shiftpair.steps.verilog import verilog
from shiftpair.transaction import lock_on
from shiftpair_golden.data.loading import Samples
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.splitting import held_out
from shiftpair_golden.errors import InputError, choose, require
from shiftpair_golden.progress import Progress, silent
from shiftpair_hw.devices.catalogue import device_named
from shiftpair_hw.folded.fitting import likely_mhz
from shiftpair_hw.output.generate import CoreOptions, fitted

PAGE, FIGURES = "explore.html", "explore.json"
_COSTS = {"luts": 1, "block_rams": 1, "samples_per_second": -1}
_VALIDATION_SHARE, _MOST_VALIDATION = 1 / 6, 10_000


def explore(
    kind: str,
    data: Path | str,
    folder: Path | str,
    *,
    device: str = "ecp5-85f",
    lanes: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    test: Path | str | None = None,
    preset: str = "default",
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Result:
    """Train a family of models, and keep the Pareto front as projects in `folder`/front.

    `options` are those of `train` and `export`. One that the family varies may be a list, so
    `hidden=[16, (32, 16)]` is two shapes. Members that `folder` holds are not trained again.
    """
    check_seed(seed)
    trainer, workers = choose("kind", kind, TRAINERS), Workers(jobs, scheduler)
    core, folder = CoreOptions(device=device, lanes=lanes), Path(folder)
    exporting = {name: options.pop(name) for name in EXPORT_OPTIONS if name in options}
    trainer.check_export(**exporting)
    require(
        folder.is_dir() or not folder.exists(), f"{folder} is a file, and explore needs a folder"
    )
    request = Request.take(options)
    progress("Reading the data", 0, 1)
    samples, vectors = trainer.read(str(data), None if test is None else str(test), request, seed)
    share = min(_VALIDATION_SHARE, _MOST_VALIDATION / len(samples))
    training, validation = held_out(samples, seed, share)
    progress("Reading the data", 1, 1)
    members = family(kind, training, options, preset)
    planned = {
        name: Job(name, kind, trainer.settings(preset, Choices(**member), training, request), seed)
        for name, member in members.items()
    }
    facts = {"preset": preset, "data": Path(data).name, "training_samples": len(training)}
    with lock_on(folder, force=force):
        run = _Run(Shelf(folder), planned, training, validation, vectors, exporting, core, progress)
        run.shelf.check_free([PAGE, FIGURES, *map(_archive, members)])
        reused, refusals = run.train(workers)
        measure, rows = run.judge(members, refusals)
        front = run.keep_front(rows, facts, test_given=test is not None)
        result = {
            "kind": kind,
            "seed": seed,
            **facts,
            "validation_samples": len(validation),
            "test_samples": len(vectors),
            "device": device,
            "clock_mhz": device_named(device).usual_mhz,
            "measure": measure,
            "front": front,
            "members": [rows[name] for name in dict.fromkeys([*front, *members])],
            "page": PAGE,
        }
        # Matplotlib takes half a second to load, and a bad option should not wait for it.
        from shiftpair.reporting.explore_page import explore_page

        run.shelf.put_file(PAGE, explore_page(result).encode())
        run.shelf.put_file(FIGURES, json.dumps(result, indent=1).encode())
        left = run.shelf.drop_projects(but=[rows[name]["project"] for name in front])
    return result | {"reused": reused, "left": left}


def _archive(member: str) -> str:
    return f"members/{member}.npz"


def _key(*parts: object) -> str:
    return digest(repr((version("shiftpair"), parts)).encode())


@dataclass(frozen=True)
class _Run:
    shelf: Shelf
    jobs: dict[str, Job]
    training: Samples
    validation: Samples
    test: Samples
    exporting: dict[str, Any]
    core: CoreOptions
    progress: Progress

    def train(self, workers: Workers) -> tuple[list[str], dict[str, str]]:
        """The members that needed no training, and the reason for each that cannot be trained."""
        data, total, refusals = self.training.fingerprint(), len(self.jobs), {}
        keys = {
            name: _key(job.kind, job.seed, asdict(job.settings), data)
            for name, job in self.jobs.items()
        }
        reused = [name for name in keys if self.shelf.holds_file(_archive(name), keys[name])]
        # The largest come last in a family. Started first, they leave no worker to finish alone.
        wanted = [job for name, job in reversed(self.jobs.items()) if name not in reused]
        task = f"Training {len(wanted)} of {total} members"
        self.progress(task, len(reused), total)
        with closing(workers.train(wanted, self.training)) as outcomes:
            for done, (name, outcome) in enumerate(outcomes, len(reused) + 1):
                if isinstance(outcome, bytes):
                    self.shelf.put_file(_archive(name), outcome, keys[name])
                else:
                    refusals[name] = str(outcome)
                self.progress(task, done, total)
        return reused, refusals

    def judge(
        self, members: dict[str, Member], refusals: dict[str, str]
    ) -> tuple[str, dict[str, Result]]:
        """The name of the error's measure, and each member's figures."""
        rows, measure = {}, ""
        device = device_named(str(self.core.device))
        for done, (name, member) in enumerate(members.items()):
            self.progress("Scoring and sizing them", done, len(members))
            rows[name] = row = {"name": name, "options": member, "refused": refusals.get(name)}
            row |= dict.fromkeys(["shape", "validation", "test", "core", "project"])
            if name in refusals:
                continue
            trained = self._trained(name)
            try:
                model = trained.export(**self.exporting)
                for part, samples in (("validation", self.validation), ("test", self.test)):
                    scores = trained.score(model, samples)
                    row[part] = scores[measure := measure_in(scores)]
                row["shape"], fit = model.shape, fitted(model, self.core)
            except InputError as error:
                row["refused"] = str(error)
                continue
            assert fit is not None
            mhz = likely_mhz(model, device)
            speed = {"clock_mhz": mhz, "samples_per_second": 1e6 * mhz / fit.cycles}
            row["core"] = asdict(fit) | speed
        self.progress("Scoring and sizing them", len(members), len(members))
        return measure, rows

    def keep_front(self, rows: dict[str, Result], facts: Result, *, test_given: bool) -> list[str]:
        """Make a project of each member of the front, and note it in the member's row."""
        costs = {
            name: (row["validation"], *(sign * row["core"][cost] for cost, sign in _COSTS.items()))
            for name, row in rows.items()
            if row["core"]
        }
        first = next(iter(rows.values()))
        require(costs, f"no member can be used. For {first['name']}: {first['refused']}")
        front = pareto_front(costs)
        for done, name in enumerate(front):
            self.progress("Writing the front's projects", done, len(front))
            job, place = self.jobs[name], f"front/{name}"
            options = training_options(
                job.kind, job.seed, job.settings, self.training, self.test, test_given=test_given
            )
            archive = digest((self.shelf.folder / _archive(name)).read_bytes())
            key = _key(archive, options, facts, sorted(self.exporting.items()), self.core)
            if not self.shelf.holds_project(place, key):
                self.shelf.put_project(place, key, partial(self._build, name, options, facts))
            rows[name]["project"] = place
        self.progress("Writing the front's projects", len(front), len(front))
        return front

    def _trained(self, name: str) -> Any:
        trainer = TRAINERS[self.jobs[name].kind]
        return trainer.trained_type.load(self.shelf.folder / _archive(name))

    def _build(self, name: str, options: Result, facts: Result, folder: Path) -> None:
        with Project.locked(folder, create=True) as project:
            save_trained(project, self._trained(name), self.test, options, facts)
        export(folder, **self.exporting)
        verilog(folder, **asdict(self.core))
