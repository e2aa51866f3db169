import re
import struct

import numpy as np

from shiftpair.transaction import LOCK
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import files_of, generate
from shiftpair_sim.dut import Dut
from tests.support.models import random_inputs


def contents(folder):
    """Every file but the locks, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LOCK)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def idx_bytes(array, type_code=0x08):
    header = struct.pack(f">HBB{array.ndim}I", 0, type_code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def grey(digits):
    """Rasters as grey images with a margin, as a user's file would hold them."""
    return np.pad(digits.rasters, ((0, 0), (2, 3), (4, 1))).astype(np.uint8) * 255


def dut_in(folder, model, samples=30, *, large_maps=False, map_spill=0, **options):
    """`options` are those of `CoreOptions`, in which only a device leads to `large_maps`."""
    folder.mkdir(parents=True, exist_ok=True)
    chosen = CoreOptions(**options)
    if large_maps:
        given = chosen.model_dump(include={"bus_bits", "store_latency", "loadable"}) | chosen.widths
        core = FoldedCore(model, large_maps=True, map_spill=map_spill, **given)
        files = files_of(model, core, chosen)
    else:
        files = generate(model, chosen)
    for name, text in files.items():
        (folder / name).write_bytes(text)
    return Dut.of(folder, model, random_inputs(model.input.sent, np.random.default_rng(1), samples))


def edit(dut, module, pattern, replacement):
    """Replace the first match within one module."""
    text = dut.sources[0].read_text()
    start = text.index(f"module {module}(")
    stop = text.index("endmodule", start)
    body, count = re.subn(pattern, replacement, text[start:stop], count=1)
    assert count == 1, text[start:stop]
    dut.sources[0].write_text(text[:start] + body + text[stop:])


def flip(mask):
    return lambda match: f"{match[1]}{int(match[2], 16) ^ mask:x}"
