"""Every stored weight against the model's, since a dead unit's weights show in no sum."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from shiftpair_hw.blocks.store import LONGEST_LATENCY
from shiftpair_hw.logic import shape_for
from shiftpair_hw.templates import templates_of
from shiftpair_sim.simulators.icarus import run_plain
from shiftpair_sim.simulators.tools import BuildError
from shiftpair_sim.stored_weights import image_words
from shiftpair_sim.subject import Subject


def stored_rows(subject: Subject) -> list[int]:
    """The rows of a folded core's weight image or, in Icarus, of its ROM."""
    core = subject.manifest
    if subject.image:
        return image_words(subject.image, 0, core.weight_rows, core.weight_row_bits)
    bench = templates_of(__package__).get_template("read_back.v.j2")
    address_bits = shape_for([core.weight_rows - 1]).width
    with TemporaryDirectory(prefix="shiftpair-") as scratch:
        source = Path(scratch, "read_back.v")
        source.write_text(
            bench.render(core=core, address_bits=address_bits, cycles=LONGEST_LATENCY)
        )
        said = run_plain([source, *subject.sources], "read_back", Path(scratch))
    rows = re.findall(r"^row ([0-9a-f]+)$", said, re.MULTILINE)
    if len(rows) != core.weight_rows:
        raise BuildError(f"Only {len(rows):,} of {core.weight_rows:,} rows of weights are defined.")
    return [int(row, 16) for row in rows]
