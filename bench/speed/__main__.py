"""`make bench`. A missed target is a finding, so it does not fail the run."""

import textwrap
from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from bench.peers.environment import PeerPython
from bench.speed import commands, convolutions, em_step, features, integer_models, steps, training
from bench.speed.findings import BY_PART, Findings, Table, targets_table
from bench.speed.setting import FIGURES, Bench
from bench.timing import timed

# `make` comes first, since `costa` and `verify` use the models that it trains.
PARTS: dict[str, Callable[[Bench], Findings]] = {
    "make": commands.make,
    "costa": integer_models.costa,
    "unrolled": integer_models.unrolled,
    "float": training.in_float,
    "quantised": training.quantised,
    "reader-training": convolutions.reader_training,
    "reader-evaluation": convolutions.reader_evaluation,
    "em": em_step.em_step,
    "verify": commands.verify,
    "verify-large": commands.verify_large,
    "help": commands.start_up,
    "steps": steps.every_step,
    "features": features.every_feature,
    "predict": steps.long_predictions,
}


def _show(table: Table) -> None:
    print(f"{textwrap.fill(table.method, 100)}\n\n{table.markdown()}\n", flush=True)


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    peer_python: PeerPython = None,
) -> None:
    """Measure the PARTS, or all. Each replaces its own figures in build/bench/figures.json."""
    if unknown := set(parts or ()) - set(PARTS):
        raise typer.BadParameter(f"{', '.join(unknown)}: the parts are {', '.join(PARTS)}")
    chosen, bench = [name for name in PARTS if name in (parts or PARTS)], Bench(peer_python)
    FIGURES.parent.mkdir(parents=True, exist_ok=True)
    found = BY_PART.validate_json(FIGURES.read_bytes()) if FIGURES.exists() else {}
    for name in chosen:
        print(f"== {name}", flush=True)
        seconds, found[name] = timed(partial(PARTS[name], bench))
        in_order = {each: found[each] for each in PARTS if each in found}
        FIGURES.write_bytes(BY_PART.dump_json(in_order, indent=1))
        for table in found[name].tables:
            _show(table)
        print(f"({name} took {seconds:.0f} s)\n")
    if (targets := targets_table(found[name] for name in chosen)).rows:
        _show(targets)


if __name__ == "__main__":
    typer.run(main)
