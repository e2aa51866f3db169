"""A project whose loadable core a new model must fit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from shiftpair.kinds import load_trained
from shiftpair.kinds.choices import Choices, refuse
from shiftpair.project import NETWORK, VECTORS, Project
from shiftpair_golden.data.loading import Samples, load_samples
from shiftpair_golden.data.request import Request
from shiftpair_golden.errors import require
from shiftpair_golden.model.fixed_parts import fixed_parts
from shiftpair_golden.training.trained import TrainedNetwork


@dataclass(frozen=True)
class Pattern:
    """`options` go into the new project's record, whose later steps inherit from them."""

    trained: Any
    vectors: Samples
    preset: str
    options: dict[str, Any]

    @classmethod
    def of(cls, folder: Path | str, kind: str) -> Self:
        with Project.reading(folder) as project:
            return cls._read(project, kind)

    @classmethod
    def _read(cls, project: Project, kind: str) -> Self:
        folder = project.folder
        trained, exported, core = (project.need(step) for step in ("train", "export", "verilog"))
        found = trained.options["kind"]
        require(found == kind, f"{folder} holds a model of the kind '{found}', not '{kind}'")
        model = load_trained(project)
        for_area = isinstance(model, TrainedNetwork) and model.is_for_area
        require(
            not for_area, f"{folder} was trained for area, so its shape suits its own weights alone"
        )
        require(
            core.result.get("loader"),
            f"the core of {folder} cannot be loaded. Run: shiftpair verilog {folder} --loadable",
        )
        inherited = {
            "export": exported.options,
            "verilog": core.options | {"lanes": core.result["lanes"], "loadable": True},
        }
        options = {"like": trained.outputs[NETWORK], "inherited": inherited}
        vectors = load_samples(project / VECTORS)
        return cls(model, vectors, trained.result["preset"], options)

    def check(self, request: Request, choices: Choices, preset: str | None) -> None:
        """Naming the same target or preset again is harmless, so that a command can be repeated."""
        own = {target.name for target in getattr(self.vectors, "targets", ())}
        fixed = vars(choices) | {
            "preset": None if preset == self.preset else preset,
            "target": None if not request.targets or own & set(request.wanted) else request.targets,
            **request.stated_of_model,
        }
        refuse(fixed, "--like, which takes it from that project", but=["epochs", "optimiser"])

    def check_result(self, trained: Any) -> None:
        exporting = self.options["inherited"]["export"]
        old, new = (fixed_parts(each.export(**exporting)) for each in (self.trained, trained))
        differing = [name for name in old if old[name] != new.get(name)]
        require(not differing, f"this data gives a model that differs in {', '.join(differing)}")
