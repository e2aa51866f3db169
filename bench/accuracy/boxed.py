"""What box-and-scale in the core does to the error of the papers' networks on MNIST.

python -m bench.accuracy.boxed DATA
"""

import argparse
import tempfile
from pathlib import Path

import shiftpair
from shiftpair_golden.tasks.measures import measure_in


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", type=Path, help="Where to keep the projects.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("mixture", "kl"):
            folder = (given.folder or Path(scratch)) / kind
            made = shiftpair.build(kind, given.data / "mnist", folder, box="28x28", until="export")
            measure = measure_in(test := made["export"]["test"])
            print(f"{kind}: {measure.text.format(test[measure.key])}", flush=True)


if __name__ == "__main__":
    main()
