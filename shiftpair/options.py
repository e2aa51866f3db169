"""Each kind's options, and those of the steps that no other package owns."""

from pathlib import Path
from typing import Literal, TypedDict

from shiftpair_golden.options import export, training
from shiftpair_golden.options.base import Options, option
from shiftpair_golden.options.data import CellOptions
from shiftpair_golden.options.training import SeedOptions


class KindOptions(TypedDict):
    options: type[training.TrainOptions]
    export_options: type[export.ExportOptions]


# Apart from `kinds`, so that a command's flags do not wait for the trainers to load.
KIND_OPTIONS: dict[str, KindOptions] = {
    "classifier": {"options": training.ClassifierOptions, "export_options": export.ClassExport},
    "ordinal": {"options": training.OrdinalOptions, "export_options": export.OrdinalExport},
    "mixture": {"options": training.MixtureOptions, "export_options": export.MixtureExport},
    "anomaly": {"options": training.AnomalyOptions, "export_options": export.AnomalyExport},
    "kl": {"options": training.KlOptions, "export_options": export.OrdinalExport},
}


class UntilOptions(Options):
    until: Literal["export", "verilog", "verify", "report"] = option(
        "report", "STEP", "Stop after export, verilog or verify."
    )


class SizingOptions(Options):
    panel = "Training"

    device: str | None = option(
        None, "NAME", "The FPGA to size the network for. For classifier, ordinal."
    )


class SimulationOptions(SeedOptions):
    panel = "Verification"

    sim: Literal["icarus", "verilator"] | None = option(
        None, "NAME", "'icarus' or 'verilator'.", "both"
    )
    samples: int | None = option(None, "N", "Test samples to simulate.", "all; 100 in Icarus", ge=1)


class VerifyOptions(SimulationOptions):
    netlist: str | None = option(
        None, "DEVICE", "Synthesise for this FPGA, and simulate its cells."
    )


class ProveOptions(Options):
    seconds: float = option(600, "N", "The solver's time for each property.", gt=0, lt=1e6)


class RunOptions(CellOptions):
    data: str | Path | None = option(None, "DATA", "The samples to send.", "the test vectors")
    samples: int | None = option(None, "N", "Send only the first so many.", "all", ge=1)


class ExploreOptions(Options):
    panel = "Exploration"

    device: str = option("ecp5-85f", "NAME", "The FPGA that each core must fit.")
    lanes: int | None = option(None, "N", "Shift-and-add accumulators.", "the fastest that fit")
    jobs: int | None = option(None, "N", "Processes that train.", "one for each core", ge=1)
    scheduler: str | None = option(None, "ADDRESS", "Train on this Dask cluster: tcp://HOST:8786.")


FAMILY_LETTERS = {
    "hidden": "h",
    "layers": "n",
    "components": "c",
    "input_bits": "i",
    "hidden_bits": "b",
    "output_levels": "l",
    "weight_bits": "w",
    "area": "a",
}
"""The options that `explore` varies, and what stands for each in a member's name."""
