"""Reads the part of RTLIL that Amaranth writes. A bit is 0, 1, or the number of a wire's bit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from shiftpair_hw.netlist.logic import Word

_CHUNK = re.compile(r"(\d+)'([01]*)|([\\$]\S+)(?: \[(\d+)(?::(\d+))?\])?")


@dataclass(slots=True)
class Wire:
    name: str
    bits: Word
    signed: bool
    direction: str | None
    init: int | None


@dataclass(slots=True)
class Cell:
    """`contents` are a memory's bits, as text with the highest first."""

    kind: str
    name: str
    attributes: dict[str, str]
    parameters: dict[str, str] = field(default_factory=dict)
    ports: dict[str, Word] = field(default_factory=dict)
    outputs: set[str] = field(default_factory=set)
    contents: str = ""

    def number(self, name: str) -> int:
        return int(self.parameters.get(name, 0))


@dataclass(slots=True)
class Memory:
    name: str
    width: int
    size: int
    attributes: dict[str, str]


@dataclass(slots=True)
class Switch:
    """A case has patterns of 0, 1 and -, with the highest bit first. One with none always holds."""

    subject: Word
    cases: list[tuple[list[str], Process]] = field(default_factory=list)


Process = list[tuple[Word, Word] | Switch]


@dataclass
class Module:
    name: str
    wires: dict[str, Wire] = field(default_factory=dict)
    memories: dict[str, Memory] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    connections: list[tuple[Word, Word]] = field(default_factory=list)

    def word(self, text: str) -> Word:
        found: list[int] = []
        for _, digits, name, high, low in reversed(_CHUNK.findall(text)):
            if not name:
                found += map(int, reversed(digits))
            else:
                bits = self.wires[name].bits
                found += bits[int(low or high) : int(high) + 1] if high else bits
        return tuple(found)

    def pair(self, text: str) -> tuple[Word, Word]:
        """The two sides of an assignment."""
        first = re.match(r"\{[^}]*\}|\S+(?: \[[\d:]+\])?", text)
        assert first
        return self.word(first[0]), self.word(text[first.end() :])


def modules_in(text: str) -> list[Module]:
    lines = (line.strip().partition(" ")[::2] for line in text.splitlines())
    found = {name: _module(name[1:], lines) for keyword, name in lines if keyword == "module"}
    for cell in (cell for each in found.values() for cell in each.cells if cell.kind in found):
        wires = found[cell.kind].wires.values()
        cell.outputs = {wire.name[1:] for wire in wires if wire.direction == "output"}
    return list(found.values())


def _module(name: str, lines: Iterator[tuple[str, str]]) -> Module:
    module, attributes, next_bit = Module(name), dict[str, str](), 2
    for keyword, rest in lines:
        words = rest.split()
        if keyword == "end":
            break
        if keyword == "attribute":
            attributes[words[0][1:]] = rest.partition(" ")[2]
            continue
        if keyword == "wire":
            bits = tuple(range(next_bit, next_bit := next_bit + int(words[1])))
            direction = next((each for each in ("input", "output") if each in words), None)
            init = attributes.get("init")
            value = None if init is None else int(init.partition("'")[2] or "0", 2)
            module.wires[words[-1]] = Wire(words[-1], bits, "signed" in words, direction, value)
        elif keyword == "memory":
            module.memories[words[-1]] = Memory(words[-1], int(words[1]), int(words[3]), attributes)
        elif keyword == "cell":
            module.cells.append(_cell(Cell(words[0], words[1], attributes), module, lines))
        elif keyword == "process":
            module.processes.append(_process(module, lines)[0])
        elif keyword == "connect":
            module.connections.append(module.pair(rest))
        attributes = {}
    return module


def _cell(cell: Cell, module: Module, lines: Iterator[tuple[str, str]]) -> Cell:
    for keyword, rest in lines:
        if keyword == "end":
            break
        name, _, value = re.sub("^(signed|real) ", "", rest).partition(" ")
        if keyword == "parameter":
            cell.parameters[name[1:]] = value.strip('"') if rest.startswith("real ") else value
        elif cell.kind == "$meminit_v2" and name == "\\DATA":
            cell.contents = value.partition("'")[2]
        else:
            cell.ports[name[1:]] = module.word(value)
            # Of a module from elsewhere, Amaranth writes only the outputs as whole wires.
            cell.outputs |= {name[1:]} if value in module.wires else set()
    return cell


def _process(module: Module, lines: Iterator[tuple[str, str]]) -> tuple[Process, str | None]:
    """The statements up to an end, or up to a case, whose patterns it gives too."""
    found: Process = []
    for keyword, rest in lines:
        if keyword in ("end", "case"):
            return found, rest if keyword == "case" else None
        if keyword == "assign":
            found.append(module.pair(rest))
        elif keyword == "switch":
            found.append(switch := Switch(module.word(rest)))
            patterns = _process(module, lines)[1]
            while patterns is not None:
                body, following = _process(module, lines)
                switch.cases.append((re.findall(r"'([01-]*)", patterns), body))
                patterns = following
    raise ValueError("a process has no end")
