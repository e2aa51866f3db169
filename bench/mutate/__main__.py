"""How many planted faults does a plain `verify` catch? Exits 1 under 97%, or on a missed weight."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from bench.mutate.logic_faults import logic_faults
from bench.mutate.planting import REGIONS
from bench.mutate.weight_bits import flip_weight_bits
from shiftpair.project import Project
from shiftpair.steps.verify import checking

TARGET = 0.97


def main(
    folders: Annotated[list[Path], typer.Argument(help="Projects.")],
    faults: Annotated[int, typer.Option(min=4, max=60_000, help="In all the cores.")] = 400,
    flips: Annotated[int, typer.Option(help="Weight bits to flip in each folded core.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the faults.")] = 0,
) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    weights_pass = True
    for folder in folders:
        print(f"== {folder}", flush=True)
        with checking(Project(folder), None) as (subject, _), TemporaryDirectory() as scratch:
            counts += logic_faults(subject, -(-faults // len(folders)), seed, Path(scratch))
            if subject.manifest.probes:
                changing, seen, alarms = flip_weight_bits(subject, flips, seed, Path(scratch))
                weights_pass &= seen == changing and not alarms
                print(
                    f"Of {flips} flipped weight bits, {changing} change a weight. "
                    f"{seen} of those are caught, and {alarms} of the others."
                )
    print(f"\n{'':12}{'Planted':>8}{'Caught':>8}{'Equivalent':>12}{'Missed':>8}")
    for name, regions in [*((region, [region]) for region in REGIONS), ("all", REGIONS)]:
        caught, equivalent, missed = (
            sum(counts[region, fate] for region in regions)
            for fate in ("caught", "equivalent", "MISSED")
        )
        print(f"{name:12}{caught + equivalent + missed:8}{caught:8}{equivalent:12}{missed:8}")
    share = caught / (caught + missed)
    print(f"Caught: {share:.1%} of the faults that are not proved equivalent.")
    raise typer.Exit(share < TARGET or not weights_pass)


typer.run(main)
