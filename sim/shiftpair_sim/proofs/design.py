"""The Verilog under proof, as Yosys reads it: modules, their ports, memories and clocks."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from shiftpair_golden.errors import ToolError
from shiftpair_hw.devices.tools import run_tool
from shiftpair_sim.simulators.tools import BuildError, first_lines

READ = "read_slang -D FORMAL --threads 1 --unroll-limit 100000"
_STATE = re.compile(r"\$(.*(ff|latch).*|sr|mem.*)")


class Port(NamedTuple):
    is_input: bool
    bits: int


class Net(NamedTuple):
    """Two nets that share a wire have the same number among their `bits`."""

    bits: Sequence[int | str]
    signed: bool


class Memory(NamedTuple):
    """`contents` is binary text, with the highest bit of the last word first."""

    size: int
    bits: int
    contents: str

    def words(self) -> list[int]:
        ends = range(len(self.contents), 0, -self.bits)
        return [int(self.contents[end - self.bits : end], 2) for end in ends]


@dataclass(frozen=True)
class Module:
    """One instance, at `path` below the top. `faults` name what is off its clock or its reset."""

    name: str
    path: str
    ports: Mapping[str, Port]
    nets: Mapping[str, Net]
    memories: Mapping[str, Memory]
    children: Mapping[str, Module]
    faults: Sequence[str]

    def __getitem__(self, instance: str) -> Module:
        return self.children[instance]

    def walk(self) -> Iterator[Module]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def delay_of(self, net: str) -> int:
        """A guess, from their names, at the registers before `net`. A wrong one fails a proof."""
        return 1 + sum(name.startswith(f"{net}_early") for name in self.nets)


def run_yosys(name: str, script: str, folder: Path, seconds: float | None = None) -> None:
    """Raises `BuildError` if the Verilog does not compile, and `ToolError` for any other stop."""
    (folder / f"{name}.ys").write_text(script)
    try:
        run_tool("yosys", ["-q", "-l", f"{name}.log", f"{name}.ys"], folder, seconds)
    except ToolError:
        # Yosys can end before its last words reach the terminal, so they are taken from its log.
        log = folder / f"{name}.log"
        said = log.read_text(errors="replace") if log.exists() else ""
        if "Design elaboration failed" not in said:
            raise
        errors = "\n".join(re.findall(r"^.*(?:ERROR|error):.*", said, re.MULTILINE))
        raise BuildError(first_lines(errors)) from None


def read_design(sources: Sequence[str], top: str, folder: Path) -> Module:
    """`folder` holds the `sources`, and is scratch space."""
    script = f"""{READ} --keep-hierarchy {" ".join(sources)} --top {top}
        setattr -set keep 1 w:*_early*; memory_collect; opt_clean; write_json design.json"""
    run_yosys("design", script, folder)
    return _module(json.loads((folder / "design.json").read_text())["modules"], top, "")


def nets_of(module: Mapping[str, Any]) -> dict[str, Net]:
    """Of a module in Yosys's JSON."""
    nets = module["netnames"].items()
    return {name: Net(net["bits"], bool(net.get("signed"))) for name, net in nets}


def _module(modules: Mapping[str, Any], kind: str, path: str) -> Module:
    found, memories, children, faults = modules[kind], {}, {}, []
    own = {name: port["bits"] for name, port in found["ports"].items()}
    for name, cell in found["cells"].items():
        place, wired, given = f"{path}.{name}".lstrip("."), cell["connections"], cell["parameters"]
        if cell["type"] in modules:
            children[name] = _module(modules, cell["type"], place)
            # The top module makes its engine's reset, and the proofs of the whole core check that.
            shared = {"clk"} if path in ("", "stream") else {"clk", "rst"}
            right = all(wired.get(port) == own[port] for port in shared & {*children[name].ports})
        elif cell["type"] == "$mem_v2":
            memories[name] = Memory(int(given["SIZE"], 2), int(given["WIDTH"], 2), given["INIT"])
            rising = "0" not in given["WR_CLK_POLARITY"] + given["WR_CLK_ENABLE"]
            right = not wired["WR_CLK"] or (rising and {*wired["WR_CLK"]} == {*own["clk"]})
        elif cell["type"] in ("$dff", "$dffe"):
            right = wired["CLK"] == own["clk"] and int(given["CLK_POLARITY"], 2) == 1
        else:
            right = not _STATE.fullmatch(cell["type"])
        faults += [] if right else [place.replace("$driver$", "")]
    ports = {
        name: Port(port["direction"] == "input", len(port["bits"]))
        for name, port in found["ports"].items()
    }
    return Module(kind.partition("$")[0], path, ports, nets_of(found), memories, children, faults)
