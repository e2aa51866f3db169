"""Synthesises a project's core with the YoWASP tools, and routes it on an ECP5 25F, speed 6."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from shiftpair_hw.output.manifest import Manifest

_RESOURCES = {"TRELLIS_COMB": "LUTs", "TRELLIS_FF": "flip-flops", "DP16KD": "block RAMs"}


def main(folder: Path, clock_mhz: int = 100, seeds: int = 3) -> None:
    manifest = Manifest.load(folder / "rtl")
    print("A first run compiles Yosys and nextpnr, which takes a minute or two.", file=sys.stderr)
    with TemporaryDirectory() as scratch:
        # The YoWASP tools see only what lies below their working directory.
        def run(tool: str, *arguments: str) -> None:
            program = Path(sys.executable).with_name(f"yowasp-{tool}")
            subprocess.run([program, "-q", *arguments], cwd=scratch, check=True)

        for name in manifest.files:
            shutil.copy(folder / "rtl" / name, scratch)
        script = (
            f"read_verilog {' '.join(manifest.files)}; hierarchy -top {manifest.name}; proc; "
            "select -assert-none t:$mul t:$macc* t:$*latch*; synth_ecp5 -json core.json; "
            "select -assert-none t:MULT18X18D"
        )
        run("yosys", "-p", script)
        print("No multiplier and no latch.")
        clocks = []
        for seed in range(1, seeds + 1):
            run(
                "nextpnr-ecp5",
                *f"--25k --package CABGA381 --freq {clock_mhz} --seed {seed}".split(),
                *("--json", "core.json", "--report", "report.json", "--timing-allow-fail"),
            )
            report = json.loads(Path(scratch, "report.json").read_text())
            clocks.append(min(clock["achieved"] for clock in report["fmax"].values()))
            used = report["utilization"]
            sizes = ", ".join(f"{used[cell]['used']:,} {name}" for cell, name in _RESOURCES.items())
            print(f"Seed {seed}: {clocks[-1]:.1f} MHz, {sizes}")
    if min(clocks) < clock_mhz:
        sys.exit(f"The worst seed misses {clock_mhz} MHz.")


if __name__ == "__main__":
    typer.run(main)
