"""The estimate, and the choice of a core for a device. Synthesis itself is in test_acceptance."""

import re

import numpy as np
import pytest

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.shift_pairs import best_codebook
from shiftpair_hw.core import Memory
from shiftpair_hw.devices.catalogue import DEVICES
from shiftpair_hw.devices.estimate import block_rams
from shiftpair_hw.folded.fitting import best_that_fits
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import generate
from tests.support.models import random_model

UP5K = DEVICES["up5k"]
DIGITS = {"inputs": 640, "hidden": [64], "sizes": [4] * 64}


@pytest.mark.parametrize(("code_bits", "products"), [(None, 8), (4, 16)])
def test_costas_shape_goes_into_the_up5ks_large_ram_at_its_full_width(code_bits, products):
    found = best_that_fits(random_model(**DIGITS, code_bits=code_bits), UP5K)
    assert found.lanes * found.inputs_per_cycle >= products
    assert (found.large_weight_bits * found.inputs_per_cycle, found.large_rams) == (64, 4)
    assert found.loadable


def test_a_larger_part_gets_more_lanes_and_a_small_model_a_rom():
    model = random_model(**DIGITS)
    small, large = (best_that_fits(model, DEVICES[name]) for name in ("ecp5-25f", "ecp5-85f"))
    assert small.lanes * small.inputs_per_cycle < large.lanes * large.inputs_per_cycle
    assert small.cycles > large.cycles
    assert not best_that_fits(random_model(), UP5K).loadable


@pytest.mark.parametrize(
    ("device", "options", "cause"),
    [
        ("hx8k", {}, r"block RAMs, and the hx8k has 32.*--weight-bits 4.*such as the up5k"),
        ("up5k", {"loadable": False}, "block RAMs.*--loadable"),
        ("ecp5-25f", {"lanes": 256}, "on 256 lanes.*verilog DIR --device ecp5-25f"),
    ],
)
def test_a_refusal_names_what_ran_out_and_what_would_help(device, options, cause):
    with pytest.raises(InputError, match=cause):
        generate(random_model(**DIGITS), CoreOptions(device=device, **options))


@pytest.mark.parametrize(
    ("hidden", "advised"),
    [(96, ["ecp5-25f"]), (1200, [])],
    ids=["too large for an HX8K", "for all"],
)
def test_only_a_device_that_holds_the_core_is_advised(hidden, advised):
    model = random_model(inputs=640, hidden=[hidden])
    with pytest.raises(InputError, match="block RAMs") as refusal:
        best_that_fits(model, UP5K, lanes=4, loadable=False)
    assert re.findall(r"such as the (\S+)", str(refusal.value)) == advised
    assert "--refit" not in str(refusal.value)


def test_the_large_ram_is_asked_for_and_starts_blank():
    options = CoreOptions(device="up5k", lanes=4, loadable=True)
    verilog = generate(random_model(), options)["shiftpair_core.v"].decode()
    weights = verilog[verilog.index("module shiftpair_core__weights") :].split("endmodule")[0]
    assert 'ram_style = "huge"' in weights
    assert "initial" not in weights


def test_block_rams_are_counted_by_their_best_shape():
    counts = [
        block_rams(Memory(*size, True), UP5K) for size in ((256, 16), (257, 16), (2048, 3), (2, 9))
    ]
    assert counts == [1, 2, 2, 0]


@pytest.mark.parametrize("bits", [2, 4, 6])
def test_a_small_codebook_has_a_zero_and_beats_equal_steps(rng, bits):
    weights = rng.laplace(size=(90, 40))
    book = best_codebook(weights, bits)
    step = np.abs(weights).max() / (2 ** (bits - 1) - 0.5)
    assert (book.code_bits, 0 in book.values) == (bits, True)
    assert (book.round(weights) - weights).std() < (np.rint(weights / step) * step - weights).std()
