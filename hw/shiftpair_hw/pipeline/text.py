"""A pipeline's operations as Verilog. Each operand has its operator's width."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from shiftpair_hw.netlist.layout import declared, number, sliced, unread_runs, unused, wrapped
from shiftpair_hw.pipeline.operations import Logic, Staged, Term, flat_list

_INFIX = frozenset(["+", "-", "&", "|", "^"])


def pipeline_text(given: Sequence[Staged], result: Staged, advance: str) -> list[list[str]]:
    """The sections of a module's body. `given` and `result` are its ports."""
    return _Writer(flat_list([*given, result])).sections(advance)


class _Writer:
    def __init__(self, operations: Sequence[Staged]) -> None:
        self._operations, self._names, taken = operations, {}, Counter[str]()
        for each in operations:
            taken[name := each.net] += 1
            self._names[each] = name if taken[name] == 1 else f"{name}_{taken[name]}"
        self._read = dict.fromkeys(operations, 0)  # a mask of each one's bits
        self._tables: dict[tuple[int, int], str] = {}
        self._serves = ""

    def sections(self, advance: str) -> list[list[str]]:
        """It goes backwards, so that what nothing reads is never written."""
        result = self._operations[-1]
        self._read[result] = (1 << result.width) - 1
        nets: list[str] = []
        steps: list[tuple[int, str]] = []
        spare: list[str] = []
        for each in reversed(self._operations):
            name, read, width = self._names[each], self._read[each], each.width
            if (read or each.logic is None) and read + 1 != 1 << width:
                spare += [sliced(name, *run, width) for run in unread_runs(read, width)]
            if read and each.logic is not None:
                self._serves, shape = name, declared(width, each.low < 0)
                value = self._text(each.logic, width)
                if each.is_clocked:
                    nets.append(f"reg {shape}{name};")
                    steps.append((each.stage, f"  {name} <= {value};"))
                else:
                    nets.append(
                        f"{'assign ' if each is result else f'wire {shape}'}{name} = {value};"
                    )
        tables = [
            f"localparam {declared(size)}{name} = {size}'h{column:x};"
            for (column, size), name in self._tables.items()
        ]
        steps.reverse()
        stages = groupby(sorted(steps, key=lambda step: step[0]), lambda step: step[0])
        blocks = [
            [
                f"always @(posedge clk) if ({advance}) begin  // Stage {stage}",
                *(x for _, x in own),
                "end",
            ]
            for stage, own in stages
        ]
        return [
            list(wrapped(lines)) for lines in (tables, nets[::-1], *blocks, unused(spare[::-1]))
        ]

    def _text(self, logic: Term, width: int, within: str = "") -> str:
        """Its low `width` bits. As an operand `within` another operator, it may get brackets."""
        if isinstance(logic, int):
            return number(logic % (1 << width), width)
        if isinstance(logic, Staged):
            return self._bits(logic, 0, width, width)
        op, own = logic.op, logic.operands
        if op == "bits":
            return self._bits(own[0], own[1], min(width, own[2] or width), width)
        if op == "join":
            return _side_by_side(list(self._parts(own, width)))
        if op == "entry":
            return self._entry(own[0], own[1], own[2], width)
        if op == "^" and isinstance(own[1], int) and ~own[1] % (1 << width) == 0:
            return f"~{self._text(own[0], width, '~')}"
        if op in _INFIX:
            text = f"{self._text(own[0], width, op)} {op} {self._text(own[1], width, ' ')}"
        elif op == "?":
            then, otherwise = self._text(own[1], width, " "), self._text(own[2], width, op)
            text = f"{self._text(own[0], 1, ' ')} ? {then} : {otherwise}"
        else:
            text = self._flag(logic)
            if width > 1:
                return f"{{{number(0, width - 1)}, {text}}}"
        return f"({text})" if within and (within != op or op == "<") else text

    def _flag(self, logic: Logic) -> str:
        if logic.op == "any":
            return f"|{self._text(*logic.operands)}"
        assert logic.op == "<", "only a scaler shifts by a variable, and it is written by Amaranth"
        *sides, width, is_signed = logic.operands
        return " < ".join(
            self._signed(each, width) if is_signed else self._text(each, width) for each in sides
        )

    def _signed(self, value: Staged | int, width: int) -> str:
        if isinstance(value, int):
            return f"{'-' * (value < 0)}{width}'sd{abs(value)}"
        text = self._text(value, width)
        return text if value.low < 0 and value.width == width else f"$signed({text})"

    def _parts(self, parts: Sequence[tuple[Term, int]], left: int) -> Iterator[str]:
        for part, size in (*parts, (0, left)):
            if size := min(size, left):
                yield self._text(part, size)
            left -= size

    def _bits(self, value: Staged, low: int, count: int, width: int) -> str:
        """`count` bits from `low`, which may lie beyond either end, then zeros up to `width`."""
        name, size = self._names[value], value.width
        if not low and count == width == size:
            self._read[value] = (1 << size) - 1
            return name
        below, start, stop = min(count, max(0, -low)), max(0, low), min(size, low + count)
        parts, signs = [number(0, below)] * (below > 0), count - below - max(0, stop - start)
        if stop > start:
            self._read[value] |= (1 << stop) - (1 << start)
            parts.append(sliced(name, start, stop, size))
        if signs and value.low < 0:
            self._read[value] |= 1 << size - 1
            sign = sliced(name, size - 1, size, size)
            parts.append(f"{{{signs}{{{sign}}}}}" if signs > 1 else sign)
        else:
            count -= signs
        return _side_by_side(parts + [number(0, width - count)] * (width > count))

    def _entry(self, table: Sequence[int], index: Term, index_bits: int, width: int) -> str:
        at, size, parts = self._text(index, index_bits), 1 << index_bits, []
        for bit in range(width):
            column = sum((each >> bit & 1) << row for row, each in enumerate(table))
            if column and column.bit_count() < len(table):
                name = self._tables.setdefault((column, size), f"{self._serves.upper()}_BIT{bit}")
                parts.append(f"{name}[{at}]")
            else:
                parts.append(number(column & 1, 1))
        return _side_by_side(parts)


def _side_by_side(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{{{', '.join(reversed(parts))}}}"
