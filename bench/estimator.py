# amaranth: UnusedElaboratable=no
"""Fits the size estimate's costs to synthesised random cores, or checks it on other such cores."""

import json
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer
from scipy.optimize import nnls

from bench.random_cores import random_core, random_front_end
from shiftpair.files import digest
from shiftpair_hw.devices.catalogue import Device, device_named
from shiftpair_hw.devices.estimate import COSTS, estimate, features, logic_of
from shiftpair_hw.devices.tools import synthesise
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.frontend.core import with_front_end
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import generate

app = typer.Typer(add_completion=False)
CACHE = Path("build/estimator")
_COSTS, _RESOURCES = Path(str(files("shiftpair_hw.devices") / COSTS)), ("luts", "flip_flops")
_PULL = 0.1  # the relative error in one design that a cost doubled counts as
_BLACK_BOX = b"\n(* blackbox *) module shiftpair_core__network("


def without_large_ram(name: str) -> Device:
    """The cores here name no device, so their weights stay in block RAM."""
    return replace(device_named(name), large_rams=0)


def measured(seed: int, device: Device) -> tuple[FoldedCore, dict[str, int]]:
    model, options = random_core(seed)
    verilog = generate(model, CoreOptions(**options))["shiftpair_core.v"]
    path = CACHE / f"{device.family.name}-{digest(verilog)}.json"
    if not path.exists():
        with TemporaryDirectory() as scratch:
            used = synthesise({"core.v": verilog}, "shiftpair_core", device, Path(scratch))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(used))
    return FoldedCore(model, **options), json.loads(path.read_text())


@app.command()
def fit(device: str, designs: int = 60, scaled_from: str | None = None) -> None:
    """Rewrite the costs of DEVICE's family, for the least relative error and none negative.

    With `scaled_from`, another family's costs are scaled, and each moves from there only as far as
    the designs demand. That needs far fewer of them.
    """
    chosen = without_large_ram(device)
    runs = [measured(seed, chosen) for seed in range(designs)]
    counts = [features(core, chosen) for core, _ in runs]
    names = sorted({name for each in counts for name in each})
    table = np.array([[each.get(name, 0) for name in names] for each in counts], float)
    costs = json.loads(_COSTS.read_text())
    for resource in _RESOURCES:
        truth = np.array([used[resource] for _, used in runs])
        relative, ones = table / truth[:, None], np.ones(designs)
        found = nnls(relative, ones)[0]
        if scaled_from:
            start = np.array([costs[scaled_from][resource].get(name, 0) for name in names])
            start *= nnls((relative @ start)[:, None], ones)[0]
            pulls = _PULL * np.eye(len(names))
            factors = nnls(np.vstack([relative * start, pulls]), np.append(ones, pulls.diagonal()))
            found = start * factors[0]
        like = costs[scaled_from or chosen.family.name][resource]
        fronts = {name: cost for name, cost in like.items() if name.startswith("front")}
        costs[chosen.family.name][resource] = _rounded(names, found) | fronts
    _COSTS.write_text(json.dumps(costs, indent=1) + "\n")


@app.command()
def fit_front_ends(device: str, designs: int = 16) -> None:
    """Rewrite the costs of front ends, which are synthesised with no network behind them."""
    chosen, counts, measures = without_large_ram(device), [], []
    for seed in range(designs):
        model, options = random_front_end(seed)
        core = with_front_end(network := FoldedCore(model, **options), model.input)
        text = generate(model, CoreOptions(**options))["shiftpair_core.v"]
        bare = text.replace(b"\nmodule shiftpair_core__network(", _BLACK_BOX)
        with TemporaryDirectory() as scratch:
            used = synthesise({"core.v": bare}, "shiftpair_core", chosen, Path(scratch))
        whole, inner = (features(each, chosen) for each in (core, network))
        counts.append({name: count for name, count in whole.items() if name.startswith("front")})
        known = logic_of({name: whole[name] - count for name, count in inner.items()}, chosen)
        measures.append({name: used[name] - getattr(known, name) for name in _RESOURCES})
    table = np.array([list(each.values()) for each in counts], float)
    costs = json.loads(_COSTS.read_text())
    for resource in _RESOURCES:
        truth = np.array([each[resource] for each in measures])
        found = nnls(table / truth[:, None], np.ones(designs))[0]
        print(f"{resource}: off by {np.abs(table @ found / truth - 1).mean():.0%} on average")
        costs[chosen.family.name][resource] |= _rounded(list(counts[0]), found)
    _COSTS.write_text(json.dumps(costs, indent=1) + "\n")


def _rounded(names: list[str], costs: Any) -> dict[str, float]:
    return {name: float(f"{cost:.4g}") for name, cost in zip(names, costs, strict=True) if cost}


@app.command()
def check(device: str, designs: int = 10, first_seed: int = 2000) -> None:
    """Hold the estimate against synthesis, on designs that it was not fitted to."""
    chosen, errors = without_large_ram(device), []
    print(f"{'Shape':24} Lanes {'LUTs':>6} {'Estimate':>15} {'Block RAMs':>11} {'Estimate':>9}")
    for seed in range(first_seed, first_seed + designs):
        core, used = measured(seed, chosen)
        guess = estimate(core, chosen)
        errors.append(guess.luts / used["luts"] - 1)
        luts = f"{used['luts']:6} {guess.luts:7} ({errors[-1]:+4.0%})"
        rams = f"{used['block_rams']:11} {guess.block_rams:9}"
        print(f"{core.plan.model.shape:24.24} {core.lanes:5} {luts} {rams}", flush=True)
    print(f"Mean error {np.abs(errors).mean():.1%}, worst {np.abs(errors).max():.1%}")


if __name__ == "__main__":
    app()
