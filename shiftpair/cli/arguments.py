"""The commands' own arguments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_KINDS = (
    "'classifier' for classes, 'ordinal' for a number or a grade, 'mixture' for Grim's network, "
    "'anomaly' for an alarm from normal samples alone, 'kl' for Costa's digit task."
)
Kind = Annotated[str, Argument(metavar="KIND", help=_KINDS)]
DATA_HELP = (
    "A CSV, TSV, xlsx, NPZ or IDX file, a folder of pictures or clips, or 'digits' for MNIST."
)
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
ImportData = Annotated[
    str | None, Option("--data", metavar="DATA", help=f"{DATA_HELP} A quantised model needs none.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="The project folder.")]
NewFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The project folder.")]
ExploreFolder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="For the page and the best projects.")
]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
_BOARDS = (
    "icebreaker, upduino-v3, tang-nano-9k, ulx3s-25f, ulx3s-45f, ulx3s-85f, arty-a7, "
    "or a TOML file of your own."
)
Board = Annotated[str, Option("--board", metavar="NAME", help=_BOARDS)]
Port = Annotated[
    str, Option("--port", metavar="PORT", help="The board's serial port, or 'simulated'.")
]
