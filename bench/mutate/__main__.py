"""How many planted faults does a plain `verify` catch? Exits 1 under 97%, or on a missed weight.

The Verilator half of its stimulus is played, with the same seed. Short runs come first, so that a
fault stops at about its first mismatch.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from bench.mutate.equivalence import is_equivalent, write_miter
from bench.mutate.planting import REGIONS, Fault, draw_faults, with_faults
from bench.mutate.weight_bits import flip_weight_bits
from shiftpair.project import Project
from shiftpair.steps.verify import checking
from shiftpair_sim.scoreboard import judge
from shiftpair_sim.simulators import verilator
from shiftpair_sim.stimulus.scenario import Scenario
from shiftpair_sim.stimulus.scenarios import scenario, scenarios_for
from shiftpair_sim.subject import Subject

TARGET = 0.97
_SHORT_RUNS = (4, 40)  # frames of each scenario
Runs = list[tuple[str, Scenario]]


def logic_faults(subject: Subject, count: int, seed: int, folder: Path) -> Counter[tuple[str, str]]:
    """Counts by region and fate. Each fault that is not caught is printed."""
    faults = draw_faults(subject, count, seed, folder)
    faulty = with_faults(subject, faults, folder)
    program = verilator.build(faulty)
    whole = {name: scenario(name, subject, 0) for name in scenarios_for(subject)}
    short = [(name, each[:count]) for count in _SHORT_RUNS for name, each in whole.items()]
    long = sorted(whole.items(), key=lambda each: len(each[1].frames))
    numbers = {fault: number for number, fault in enumerate(faults, 1)}

    def survives(runs: Runs, fault: Fault | None) -> bool:
        chosen = [f"+fault={numbers[fault] if fault else 0}"]
        seen = partial(verilator.run, program, faulty, arguments=chosen)
        return not any(
            judge(faulty, each, seen(each), simulator="verilator", name=name).fault
            for name, each in runs
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        is_sound = pool.submit(survives, long, None)
        left = list(compress(faults, pool.map(partial(survives, short), faults)))
        if not is_sound.result():
            raise SystemExit("The netlist fails with no fault in it. Run: shiftpair verify")
        # A proof takes less time than the whole test set.
        if left:
            write_miter(left, subject.manifest, folder)
        proofs = pool.map(partial(is_equivalent, folder=folder), range(1, len(left) + 1))
        fates = dict.fromkeys(compress(left, proofs), "equivalent")
        left = [fault for fault in left if fault not in fates]
        fates |= dict.fromkeys(compress(left, pool.map(partial(survives, long), left)), "MISSED")
    for fault, fate in fates.items():
        print(f"{fate:<11}{fault}", flush=True)
    return Counter((fault.region, fates.get(fault, "caught")) for fault in faults)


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
