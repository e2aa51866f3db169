"""The kinds of model. A new one is a module here, an entry in `KINDS` and a report template."""

from typing import Any

from shiftpair.kinds.kind import Kind
from shiftpair.kinds.kl import Kl
from shiftpair.kinds.mixture import MixtureKind
from shiftpair.project import NETWORK, Project
from shiftpair_golden.errors import choose

KINDS: dict[str, Kind[Any]] = {"kl": Kl(), "mixture": MixtureKind()}


def kind_of(project: Project) -> Kind[Any]:
    return choose("kind", project.need("train").options["kind"], KINDS)


def load_trained(project: Project) -> Any:
    return kind_of(project).trained_type.load(project / NETWORK)
