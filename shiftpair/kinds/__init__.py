"""The kinds of model."""

from collections.abc import Callable

from shiftpair.kinds.kind import Kind, Member, Trainer
from shiftpair.options import KIND_OPTIONS
from shiftpair.project import NETWORK, Project
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import choose
from shiftpair_golden.importing.trained import ImportedNetwork
from shiftpair_golden.kl import recipes as kl
from shiftpair_golden.kl.trained import TrainedKl
from shiftpair_golden.mixture import density_recipe
from shiftpair_golden.mixture import recipes as mixture
from shiftpair_golden.mixture.density import TrainedDensity
from shiftpair_golden.mixture.trained import TrainedMixture
from shiftpair_golden.options import export
from shiftpair_golden.ordinal import recipe as ordinal
from shiftpair_golden.training import classifier
from shiftpair_golden.training.trained import Trained, TrainedNetwork


def _hidden(*shapes: str) -> Callable[[Dataset], list[Member]]:
    return lambda data: [{"hidden": shape} for shape in shapes]


def _components(data: Dataset) -> list[Member]:
    return [{"components": len(data.targets[0].categories) * each} for each in (1, 2, 4, 8, 16)]


IMPORTED = "imported"
TRAINERS = {
    "classifier": Trainer(
        what="a classifier",
        **KIND_OPTIONS["classifier"],
        targets_are="classes",
        recipe=classifier.train,
        trained_type=TrainedNetwork,
        report="network",
        fits_devices=True,
        sizes=_hidden("8", "16", "32,16", "64,32", "128,64"),
        precisions=[
            {"input_bits": 5, "hidden_bits": 3, "weight_bits": 3},
            {"input_bits": 6, "hidden_bits": 4, "weight_bits": 4},
            {"input_bits": 8, "hidden_bits": 8, "weight_bits": 8},
        ],
    ),
    "ordinal": Trainer(
        what="ordinal",
        **KIND_OPTIONS["ordinal"],
        targets_are="ordered",
        recipe=ordinal.train,
        trained_type=TrainedNetwork,
        report="network",
        fits_devices=True,
        areas=(0.01, 0.03, 0.1, 0.3, 1.0),
        sizes=_hidden("8", "16", "16,8", "32,16", "64,32"),
        precisions=[
            {"input_bits": 5, "hidden_bits": 3, "output_levels": 5, "weight_bits": 3},
            {"input_bits": 6, "hidden_bits": 4, "output_levels": 9, "weight_bits": 4},
            {"input_bits": 8, "hidden_bits": 8, "output_levels": 17, "weight_bits": 8},
        ],
    ),
    "mixture": Trainer(
        what="a mixture",
        **KIND_OPTIONS["mixture"],
        targets_are="classes",
        recipe=mixture.train,
        trained_type=TrainedMixture,
        report="mixture",
        sizes=_components,
        precisions=[{"weight_bits": bits} for bits in (3, 4, 8)],
    ),
    "anomaly": Trainer(
        what="anomaly",
        **KIND_OPTIONS["anomaly"],
        targets_are="normal",
        recipe=density_recipe.train,
        trained_type=TrainedDensity,
        report="anomaly",
    ),
    "kl": Trainer(
        what="kl",
        **KIND_OPTIONS["kl"],
        targets_are="absent",
        recipe=kl.train,
        trained_type=TrainedKl,
        report="kl",
        sizes=_hidden("32", "64", "128"),
        precisions=[
            {"hidden_bits": 2, "output_levels": 3, "weight_bits": 4},
            {"hidden_bits": 2, "output_levels": 3, "weight_bits": 8},
            {"hidden_bits": 4, "output_levels": 9, "weight_bits": 4},
        ],
    ),
}
KINDS: dict[str, Kind] = {
    **TRAINERS,
    IMPORTED: Kind(
        what="an imported network",
        export_options=export.ImportedExport,
        trained_type=ImportedNetwork,
        report="network",
    ),
}


def kind_of(project: Project) -> Kind:
    return choose("kind", project.need("train").options["kind"], KINDS)


def load_trained(project: Project) -> Trained:
    return kind_of(project).trained_type.load(project / NETWORK)
