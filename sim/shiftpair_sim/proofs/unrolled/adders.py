"""That each unit's sum is the model's, by algebra on the cells, adder by adder.

A word of w bits is rewritten backwards through its adders and inverters, until it is a weighted sum
of earlier words, modulo 2^w. Those are known as affine forms of the layer's inputs, so it has one
too. If that form's whole range fits the word, nothing has wrapped, and the two are equal.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from shiftpair_sim.proofs.design import Net
from shiftpair_sim.proofs.unrolled.cells import BUFFER, REGISTER, Bit, Cell, Cells


class Form(NamedTuple):
    """`constant`, plus each of the layer's inputs times its entry in `weights`."""

    weights: dict[int, int]
    constant: int

    def reach(self, ends: Sequence[tuple[int, int]]) -> tuple[int, int]:
        low = high = self.constant
        for row, weight in self.weights.items():
            least, most = sorted(weight * end for end in ends[row])
            low, high = low + least, high + most
        return low, high


class NotAffineError(Exception):
    pass


class Algebra:
    """One layer's. Its inputs lie within `ends`, and the `given` words have those forms."""

    def __init__(
        self, cells: Cells, given: Sequence[tuple[Net, Form]], ends: Sequence[tuple[int, int]]
    ) -> None:
        self._cells, self._ends, self.adders = cells, ends, set[int]()
        self._words = {bit: (net, form) for net, form in given for bit in net.bits}

    def form_of(self, net: Net) -> Form:
        """Raises `NotAffineError` where the cells are no exact sum."""
        modulus = 1 << len(net.bits)
        shares, constant = self._rewritten(net.bits)
        weights = Counter[int]()
        while shares:
            word, form = self._word_at(next(iter(shares)))
            own = [shares.pop(bit, 0) for bit in word.bits]
            values = [1 << place for place in range(len(own))]
            values[-1] *= -1 if word.signed else 1
            low, high = form.reach(self._ends)
            # Top bits that never change need not be read.
            while not own[-1] and low >> len(own) - 1 == high >> len(own) - 1:
                del own[-1], values[-1]
            fixed = low >> len(own) << len(own) if len(own) < len(word.bits) else 0
            factors = (
                factor
                for factor in (own[0], -own[0])
                if all((a - factor * b) % modulus == 0 for a, b in zip(own, values, strict=True))
            )
            if (factor := next(factors, None)) is None:
                raise NotAffineError("only a part of a word is added")
            weights.update({row: factor * weight for row, weight in form.weights.items()})
            constant += factor * (form.constant - fixed)
        found = {row: weight for row, weight in weights.items() if weight}
        (low, high), least = Form(found, constant).reach(self._ends), -modulus // 2 * net.signed
        wraps = (low - least) // modulus * modulus
        if high - wraps >= least + modulus:
            raise NotAffineError(
                f"a sum that spans {high - low + 1:,} values can overflow its {len(net.bits)} bits"
            )
        return Form(found, constant - wraps)

    def _word_at(self, bit: Bit) -> tuple[Net, Form]:
        if bit not in self._words:
            if bit not in self._cells.drivers:
                raise NotAffineError("it reads what is no input of its layer")
            register = self._cells.in_order[self._cells.drivers[bit]]
            net, (given,) = Net(register.outputs, False), register.operands
            found = net, self.form_of(Net(given, False))
            self._words |= dict.fromkeys(net.bits, found)
        return self._words[bit]

    def _rewritten(self, bits: Sequence[Bit]) -> tuple[dict[Bit, int], int]:
        """Each earlier bit's share in the word, and a constant."""
        cells, modulus, shares = self._cells, 1 << len(bits), defaultdict[Bit, int](int)
        waiting: list[int] = []

        def add(word: Sequence[Bit], factor: int) -> None:
            for place, bit in enumerate(word):
                shares[bit] += factor << place
                at = cells.drivers.get(bit, -1)
                is_logic = at >= 0 and cells.in_order[at].kind != REGISTER
                if is_logic and bit not in self._words and -at not in waiting:
                    heapq.heappush(waiting, -at)

        add(bits, 1)
        while waiting:
            cell = cells.in_order[at := -heapq.heappop(waiting)]
            own, operands = [shares.pop(bit, 0) for bit in cell.outputs], _extended(cell)
            if cell.kind in (BUFFER, "$not"):
                sign = 1 if cell.kind == BUFFER else -1
                shares["1"] += sum(own) * (sign < 0)
                for bit, share in zip(operands[0], own, strict=True):
                    add([bit], sign * share)
            elif cell.kind in ("$add", "$sub"):
                # The carry out of the top must be worth a multiple of the modulus.
                if any((share - (own[0] << n)) % modulus for n, share in enumerate([*own, 0])):
                    raise NotAffineError(f"the adder of {cells.name_of(cell)} loses a bit")
                add(operands[0], own[0])
                add(operands[1], own[0] if cell.kind == "$add" else -own[0])
                self.adders.add(at)
            else:
                raise NotAffineError(
                    f"{cells.name_of(cell)} comes from Yosys's {cell.kind[1:]} cell"
                )
        constant, _ = shares.pop("1", 0), shares.pop("0", 0)
        return {bit: share for bit, share in shares.items() if share % modulus}, constant


def _extended(cell: Cell) -> list[list[Bit]]:
    width = len(cell.outputs)
    return [[*own, *[own[-1] if cell.signed else "0"] * width][:width] for own in cell.operands]
