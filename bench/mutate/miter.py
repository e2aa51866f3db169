"""A circuit whose one output rises if a faulty core can be told from the sound one."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Self

from bench.mutate.aig import FALSE, TRUE, Aig, Word
from bench.mutate.planting import PLANTED
from shiftpair_hw.devices.tools import run_tool
from shiftpair_hw.output.manifest import Manifest

_MAX_ROM_BITS = 1 << 17


@dataclass(frozen=True)
class Circuit:
    """The core with all of its faults. A large memory is cut out, and has ports `NAME.PORT`.

    `memories` has, for each lane of a ROM's word, the values that it may give. A RAM has none.
    """

    aig: Aig
    memories: dict[str, list[set[int]]]

    @classmethod
    def of(cls, core: Manifest, folder: Path) -> Self:
        """From the netlist that `with_faults` left in `folder`."""
        is_large = core.weight_rows * core.weight_row_bits > _MAX_ROM_BITS
        script = f"""
            read_rtlil {PLANTED}
            select -set large r:WR_PORTS=1 {"r:MEMID=*weights* %u" * is_large} r:RD_PORTS=1 %i
            json -o memories.json @large
            expose -evert @large
            memory_map; setundef -undriven -zero -init; techmap; dffunmap; aigmap; opt_clean
            write_aiger -ascii -zinit -symbols faulty.aag
        """
        (folder / "circuit.ys").write_text(script)
        run_tool("yosys", ["-q", "circuit.ys"], folder)
        memories = {}
        for module in json.loads((folder / "memories.json").read_text())["modules"].values():
            for name, cell in module["cells"].items():
                given = cell["parameters"]
                assert not int(given["RD_CLK_ENABLE"], 2)
                memories[name] = [] if int(given["WR_PORTS"], 2) else _stored(given["INIT"], core)
        return cls(Aig.read(folder / "faulty.aag"), memories)


def _stored(bits: str, core: Manifest) -> list[set[int]]:
    """Past the ROM's end lie zeros."""
    width = core.weight_row_bits // core.lanes
    codes = [int(bits[start : start + width], 2) for start in range(0, len(bits), width)][::-1]
    return [{0, *codes[lane :: core.lanes]} for lane in range(core.lanes)]


class _Copy:
    """The circuit's gates in another graph, built on demand from the literals in `known`."""

    def __init__(self, source: Aig, target: Aig, known: dict[int, int], fault: int) -> None:
        self._source, self._target = source, target
        chosen = {node: fault >> bit & 1 for bit, node in enumerate(source.inputs["fault"])}
        self.known = {FALSE: FALSE} | known | chosen
        self.deferred: dict[int, partial[int]] = {}

    def __call__(self, literal: int) -> int:
        node = literal & ~1
        if node in self.deferred:
            self.known[node] = self.deferred.pop(node)()
        elif node not in self.known:
            a, b = self._source.gates[node]
            self.known[node] = self._target.and_(self(a), self(b))
        return self.known[node] ^ literal & 1

    def port(self, name: str) -> Word:
        return [self(literal) for literal in self._source.outputs[name]]


def write_miter(circuit: Circuit, fault: int, differing: Collection[str], path: Path) -> None:
    """The two cores share each register but those named `differing`, and each large memory.

    The output rises when a port differs, or what a shared register or memory is about to store.
    While it never does, the sharing is exact. So a wrong `differing` can only fail a proof.
    """
    source, miter = circuit.aig, Aig()
    free = [node for word in source.inputs.values() for node in word]
    shared = {node: miter.new() for node in [*free, *source.latches]}
    own = {
        node: miter.new() for name in sorted(differing) for node in source.registers.get(name, ())
    }
    sound, faulty = _Copy(source, miter, shared, 0), _Copy(source, miter, shared | own, fault)

    def read(name: str, word: Word, bit: int) -> int:
        """At another address, a memory may hold anything else."""
        moved = miter.differ(sound.port(f"{name}.RD_ADDR"), faulty.port(f"{name}.RD_ADDR"))
        return miter.mux(moved, word[bit], sound(source.inputs[f"{name}.RD_DATA"][bit]))

    for name, lanes in circuit.memories.items():
        data = source.inputs[f"{name}.RD_DATA"]
        word, other = (_any_word(miter, len(data), lanes) for _ in range(2))
        sound.known |= zip(data, word, strict=True)
        faulty.deferred |= {node: partial(read, name, other, n) for n, node in enumerate(data)}

    alarms = []
    for latch, following in source.latches.items():
        miter.latches[shared[latch]] = sound(following)
        if latch in own:
            miter.latches[own[latch]] = faulty(following)
        else:
            alarms.append(miter.differ([sound(following)], [faulty(following)]))
    for name in source.outputs:
        memory, _, port = name.rpartition(".")
        differs = miter.differ(sound.port(name), faulty.port(name))
        if port in ("WR_ADDR", "WR_DATA"):
            differs = miter.and_(differs, miter.any(sound.port(f"{memory}.WR_EN")))
        alarms.append(FALSE if port == "RD_ADDR" else differs)
    # The sums may be anything. That takes the MAC array out of most proofs.
    for latch in source.registers.get("probe_sum", ()):
        if latch not in own:
            miter.latches.pop(shared[latch], None)
    # PDR refuses a circuit with no latch, so the alarm has one, which holds it.
    alarm = miter.new()
    miter.latches[alarm] = miter.any([*alarms, alarm])
    miter.write(alarm, path)


def _any_word(miter: Aig, width: int, lanes: list[set[int]]) -> Word:
    """Free inputs, in which a lane's value that is not among those allowed becomes 0."""
    word = [miter.new() for _ in range(width)]

    @cache
    def is_among(values: frozenset[int], start: int, bits: int) -> int:
        if not values or not bits:
            return TRUE if values else FALSE
        one, zero = (frozenset(v >> 1 for v in values if v & 1 == low) for low in (1, 0))
        return miter.mux(
            word[start], *(is_among(each, start + 1, bits - 1) for each in (one, zero))
        )

    for lane, values in enumerate(lanes):
        bits = width // len(lanes)
        part = slice(lane * bits, (lane + 1) * bits)
        allowed = is_among(frozenset(values), part.start, bits)
        word[part] = [miter.and_(allowed, bit) for bit in word[part]]
    return word
