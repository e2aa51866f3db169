"""The sizes and schedules of the mixture. The paper's numbers stand here and nowhere else."""

from dataclasses import dataclass, replace
from typing import Self

from shiftpair_golden.nist.distort import Handwriting
from shiftpair_golden.options.training import MixtureOptions

_MIN_STEPS = 1_000


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """An epoch is as many samples as there are digits, drawn from `copies` distorted copies."""

    epochs: int
    copies: int
    handwriting: Handwriting
    pixel_dropout: float
    smoothing: float
    rate: float
    batch: int


@dataclass(frozen=True, kw_only=True)
class Preset:
    """`share` of the parameters are kept. With no `tuning` it is the paper's pure EM.

    Schedules were chosen on digits held out of MNIST's training set.
    """

    components: int
    share: float
    tuning: Tuning | None

    def suited_to(self, images: int, classes: int, options: MixtureOptions) -> Self:
        """With a component for every class, and for few images, enough passes to learn them."""
        tuning, stated = self.tuning, options.components
        if tuning:
            enough = max(tuning.epochs, _MIN_STEPS // -(-images // tuning.batch))
            tuning = replace(tuning, epochs=options.epochs or enough)
        components = max(self.components, classes) if stated is None else stated
        return replace(self, components=components, tuning=tuning)


PAPER_TABLE = {
    "components": (100, 357, 695, 1119, 1382),
    "parameters": (96046, 243293, 533628, 574159, 1027691),
    "parameters_pct": (93.8, 66.5, 75.0, 50.1, 72.6),
    "features_on": (1.22, 1.32, 1.44, 1.39, 1.50),
    "log_likelihood": (-295.8, -265.8, -242.0, -239.8, -235.3),
    "feature_log_likelihood": (-6.21, -7.95, -9.19, -9.48, -10.09),
    "error_pct": (5.46, 3.24, 2.52, 2.21, 2.12),
    "feature_error_pct": (5.21, 3.17, 2.46, 2.10, 2.08),
}
"""Grim's five experiments, on NIST Special Database 19 and not on MNIST."""

PAPER_SIZES = [
    Preset(components=components, share=pct / 100, tuning=None)
    for components, pct in zip(
        map(int, PAPER_TABLE["components"]), PAPER_TABLE["parameters_pct"], strict=True
    )
]

_SMALL = replace(
    PAPER_SIZES[0],
    tuning=Tuning(
        epochs=140,
        copies=26,
        handwriting=Handwriting(rotation=0.12, shear=0.12, ripple=0.025, boldness=0.19),
        pixel_dropout=0.12,
        smoothing=0.1,
        rate=1.5e-2,
        batch=256,
    ),
)
_LARGE = replace(
    PAPER_SIZES[-1],
    tuning=Tuning(
        epochs=160,
        copies=64,
        handwriting=Handwriting(rotation=0.15, shear=0.15, ripple=0.04, boldness=0.19),
        pixel_dropout=0.1,
        smoothing=0.08,
        rate=1e-2,
        batch=512,
    ),
)
PRESETS = {"default": _SMALL, "small": _SMALL, "large": _LARGE, "paper": PAPER_SIZES[0]}
