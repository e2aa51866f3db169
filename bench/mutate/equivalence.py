"""Whether a fault provably changes nothing at the core's ports, by ABC's sequential checker."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bench.mutate.planting import FAULT_BITS, NETLIST, Fault, planted
from shiftpair_hw.devices.tools import run_tool
from shiftpair_hw.output.manifest import Manifest

_SECONDS = 45
_MOST_ROM_BITS = 1 << 17
_GATE = "module gate(input a, output y); assign y = ~a; endmodule"


def write_miter(faults: Sequence[Fault], core: Manifest, folder: Path) -> None:
    """The core beside its faulty twin. Both must treat their large memories alike."""
    top, is_large = core.name, core.weight_rows * core.weight_row_bits > _MOST_ROM_BITS
    script = f"""
        read_rtlil {NETLIST}
        setattr -unset keep
        copy {top} gold
        add -input fault {FAULT_BITS} gold
        {planted(faults)}
        expose -evert r:WR_PORTS>0 r:SIZE>16 %i {"r:MEMID=*weights*" * is_large}
        memory_map
        miter -equiv -flatten gold {top} miter
        hierarchy -top miter
        setundef -zero -undriven -init
        techmap; dffunmap; aigmap; opt_clean
        write_aiger -zinit -symbols miter.aig
    """
    (folder / "miter.ys").write_text(script)
    run_tool("yosys", ["-q", "miter.ys"], folder)


def is_equivalent(number: int, folder: Path) -> bool:
    """Of the fault with this number in the miter, from 1: for all time, from power-up."""
    chosen = "; ".join(f"cof in_fault[{bit}] {number >> bit & 1}" for bit in range(FAULT_BITS))
    # Yosys reaches ABC only to map gates, so it is given one, and gets it back.
    script = f"""
        &get -n
        read_aiger miter.aig; logic; {chosen}; strash
        scleanup; lcorr; dprove -r -j -k -F 8
        write_status status{number}
        &put
    """
    (folder / "gate.v").write_text(_GATE)
    (folder / f"prove{number}.abc").write_text(script)
    with suppress(subprocess.TimeoutExpired):
        commands = f"read_verilog gate.v; techmap; abc -script ./prove{number}.abc"
        run_tool("yosys", ["-q", "-p", commands], folder, _SECONDS)
    status = folder / f"status{number}"
    return status.exists() and status.read_text().startswith("snl_UNSAT")
