"""The defaults on recordings: motion, speech and a machine's vibration.

    python -m bench.accuracy.recordings DATA [--only NAME] [--folder DIR] [--route]

Each set is first written as a user would hold it, and then built through the API.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import wavfile

import shiftpair
from shiftpair_hw.output.manifest import Manifest

Job = tuple[Path, dict[str, Any]]
_LAST_ACTIVITY, _TEST_TAKES = 6, 5
_SPEAKERS = ("george", "jackson", "lucas", "nicolas", "theo", "yweweler")


def activity(data: Path, folder: Path) -> Job:
    """The six steady activities. Each subject's recordings stay on one side."""
    with np.load(data / "activity.npz") as stored:
        lengths = np.diff(stored["start"])
        subject = np.repeat(stored["subject"], lengths)
        # Recordings start and end unlabelled, so no labelled window joins two of them.
        label = np.where(stored["y"] > _LAST_ACTIVITY, 0, stored["y"])
        x, held = stored["x"], np.isin(subject, stored["test_subjects"])
    for name, rows in (("train", ~held), ("test", held)):
        np.savez(folder / name, x=x[rows], label=label[rows], subject=subject[rows])
    options = {"window": 128, "hop": 64, "group": "subject", "missing": "label=0"}
    return folder / "train.npz", options | {"test": folder / "test.npz"}


def speech(data: Path, folder: Path, held_out: str | None = None) -> Job:
    """Tested on the first takes, or on all of one speaker."""
    for path in sorted((data / "spoken-digits").glob("*.npz")):
        with np.load(path) as stored:
            clips, rate = np.split(stored["x"], stored["start"][1:-1]), int(stored["rate_hz"])
            for clip, digit, take in zip(clips, stored["y"], stored["take"], strict=True):
                is_test = path.stem == held_out if held_out else take < _TEST_TAKES
                place = folder / ("test" if is_test else "train") / str(digit)
                place.mkdir(parents=True, exist_ok=True)
                wavfile.write(place / f"{path.stem}-{take}.wav", rate, clip)
    return folder, {"window": 8000, "hop": 800}


def vibration(data: Path, folder: Path) -> Job:
    return data / "stream-early.csv", {"window": 64, "test": data / "stream-late.csv"}


SETS: dict[str, Callable[[Path, Path], Job]] = {
    **{each.__name__: each for each in (activity, speech, vibration)},
    **{name: partial(speech, held_out=name) for name in _SPEAKERS},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=SETS, action="append")
    parser.add_argument("--folder", type=Path, help="Where to keep the projects.")
    parser.add_argument("--until", default="verify")
    parser.add_argument("--route", action="store_true", help="On a UP5K, once it is verified.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only or SETS:
            folder = (given.folder or Path(scratch)) / name
            (folder / "data").mkdir(parents=True, exist_ok=True)
            source, options = SETS[name](given.data, folder / "data")
            started, project = time.process_time(), folder / "project"
            trained = shiftpair.train("classifier", source, project, device="up5k", **options)
            seconds = time.process_time() - started
            built = shiftpair.build(
                "classifier", source, project, device="up5k", until=given.until, **options
            )
            test = built["export"]["test"]
            print(
                f"{name}: {trained['layers']}; {built['export']['weights']:,} weights; "
                f"{test['error_pct']:.2f}% error on {test['samples']:,} windows, "
                f"{test['float_error_pct']:.2f}% in float; trained in {seconds:.0f} s",
                flush=True,
            )
            if verified := built.get("verify"):
                cycles = built["verilog"]["worst_interval_cycles"]
                print(f"  {verified['bits_differing']} differing bits; {cycles:,} cycles at worst")
            if given.route:
                routed, front = shiftpair.synth(project), Manifest.load(project / "rtl").front_end
                assert front
                print(
                    f"  {routed['luts']:,} LUTs, {routed['block_rams']} block RAMs, "
                    f"{routed['large_rams']} large; {routed['fmax_mhz']:.1f} MHz; "
                    f"{12e6 / front.cycles_per_instant:,.0f} instants a second at 12 MHz",
                    flush=True,
                )


if __name__ == "__main__":
    main()
