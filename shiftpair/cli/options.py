"""Arguments, and the options of each step. None leaves the API's default in force."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Command = Callable[..., None]
Group = dict[str, Any]

_KINDS = "'ordinal' for a number or a grade, 'mixture' for classes, 'kl' for Costa's digit task."
Kind = Annotated[str, Argument(metavar="KIND", help=_KINDS)]
DATA_HELP = "A CSV, TSV, xlsx, NPZ or IDX file, a folder of pictures, or 'digits' for MNIST."
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Folder = Annotated[Path, Argument(metavar="DIR", help="The project folder.")]
NewFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The project folder.")]
ExploreFolder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="For the page and the best projects.")
]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Board = Annotated[
    str, Option("--board", metavar="NAME", help="icebreaker, ulx3s-25f, ulx3s-45f or ulx3s-85f.")
]
Port = Annotated[
    str, Option("--port", metavar="PORT", help="The board's serial port, or 'simulated'.")
]


def taking(*groups: Group) -> Callable[[Command], Command]:
    """Give a command, which takes `**options`, those of `groups` and `--json`."""

    def decorate(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        options = {name: option for group in (*groups, _JSON) for name, option in group.items()}
        more = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in options.items()
        ]
        vars(command)["__signature__"] = signature(command).replace(parameters=[*own, *more])
        command.__annotations__ |= options
        return command

    return decorate


def _group(panel: str | None, **options: tuple[Any, ...]) -> Group:
    """Each option is its type, its value's name or its flags, its help, and perhaps its default."""
    group = {}
    for name, (kind, shown, text, *default) in options.items():
        flag = shown if kind is bool else f"--{name.replace('_', '-')}"
        option = Option(
            flag,
            help=text,
            metavar=None if kind is bool else shown,
            show_default=default[0] if default else False,
            rich_help_panel=panel,
        )
        group[name] = Annotated[kind | None, option]
    return group


def only(group: Group, *names: str) -> Group:
    return {name: group[name] for name in names}


_JSON = _group(None, as_json=(bool, "--json", "Print the result as one JSON object."))
SEED = _group(None, seed=(int, "N", "Seeds everything that is random.", "0"))
UNTIL = _group(None, until=(str, "STEP", "Stop after export, verilog or verify.", "report"))
DATA = _group(
    "Data",
    target=(list[str], "COLUMNS", "What to predict, with commas between."),
    test=(str, "DATA", "Data to test on.", "DATA's test part, or a sixth"),
    levels=(list[str], "LEVELS", "Lowest first, as low,medium,high; a count; or TARGET=LEVELS."),
    ignore=(list[str], "COLUMNS", "Columns to leave out."),
    categorical=(list[str], "COLUMNS", "Columns whose numbers are only names."),
    pictures=(str, "WAY", "Read them as 'ink' or as 'pixels'.", "whichever suits them"),
)
_CHOSEN = "the preset's, or from the data"
TRAIN = _group(
    "Training",
    preset=(str, "NAME", "'default' or 'paper'; on digits also 'large'."),
    epochs=(int, "N", "Passes over the data.", _CHOSEN),
    hidden=(str, "UNITS", "Each hidden layer's units, as 64,32, or 'none'.", _CHOSEN),
    hidden_bits=(int, "N", "Of a hidden unit's code: 1 to 8.", "8; 2 for kl"),
    activation=(str, "NAME", "'sigmoid', or 'relu', which is clipped.", "the preset's"),
    output_levels=(int, "N", "3, 5, 9 or 17. Fewer allow a faster clock.", "17; 3 for kl"),
    input_bits=(int, "N", "ordinal: of an input's code, 2 to 16.", "8"),
    weight_bits=(int, "N", "2 to 8. Under 8, each layer learns a small codebook.", "8"),
    like=(Path, "DIR", "Make a model that loads into this project's core."),
    spacing=(str, "NAME", "ordinal: cut a real target into 'equal' or 'quantile' steps."),
    area=(float, "X", "ordinal: trade error for size; 0.01 to 1 is usual.", "off"),
    terms=(int, "N", "With --area: the most terms of a weight, 1 or 2.", "2"),
    optimiser=(str, "NAME", "kl: 'adam', or the paper's 'vogl'.", "adam"),
    components=(int, "N", "mixture: its size, over all classes.", _CHOSEN),
)
FAMILY = only(TRAIN, "preset", "epochs", "activation", "spacing", "terms", "optimiser") | _group(
    "Family: repeat an option for each value to try, in place of the usual ones",
    hidden=(list[str], "UNITS", "Each hidden layer's units, as 64,32, or 'none'."),
    components=(list[int], "N", "mixture: its size."),
    input_bits=(list[int], "N", "ordinal: 2 to 16."),
    hidden_bits=(list[int], "N", "1 to 8."),
    output_levels=(list[int], "N", "3, 5, 9 or 17."),
    weight_bits=(list[int], "N", "2 to 8."),
    area=(list[float], "X", "ordinal: train for area at this price; 0 for plain training."),
)
EXPLORE = _group(
    "Exploration",
    device=(str, "NAME", "The FPGA that each core must fit.", "ecp5-85f"),
    lanes=(int, "N", "Shift-and-add accumulators.", "the fastest that fit"),
    jobs=(int, "N", "Processes that train.", "one for each core"),
    scheduler=(str, "ADDRESS", "Train on this Dask cluster, as tcp://HOST:8786."),
)
IMPORT = _group(
    "Import",
    head=(str, "NAME", "'class', 'value' or 'corn'.", "from the graph"),
    scaling=(str, "NAME", "Of samples in training: none, unit, centred, standard.", "the best fit"),
    epochs=(int, "N", "Of fine-tuning, for each layer.", "0"),
    input_bits=(int, "N", "2 to 16.", "8, or more if needed"),
    hidden_bits=(int, "N", "1 to 8.", "8"),
    weight_bits=(int, "N", "2 to 8.", "8"),
)
EXPORT = _group(
    "Results",
    reject_pct=(float, "PERCENT", "Share of samples to flag as doubtful.", "5"),
    variance=(
        bool,
        "--variance/--no-variance",
        "Give the variance and a reject flag.",
        "on above 3 output levels",
    ),
    rule=(str, "NAME", "mixture: class by the 'best' component, or by 'features'.", "best"),
    features=(bool, "--features", "mixture: put the binary features in the result."),
)
_DEVICES = "up5k, hx8k, ecp5-25f, ecp5-45f, ecp5-85f or xc7."
CORE = _group(
    "Core",
    lanes=(int, "N", "Shift-and-add accumulators.", "64, or the fastest that fit"),
    device=(str, "NAME", f"The FPGA to fit: {_DEVICES}"),
    loadable=(
        bool,
        "--loadable/--no-loadable",
        "Take the weights through a port, into RAM.",
        "if no ROM holds them",
    ),
    unrolled=(bool, "--unrolled", "An adder for every term, and a sample in every cycle."),
    name=(str, "NAME", "Prefix of every module and file.", "shiftpair_core"),
    bus_bits=(int, "N", "Width of both streams: whole bytes, up to 512.", "32"),
    store_latency=(int, "N", "Cycles to read a row of weights.", "1"),
    aresetn=(bool, "--aresetn", "An active-low reset in place of rst."),
    clock=(
        float,
        "MHZ",
        "The clock that the constraint files ask for.",
        "what the core should reach",
    ),
)
VERIFY = _group(
    "Verification",
    sim=(str, "NAME", "'icarus' or 'verilator'.", "both"),
    samples=(int, "N", "Test samples to simulate.", "all; 100 in Icarus"),
)
NETLIST = _group(
    "Verification", netlist=(str, "DEVICE", "Synthesise for this FPGA, and simulate its cells.")
)
PROVE = _group(None, seconds=(float, "N", "The solver's time for each property.", "600"))
SYNTH = _group(
    "Synthesis",
    device=(str, "NAME", _DEVICES, "the one that the core was written for"),
    clock=(float, "MHZ", "Exit with 1 if the routed clock is slower."),
    seeds=(int, "N", "Route so many times, and take the worst.", "1"),
    refit=(bool, "--refit", "First write and verify the fastest core that fits."),
)
RUN = _group(
    None,
    data=(str, "DATA", "The samples to send.", "the test vectors"),
    samples=(int, "N", "Send only the first so many.", "all"),
)
