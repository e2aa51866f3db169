"""What the core bench is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from shiftpair_sim.dut import Dut


@dataclass(frozen=True)
class CoreJob:
    """The bench adds a line of JSON to `results` for each core in each test. It plays only `frames`
    of each scenario.
    """

    duts: tuple[Dut, ...]
    seed: int
    results: Path
    frames: slice
