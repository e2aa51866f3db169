"""A module of RTLIL as folded `Logic`, with its registers, memories and instances."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from shiftpair_hw.netlist import rtlil
from shiftpair_hw.netlist.logic import (
    Assignment,
    Branch,
    Logic,
    Node,
    Statements,
    Word,
    assignments_in,
    constant,
    resized,
    value_of,
)

_SYMBOLS = {"and": "&", "or": "|", "xor": "^", "bool": "|"}
_SYMBOLS |= {"add": "+", "sub": "-", "mul": "*", "shl": "<<"}


@dataclass(eq=False)
class Register:
    wire: rtlil.Wire
    clock: int = 0
    statements: Statements = field(default_factory=list)


@dataclass(eq=False)
class Port:
    """Of a memory. One with no `clock` reads at once, and one with `data` writes."""

    address: Word
    enable: int
    clock: int | None
    data: Word = ()


@dataclass(eq=False)
class Memory:
    """`contents` are its bits as text, the highest of the last word first."""

    declared: rtlil.Memory
    contents: str = ""
    writes: list[Port] = field(default_factory=list)
    reads: dict[Node, Port] = field(default_factory=dict)


@dataclass(eq=False)
class Instance:
    cell: rtlil.Cell
    ports: dict[str, Word | Node]
    """What each input is given, and the source that each output is."""


class Circuit:
    """`words` has the bits of each wire that has a name.

    A source is an "input", a "register", the "pin" of an instance, or what a memory's port "read".
    """

    def __init__(self, module: rtlil.Module) -> None:
        self.module, self._fixed = module, set[str]()
        while True:
            self._build()
            fixed = {each.wire.name for node, each in self.registers.items() if _is_fixed(node)}
            if not fixed:
                break
            self._fixed |= fixed

    def _build(self) -> None:
        self.logic, module = Logic(), self.module
        self._bits = {0: 0, 1: 1}
        self._drivers: dict[int, Callable[[], None]] = {}
        self._processes: dict[int, rtlil.Process] = {}
        self._wire_at = {each.bits[0]: each for each in module.wires.values() if each.bits}
        self.memories = {name: Memory(each) for name, each in module.memories.items()}
        self.registers: dict[Node, Register] = {}
        self.instances: list[Instance] = []
        self._later: list[Callable[[], None]] = []
        for wire in module.wires.values():
            if wire.direction == "input":
                self._set(wire.bits, self.logic.source("input", len(wire.bits), wire).bits)
        for target, value in module.connections:
            self._drive(target, partial(self._word, value))
        for process in filter(None, module.processes):
            self._add_process(process)
        for cell in module.cells:
            self._add_cell(cell)
        for finish in self._later:
            finish()
        named = (wire for wire in module.wires.values() if wire.name[0] != "$" and wire.bits)
        self.words = {wire.name: self._word(wire.bits) for wire in named}

    def _set(self, target: Word, bits: Word) -> None:
        self._bits.update(zip(target, bits, strict=True))

    def _drive(self, target: Word, value: Callable[[], Word]) -> None:
        self._drivers.update(dict.fromkeys(target, lambda: self._set(target, value())))

    def _word(self, wires: Word) -> Word:
        for bit in wires:
            if bit not in self._bits:
                self._drivers[bit]()
        return tuple(map(self._bits.__getitem__, wires))

    def _add_process(self, process: rtlil.Process) -> None:
        """It drives one wire. Parts that are assigned apart may depend on each other."""
        targets = [target for target in _targets(process) if target]
        cuts = sorted({end for each in targets for end in (each[0], each[-1] + 1)})
        self._processes[cuts[0]] = process
        for start, stop in pairwise(cuts):
            part = tuple(range(start, stop))
            self._drive(part, partial(self._chosen, process, part, ()))

    def _chosen(self, process: rtlil.Process, part: Word, value: Word) -> Word:
        for each in process:
            if isinstance(each, tuple):
                if part[0] in each[0]:
                    value = self._word(each[1][part[0] - each[0][0] :][: len(part)])
            elif any(part[0] in target for target in _targets([each])):
                before = value
                for condition, body in reversed(list(self._arms(each))):
                    value = self.logic.choose(condition, self._chosen(body, part, before), value)
        return value

    def _arms(self, switch: rtlil.Switch) -> Iterator[tuple[int, rtlil.Process]]:
        """Those that can be taken."""
        for patterns, body in switch.cases:
            matches = []
            for pattern in patterns or [""]:
                cared = [(n, int(mark)) for n, mark in enumerate(pattern[::-1]) if mark != "-"]
                subject = self._word(tuple(switch.subject[place] for place, _ in cared))
                matches.append(self.logic.equal(subject, tuple(mark for _, mark in cared)))
            if condition := self.logic.reduce("|", tuple(matches)):
                yield condition, body
            if condition == 1:
                return

    def _statements(self, process: rtlil.Process, first: int) -> Statements:
        found: Statements = []
        for each in process:
            if isinstance(each, tuple):
                found += [Assignment(each[0][0] - first, self._word(each[1]))] if each[0] else []
                continue
            arms = [(when, self._statements(body, first)) for when, body in self._arms(each)]
            while arms and not arms[-1][1]:
                arms.pop()
            found += arms[0][1] if arms and arms[0][0] == 1 else [Branch(arms)] * bool(arms)
        return found

    def _add_cell(self, cell: rtlil.Cell) -> None:
        ports = cell.ports
        if cell.kind == "$dff":
            self._add_register(cell)
        elif cell.kind.startswith("$mem"):
            self._add_to_memory(cell)
        elif cell.kind[0] == "$":
            self._drive(ports["Y"], lambda: resized(self._operation(cell), len(ports["Y"])))
        else:
            self.instances.append(instance := Instance(cell, {}))
            for name, wires in ports.items():
                if wires and name in cell.outputs:
                    instance.ports[name] = pin = self.logic.source("pin", len(wires), (cell, name))
                    self._set(wires, pin.bits)

            def finish() -> None:
                pins = instance.ports
                instance.ports = {n: pins.get(n) or self._word(w) for n, w in ports.items() if w}

            self._later.append(finish)

    def _add_register(self, cell: rtlil.Cell) -> None:
        given, held = cell.ports["D"], cell.ports["Q"]
        if not held:
            return
        register = Register(wire := self._wire_at[held[0]])
        if wire.name in self._fixed:
            self._set(held, constant(wire.init or 0, len(held)))
            return
        node = self.logic.source("register", len(held), register)
        self.registers[node] = register
        self._set(held, node.bits)

        def finish() -> None:
            (register.clock,), source = self._word(cell.ports["CLK"]), self._wire_at.get(given[0])
            is_own = source and source.bits == given and source.name[0] == "$"
            if is_own and given[0] in self._processes:
                found = self._statements(self._processes[given[0]], given[0])
            else:
                found = [Assignment(0, self._word(given))]
            register.statements = _tidied(found, node.bits)

        self._later.append(finish)

    def _add_to_memory(self, cell: rtlil.Cell) -> None:
        memory = self.memories[cell.parameters["MEMID"][1:-1].replace("\\\\", "\\")]
        ports = cell.ports

        def port(*data: Word) -> Port:
            clock = self._word(ports["CLK"])[0] if cell.number("CLK_ENABLE") else None
            (enable,) = set(self._word(ports["EN"]))
            return Port(self._word(ports["ADDR"]), enable, clock, *data)

        if cell.kind == "$meminit_v2":
            memory.contents = cell.contents
        elif cell.kind == "$memwr_v2":
            self._later.append(lambda: memory.writes.append(port(self._word(ports["DATA"]))))
        else:
            assert "1" not in cell.parameters["TRANSPARENCY_MASK"].partition("'")[2]
            node = self.logic.source("read", len(ports["DATA"]), memory)
            self._set(ports["DATA"], node.bits)
            self._later.append(lambda: memory.reads.update({node: port()}))

    def _operation(self, cell: rtlil.Cell) -> Word:
        logic, kind, width = self.logic, cell.kind[1:], len(cell.ports["Y"])
        a, b = (self._word(cell.ports.get(name, ())) for name in "AB")
        signed = bool(cell.number("A_SIGNED"))
        if not width:
            return ()
        if kind == "mux":
            return logic.choose(self._word(cell.ports["S"])[0], b, a)
        if kind.startswith("reduce_"):
            return (logic.reduce(_SYMBOLS[kind[7:]], a),)
        if kind in ("shr", "sshr", "shift"):
            if width == 1 and not signed and (table := value_of(a)) is not None:
                return (logic.looked_up(table, b),)
            return logic.shift_right(resized(a, max(width, len(a)), signed), b, signed)
        if kind in ("eq", "ne", "lt", "gt", "le", "ge"):
            a, b = (resized(each, max(1, len(a), len(b)), signed) for each in (a, b))
            a, b = (b, a) if kind in ("gt", "le") else (a, b)
            found = (logic.equal(a, b) if kind in ("eq", "ne") else logic.less(a, b, signed),)
            return logic.invert(found) if kind in ("ne", "le", "ge") else found
        a, b = resized(a, width, signed), b if kind == "shl" else resized(b, width, signed)
        if kind in ("not", "neg"):
            return logic.invert(a) if kind == "not" else logic.calculate("-", b, a)
        by_bit = kind in ("and", "or", "xor")
        return (logic.combine if by_bit else logic.calculate)(_SYMBOLS[kind], a, b)


def _targets(process: rtlil.Process) -> Iterator[Word]:
    for each in process:
        if isinstance(each, tuple):
            yield each[0]
        else:
            for _, body in each.cases:
                yield from _targets(body)


def _tidied(statements: Statements, held: Word) -> Statements:
    """Without what is overwritten, and with a last override, such as a reset, as a first arm."""

    def is_whole(body: Statements) -> bool:
        return any(isinstance(each, Assignment) and len(each.value) == len(held) for each in body)

    start = max((n for n, each in enumerate(statements) if is_whole([each])), default=0)
    *earlier, last = [*statements[start:]] or [Assignment(0, held)]
    if earlier[:1] == [Assignment(0, held)]:
        earlier = earlier[1:]
    if not (isinstance(last, Branch) and earlier and all(is_whole(arm[1]) for arm in last.arms)):
        return [*earlier, last]
    if last.arms[-1][0] == 1:
        return [last]
    match rest := _tidied(earlier, held):
        case [Branch(arms)]:
            return [Branch(last.arms + arms)]
        case _:
            return [Branch([*last.arms, (1, rest)])]


def _is_fixed(node: Node) -> bool:
    """Whether a register can only ever hold what it starts with."""
    register: Register = node.detail
    start = constant(register.wire.init or 0, len(node.bits))
    return all(
        bit in (start[place], node.bits[place])
        for each in assignments_in(register.statements)
        for place, bit in enumerate(each.value, each.start)
    )
