"""The sizes and schedules of the digit task. The paper's numbers stand here and nowhere else."""

from dataclasses import dataclass, replace
from typing import Self

from shiftpair_golden.training.shape import Shape


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Schedules were chosen on digits held out of MNIST's training set.

    An epoch is as many samples as there are digits, whether distorted or not.
    """

    terms: int = 64
    levels: int = 320
    shape: Shape = Shape(hidden=(64,), hidden_bits=2, curve="sigmoid", output_levels=3)  # noqa: RUF009
    least_squares_hidden: tuple[int, ...] = (82,)
    quantisers_in_loop: bool
    epochs: int
    distorted_copies: int = 0
    batch: int = 256
    vogl: bool = False

    def with_vogl(self) -> Self:
        """The Vogl rule takes one step an epoch, so it needs many more of them."""
        return replace(self, vogl=True, epochs=400, distorted_copies=0)


PAPER = Preset(quantisers_in_loop=False, epochs=20)
PRESETS = {
    "default": replace(PAPER, quantisers_in_loop=True, epochs=120, distorted_copies=5),
    "large": replace(
        PAPER,
        shape=replace(PAPER.shape, hidden=(384, 256), curve="relu"),
        quantisers_in_loop=True,
        epochs=240,
        distorted_copies=19,
        batch=512,
    ),
    "paper": PAPER,
}

PAPER_WRONG_BITS_PCT = {"d": 3.01, "e": 5.73, "f": 5.77, "g": 6.46}
"""Costa's section 4.3, measured on NIST Special Database 3 and not on MNIST."""
