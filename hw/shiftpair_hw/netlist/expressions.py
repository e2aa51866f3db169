"""Words as Verilog expressions. Each operand has its operator's width, so none is extended."""

from typing import NamedTuple

from shiftpair_hw.netlist.layout import declared, number, sliced
from shiftpair_hw.netlist.logic import Node, Word, value_of
from shiftpair_hw.netlist.nets import SOURCES, Named, Nets, Piece, plain

_NOUNS = {"+": "sum", "-": "difference", "*": "product", "?": "choice", "table": "entry"}
_NOUNS |= dict.fromkeys(["<<", ">>", ">>>"], "shifted") | {"==": "match", "<": "less"}
_OPPOSITES = {"==": "!=", "<": ">="}
_CHAINED = ("&", "|", "^", "+")


class Text(NamedTuple):
    """`op` is its outermost operator, if it needs brackets as an operand."""

    text: str
    op: str = ""
    signed: bool = False

    def inside(self, op: str = "") -> str:
        return f"({self.text})" if self.op and not (self.op == op in _CHAINED) else self.text


class Expressions:
    """Each wire is added to `wires` before its first use, and each table to `tables`.

    One that the design does not name is called after the first that it serves.
    """

    def __init__(self, nets: Nets) -> None:
        self._nets = nets
        self.wires: list[str] = []
        self.tables: list[str] = []
        self.names: dict[Node | Named, str] = {n: each.name for n, each in nets.sources.items()}
        self._table_names: dict[tuple[int, int], str] = {}
        circuit = nets.circuit
        self._taken = {each.name for each in nets.named}
        self._taken.update(
            map(plain, [*circuit.memories, *(i.cell.name for i in circuit.instances)])
        )

    def fresh(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self._taken:
            name = f"{wanted}{(count := count + 1)}"
        self._taken.add(name)
        return name

    def word(self, word: Word, serves: str, within: Named | None = None) -> Text:
        parts = [self._piece(each, serves) for each in reversed(self._nets.pieces(word, within))]
        return (
            parts[0] if len(parts) == 1 else Text(f"{{{', '.join(each.text for each in parts)}}}")
        )

    def _piece(self, piece: Piece, serves: str) -> Text:
        owner, low, high, times, digits = piece
        if owner is None:
            return Text(number(value_of(digits) or 0, high))
        if isinstance(owner, Node) and self._nets.is_inline(owner):
            found = self._operation(owner, serves)
        else:
            first, stop = self._nets.spans[owner]
            named = owner if isinstance(owner, Named) else self._nets.sources.get(owner)
            is_signed = bool(named and named.signed) and high - low == stop - first
            name = self.name_of(owner, serves)
            found = Text(sliced(name, low - first, high - first, stop - first), signed=is_signed)
        return found if times == 1 else Text(f"{{{times}{{{found.text}}}}}")

    def name_of(self, owner: Node | Named, serves: str) -> str:
        if owner in self.names:
            return self.names[owner]
        if isinstance(owner, Named):
            self.names[owner] = name = owner.name
            value = self.word(owner.word, name, owner).text
            kind = (
                "assign " if owner.direction else f"wire {declared(len(owner.word), owner.signed)}"
            )
            self.wires.append(f"{kind}{name} = {value};")
        elif owner.op in SOURCES:
            cell, port = owner.detail if owner.op == "pin" else (owner.detail.declared, "word")
            self.names[owner] = self.fresh(f"{plain(cell.name)}_{port}")
        else:
            low, high = self._nets.spans[owner]
            value = self._operation(owner, serves).text
            noun = _NOUNS.get(owner.op, "when" if high - low == 1 else "bits")
            self.names[owner] = name = self.fresh(f"{serves}_{noun}")
            self.wires.append(f"wire {declared(high - low)}{name} = {value};")
        return self.names[owner]

    def _operation(self, node: Node, serves: str) -> Text:
        op, words = node.op, self._nets.operands(node)
        operands = [self.word(each, serves) for each in words]
        left, right = operands[0], operands[-1]
        if op == "~":
            if left.op in _OPPOSITES and left.text.count(left.op) == 1:
                return Text(left.text.replace(left.op, _OPPOSITES[left.op]), _OPPOSITES[left.op])
            return Text(f"~{left.inside()}", signed=left.signed)
        if op.startswith("all "):
            return Text(f"{op[-1]}{f'({left.text})' if left.text[0] == '~' else left.inside()}", op)
        if op == "table":
            return Text(f"{self._table(node.detail, 1 << len(words[0]), serves)}[{left.text}]")
        if op == "?":
            last = right.text if right.op == "?" else right.inside()
            both = operands[1].signed and right.signed
            return Text(f"{left.inside()} ? {operands[1].inside()} : {last}", op, both)
        if op == ">>>":
            # In braces, its sign does not depend on what surrounds it.
            return Text(f"{{$signed({left.text}) >>> {right.inside()}}}")
        if op == "<" and (node.detail or (left.signed and right.signed)):
            cast = "$signed" if node.detail else "$unsigned"
            left, right = (
                each if node.detail and each.signed else Text(f"{cast}({each.text})")
                for each in operands
            )
        if op == "-" and not any(words[0]):
            return Text(f"-{right.inside()}", op, right.signed)
        is_signed = op not in _OPPOSITES and left.signed and (right.signed or op in ("<<", ">>"))
        return Text(f"{left.inside(op)} {op} {right.inside()}", op, is_signed)

    def _table(self, bits: int, size: int, serves: str) -> str:
        if (bits, size) not in self._table_names:
            self._table_names[bits, size] = name = self.fresh(f"{serves.upper()}_TABLE")
            self.tables.append(f"localparam {declared(size)}{name} = {size}'h{bits:x};")
        return self._table_names[bits, size]
