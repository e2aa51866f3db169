"""Faults in the generator's Python, planted in a copy of it."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import shiftpair_hw
from shiftpair_sim.dut import Dut

_PACKAGE = Path(shiftpair_hw.__file__).parent
_GENERATE = """
import pathlib, pickle, sys
from tests.support.files import dut_in
from shiftpair_hw.netlist import nets
nets.KEPT = ""  # logic that a fault leaves unread stays, so that a proof meets the fault itself
model, options = pickle.load(sys.stdin.buffer)
dut_in(pathlib.Path.cwd(), model, samples=1, **options)
"""


def place_of(code, package=_PACKAGE):
    """The one file that has `code`, and its match there. Line breaks and indents may differ."""
    pattern = re.compile(r"\s*".join(map(re.escape, code.split())))
    texts = {path: path.read_text() for path in package.rglob("*.py")}
    found = [(path, match) for path, text in texts.items() for match in pattern.finditer(text)]
    assert len(found) == 1, f"the generator has {code!r} {len(found)} times: plant the fault anew"
    return found[0]


def faulty_core(design, code, faulty_code, folder):
    """The core that the generator writes once `faulty_code` has taken the place of `code`."""
    package, rtl = folder / "shiftpair_hw", folder / "rtl"
    shutil.copytree(_PACKAGE, package)
    path, match = place_of(code, package)
    path.write_text(match.string[: match.start()] + faulty_code + match.string[match.end() :])
    rtl.mkdir()
    subprocess.run(
        [sys.executable, "-c", _GENERATE],
        input=pickle.dumps((design.model, design.options)),
        cwd=rtl,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])},
        check=True,
    )
    return Dut.of(rtl, design.model, np.zeros((1, design.model.input.size), int))
