"""Unrolled cores beside those of HGQ2 + alkaid, all trained now and counted by one Yosys.

Our counts are of the whole core, with its AXI4-Stream ports and its stalls. The peer's are of its
bare arithmetic, in whichever of its forms is smallest, and for classes of our arg max.
"""

import time
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

import shiftpair
from bench.area.counting import LUT4, LUT6, argmax_luts, luts_in
from bench.area.tables import TABLES, Parts, Table
from bench.calling import Python
from bench.peers import hgq_side
from bench.peers.environment import PeerPython, peers
from bench.peers.regression import Examples

_SEEDS, _VALIDATION_SHARE = 3, 0.1
_DIGIT_AREAS = (0.01, 0.03)


class Design(NamedTuple):
    """`stages` counts the rows of registers from the inputs to the outputs."""

    name: str
    error: float
    stages: int
    luts: int


def shown(design: Design) -> Design:
    print(f"  {design.name:56}{design.error:8.3f}{design.stages:7}{design.luts:8,}", flush=True)
    return design


def ours(
    kind: str, data: Path | str, folder: Path, family: tuple[str, str], **options: Any
) -> Design:
    """It is verified in Verilator."""
    started = time.process_time()
    shiftpair.train(kind, data, folder, **options)
    seconds, exported = time.process_time() - started, shiftpair.export(folder)
    core, test = shiftpair.verilog(folder, unrolled=True), exported["test"]
    shiftpair.verify(folder, sim="verilator")
    (copy := folder.with_name(f"{folder.name}-netlist")).mkdir(exist_ok=True)
    (copy / "core.v").write_bytes((folder / core["files"][0]).read_bytes())
    name = f"--area {options['area']:g}: {exported['shape']}, trained in {seconds:.0f} s"
    error, luts = test.get("mae", test.get("error_pct")), luts_in(copy, core["name"], family)
    return shown(Design(name, error, core["worst_latency_cycles"], luts))


def peer(
    python: Python,
    table: Table,
    parts: Parts,
    setting: hgq_side.Setting,
    folder: Path,
    rivals: list[Design],
) -> Design:
    """Validation rows pick the seed. It gets as many stages as our core of the nearest error."""
    labels = np.unique(parts[0][table.target])
    given, test = (part.drop(columns=table.target).to_numpy(np.float32) for part in parts)
    truth, wanted = (np.searchsorted(labels, part[table.target])[:, None] for part in parts)
    # A power of two keeps whole numbers exact, which saves the peer bits.
    middle = np.median(given, axis=0)
    spread = np.exp2(np.ceil(np.log2(given.std(axis=0).clip(1e-3)) + 0.5))
    given, test = ((each - middle) / spread for each in (given, test))
    order = np.random.default_rng(0).permutation(len(given))
    held, kept = np.split(order, [round(_VALIDATION_SHARE * len(order))])
    is_ordinal, centre, step = table.kind == "ordinal", np.median(truth), len(labels) / 4
    train = Examples(given[kept], (truth[kept] - centre) / step if is_ordinal else truth[kept])

    def error(outputs: Any, truth: Any) -> float:
        if is_ordinal:
            # Rounding to the nearest level lowers the error, and is not charged to the peer.
            return float(
                np.abs(np.rint(outputs * step + centre).clip(0, len(labels) - 1) - truth).mean()
            )
        return 100 * float((outputs.argmax(axis=1, keepdims=True) != truth).mean())

    outputs, inputs = 1 if is_ordinal else len(labels), [given[held], test]
    runs = {
        place: python.call(hgq_side.design_for_area, train, outputs, setting, seed, inputs, place)
        for seed in range(_SEEDS)
        for place in [folder / str(seed)]
    }
    best = min(
        runs, key=lambda place: (error(runs[place].outputs[0], truth[held]), runs[place].cost)
    )
    found = error(runs[best].outputs[1], wanted)
    stages = min(rivals, key=lambda rival: abs(rival.error - found)).stages
    python.call(hgq_side.write_verilog, best, stages)
    luts = min(luts_in(path, "peer") for path in sorted(best.glob("*/src")))
    luts += 0 if is_ordinal else argmax_luts(runs[best].ends, folder / "argmax")
    rising = f" from {setting.start * setting.beta:g}" * (setting.start != 1)
    name = f"peer, beta {setting.beta:g}{rising}: hidden {setting.hidden}"
    return shown(Design(name, found, stages, luts))


def verdict(theirs: Design, own: list[Design]) -> str:
    good = [each.luts for each in own if each.error <= theirs.error]
    if not good:
        return f"  LOST    {theirs.name}: no core of ours errs as little"
    ratio = theirs.luts / min(good)
    return f"  {'MET   ' if ratio >= 2 else 'MISSED'}  {theirs.name}: {ratio:.1f} times our LUTs"


def main(
    data: Annotated[Path, typer.Argument(help="Holds the tables, as docs/results.md describes.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(TABLES)}, digits.")] = None,
    work: Annotated[Path, typer.Option(help="Where the designs go.")] = Path("build/peer"),
    peer_python: PeerPython = None,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    print(f"{'':58}{'Error':>8}{'Stages':>7}{'LUTs':>8}")
    for name in only or [*TABLES, "digits"]:
        print(name, flush=True)
        if name == "digits":
            for area in _DIGIT_AREAS:
                ours("classifier", "digits", work / f"digits-{area:g}", LUT6, area=area)
            continue
        table, python, files = (
            TABLES[name],
            peers(peer_python),
            [work / f"{name}-{n}.csv" for n in ("train", "test")],
        )
        for part, file in zip(parts := table.read(data), files, strict=True):
            part.to_csv(file, index=False)
        given = {"test": files[1], "target": table.target}
        own = [
            ours(table.kind, files[0], work / f"{name}-{area:g}", LUT4, area=area, **given)
            for area in table.areas
        ]
        theirs = [
            peer(python, table, parts, each, work / f"{name}-peer{n}", own)
            for n, each in enumerate(table.peers)
        ]
        print(*(verdict(each, own) for each in theirs), sep="\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
