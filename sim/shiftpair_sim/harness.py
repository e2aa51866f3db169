"""The Verilog that holds the cores under test, and the meaning of what it shows."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from shiftpair_golden.arrays import Array, Integers
from shiftpair_hw.output.manifest import Manifest

TOP = "shiftpair_test_harness"
_SLACK_CYCLES = 200  # far longer than any run of pauses at the source


class Verdict(IntEnum):
    """Why a run ended. Falling quiet is the one good end, if every result came first."""

    RUNNING = 0
    QUIET = 1
    UNKNOWN = 2
    UNSTEADY = 3
    EXTRA = 4


def harness(cores: Sequence[Manifest]) -> str:
    """Core n has the ports `cn_*`."""
    templates = Environment(
        loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True
    )
    template = templates.get_template("harness.v.j2")
    return template.render(top=TOP, cores=cores, Verdict=Verdict, slack=_SLACK_CYCLES) + "\n"


def split_probes(words: Array) -> tuple[Integers, Integers]:
    """The sums and the codes in a run's 64-bit `probe` words."""
    words = words.view(np.int64)
    return words[words >> 56 & 1 == 1] << 16 >> 16, words[words >> 57 & 1 == 1] >> 48 & 0xFF
