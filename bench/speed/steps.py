"""Every step on a table, as a command and through the API, and how its cost grows."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.speed.findings import Findings, Table, Verdict
from bench.speed.setting import TARGET, Bench, write_table
from bench.speed.step import Step
from bench.speed.watching import Cost, call, empty_cache

_COLUMNS, _EPOCHS = 29, 3


@dataclass(frozen=True)
class Size:
    rows: int
    hidden: str


SIZES = {
    "Small": Size(2_100, "11"),
    "Usual": Size(21_000, "90,50"),
    "10x rows": Size(210_000, "90,50"),
    "10x weights": Size(21_000, "365,185"),
}


def _steps(size: Size, data: Path, project: Path) -> list[Step]:
    training = {"target": TARGET, "hidden": size.hidden, "epochs": _EPOCHS}
    return [
        Step("train", ["ordinal", data], [project], training),
        Step("export", [project]),
        Step("predict", [project, data], [project / "answers.csv"], {}),
        Step("verilog", [project]),
        Step("verify", [project], [], {"sim": "verilator"}),
        Step("report", [project]),
    ]


def _costs(size: Size, folder: Path) -> tuple[dict[str, Cost], dict[str, Cost]]:
    """As commands, and through the API. The second `verify` finds the build of the first."""
    data, project = folder / "table.csv", folder / "project"
    environment = empty_cache(str(folder / "cache"))
    write_table(data, size.rows, _COLUMNS)
    steps = _steps(size, data, project)
    commands = {step.name: step.as_command(environment) for step in steps}
    shutil.rmtree(project)
    steps.insert(0, Step("read", [data]))
    return commands, {step.name: call(step.api_seconds, environment) for step in steps}


def every_step(bench: Bench) -> Findings:
    commands, calls = {}, {}
    for title, size in SIZES.items():
        with TemporaryDirectory() as scratch:
            commands[title], calls[title] = _costs(size, Path(scratch))
    sizes = "; ".join(f"{t}: {s.rows:,} rows, `--hidden {s.hidden}`" for t, s in SIZES.items())
    tables = [
        _table(
            "Command",
            commands,
            f"An `ordinal` model of a CSV file with {_COLUMNS} input columns, trained for "
            f"{_EPOCHS} epochs. {sizes}. `verify` runs Verilator alone, and builds.",
        ),
        _table(
            "API",
            calls,
            "The same as calls, each in a new process. Times leave out imports, and `verify` "
            "finds its build cached. `read` is the part of `train` that reads the file.",
        ),
    ]
    verdicts = []
    for title in ("10x rows", "10x weights"):
        growth = {
            f"{way} `{step}`": costs[title][step].seconds / usual.seconds
            for way, costs in (("the command", commands), ("the call", calls))
            for step, usual in costs["Usual"].items()
        }
        worst = max(growth, key=growth.__getitem__)
        work = f"Time for {title}, at worst ({worst})"
        verdicts.append(Verdict.within(work, growth[worst], most=12, unit="x"))
    return Findings(tables=tables, verdicts=verdicts)


def _table(way: str, by_size: dict[str, dict[str, Cost]], method: str) -> Table:
    columns = {way: "`{}`"}
    for title in by_size:
        columns |= {f"{title}, s": "{:.2f}", f"{title}, MB": "{:,.0f}"}
    rows: list[list[Any]] = [[step] for step in by_size["Usual"]]
    for costs in by_size.values():
        for row in rows:
            row += [costs[row[0]].seconds, costs[row[0]].megabytes]
    return Table(method=method, columns=columns, rows=rows)


def long_predictions(bench: Bench) -> Findings:
    size, copies = SIZES["Usual"], (5, 50)
    with TemporaryDirectory() as scratch:
        data, project = Path(scratch, "table.csv"), Path(scratch, "project")
        write_table(data, size.rows, _COLUMNS)
        train, export, predict, *_ = _steps(size, data, project)
        for step in (train, export):
            step.api_seconds()
        header, body = data.read_text().split("\n", 1)
        costs = {}
        for count in copies:
            data.write_text(f"{header}\n{body * count}")
            costs[count * size.rows] = predict.as_command({})
    table = Table(
        method="The command, with the usual model, on copies of its table.",
        columns={"Rows to `predict`": "{:,}", "Seconds": "{:.1f}", "Rows a second": "{:,.0f}"}
        | {"MB": "{:,.0f}"},
        rows=[[n, cost.seconds, n / cost.seconds, cost.megabytes] for n, cost in costs.items()],
    )
    short, long = (cost.megabytes for cost in costs.values())
    work = "Memory of `predict` for 10x rows, which is to be constant"
    return Findings(
        tables=[table], verdicts=[Verdict.within(work, long / short, most=1.2, unit="x")]
    )
