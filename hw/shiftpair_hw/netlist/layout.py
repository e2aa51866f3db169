"""How Verilog is spelt and laid out."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files

AS_VERILOG = object()
"""The platform for which a component with a `verilog_module` of its own need not elaborate."""
WIDTH = 100
_WAIVER = "// verilator lint_{} DECLFILENAME"


@cache
def keywords() -> frozenset[str]:
    return frozenset((files(__package__) / "keywords.txt").read_text().split())


def declared(width: int, signed: bool = False) -> str:
    return f"{'signed ' * signed}{f'[{width - 1}:0] ' * (width > 1 or signed)}"


def sliced(name: str, low: int, high: int, width: int) -> str:
    if high - low == width:
        return name
    return f"{name}[{low}]" if high - low == 1 else f"{name}[{high - 1}:{low}]"


def number(value: int, width: int) -> str:
    if width == 1:
        return f"1'b{value}"
    return f"{width}'d{value}" if value < 1 << 12 else f"{width}'h{value:x}"


def unread_runs(read: int, width: int) -> Iterator[tuple[int, int]]:
    """The runs of zeros in the mask `read`."""
    return (run.span() for run in re.finditer("0+", f"{read:0{width}b}"[::-1]))


def unused(parts: Sequence[str]) -> list[str]:
    comment = "// Read by nothing: spare bits, those that only make a carry, and probes."
    return [comment, f"wire unused = &{{1'b0, {', '.join(parts)}}};"] if parts else []


def wrapped(lines: Iterable[str]) -> Iterator[str]:
    """Long lines are broken at spaces."""
    for line in lines:
        if len(line) > WIDTH - 2:
            start = len(line) - len(line.lstrip())
            margin = " " * (4 + start)
            first = re.compile(rf".{{,{WIDTH - 2}}}(?<=\S)(?= )|\s*\S+").match(line)
            assert first
            yield first[0]
            rest = re.compile(rf"\S.{{,{WIDTH - 7 - start}}}(?= |$)|\S+")
            yield from (margin + each for each in rest.findall(line, first.end()))
        else:
            yield line


def module_text(
    name: str, ports: Iterable[str], sections: Iterable[Sequence[str]], *, is_top: bool = False
) -> str:
    opening = f"module {name}("
    if not is_top:
        # A core is one file, so only its top module can have that file's name.
        opening = f"{_WAIVER.format('off')}\n{opening}  {_WAIVER.format('on')}"
    body = "\n\n".join("\n".join(lines) for lines in sections if lines)
    listed = textwrap.indent("\n".join(ports), "  ")
    return f"{opening}\n{listed}\n);\n{textwrap.indent(body, '  ')}\nendmodule\n"
