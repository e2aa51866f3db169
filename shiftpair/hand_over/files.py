"""The hand-over files. Only the bench's vectors need more than the manifest."""

import re

from shiftpair.hand_over.vectors import bench_vectors, bus_vectors
from shiftpair_hw.output.manifest import Manifest
from shiftpair_hw.templates import templates_of
from shiftpair_sim.bus.plain_bench import bench_text
from shiftpair_sim.dut import Dut

_CONSTRAINTS = {
    "sdc": "create_clock -name clk -period {period:.3f} [get_ports clk]",
    "xdc": "create_clock -name clk -period {period:.3f} [get_ports clk]",
    "pcf": "set_frequency clk {mhz:g}",
    "lpf": 'FREQUENCY PORT "clk" {mhz:g} MHZ;',
}
_CONSTRAINTS_NOTE = "# {name} at {mhz:g} MHz. In a larger design, name its clock in place of clk.\n"


def hand_over_names(core: str, bus: str) -> list[str]:
    """The files that every core of this name gets, on that bus."""
    vectors = ("samples", "results") if bus == "axi-stream" else ("accesses",)
    endings = [".h", ".core", "_tb.v", *(f"_{name}.hex" for name in vectors)]
    return [core + ending for ending in (*endings, *(f".{each}" for each in _CONSTRAINTS))]


def c_header(core: Manifest) -> str:
    templates = templates_of(__package__, c_string=_c_string)
    return templates.get_template("header.h.j2").render(core=core)


def _c_string(text: str) -> str:
    """A literal of the UTF-8 bytes, which no source encoding, trigraph or comment can change."""
    # Three octal digits end an escape. A hexadecimal one would swallow the letters after it.
    escaped = re.sub(
        rb"[^\w .,:;=+()<>%-]",
        lambda byte: b"\\%03o" % byte[0][0],
        text.encode("utf-8", "surrogateescape"),
    )
    return f'"{escaped.decode()}"'


def hand_over_files(dut: Dut, clock_mhz: float) -> dict[str, str]:
    """The FuseSoC core, the C header, the bench, its vectors and the constraints, by file name."""
    core, templates = dut.manifest, templates_of(__package__)
    vectors = bus_vectors(dut) if core.bus else bench_vectors(dut)
    files = {
        f"{core.name}.core": templates.get_template("fusesoc.core.j2").render(
            core=core, vectors=vectors
        )
    }
    if accesses := vectors.get("accesses"):
        files[f"{core.name}_tb.v"] = bench_text(dut, accesses.file, len(accesses.lines))
    else:
        files[f"{core.name}_tb.v"] = templates.get_template("bench.v.j2").render(
            core=core, vectors=vectors
        )
    files[f"{core.name}.h"] = c_header(core)
    files |= {stream.file: stream.text for stream in vectors.values()}
    # Rounded down to a picosecond, so that the period never asks for less than the clock.
    clock = {"name": core.name, "mhz": clock_mhz, "period": 1e6 // clock_mhz / 1e3}
    return files | {
        f"{core.name}.{suffix}": f"{_CONSTRAINTS_NOTE}{line}\n".format(**clock)
        for suffix, line in _CONSTRAINTS.items()
    }
