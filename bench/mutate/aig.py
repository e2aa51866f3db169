"""And-inverter graphs, in AIGER's terms: a literal is twice a node, plus 1 if it is inverted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Self

FALSE, TRUE = 0, 1
Word = list[int]


@dataclass
class Aig:
    """Gates, and latches' next states, by their literals. Other literals are free inputs.

    Latches start at 0. `inputs`, `outputs` and `registers` name words, lowest bit first.
    """

    gates: dict[int, tuple[int, int]] = field(default_factory=dict)
    latches: dict[int, int] = field(default_factory=dict)
    inputs: dict[str, Word] = field(default_factory=dict)
    outputs: dict[str, Word] = field(default_factory=dict)
    registers: dict[str, Word] = field(default_factory=dict)
    _last: int = FALSE
    _shared: dict[tuple[int, int], int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """From Yosys's `write_aiger -ascii -zinit -symbols`."""
        lines = iter(path.read_text().partition("\nc\n")[0].splitlines())
        inputs, latches, outputs, gates = (
            [list(map(int, next(lines).split())) for _ in range(int(count))]
            for count in next(lines).split()[2:6]
        )
        rows = {"i": inputs, "l": latches, "o": outputs}
        words: dict[str, dict[str, dict[int, int]]] = {kind: defaultdict(dict) for kind in rows}
        for place, *symbols in map(str.split, lines):
            for symbol in symbols:
                name, _, bit = symbol.rpartition("[") if symbol[-1] == "]" else (symbol, "", "0]")
                words[place[0]][name.lstrip("!")][int(bit[:-1])] = rows[place[0]][int(place[1:])][0]
        named = {
            kind: {name: [bits[n] for n in sorted(bits)] for name, bits in each.items()}
            for kind, each in words.items()
        }
        assert sum(map(len, named["o"].values())) >= len(outputs)
        return cls(
            gates={gate: (a, b) for gate, a, b in gates},
            latches={row[0]: row[1] for row in latches},
            inputs=named["i"],
            outputs=named["o"],
            registers=named["l"],
        )

    def new(self) -> int:
        self._last += 2
        return self._last

    def and_(self, a: int, b: int) -> int:
        a, b = (a, b) if a > b else (b, a)
        if b == FALSE or a == b ^ 1:
            return FALSE
        if b in (TRUE, a):
            return a
        if (a, b) not in self._shared:
            self._shared[a, b] = self.new()
            self.gates[self._last] = a, b
        return self._shared[a, b]

    def any(self, bits: Iterable[int]) -> int:
        return reduce(self.and_, (bit ^ 1 for bit in bits), TRUE) ^ 1

    def mux(self, select: int, one: int, zero: int) -> int:
        if one == zero:
            return one
        return self.any([self.and_(select, one), self.and_(select ^ 1, zero)])

    def differ(self, first: Sequence[int], second: Sequence[int]) -> int:
        return self.any(self.mux(a, b ^ 1, b) for a, b in zip(first, second, strict=True))

    def write(self, output: int, path: Path) -> None:
        """Binary AIGER, the only kind that ABC reads, of all that `output` depends on."""
        cone, todo = {FALSE}, [output]
        while todo:
            if (node := todo.pop() & ~1) not in cone:
                cone.add(node)
                todo += self.gates.get(node) or [self.latches.get(node, FALSE)]
        latches, gates = sorted(cone & self.latches.keys()), sorted(cone & self.gates.keys())
        inputs = sorted(cone - {FALSE, *latches, *gates})
        order = [FALSE, *inputs, *latches, *gates]
        place = {node + sign: 2 * n + sign for n, node in enumerate(order) for sign in (0, 1)}
        lines = [
            f"aig {len(order) - 1} {len(inputs)} {len(latches)} 1 {len(gates)}",
            *(place[self.latches[latch]] for latch in latches),
            place[output],
        ]
        data = bytearray("".join(f"{line}\n" for line in lines).encode())
        for gate in gates:
            low, high = sorted(place[each] for each in self.gates[gate])
            for delta in (place[gate] - high, high - low):
                while delta > 127:
                    data.append(delta & 127 | 128)
                    delta >>= 7
                data.append(delta)
        path.write_bytes(data)
