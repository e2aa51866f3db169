"""The sizes and schedules of the digit task. The paper's numbers stand here and nowhere else."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_PAPER_LAYERS = {"hidden": (64,), "hidden_bits": 2, "activation": "sigmoid", "output_levels": 3}


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Schedules were chosen on digits held out of MNIST's training set.

    `options` stand where the user states none. An epoch is as many samples as there are digits,
    whether distorted or not.
    """

    terms: int = 64
    levels: int = 320
    options: Mapping[str, Any]
    least_squares_hidden: tuple[int, ...] = (82,)
    quantisers_in_loop: bool
    distorted_copies: int = 0
    batch: int = 256


VOGL_EPOCHS = 400
"""The Vogl rule takes one step an epoch, so it needs many more of them."""

PAPER = Preset(options=_PAPER_LAYERS | {"epochs": 20}, quantisers_in_loop=False)
PRESETS = {
    "default": Preset(
        options=_PAPER_LAYERS | {"epochs": 120}, quantisers_in_loop=True, distorted_copies=5
    ),
    "large": Preset(
        options=_PAPER_LAYERS | {"epochs": 240, "hidden": (384, 256), "activation": "relu"},
        quantisers_in_loop=True,
        distorted_copies=19,
        batch=512,
    ),
    "paper": PAPER,
}

PAPER_WRONG_BITS_PCT = {"d": 3.01, "e": 5.73, "f": 5.77, "g": 6.46}
"""Costa's section 4.3, measured on NIST Special Database 3 and not on MNIST."""
