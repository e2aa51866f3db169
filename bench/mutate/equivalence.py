"""Whether a fault provably changes nothing at the core's ports, by ABC's sequential checker."""

import subprocess
from contextlib import suppress
from pathlib import Path

from bench.mutate.planting import NETLIST, Fault
from shiftpair_hw.devices.tools import run_tool

_SECONDS = 30
_LARGE = "t:$mem_v2 r:WR_PORTS>0 %i r:MEMID=*weights* %u"
# ABC is reached through the pass that maps gates, so it is given one, and hands it back.
_ABC = """&get -n
read_aiger miter.aig
scleanup; write_aiger s0.aig; lcorr; write_aiger s1.aig; scorr; write_aiger s2.aig
pdr -T 10
write_status status
&put
"""


def is_equivalent(fault: Fault, top: str, folder: Path) -> bool:
    """For all time, from power-up. Both sides must also treat their RAMs and weights alike."""
    script = f"""
        read_rtlil {NETLIST}
        setattr -unset keep
        copy {top} gold
        {fault.command}
        rename {top} faulty
        expose -evert {_LARGE}
        memory_map
        miter -equiv -flatten gold faulty miter
        hierarchy -top miter
        opt_merge; opt_clean
        setundef -zero -undriven -init
        techmap; dffunmap; aigmap; opt_clean
        write_aiger -zinit miter.aig
        design -reset
        read_verilog gate.v; techmap
        abc -script ./equivalence.abc
    """
    (folder / "gate.v").write_text("module gate(input a, output y); assign y = ~a; endmodule")
    (folder / "equivalence.abc").write_text(_ABC)
    (folder / "equivalence.ys").write_text(script)
    status = folder / "status"
    status.unlink(missing_ok=True)
    with suppress(subprocess.TimeoutExpired):
        run_tool("yosys", ["-q", "-l", "equivalence.log", "equivalence.ys"], folder, _SECONDS)
    return status.exists() and status.read_text().startswith("snl_UNSAT")
