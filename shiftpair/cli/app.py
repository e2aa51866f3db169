"""The commands. Exit status: 0 success, 1 a check failed, 2 bad input or a missing tool."""

import json
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from rich.console import Console
from rich.text import Text

import shiftpair
from shiftpair.cli import options as o
from shiftpair_golden.errors import InputError, ShiftpairError, VerificationError

app = typer.Typer(
    help="From data to a verified, multiplier-free hardware core.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    app(prog_name="shiftpair")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"shiftpair {version('shiftpair')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _fail(error: Exception, as_json: bool = False) -> NoReturn:
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    Console(stderr=True).print(Text.assemble(("Error: ", "bold red"), message), soft_wrap=True)
    if as_json:
        typer.echo(json.dumps({"error": message}))
    raise typer.Exit(2)


def _run(step: str, parameters: dict[str, Any]) -> None:
    """Call the API's function `step` with a command's parameters, which have the same names."""
    from shiftpair.cli.progress_bars import progress_bars
    from shiftpair.cli.summary import show

    given = {name: value for name, value in parameters.items() if value is not None}
    as_json, status = given.pop("as_json"), 0
    try:
        with progress_bars(Console(stderr=True, highlight=False)) as progress:
            result = getattr(shiftpair, step)(**given, progress=progress)
    except VerificationError as error:
        result, status = error.result, 1
    except (ShiftpairError, OSError) as error:
        _fail(error, as_json)
    if as_json:
        typer.echo(json.dumps(result, indent=1))
    if status or not as_json:
        show(Console(stderr=as_json, highlight=False), step, result, given["folder"])
    raise typer.Exit(status)


@app.command()
def build(
    kind: o.Kind,
    data: o.Data,
    folder: o.NewFolder,
    test: o.Test = None,
    preset: o.Preset = None,
    epochs: o.Epochs = None,
    optimiser: o.Optimiser = None,
    components: o.Components = None,
    rule: o.Rule = None,
    features: o.Features = None,
    reject_pct: o.RejectPct = None,
    lanes: o.Lanes = None,
    name: o.Name = None,
    bus_bits: o.BusBits = None,
    store_latency: o.StoreLatency = None,
    aresetn: o.Aresetn = False,
    sim: o.Sim = None,
    samples: o.Samples = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train, export, write Verilog, verify it and report."""
    _run("build", locals())


@app.command()
def train(
    kind: o.Kind,
    data: o.Data,
    folder: o.NewFolder,
    test: o.Test = None,
    preset: o.Preset = None,
    epochs: o.Epochs = None,
    optimiser: o.Optimiser = None,
    components: o.Components = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train a float model, and keep its test vectors."""
    _run("train", locals())


@app.command()
def export(
    folder: o.Folder,
    rule: o.Rule = None,
    features: o.Features = None,
    reject_pct: o.RejectPct = None,
    as_json: o.Json = False,
) -> None:
    """Turn the trained model into shift pairs and integers."""
    _run("export", locals())


@app.command()
def predict(folder: o.Folder, data: o.Data, output: o.OutputFile, as_json: o.Json = False) -> None:
    """Run the integer model, and write a CSV row for each sample."""
    _run("predict", locals())


@app.command()
def verilog(
    folder: o.Folder,
    lanes: o.Lanes = None,
    name: o.Name = None,
    bus_bits: o.BusBits = None,
    store_latency: o.StoreLatency = None,
    aresetn: o.Aresetn = False,
    as_json: o.Json = False,
) -> None:
    """Write the core, its manifest and its data sheet to DIR/rtl."""
    _run("verilog", locals())


@app.command()
def verify(
    folder: o.Folder,
    sim: o.Sim = None,
    samples: o.Samples = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Simulate the files in DIR/rtl against the integer model, bit for bit."""
    _run("verify", locals())


@app.command()
def table(folder: o.Folder, data: o.Data, as_json: o.Json = False) -> None:
    """Make Grim's table of five mixture sizes anew, for the report."""
    _run("table", locals())


@app.command()
def report(folder: o.Folder, as_json: o.Json = False) -> None:
    """Write DIR/report.html and DIR/report.json."""
    _run("report", locals())


@app.command()
def update(
    folder: o.Folder,
    until: Annotated[
        str, typer.Option(metavar="STEP", help="export, verilog, verify or report.")
    ] = "report",
    as_json: o.Json = False,
) -> None:
    """Run only the steps after training that are missing or stale."""
    _run("update", locals())


@app.command()
def pack_digits(
    source: Annotated[Path, typer.Argument(metavar="FOLDER", help="The four MNIST IDX files.")],
    output: o.OutputFile,
) -> None:
    """Make the file of the embedded digits from MNIST."""
    from shiftpair.files import write_all
    from shiftpair_golden.data.sources import read_mnist

    try:
        if output.exists():
            raise InputError(f"{output} exists. Move it, or use another name")
        write_all({output: read_mnist(source).to_bytes()})
    except (ShiftpairError, OSError) as error:
        _fail(error)
