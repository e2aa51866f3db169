"""Two models that were trained apart, on one netlist."""

import shutil

import numpy as np
import pytest

import shiftpair
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support.files import grey, idx_bytes
from tests.support.tables import pumps

TABLE = {"target": "wear", "ignore": "strain", "epochs": 10}
FIRST = {
    "ordinal": (
        "ordinal",
        "csv",
        TABLE | {"levels": "low,medium,high", "hidden": 6, "weight_bits": 4},
    ),
    "mixture": ("mixture", "csv", TABLE | {"components": 7, "rule": "features", "weight_bits": 5}),
    "kl": ("kl", "images.idx", {"epochs": 90, "hidden": 16, "weight_bits": 3}),
    "digit reader": ("mixture", "images.idx", {"epochs": 2, "components": 12, "weight_bits": 4}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FIRST)
def test_a_retrained_model_needs_no_new_verilog(tmp_path, mnist, name):
    for seed in range(2):
        digits = mnist.train[300 * seed :][:300]
        pumps(200, seed).to_csv(tmp_path / f"{seed}-csv")
        (tmp_path / f"{seed}-images.idx").write_bytes(idx_bytes(grey(digits)))
        (tmp_path / f"{seed}-labels.idx").write_bytes(idx_bytes(digits.labels.astype(np.uint8)))
    (kind, data, options), a, b = FIRST[name], tmp_path / "a", tmp_path / "b"
    core = {"lanes": 2, "name": "mine", "loadable": True}
    shiftpair.build(kind, tmp_path / f"0-{data}", a, until="verilog", **core, **options)
    shiftpair.build(
        kind, tmp_path / f"1-{data}", b, until="verilog", like=a, seed=1, epochs=options["epochs"]
    )
    assert (a / "rtl/mine.v").read_bytes() == (b / "rtl/mine.v").read_bytes()
    first, second = (IntegerModel.load(each / "model.npz") for each in (a, b))
    assert first.input == second.input
    assert (first.layers[0].weight_codes != second.layers[0].weight_codes).mean() > 0.3
    assert second.layers[0].codebook.code_bits == options["weight_bits"]
    if name == "ordinal":
        assert shiftpair.verify(b, sim="icarus", samples=5)["passed"]
        shutil.copy(a / "rtl/weights.bin", b / "rtl")
        with pytest.raises(shiftpair.VerificationError):
            shiftpair.verify(b, sim="icarus", samples=5)
        with pytest.raises(shiftpair.InputError, match="--hidden does not apply to --like"):
            shiftpair.train(kind, tmp_path / "1-csv", b, like=a, hidden=9)


def test_a_model_trained_for_area_is_no_pattern(tmp_path):
    data, first = tmp_path / "pumps.csv", tmp_path / "a"
    pumps(60).to_csv(data, index=False)
    options = {"target": "strain", "ignore": "wear", "hidden": 2, "epochs": 1, "area": 5}
    options["accept_poor"] = True
    shiftpair.build("ordinal", data, first, until="verilog", **options)
    with pytest.raises(shiftpair.InputError, match="was trained for area"):
        shiftpair.train("ordinal", data, tmp_path / "b", like=first)
