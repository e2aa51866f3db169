"""What a user may choose about a network's layers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from shiftpair_golden.errors import require
from shiftpair_golden.model.integer_model import check_weights
from shiftpair_golden.model.shift_pairs import check_weight_bits
from shiftpair_golden.training.export import check_output_levels
from shiftpair_golden.training.hidden import Curve, check_hidden_bits
from shiftpair_golden.training.network import Network


@dataclass(frozen=True, kw_only=True)
class Shape:
    """`hidden` holds the units of each hidden layer. None has them chosen from the data."""

    hidden: tuple[int, ...] | None
    hidden_bits: int
    curve: Curve
    output_levels: int
    weight_bits: int = 8

    @classmethod
    def of(cls, network: Network, hidden_bits: int, output_levels: int) -> Self:
        return cls(
            hidden=tuple(len(layer.bias) for layer in network.layers[:-1]),
            hidden_bits=hidden_bits,
            curve=network.layers[0].curve,
            output_levels=output_levels,
        )

    def __post_init__(self) -> None:
        check_hidden_bits(self.hidden_bits)
        check_weight_bits(self.weight_bits)
        check_output_levels(self.output_levels)
        for units in self.hidden or ():
            require(units >= 1, f"a hidden layer has 1 unit or more, not {units}")
        check_weights(weight_count(1, self.hidden or (), 1))


def weight_count(inputs: int, hidden: tuple[int, ...], outputs: int) -> int:
    return sum(rows * columns for rows, columns in pairwise([inputs, *hidden, outputs]))
