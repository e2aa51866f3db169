"""One module of Verilog-2005.

All logic is continuous assignments: an `always @*` block does not run at time 0 in SystemVerilog
simulators, which leaves X in a design that is right.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shiftpair_hw.netlist.circuit import Circuit, Instance, Memory, Port, Register
from shiftpair_hw.netlist.expressions import Expressions
from shiftpair_hw.netlist.layout import (
    WIDTH,
    declared,
    module_text,
    number,
    sliced,
    unused,
    wrapped,
)
from shiftpair_hw.netlist.logic import Assignment, Node, Statements
from shiftpair_hw.netlist.nets import SOURCES, Named, Nets, plain

BLANK = "starts_blank"
"""Marks a memory whose zeros are to be left out: a RAM that cannot be filled is then inferred."""
_MAX_ITERATIONS = 2048  # of a loop: some synthesis tools unroll only a few thousand


class Printer:
    """Ports come in the given `order`, each with any note of its name."""

    def __init__(self, circuit: Circuit, order: Sequence[str], notes: Mapping[str, str]) -> None:
        self._circuit, self._nets = circuit, Nets(circuit)
        self._texts, self._notes = Expressions(self._nets), notes
        places = {name: place for place, name in enumerate(order)}
        ports = (each for each in self._nets.named if each.direction)
        self._ports = sorted(ports, key=lambda each: places.get(each.name, len(places)))
        self._live = [n for n in self._nets.spans if isinstance(n, Node) and n.op in SOURCES]
        self._live.sort(key=lambda node: node.bits[0])
        self.has_contents = False

    def module(self, *, is_top: bool) -> str:
        nets, texts = self._nets, self._texts
        for each in nets.named:
            if each in nets.spans:
                texts.name_of(each, each.name)
        registers = [node for node in self._live if node.op == "register"]
        memories = [each for each in self._circuit.memories.values() if each in nets.spans]
        instances = [line for each in self._circuit.instances for line in self._instance(each)]
        clocked = [*self._registers(registers), *(x for m in memories for x in self._ports_of(m))]
        sections = [
            texts.tables,
            [*self._sources(), *map(_memory, memories)],
            list(wrapped(texts.wires)),
            instances[:-1],
            clocked[:-1],
            list(self._unused()),
            list(self._for_proofs()),
            [line for each in memories for line in self._contents(each)],
        ]
        name = plain(self._circuit.module.name)
        return module_text(name, self._port_lines(), sections, is_top=is_top)

    def _port_lines(self) -> Iterator[str]:
        clocked = {self._nets.sources.get(node) for node in self._live if _is_clocked(node)}
        lines = [
            f"{each.direction:6} {'reg ' if each in clocked else 'wire'} "
            f"{declared(len(each.word), each.signed)}{each.name}{comma}"
            for each in self._ports
            for comma in ["," * (each is not self._ports[-1])]
        ]
        column = max(map(len, lines), default=0)
        for each, line in zip(self._ports, lines, strict=True):
            note = self._notes.get(each.name)
            yield f"{line:{column}}  // {note}" if note else line

    def _sources(self) -> Iterator[str]:
        pins = (p for i in self._circuit.instances for p in i.ports.values() if isinstance(p, Node))
        starts = []
        for node in dict.fromkeys([*self._live, *pins]):
            named, name = self._nets.sources.get(node), self._texts.name_of(node, "")
            if not (named and named.direction):
                shape = declared(len(node.bits), bool(named and named.signed))
                yield f"{'reg' if _is_clocked(node) else 'wire'} {shape}{name};"
            if node.op == "register":
                starts.append(f"{name} = {number(node.detail.wire.init or 0, len(node.bits))};")
        yield from _initially(starts)

    def _instance(self, instance: Instance) -> Iterator[str]:
        cell, name = instance.cell, plain(instance.cell.name)
        given = ", ".join(f".{key}({_parameter(value)})" for key, value in cell.parameters.items())
        kind = f"{plain(cell.kind)} #({given})" if given else plain(cell.kind)
        yield from wrapped([f"{_attributes(cell.attributes)}{kind} {name} ("])
        for count, (port, wired) in enumerate(instance.ports.items(), 1):
            if isinstance(wired, Node):
                text = self._texts.name_of(wired, name)
            else:
                text = self._texts.word(wired, f"{name}_{plain(port)}").text
            yield from wrapped([f"  .{plain(port)}({text}){',' * (count < len(instance.ports))}"])
        yield from (");", "")

    def _registers(self, nodes: list[Node]) -> Iterator[str]:
        """Those that step under the same conditions share a block."""
        groups: dict[Any, list[Node]] = {}
        for node in nodes:
            register: Register = node.detail
            groups.setdefault((register.clock, _outline(register.statements)), []).append(node)
        for (clock, _), own in groups.items():
            lines = list(self._statements(own, [node.detail.statements for node in own]))
            yield from self._always(clock, lines)

    def _always(self, clock: int, lines: list[str]) -> Iterator[str]:
        yield f"always @(posedge {self._texts.word((clock,), 'clock').text}) begin"
        yield from wrapped(f"  {line}" for line in lines)
        yield from ("end", "")

    def _statements(self, nodes: list[Node], bodies: list[Statements]) -> Iterator[str]:
        names = [self._texts.name_of(node, "") for node in nodes]
        for alike in zip(*bodies, strict=True):
            arms = [each.arms for each in alike if not isinstance(each, Assignment)]
            for node, name, each in zip(nodes, names, alike, strict=True):
                if isinstance(each, Assignment):
                    target = sliced(name, each.start, each.start + len(each.value), len(node.bits))
                    yield f"{target} <= {self._texts.word(each.value, name).text};"
            for count, arm in enumerate(zip(*arms, strict=True)):
                when = self._texts.word((arm[0][0],), names[0]).text
                test = f"if ({when}) " * (arm[0][0] != 1)
                yield f"{'end else ' * bool(count)}{test}begin"
                yield from (f"  {x}" for x in self._statements(nodes, [body for _, body in arm]))
            yield from ["end"] * bool(arms)

    def _ports_of(self, memory: Memory) -> Iterator[str]:
        name = plain(memory.declared.name)

        def word(port: Port) -> str:
            return f"{name}[{self._texts.word(port.address or (0,), f'{name}_address').text}]"

        def when(port: Port) -> str:
            return f"if ({self._texts.word((port.enable,), name).text}) " * (port.enable != 1)

        for port in memory.writes:
            line = f"{when(port)}{word(port)} <= {self._texts.word(port.data, name).text};"
            yield from self._always(port.clock or 0, [line])
        for node, port in memory.reads.items():
            if node in self._nets.spans:
                data = self._texts.name_of(node, name)
                if port.clock is None:
                    yield from (f"assign {data} = {word(port)};", "")
                else:
                    yield from self._always(port.clock, [f"{when(port)}{data} <= {word(port)};"])

    def _unused(self) -> Iterator[str]:
        nets, found = self._nets, []
        for owner, name in self._texts.names.items():
            named = owner if isinstance(owner, Named) else nets.sources.get(owner)
            is_declared = isinstance(owner, Node) and owner.op in ("input", "pin")
            if (owner in nets.spans or is_declared) and not (named and named.direction == "output"):
                low, high = nets.spans.get(owner) or (0, len(owner.bits))  # type: ignore[union-attr]
                runs = nets.unread(owner, low, high)
                found += [sliced(name, a - low, b - low, high - low) for a, b in runs]
        return wrapped(unused(found))

    def _for_proofs(self) -> Iterator[str]:
        nets, lines = self._nets, []
        shown = {nets.sources.get(node) for node in self._texts.names if isinstance(node, Node)}
        inner = tuple(f"{plain(each.cell.name)}_" for each in self._circuit.instances)
        for each in nets.named:
            if (
                (each.is_field and each.name.startswith(inner))
                or re.fullmatch(r"(clk|rst)_\d+", each.name)
                or each in nets.spans
                or each in shown
            ):
                continue
            parts = nets.pieces(each.word, each)
            if all(
                p.owner is None or (p.owner in self._texts.names and p.owner in nets.spans)
                for p in parts
            ):
                value = self._texts.word(each.word, each.name, each).text
                lines.append(f"wire {declared(len(each.word), each.signed)}{each.name} = {value};")
        if lines:
            yield from ("`ifdef FORMAL  // Other names, which only proofs use.", *wrapped(lines))
            yield "`endif"

    def _contents(self, memory: Memory) -> Iterator[str]:
        name, width, size = plain(memory.declared.name), memory.declared.width, memory.declared.size
        if BLANK in memory.declared.attributes:
            return
        if "1" not in memory.contents:
            place = self._texts.fresh(f"{name}_place")
            yield f"integer {place};"
            for start in range(0, size, _MAX_ITERATIONS):
                turns, word = (
                    min(size - start, _MAX_ITERATIONS),
                    f"{start} + " * bool(start) + place,
                )
                yield f"initial for ({place} = 0; {place} < {turns}; {place} = {place} + 1)"
                yield f"  {name}[{word}] = {width}'d0;"
            return
        self.has_contents, digits = True, (width + 3) // 4
        words = (memory.contents[end - width : end] for end in range(size * width, 0, -width))
        yield from _initially(
            [f"{name}[{n}] = {width}'h{int(word, 2):0{digits}x};" for n, word in enumerate(words)]
        )


def _is_clocked(node: Node) -> bool:
    return node.op == "register" or (
        node.op == "read" and node.detail.reads[node].clock is not None
    )


def _outline(statements: Statements) -> tuple[Any, ...]:
    return tuple(
        None
        if isinstance(each, Assignment)
        else tuple((c, _outline(body)) for c, body in each.arms)
        for each in statements
    )


def _attributes(attributes: Mapping[str, str]) -> str:
    return "".join(f"(* {key} = {value} *) " for key, value in attributes.items() if key != BLANK)


def _memory(memory: Memory) -> str:
    own = memory.declared
    array = f"[{own.width - 1}:0] {plain(own.name)} [{own.size - 1}:0]"
    return f"{_attributes(own.attributes)}reg {array};"


def _parameter(text: str) -> str:
    width, mark, digits = text.partition("'")
    return f"{width}'b{digits}" if mark and text[0] != '"' else text


def _initially(statements: list[str]) -> Iterator[str]:
    if statements:
        count = max(1, (WIDTH - 4) // (1 + max(map(len, statements))))
        yield "initial begin"
        for start in range(0, len(statements), count):
            yield f"  {' '.join(statements[start : start + count])}"
        yield "end"
