"""Which network outputs belong to which ordinal quantity."""

from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Integers


class Layout:
    """Outputs lie quantity by quantity, each from its lowest level up.

    `ranks[j]` pairs the outputs that are j-th in their quantity with those quantities, so that a
    recursion over j runs on all quantities at once.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = np.array(sizes)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.owner = np.repeat(np.arange(len(sizes)), sizes)
        self.rank = np.arange(len(self.owner)) - self.starts[self.owner]
        columns = [np.flatnonzero(self.rank == rank) for rank in range(max(sizes))]
        self.ranks: list[tuple[Integers, Integers]] = [(c, self.owner[c]) for c in columns]
