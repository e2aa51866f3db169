"""Whether a fault provably changes nothing at the core's ports, for all time, by ABC."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bench.mutate.planting import FAULT_BITS, NETLIST, Fault, planted
from shiftpair_hw.devices.tools import run_tool
from shiftpair_hw.output.manifest import Manifest

_SECONDS = 45
_CYCLES = 10
_MOST_ROM_BITS = 1 << 17
_GATE = "module gate(input a, output y); assign y = ~a; endmodule"
_WRITE = "setundef -zero -init; techmap; dffunmap; aigmap; opt_clean; write_aiger -zinit -symbols"


def write_circuits(faults: Sequence[Fault], core: Manifest, folder: Path) -> None:
    """The faulty core alone, and beside the sound one. Large memories count as ports."""
    top, is_large = core.name, core.weight_rows * core.weight_row_bits > _MOST_ROM_BITS
    script = f"""
        read_rtlil {NETLIST}
        setattr -unset keep
        copy {top} gold
        add -input fault {FAULT_BITS} gold
        {planted(faults)}
        expose -evert r:WR_PORTS>0 r:SIZE>16 %i {"r:MEMID=*weights*" * is_large}
        memory_map
        design -save both
        hierarchy -top {top}; {_WRITE} faulty.aig
        design -load both
        miter -equiv -flatten gold {top} miter
        hierarchy -top miter; {_WRITE} miter.aig
    """
    (folder / "circuits.ys").write_text(script)
    (folder / "gate.v").write_text(_GATE)
    run_tool("yosys", ["-q", "circuits.ys"], folder)


def is_equivalent(number: int, folder: Path) -> bool:
    """Of the fault with this number among those of `write_circuits`, from 1."""
    return _dies_out(number, folder) or _never_shows(number, folder)


def _dies_out(number: int, folder: Path) -> bool:
    """From any state, one cycle of the fault changes no port, and soon no register either.

    Then any run with the fault becomes one without it, a cycle at a time from the last.
    """
    later = "; ".join(_fixed(f"fault[{{}}]_{cycle:02}", 0) for cycle in range(1, _CYCLES))
    runs = [
        f"read_aiger faulty.aig; frames -F {_CYCLES}; comb; logic; {later}; "
        f"{_fixed('fault[{}]_00', chosen)}; strash; write_aiger -s run{number}_{chosen}.aig"
        for chosen in (0, number)
    ]
    compare = f"miter run{number}_0.aig run{number}_{number}.aig; iprove"
    return _is_unsatisfiable("\n".join([*runs, compare]), f"dies{number}", folder)


def _never_shows(number: int, folder: Path) -> bool:
    """From power-up, the two cores agree. This may rest on states that are never reached."""
    script = f"read_aiger miter.aig; logic; {_fixed('in_fault[{}]', number)}; strash; "
    script += "scleanup; lcorr; dprove -r -j -k -F 8"
    return _is_unsatisfiable(script, f"shows{number}", folder)


def _fixed(name: str, value: int) -> str:
    return "; ".join(f"cof {name.format(bit)} {value >> bit & 1}" for bit in range(FAULT_BITS))


def _is_unsatisfiable(script: str, name: str, folder: Path) -> bool:
    # Yosys reaches ABC only to map gates, so it is given one, and gets it back.
    (folder / f"{name}.abc").write_text(f"&get -n\n{script}\nwrite_status {name}\n&put\n")
    with suppress(subprocess.TimeoutExpired):
        commands = f"read_verilog gate.v; techmap; abc -script ./{name}.abc"
        run_tool("yosys", ["-q", "-p", commands], folder, _SECONDS)
    return (folder / name).exists() and (folder / name).read_text().startswith("snl_UNSAT")
