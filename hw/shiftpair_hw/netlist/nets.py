"""Which of a circuit's values get a wire, under which name, and which of their bits are read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from shiftpair_hw.netlist.circuit import Circuit, Memory, Port, Register
from shiftpair_hw.netlist.layout import keywords, unread_runs
from shiftpair_hw.netlist.logic import ARITHMETIC, BITWISE, Branch, Node, Statements, Word

KEPT = "probe_"
"""Wires whose names start so are for benches, and stay though nothing reads them."""
SOURCES = ("input", "register", "pin", "read")


def plain(name: str) -> str:
    """Spell `\\pair[0].place` as `pair_0_place`, so that no identifier needs an escape."""
    found = re.sub(r"[.$\[\]]+", "_", name.removeprefix("\\").rstrip("]"))
    return f"{found}_" if found in keywords() else found


@dataclass(eq=False)
class Named:
    """A wire of the design that is no source, or a port."""

    name: str
    word: Word
    signed: bool
    is_field: bool
    direction: str | None


class Piece(NamedTuple):
    """Bits `low` to below `high` of a node or a wire, so many `times`. A constant has no owner."""

    owner: Node | Named | None
    low: int
    high: int
    times: int = 1
    digits: Word = ()


class Nets:
    """`spans` has the bits that are needed of each live node, and `uses` how each owner is read."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self._node_of = circuit, circuit.logic.node_of
        self.named = [
            Named(plain(w.name), word, w.signed, bool(re.search(r"[.\[]", w.name)), w.direction)
            for name, word in circuit.words.items()
            for w in [circuit.module.wires[name]]
        ]
        self.sources: dict[Node, Named] = {}
        self._homes: dict[int, tuple[Named, int]] = {}
        self._home_wires: set[Named] = set()
        self._aliases: dict[Word, Named] = {}
        self._pieces: dict[tuple[Word, Named | None], list[Piece]] = {}
        self._place_names()
        self.spans: dict[Node | Named | Memory, tuple[int, int]] = {}
        self._reach()
        self.uses: dict[Node | Named, list[Piece]] = {}
        for word, within in self._every_word():
            for piece in self.pieces(word, within):
                if piece.owner:
                    self.uses.setdefault(piece.owner, []).append(piece)

    def _place_names(self) -> None:
        """A source takes its own name. A wire that is part of one node is those bits' home."""
        for each in self.named:
            node = self._node_of[each.word[0]]
            own = node.detail.wire if node.op == "register" else node.detail
            if node.op in ("input", "register") and plain(own.name) == each.name:
                self.sources[node] = each
        owners = set(self.sources.values())
        for each in sorted(self.named, key=_rank):
            nets = tuple(dict.fromkeys(bit for bit in each.word if bit > 1))
            node = self._node_of[nets[0] if nets else 0]
            if each in owners or not nets:
                continue
            if node.op in SOURCES and node.bits == each.word:
                self.sources.setdefault(node, each)
                continue
            is_run = nets == tuple(range(nets[0], nets[-1] + 1)) and node is self._node_of[nets[-1]]
            if is_run and node.op not in SOURCES and not any(bit in self._homes for bit in nets):
                self._homes |= {bit: (each, each.word.index(bit)) for bit in nets}
                self._aliases[each.word] = each
                self._home_wires.add(each)
            else:
                self._aliases.setdefault(each.word, each)

    def pieces(self, word: Word, within: Named | None = None) -> list[Piece]:
        """The lowest first. The definition of a wire is `within` it, and does not read it."""
        if (word, within) not in self._pieces:
            self._pieces[word, within] = list(self._split(word, within))
        return self._pieces[word, within]

    def _split(self, word: Word, within: Named | None) -> Iterator[Piece]:
        aliases = {} if within in self._home_wires else self._aliases
        if (alias := aliases.get(word)) and alias is not within:
            yield Piece(alias, 0, len(word))
            return
        start = 0
        while start < len(word):
            stop, (owner, low) = start + 1, self._owner(word[start], within)
            if owner is None:
                while stop < len(word) and word[stop] < 2:
                    stop += 1
                yield Piece(None, 0, stop - start, digits=word[start:stop])
            elif word[stop : stop + 1] == word[start:stop]:
                while stop < len(word) and word[stop] == word[start]:
                    stop += 1
                yield Piece(owner, low, low + 1, stop - start)
            else:
                while stop < len(word) and self._owner(word[stop], within) == (
                    owner,
                    low + stop - start,
                ):
                    stop += 1
                alias = aliases.get(word[start:stop])
                # The field of a payload says more than its place does.
                if alias and alias is not within and alias is not owner and isinstance(owner, Node):
                    owner, low = alias, 0
                yield Piece(owner, low, low + stop - start)
            start = stop

    def _owner(self, bit: int, within: Named | None) -> tuple[Node | Named | None, int]:
        if (home := self._homes.get(bit)) and home[0] is not within:
            return home
        node = self._node_of[bit]
        return (node, bit - node.bits[0]) if bit > 1 else (None, 0)

    def operands(self, node: Node) -> tuple[Word, ...]:
        """Cut to the bits that are needed."""
        low, high = self.spans[node]
        if node.op not in (*BITWISE, *ARITHMETIC):
            return node.operands
        whole = {"?": 0, "<<": 1}.get(node.op)
        return tuple(word if n == whole else word[low:high] for n, word in enumerate(node.operands))

    def _reads(self, owner: Node | Named | Memory) -> Iterator[tuple[Word, Named | None]]:
        if isinstance(owner, Named):
            yield owner.word, owner
        elif isinstance(owner, Memory):
            yield from ((word, None) for port in owner.writes for word in _words_of(port))
        elif owner.op == "register":
            register: Register = owner.detail
            yield from (
                (word, None) for word in [(register.clock,), *_words_in(register.statements)]
            )
        elif owner.op == "read":
            yield from ((word, None) for word in _words_of(owner.detail.reads[owner]))
        else:
            yield from ((word, None) for word in self.operands(owner))

    def _given(self) -> Iterator[tuple[Word, None]]:
        for instance in self.circuit.instances:
            yield from ((w, None) for w in instance.ports.values() if isinstance(w, tuple))

    def _reach(self) -> None:
        roots = (n for n in self.named if n.direction == "output" or n.name.startswith(KEPT))
        owners = {each: node for node, each in self.sources.items()}
        waiting = [Piece(owners.get(each, each), 0, len(each.word)) for each in roots]
        waiting += [piece for word, _ in self._given() for piece in self.pieces(word)]
        while waiting:
            owner, low, high, _, _ = waiting.pop()
            if owner is None:
                continue
            if isinstance(owner, Named) or owner.op not in BITWISE:
                is_cut = isinstance(owner, Node) and owner.op in ARITHMETIC
                width = len(owner.word if isinstance(owner, Named) else owner.bits)
                low, high = 0, high if is_cut else width
            old = self.spans.get(owner)
            span = (min(low, old[0]), max(high, old[1])) if old else (low, high)
            if span == old:
                continue
            self.spans[owner] = span
            reads = list(self._reads(owner))
            if isinstance(owner, Node) and owner.op == "read" and owner.detail not in self.spans:
                self.spans[owner.detail] = 0, 0
                reads += self._reads(owner.detail)
            waiting += [piece for each in reads for piece in self.pieces(*each)]

    def _every_word(self) -> Iterator[tuple[Word, Named | None]]:
        yield from self._given()
        for owner in self.spans:
            yield from self._reads(owner)

    def is_inline(self, node: Node) -> bool:
        """An operation that is read whole has no wire if it is read once, or is all but a name."""
        if node.op in SOURCES or any(use[1:3] != self.spans[node] for use in self.uses[node]):
            return False
        return len(self.uses[node]) == 1 or (self._size(node) <= 2 and node.op != "?")

    def _size(self, node: Node) -> float:
        inner = (p.owner for word in self.operands(node) for p in self.pieces(word))
        own = 0 if node.op == "~" else 1 if len(node.bits) == 1 else 3
        return own + sum(
            0.5 if isinstance(each, Named | None) or each.op in SOURCES else 3 * (each.op != "~")
            for each in inner
        )

    def unread(self, owner: Node | Named, low: int, high: int) -> Iterator[tuple[int, int]]:
        """The runs of bits between those two that nothing reads."""
        read = 0
        for use in self.uses.get(owner, ()):
            read |= (1 << use.high) - (1 << use.low)
        runs = unread_runs((read & (1 << high) - 1) >> low, high - low)
        return ((low + start, low + stop) for start, stop in runs)


def _rank(each: Named) -> tuple[int, ...]:
    """Of the names for some bits, the first is taken. Those of a memory's ports say the least."""
    nets = len(set(each.word) - {0, 1})
    return "__" in each.name, each.is_field, -nets, len(each.word), not each.direction


def _words_of(port: Port) -> list[Word]:
    return [port.address, (port.enable,), port.data, (port.clock or 0,)]


def _words_in(statements: Statements) -> Iterator[Word]:
    for each in statements:
        if isinstance(each, Branch):
            for condition, body in each.arms:
                yield (condition,)
                yield from _words_in(body)
        else:
            yield each.value
