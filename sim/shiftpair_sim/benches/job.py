"""What the core bench is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from shiftpair_sim.subject import Subject


@dataclass(frozen=True)
class CoreJob:
    """The bench adds a line of JSON to `tallies` for each core in each test. It plays only `frames`
    of each scenario.
    """

    subjects: tuple[Subject, ...]
    seed: int
    tallies: Path
    frames: slice
