"""What becomes of each planted fault under the Verilator half of a plain `verify`'s stimulus.

Short runs come first, so that a fault stops at about its first mismatch.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from pathlib import Path

from bench.mutate.equivalence import is_equivalent, write_circuits
from bench.mutate.planting import Fault, draw_faults, with_faults
from shiftpair_sim.scoreboard import judge
from shiftpair_sim.simulators import verilator
from shiftpair_sim.stimulus.scenario import Scenario
from shiftpair_sim.stimulus.scenarios import scenario, scenarios_for
from shiftpair_sim.subject import Subject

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
            write_circuits(left, subject.manifest, folder)
        proofs = pool.map(partial(is_equivalent, folder=folder), range(1, len(left) + 1))
        fates = dict.fromkeys(compress(left, proofs), "equivalent")
        left = [fault for fault in left if fault not in fates]
        fates |= dict.fromkeys(compress(left, pool.map(partial(survives, long), left)), "MISSED")
    for fault, fate in fates.items():
        print(f"{fate:<11}{fault}", flush=True)
    return Counter((fault.region, fates.get(fault, "caught")) for fault in faults)
