"""A host in plain Verilog, which plays a program from a file."""

from collections.abc import Sequence

from shiftpair_hw.templates import templates_of
from shiftpair_sim.bus.program import Access, Verb, patience
from shiftpair_sim.dut import Dut


def bench_text(dut: Dut, file: str, accesses: int, heartbeat: str | None = None) -> str:
    """The module `NAME_tb`. With a `heartbeat`, it is given its clock."""
    template = templates_of("shiftpair_sim").get_template("bus_bench.v.j2")
    given = {"file": file, "accesses": accesses, "heartbeat": heartbeat}
    return template.render(core=dut.manifest, Verb=Verb, patience=patience(dut), **given)


def program_lines(accesses: Sequence[Access]) -> list[str]:
    return [f"{a.verb:x}_{a.offset:02x}_{a.word:08x}_{a.mask:08x}\n" for a in accesses]
