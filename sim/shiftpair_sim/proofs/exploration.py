"""Deciding a claim about a block that has no data, by visiting every state that it can reach.

A bit is 0, 1 or unknown. A reset is applied once, to a state that is all unknown, and what comes of
it stands for every state after any reset. A check must be 1, so an unknown fails it.
"""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_sim.proofs.claim import TOP, Claim, Outcome
from shiftpair_sim.proofs.design import READ, run_yosys

_UNKNOWN = 2
_CONSTANTS = {"0": 0, "1": 1}
_FLIP_FLOP = "$_DFF_P_"
_GATES: dict[str, Callable[[int, int, int], int]] = {
    "$_NOT_": lambda a, b, s: 1 - a,
    "$_AND_": lambda a, b, s: a & b,
    "$_OR_": lambda a, b, s: a | b,
    "$_XOR_": lambda a, b, s: a ^ b,
    "$_XNOR_": lambda a, b, s: 1 - (a ^ b),
    "$_MUX_": lambda a, b, s: b if s else a,
}


class _FalseClaimError(Exception):
    pass


def _truth_tables() -> Array:
    """A gate's output is known if it is the same for all that its inputs may be."""
    tables = np.empty((len(_GATES), 3, 3, 3), np.uint8)
    for (kind, gate), bits in product(enumerate(_GATES.values()), np.ndindex(3, 3, 3)):
        cases = product(*((0, 1) if bit == _UNKNOWN else (bit,) for bit in bits))
        results = {gate(*case) for case in cases}
        tables[kind, *bits] = results.pop() if len(results) == 1 else _UNKNOWN
    return tables


class _Circuit:
    """Yosys's gates, in levels. Values have a row for each net, and a column for each case."""

    def __init__(self, module: Mapping[str, Any], inputs: Sequence[str]) -> None:
        self._nets, self._tables = module["netnames"], _truth_tables()
        self._rows: dict[int | str, int] = {"0": 0, "1": 1}
        cells = [(cell["type"], cell["connections"]) for cell in module["cells"].values()]
        registers = [pins for kind, pins in cells if kind == _FLIP_FLOP]
        gates = {pins["Y"][0]: (kind, pins) for kind, pins in cells if kind != _FLIP_FLOP}
        feeds = {y: [pins.get(pin, "0")[0] for pin in "ABS"] for y, (_, pins) in gates.items()}
        order = TopologicalSorter({y: gates.keys() & nets for y, nets in feeds.items()})
        order.prepare()
        self._levels = []
        while level := order.get_ready():
            kinds = np.array([[list(_GATES).index(gates[y][0])] for y in level])
            sources = np.array([self._find(feeds[y]) for y in level]).T
            self._levels.append((self._find(level), kinds, sources))
            order.done(*level)
        self._state, self.next = (self._find([r[pin][0] for r in registers]) for pin in "QD")
        self._inputs = self.wires(inputs)
        self.choices = np.array(list(product((0, 1), repeat=len(self._inputs))), np.uint8)
        initial = {
            bit: _CONSTANTS.get(value, _UNKNOWN)
            for net in self._nets.values()
            for bit, value in zip(
                net["bits"], net["attributes"].get("init", "")[::-1], strict=False
            )
        }
        self.power_up = np.array([initial.get(r["Q"][0], _UNKNOWN) for r in registers], np.uint8)

    def _find(self, bits: Sequence[int | str]) -> Array:
        return np.array([self._rows.setdefault(bit, len(self._rows)) for bit in bits], np.intp)

    def wires(self, names: Sequence[str]) -> Array:
        return self._find([bit for name in names for bit in self._nets[name]["bits"]])

    def settle(self, states: Array) -> Array:
        """Each of `states` with each of the inputs' `choices` in turn."""
        values = np.full((len(self._rows), len(states) * len(self.choices)), _UNKNOWN, np.uint8)
        values[0], values[1] = 0, 1
        values[self._state] = np.repeat(states, len(self.choices), axis=0).T
        values[self._inputs] = np.tile(self.choices, (len(states), 1)).T
        for outputs, kinds, sources in self._levels:
            values[outputs] = self._tables[kinds, *values[sources]]
        return values


def explore(
    claim: Claim,
    sources: Sequence[str],
    folder: Path,
    seconds: float,
    *,
    judge: Callable[[Mapping[int, int]], str | None],
) -> Outcome:
    """As `decide`. The wire `shown` must depend on the wire `key` alone.

    `judge` gets its value for each key, and gives a failure or None.
    """
    source, deadline = claim.source.encode(), time.monotonic() + seconds
    (folder / f"{claim.name}.sv").write_bytes(source)
    cover = None
    try:
        shown, states = _visit(claim, _circuit(claim, sources, folder, seconds), deadline)
        failure, cover = judge(shown), f"reached among {states:,} states"
    except _FalseClaimError as error:
        failure = str(error)
    except subprocess.TimeoutExpired, TimeoutError:
        failure = f"Its states were not all visited in {seconds:g} s. Give it more with --seconds."
    return Outcome(
        name=claim.name,
        says=claim.says,
        method="a visit to every reachable state",
        cover=None if failure else cover,
        failure=failure,
        files={f"{claim.name}.sv": source},
    )


def _circuit(claim: Claim, sources: Sequence[str], folder: Path, seconds: float) -> _Circuit:
    kept = [*claim.checks, *claim.wires("expects"), *claim.covers, "key", "shown"]
    # Nothing may rewrite the logic, as ABC would: that can let an unknown through a closed gate.
    script = f"""
        {READ} {" ".join(sources)} {claim.name}.sv --top {TOP}
        setattr -set keep 1 {" ".join(f"w:{wire}" for wire in kept)}
        memory_collect
        memory_map
        opt -keepdc -nodffe -nosdff -fast
        wreduce -keepdc
        techmap
        dffunmap
        opt -keepdc -nodffe -nosdff -fast
        write_json {claim.name}.json
    """
    run_yosys(claim.name, script, folder, seconds)
    module = json.loads((folder / f"{claim.name}.json").read_text())["modules"][TOP]
    if others := {cell["type"] for cell in module["cells"].values()} - {_FLIP_FLOP, *_GATES}:
        raise _FalseClaimError(
            f"It has cells that are not plain logic: {', '.join(sorted(others))}."
        )
    return _Circuit(module, ["reset", *(name for name in claim.inputs if name != "choice")])


def _visit(claim: Claim, circuit: _Circuit, deadline: float) -> tuple[dict[int, int], int]:
    checks, covers = circuit.wires(claim.checks), circuit.wires(claim.covers)
    watched = circuit.wires(["key"]), circuit.wires(["shown"])
    reached, states = np.zeros(len(covers), bool), 0
    shown: dict[int, int] = {}
    for cycle, values in enumerate(_cycles(claim, circuit)):
        held = dict(zip(claim.checks, (values[checks] == 1).all(axis=1), strict=True))
        pairs = zip(*(_numbers(values[wire]) for wire in watched), strict=True)
        held["shown"] = all((values[wire] != _UNKNOWN).all() for wire in watched) and all(
            shown.setdefault(key, value) == value for key, value in pairs
        )
        if broken := ", ".join(name for name in held if not held[name]):
            raise _FalseClaimError(f"It is false {cycle:,} cycles after a reset, at: {broken}.")
        if time.monotonic() > deadline:
            raise TimeoutError
        reached |= (values[covers] == 1).any(axis=1)
        states += values.shape[1] // len(circuit.choices)
    if not reached.all():
        raise _FalseClaimError("It may be vacuous: no state reaches its covers.")
    return shown, states


def _numbers(bits: Array) -> list[int]:
    """The value of each column, whose lowest bit is in row 0."""
    rows = np.packbits(bits.T, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


def _cycles(claim: Claim, circuit: _Circuit) -> Iterator[Array]:
    """Breadth first: the values of all nets, in the states that are new in each cycle."""
    reset, expects = circuit.wires(["reset"])[0], circuit.wires(claim.wires("expects"))
    values = circuit.settle(np.full_like(circuit.power_up, _UNKNOWN)[None])
    states = values[circuit.next][:, values[reset] == 1].T
    if not ((states == _UNKNOWN) | (states == circuit.power_up)).all(axis=1).any():
        states = np.vstack([states, circuit.power_up])
    seen: set[bytes] = set()
    while new := set(map(bytes, states)) - seen:
        seen |= new
        values = circuit.settle(np.frombuffer(b"".join(new), np.uint8).reshape(len(new), -1))
        yield values
        allowed = (values[reset] == 0) & (values[expects] != 0).all(axis=0)
        states = values[circuit.next][:, allowed].T
