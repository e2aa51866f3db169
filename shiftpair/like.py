"""A project whose loadable core a new model must fit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from shiftpair.kinds import KINDS, load_trained
from shiftpair.project import NETWORK, VECTORS, Project
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import require
from shiftpair_golden.model.fixed_parts import fixed_parts
from shiftpair_golden.options.data import DataOptions, names_in
from shiftpair_golden.options.export import ExportOptions
from shiftpair_golden.options.training import TrainOptions
from shiftpair_golden.training.trained import Trained
from shiftpair_hw.options import WIDTHS

_FREE = ("like", "seed", "epochs", "optimiser", "preset")
_OF_THE_MODEL = (
    "levels",
    "ignore",
    "keep",
    "categorical",
    "pictures",
    "picture_size",
    "box",
    "window",
    "hop",
)


@dataclass(frozen=True)
class BaseProject:
    """`recorded` goes into the new project's record, whose later steps inherit from it."""

    trained: Trained
    vectors: Dataset
    preset: str
    exporting: ExportOptions
    recorded: dict[str, Any]

    @classmethod
    def of(cls, folder: Path, kind: str) -> Self:
        with Project.reading(folder) as project:
            trained, exported = project.need("train"), project.need("export")
            core = project.need("verilog")
            model, vectors = load_trained(project), Dataset.load(project / VECTORS)
        found = trained.options["kind"]
        require(found == kind, f"{folder} holds a model of the kind '{found}', not '{kind}'")
        require(
            not model.for_area,
            f"{folder} was trained for area, so its shape suits its own weights alone",
        )
        require(
            core.result.get("loader"),
            f"the core of {folder} cannot be loaded. Run: shiftpair verilog {folder} --loadable",
        )
        if labels := model.label_names:
            vectors = vectors.relabelled(labels)
        exporting = KINDS[kind].export_options.of(**exported.options | {"accept_poor": None})
        widths = {name: core.result[name] for name in WIDTHS if core.result.get(name)}
        inherited = {
            "export": exporting.stated,
            "verilog": core.options | widths | {"loadable": True},
        }
        recorded = {"like": trained.outputs[NETWORK], "inherited": inherited}
        return cls(model, vectors, trained.result["preset"], exporting, recorded)

    def applied(
        self, options: TrainOptions, data: DataOptions, *, any_target: bool = False
    ) -> TrainOptions:
        """Naming the same target or preset again is harmless, so that a command can be repeated.

        A model that learns no target may be tested on `any_target`.
        """
        what = "--like, which takes it from that project"
        own = {target.name for target in self.vectors.targets}
        same_target = any_target or own & {*data.target, *names_in(data.target)}
        data.refuse(what, *_OF_THE_MODEL, *([] if same_target else ["target"]))
        options.refuse(what, *sorted(options.stated.keys() - _FREE))
        if options.preset != self.preset:
            options.refuse(what, "preset")
        return options.with_defaults(preset=self.preset)

    def check_result(self, trained: Trained) -> None:
        old, new = (fixed_parts(each.export(self.exporting)) for each in (self.trained, trained))
        differing = [name for name in old if old[name] != new.get(name)]
        require(not differing, f"this data gives a model that differs in {', '.join(differing)}")
