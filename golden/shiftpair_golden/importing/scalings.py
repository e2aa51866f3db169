"""What training code does to samples before a network sees them, and ONNX files leave out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import choose
from shiftpair_golden.importing.chain import Affine, Chain

MEANINGS = {
    "none": "as they are",
    "unit": "scaled to 0 .. 1",
    "centred": "scaled to -1 .. 1",
    "standard": "scaled to mean 0 and deviation 1",
}


class Scaling(NamedTuple):
    """The network's input n is item `order[n]` of a scaled sample."""

    name: str
    affine: Affine
    order: Integers

    def before(self, chain: Chain) -> Chain:
        first = chain.maps[0]
        unordered = Affine(first.matrix[np.argsort(self.order)], first.bias)
        if chain.hidden:
            chain = Chain(((unordered, chain.hidden[0][1]), *chain.hidden[1:]), chain.last)
        return (chain if chain.hidden else Chain((), unordered)).after(self.affine)


def check_scaling(name: str | None) -> None:
    if name is not None:
        choose("scaling", name, MEANINGS)


def scalings(rows: Rows) -> Iterator[Scaling]:
    """Each column is scaled alone, as is each colour of a picture. Colours may be in planes."""
    size, picture = rows.values.shape[1], rows.picture
    groups = size if rows.encoding == "table" else picture.channels if picture else 1
    values = rows.values[:: 1 + len(rows) * size // 20_000_000].reshape(-1, groups)
    low, high = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
    if picture:
        low, high = np.zeros(groups), np.full(groups, 255.0)
    span, deviation = (np.where(each, each, 1) for each in (high - low, values.std(axis=0)))
    divisors_and_middles = {
        "none": (np.ones(groups), np.zeros(groups)),
        "unit": (span, low),
        "centred": (span / 2, low + span / 2),
        "standard": (deviation, values.mean(axis=0)),
    }
    orders = [np.arange(size)]
    if picture and picture.channels > 1:
        orders.append(orders[0].reshape(-1, groups).T.ravel())
    for name, (divisor, middle) in divisors_and_middles.items():
        affine = Affine(np.resize(1 / divisor, size), np.resize(-middle / divisor, size))
        yield from (Scaling(name, affine, order) for order in orders)
