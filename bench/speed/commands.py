"""Whole commands on the digits, as a user waits for them."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import shiftpair
from bench.speed.findings import Findings, Table, Verdict
from bench.speed.setting import FOLDER, Bench
from bench.speed.watching import Cost, command, empty_cache

KINDS = ("kl", "mixture")


def make(bench: Bench) -> Findings:
    table = Table(
        method="What `make` runs once it has installed shiftpair, in new folders and with no "
        "Verilator build cached. The two trainings run side by side. Memory is that of all of a "
        "command's processes together.",
        columns={"Command of `make`": "`{}`", "Seconds": "{:.0f}", "MB": "{:,.0f}"},
        rows=[],
    )

    def train(kind: str) -> Cost:
        shutil.rmtree(FOLDER / kind, ignore_errors=True)
        return command("train", kind, "digits", "-o", FOLDER / kind)

    with ThreadPoolExecutor(len(KINDS)) as pool, TemporaryDirectory() as cache:
        trainings = list(pool.map(train, KINDS))
        updates = [command("update", FOLDER / k, environment=empty_cache(cache)) for k in KINDS]
    for name, costs in (("train {} digits", trainings), ("update {}", updates)):
        for kind, cost in zip(KINDS, costs, strict=True):
            table.rows.append([name.format(kind), cost.seconds, cost.megabytes])
    seconds = max(each.seconds for each in trainings) + sum(each.seconds for each in updates)
    peak = max(sum(each.megabytes for each in trainings), *(each.megabytes for each in updates))
    verdicts = [
        Verdict.within("`make`, once installed", seconds / 60, most=6, unit=" minutes"),
        Verdict.within("Peak memory of `make`", peak / 1000, most=2, unit=" GB"),
    ]
    return Findings(tables=[table], verdicts=verdicts)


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


def verify_large(bench: Bench) -> Findings:
    """A short training gives the preset's shape, which is what the time follows."""
    with TemporaryDirectory() as scratch:
        folder = f"{scratch}/large"
        shiftpair.build("kl", "digits", folder, preset="large", epochs=2, until="verilog")
        seconds = command("verify", folder, environment=empty_cache(f"{scratch}/cache")).seconds
    work = "`verify` of `kl --preset large`, trained for 2 epochs"
    return Findings(verdicts=[Verdict.within(work, seconds, most=90, unit=" s")])


def start_up(bench: Bench) -> Findings:
    median = sorted(command("--help").seconds for _ in range(7))[3]
    work = "`shiftpair --help`, the median of 7"
    return Findings(verdicts=[Verdict.within(work, median, most=0.3, unit=" s")])
