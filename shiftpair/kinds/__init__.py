"""The kinds of model. A new one is a module here, an entry in `TRAINERS` and a report template."""

from typing import Any

from shiftpair.kinds.kind import Kind, Trainer
from shiftpair.kinds.kl import Kl
from shiftpair.kinds.mixture import MixtureKind
from shiftpair.kinds.network import NetworkKind, Ordinal
from shiftpair.project import NETWORK, Project
from shiftpair_golden.errors import choose

IMPORTED = "imported"
TRAINERS: dict[str, Trainer[Any]] = {"kl": Kl(), "ordinal": Ordinal(), "mixture": MixtureKind()}
KINDS: dict[str, Kind[Any]] = {**TRAINERS, IMPORTED: NetworkKind()}


def kind_of(project: Project) -> Kind[Any]:
    return choose("kind", project.need("train").options["kind"], KINDS)


def load_trained(project: Project) -> Any:
    return kind_of(project).trained_type.load(project / NETWORK)
