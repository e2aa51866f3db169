"""An iCE40's block RAM is dead for 3 us after configuration: 825 cycles of its fastest clock."""

import re

import pytest

from shiftpair.hand_over.files import hand_over_files
from shiftpair_sim.runs import run_cocotb
from shiftpair_sim.simulators.icarus import run_plain
from shiftpair_sim.stimulus.scenarios import REAL, RESET
from tests.support.files import dut_in
from tests.support.models import random_model

AWAKE = "$time >= 8250"  # the plain bench's cycle is 10


def on_sleeping_ram(dut):
    """The plain bench's verdict, when every memory at first reads as 0 and takes no write."""
    verilog = dut.sources[0].read_text()
    verilog, reads = re.subn(r"<= (\w+\[\w+\]);", rf"<= {AWAKE} ? \1 : 0;", verilog)
    verilog, writes = re.subn(r"\b([a-z]\w*\[[a-z]\w*\] <= )", rf"if ({AWAKE}) \1", verilog)
    assert reads > writes > 0
    dut.sources[0].write_text(verilog)
    for name, text in hand_over_files(dut, 48).items():
        (dut.rtl / name).write_text(text.replace("$fatal(1)", "$finish"))
    return run_plain(["c_tb.v", "c.v"], "c_tb", dut.rtl).splitlines()[-1][:4]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "loadable", "verdict"),
    [("hx8k", False, "PASS"), ("up5k", True, "PASS"), ("ecp5-25f", False, "FAIL")],
)
def test_only_a_core_for_an_ice40_waits_for_its_ram(tmp_path, device, loadable, verdict):
    options = {"name": "c", "lanes": 2, "device": device, "loadable": loadable}
    dut = dut_in(tmp_path, random_model(inputs=6, hidden=[3]), samples=3, **options)
    waits = verdict == "PASS"
    assert ("power_up_count" in dut.sources[0].read_text()) == waits
    assert ("no beat for 1024 cycles" in (tmp_path / "datasheet.md").read_text()) == waits
    assert on_sleeping_ram(dut) == verdict


@pytest.mark.slow
def test_the_wait_is_no_hang_and_adds_no_latency(tmp_path):
    options = {"samples": 3, "lanes": 2, "device": "up5k", "aresetn": True}
    found = run_cocotb([dut_in(tmp_path, random_model(), **options)], [REAL, RESET])
    assert found.passed, (found.first_faulty, found.errors)
