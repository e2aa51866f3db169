"""Each job beyond a plain table, as commands, at a usual size and at ten times that."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.speed.findings import Findings, Table, Verdict
from bench.speed.setting import TARGET, Bench, friedman
from bench.speed.watching import Cost, command, empty_cache

_GROWTH = 10
_VERIFY = "verify DIR --sim verilator"


class Job(NamedTuple):
    """`write` makes DATA for a scale, in a folder. Each of `commands` has `{n}` times the scale."""

    write: Callable[[Path, int], Path]
    commands: tuple[str, ...]
    n: int = 0


def _classes(folder: Path, rows: int, *, labelled: bool = True) -> Path:
    made = friedman(rows, 17)
    table = pd.DataFrame(np.rint(500 * made.inputs).astype(int)).add_prefix("x")
    if labelled:
        table[TARGET] = np.digitize(made.targets[:, 0], [-0.5, 0.5])
    table.to_csv(path := folder / "table.csv", index=False)
    return path


def _log(folder: Path, instants: int, channels: int) -> Path:
    rng, time = np.random.default_rng(0), np.arange(instants)
    state = time // 1_000 % 3
    counts = 900 * np.sin(time * (1 + state) / 7)[:, None] + rng.normal(
        0, 300, (instants, channels)
    )
    log = pd.DataFrame(counts.astype(int)).add_prefix("axis").assign(**{TARGET: state})
    log.to_csv(path := folder / "log.csv", index=False)
    return path


_WINDOWS = f"train classifier DATA -o DIR --target {TARGET} --window 48 --hop 24 --epochs 2"
_CLASSES = f"train classifier DATA -o DIR --target {TARGET} --epochs 3"
JOBS = {
    "A log of 50,000 instants": Job(
        lambda folder, scale: _log(folder, 50_000 * scale, 3),
        (_WINDOWS, "export DIR", "predict DIR DATA -o OUT"),
    ),
    "A log of 3 channels": Job(
        lambda folder, scale: _log(folder, 20_000, 3 * scale),
        (_WINDOWS, "export DIR", "verilog DIR --lanes 8 --bus spi", _VERIFY),
    ),
    "3,000 normal rows": Job(
        lambda folder, scale: _classes(folder, 3_000 * scale, labelled=False),
        ("train anomaly DATA -o DIR", "export DIR", "predict DIR DATA -o OUT"),
    ),
    "10,000 rows, for area": Job(
        lambda folder, scale: _classes(folder, 10_000 * scale),
        (f"{_CLASSES} --area 0.05", "export DIR"),
    ),
    "20 units, unrolled": Job(
        lambda folder, _: _classes(folder, 3_000),
        (_CLASSES + " --hidden {n}", "export DIR", "verilog DIR --unrolled", _VERIFY, "prove DIR"),
        n=20,
    ),
}


def _costs(job: Job, scale: int) -> list[Cost]:
    with TemporaryDirectory() as scratch:
        folder, cache = Path(scratch), empty_cache(f"{scratch}/cache")
        paths = {"DATA": job.write(folder, scale), "DIR": folder / "p", "OUT": folder / "out.csv"}
        lines = (line.format(n=job.n * scale).split() for line in job.commands)
        return [command(*(paths.get(w, w) for w in words), environment=cache) for words in lines]


def every_feature(bench: Bench) -> Findings:
    table = Table(
        method=f"Commands on made-up data, and again with {_GROWTH} times the job's first figure.",
        columns={"Job": "{}", "Command": "`{}`", "Seconds": "{:.1f}", "MB": "{:,.0f}"}
        | {"10x, s": "{:.1f}", "10x, MB": "{:,.0f}"},
        rows=[],
    )
    growth = {}
    for title, job in JOBS.items():
        for n, (usual, large) in enumerate(zip(_costs(job, 1), _costs(job, _GROWTH), strict=True)):
            step = job.commands[n].split()[0]
            figures = usual.seconds, usual.megabytes, large.seconds, large.megabytes
            table.rows.append(["" if n else title, step, *figures])
            growth[f"`{step}`: {title.lower()}"] = large.seconds / usual.seconds
    worst = max(growth, key=growth.__getitem__)
    work = f"Time for 10x the job, at worst ({worst})"
    return Findings(
        tables=[table], verdicts=[Verdict.within(work, growth[worst], most=12, unit="x")]
    )
