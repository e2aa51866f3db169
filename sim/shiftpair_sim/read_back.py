"""Every stored weight against the model's, since a dead unit's weights show in no sum."""

import re

from shiftpair_golden.machine import scratch_folder
from shiftpair_hw.templates import templates_of
from shiftpair_sim.dut import Dut
from shiftpair_sim.simulators.icarus import run_plain
from shiftpair_sim.simulators.time_limits import HEARTBEAT
from shiftpair_sim.simulators.tools import BuildError
from shiftpair_sim.stored_weights import image_rows

_WAIT_CYCLES = 8  # the longest --store-latency


def stored_rows(dut: Dut) -> list[int]:
    """The rows of a folded core's weight image or, in Icarus, of its ROM."""
    core = dut.manifest
    if dut.image:
        return image_rows(dut)
    bench = templates_of(__package__).get_template("read_back.v.j2")
    address_bits = max(1, (core.weight_rows - 1).bit_length())
    text = bench.render(
        core=core, address_bits=address_bits, cycles=_WAIT_CYCLES, heartbeat=HEARTBEAT
    )
    with scratch_folder() as folder:
        (folder / "read_back.v").write_text(text)
        copies = [path.relative_to(folder) for path in dut.copy_sources(folder / "rtl")]
        output = run_plain(["read_back.v", *copies], "read_back", folder, heartbeat=True)
    rows = re.findall(r"^row ([0-9a-f]+)$", output, re.MULTILINE)
    if len(rows) != core.weight_rows:
        raise BuildError(f"Only {len(rows):,} of {core.weight_rows:,} rows of weights are defined.")
    return [int(row, 16) for row in rows]
