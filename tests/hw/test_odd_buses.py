"""Inputs of two bytes, on a bus of an odd number of them."""

from dataclasses import replace

import numpy as np
import pytest

from shiftpair_sim.runs import run_cocotb
from shiftpair_sim.stimulus.scenarios import REAL
from tests.support.files import dut_in
from tests.support.models import random_model


@pytest.mark.slow
def test_an_input_may_lie_across_two_beats(tmp_path):
    duts = [
        dut_in(
            tmp_path / f"c{bus}_{size}",
            random_model(inputs=size, bits=bits, signed=True, hidden=[], sizes=[2]),
            samples=6,
            name=f"c{bus}_{size}",
            bus_bits=bus,
        )
        for bus, size, bits in [(8, 1, 16), (8, 3, 9), (24, 4, 12), (24, 6, 16)]
    ]
    assert [each.manifest.sample.frame_bytes for each in duts] == [2, 6, 9, 12]
    found = run_cocotb(duts, [REAL, "wrong_lengths", "source_stalls"])
    assert found.passed, (found.first_faulty, found.errors)

    full = [replace(each, inputs=np.ones_like(each.inputs)) for each in duts]
    found = run_cocotb(full, [REAL])
    assert found.passed, (found.first_faulty, found.errors)
