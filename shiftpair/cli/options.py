"""Arguments and options that several commands share. None leaves the API's default in force."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _option(text: str, panel: str, default: str | bool = False, metavar: str = "N") -> Any:
    return Option(help=text, rich_help_panel=panel, show_default=default, metavar=metavar)


Kind = Annotated[str, Argument(metavar="KIND", help="'kl' (Costa) or 'mixture' (Grim).")]
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="'digits' for the embedded set, an IDX file, a picture, or a folder of either.",
    ),
]
Folder = Annotated[Path, Argument(metavar="DIR", help="The project folder.")]
NewFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The project folder.")]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds everything that is random.")]

Test = Annotated[
    str | None, _option("Data to test on.", "Training", "DATA's test part, or a sixth", "DATA")
]
Preset = Annotated[
    str | None,
    _option(
        "'paper' for its recipe; for a mixture also 'small', 'large'.",
        "Training",
        "default",
        "NAME",
    ),
]
Epochs = Annotated[int | None, _option("Passes over the data.", "Training", "the preset's")]
Optimiser = Annotated[
    str | None, _option("kl: 'adam', or the paper's 'vogl'.", "Training", "adam", "NAME")
]
Components = Annotated[int | None, _option("mixture: its size.", "Training", "the preset's")]

Rule = Annotated[
    str | None, _option("The 'best' component, or over 'features'.", "Mixture", "best", "NAME")
]
Features = Annotated[
    bool | None,
    Option("--features", help="Put the binary features in the result.", rich_help_panel="Mixture"),
]
RejectPct = Annotated[
    float | None, _option("Share of validation digits to reject.", "Mixture", "5", "PERCENT")
]

Lanes = Annotated[int | None, _option("Shift-and-add accumulators.", "Core", "64")]
Name = Annotated[
    str | None,
    Option(
        "--name",
        metavar="NAME",
        help="Prefix of every module and file.",
        rich_help_panel="Core",
        show_default="shiftpair_core",
    ),
]
BusBits = Annotated[int | None, _option("Width of both streams.", "Core", "32")]
StoreLatency = Annotated[int | None, _option("Cycles to read a row of weights.", "Core", "1")]
Aresetn = Annotated[
    bool, Option("--aresetn", help="An active-low reset in place of rst.", rich_help_panel="Core")
]

Sim = Annotated[str | None, _option("'icarus' or 'verilator'.", "Verification", "both", "NAME")]
Samples = Annotated[
    int | None, _option("Test samples to simulate.", "Verification", "all; 100 in Icarus")
]
