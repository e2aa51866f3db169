"""How many planted faults does a plain `verify` catch? Exits 1 under 98%, or on a missed weight."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bench.mutate.logic_faults import CAUGHT, EQUIVALENT, MISSED, logic_faults
from bench.mutate.planting import REGIONS
from bench.mutate.weight_bits import flip_weight_bits
from shiftpair.project import Project
from shiftpair.steps.verify import checking
from shiftpair_golden.machine import scratch_folder

TARGET = 0.98
_CORES = os.cpu_count() or 1


def main(
    folders: Annotated[list[Path], typer.Argument(help="Projects.")],
    faults: Annotated[int, typer.Option(min=4, max=60_000, help="In all the cores.")] = 400,
    flips: Annotated[int, typer.Option(help="Weight bits to flip in each folded core.")] = 100,
    seed: Annotated[
        list[int] | None,
        typer.Option(min=0, help="Chooses the faults: 0. Repeat it for more runs."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Faults to work on at once.")] = _CORES,
) -> None:
    passed = [_run(folders, faults, flips, each, jobs) for each in seed or [0]]
    raise typer.Exit(not all(passed))


def _run(folders: list[Path], faults: int, flips: int, seed: int, jobs: int) -> bool:
    counts: Counter[tuple[str, str]] = Counter()
    weights_pass = True
    for folder in folders:
        print(f"== {folder}, seed {seed}", flush=True)
        with checking(Project(folder), None) as (dut, _), scratch_folder() as scratch:
            counts += logic_faults(dut, -(-faults // len(folders)), seed, scratch, jobs)
            if dut.manifest.probes:
                changing, seen, alarms = flip_weight_bits(dut, flips, seed, scratch)
                weights_pass &= seen == changing and not alarms
                print(
                    f"Of {flips} flipped weight bits, {changing} change a weight. "
                    f"{seen} of those are caught, and {alarms} of the others."
                )
    print(f"\n{f'Seed {seed}':12}{'Planted':>8}{'Caught':>8}{'Equivalent':>12}{'Missed':>8}")
    for name, regions in [*((region, [region]) for region in REGIONS), ("all", REGIONS)]:
        caught, equivalent, missed = (
            sum(counts[region, fate] for region in regions) for fate in (CAUGHT, EQUIVALENT, MISSED)
        )
        print(f"{name:12}{caught + equivalent + missed:8}{caught:8}{equivalent:12}{missed:8}")
    share = caught / (caught + missed) if missed else 1
    print(f"Caught: {share:.1%} of the faults that are not proved equivalent.\n", flush=True)
    return share >= TARGET and weights_pass


typer.run(main)
