"""Whole commands on the digits, as a user waits for them."""

import shutil
from tempfile import TemporaryDirectory

from bench.speed.findings import Findings, Table, Verdict
from bench.speed.setting import FOLDER, Bench
from bench.speed.watching import command, empty_cache

KINDS = ("kl", "mixture")


def make(bench: Bench) -> Findings:
    table = Table(
        method="The commands that `make` runs, in new folders and with no Verilator build cached. "
        "Memory is that of all of a command's processes together.",
        columns={"Command of `make`": "`{}`", "Seconds": "{:.0f}", "MB": "{:,.0f}"},
        rows=[],
    )
    peak = 0.0
    with TemporaryDirectory() as cache:
        for kind in KINDS:
            folder = FOLDER / kind
            shutil.rmtree(folder, ignore_errors=True)
            for name, arguments in {
                f"train {kind} digits": ["train", kind, "digits", "-o", folder],
                f"update {kind}": ["update", folder, "--until", "report"],
            }.items():
                cost = command(*arguments, environment=empty_cache(cache))
                table.rows.append([name, cost.seconds, cost.megabytes])
                peak = max(peak, cost.megabytes / 1000)
    verdict = Verdict.within("Peak memory of `make`", peak, most=2, unit=" GB")
    return Findings(tables=[table], verdicts=[verdict])


def verify(bench: Bench) -> Findings:
    rows: list[tuple[str, float, float]] = []
    for kind in KINDS:
        arguments = ["verify", bench.digit_project(kind), "--sim", "verilator"]
        with TemporaryDirectory() as cache:
            cold, cached = (command(*arguments, environment=empty_cache(cache)) for _ in range(2))
        rows.append((kind, cold.seconds, cached.seconds))
    table = Table(
        method="`verify --sim verilator` on 64 lanes: 10,000 digits, and every other scenario.",
        columns={"Verifying": "`{}`", "With the build, s": "{:.1f}", "Build cached, s": "{:.1f}"},
        rows=list(map(list, rows)),
    )
    work = "Verifying 10,000 digits in Verilator"
    verdicts = [
        Verdict.within(f"{work}, build included", max(r[1] for r in rows), most=40, unit=" s"),
        Verdict.within(f"{work}, build cached", max(r[2] for r in rows), most=15, unit=" s"),
    ]
    return Findings(tables=[table], verdicts=verdicts)


def start_up(bench: Bench) -> Findings:
    median = sorted(command("--help").seconds for _ in range(7))[3]
    work = "`shiftpair --help`, the median of 7"
    return Findings(verdicts=[Verdict.within(work, median, most=0.3, unit=" s")])
