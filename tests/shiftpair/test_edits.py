"""What the user has edited is neither lost nor taken on trust."""

import json
import shutil

import pytest

import shiftpair
from tests.support.files import contents

SMALL = {"target": "strain", "hidden": 4, "epochs": 40, "name": "reader", "lanes": 2}


def append_to(path):
    path.write_bytes(path.read_bytes() + b"// mine\n")


def no_work(task, done, total):
    raise AssertionError(f"{task} began")


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("rtl/reader.v", lambda p, _, **k: shiftpair.verilog(p, name="reader", **k)),
        ("rtl/datasheet.md", lambda p, _, **k: shiftpair.verilog(p, name="other", **k)),
        ("weights.csv", lambda p, _, **k: shiftpair.update(p, until="export", **k)),
        (
            "rtl/reader.h",
            lambda p, t, **k: shiftpair.build("ordinal", t, p, until="verilog", **SMALL, **k),
        ),
    ],
)
def test_an_edit_stops_a_step_before_its_work_unless_it_is_forced(small, small_table, name, step):
    append_to(small / name)
    before = contents(small)
    with pytest.raises(shiftpair.InputError, match=f"{name} has been edited.*--force"):
        step(small, small_table, progress=no_work)
    assert contents(small) == before
    step(small, small_table, force=True)
    assert b"// mine" not in (small / name).read_bytes()
    append_to(small / name)
    with pytest.raises(shiftpair.InputError, match="has been edited"):
        step(small, small_table)


def test_a_refit_keeps_an_edit(small):
    append_to(small / "rtl/reader.v")
    with pytest.raises(shiftpair.InputError, match=r"reader\.v has been edited"):
        shiftpair.synth(small, device="up5k", refit=True, progress=no_work)


def test_a_file_in_the_way_of_a_later_step_is_found_before_training(small_table, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(shiftpair.InputError, match=r"report\.html is in the way"):
        shiftpair.build("ordinal", small_table, tmp_path, force=True, progress=no_work, **SMALL)


def test_only_unedited_predictions_are_replaced(small, small_table, tmp_path):
    output, before = tmp_path / "p.csv", contents(small)
    shiftpair.predict(small, small_table, output)
    assert contents(small) == before
    other = shutil.copytree(small, tmp_path / "other")
    shiftpair.export(small, variance=False)
    for project, header in ((small, "prediction,mean,out_"), (other, "prediction,mean,variance")):
        shiftpair.predict(project, small_table, output)
        assert output.read_text().startswith(header)
    append_to(output)
    with pytest.raises(shiftpair.InputError, match=r"p\.csv has been edited.*--force"):
        shiftpair.predict(small, small_table, output, progress=no_work)
    shiftpair.predict(small, small_table, output, force=True)
    assert len(output.read_text().splitlines()) == 61
    with pytest.raises(shiftpair.InputError, match="has been edited"):
        shiftpair.predict(small, small_table, output, progress=lambda *_: append_to(output))
    with pytest.raises(shiftpair.InputError, match="the data itself"):
        shiftpair.predict(small, small_table, small_table, force=True)


def rule_with_knots(manifest):
    return next(rule for rule in manifest["sample"]["columns"] if "knots" in rule)


@pytest.mark.parametrize(
    ("part", "key", "change", "said"),
    [
        (lambda m: rule_with_knots(m)["knots"], 0, lambda old: old - 1, "knots[0] is"),
        (lambda m: m["sample"], "columns", lambda old: old[::-1], "sample.columns[0]"),
        (lambda m: m["sample"], "signed", lambda old: not old, "sample.signed is False"),
        (lambda m: m["result"]["quantities"][0], "scale", lambda old: 2 * old, "[0].scale is"),
        (lambda m: m["result"], "labels", lambda old: ["a", "b"], "result.labels is"),
        (lambda m: m["result"]["fields"][0], "fraction_bits", lambda old: old + 1, "fraction_bits"),
        (lambda m: m["result"]["fields"][0], "signed", lambda old: not old, "[mean].signed is"),
        (lambda m: m["result"]["fields"][1], "name", lambda old: "grade", "'grade'"),
    ],
)
def test_a_manifest_that_is_not_the_models_fails(cli, small, part, key, change, said):
    manifest = json.loads((small / "rtl/manifest.json").read_text())
    part(manifest)[key] = change(part(manifest)[key])
    (small / "rtl/manifest.json").write_text(json.dumps(manifest))
    assert said in " ".join(cli("verify", small, "--sim", "icarus", status=1).split())
    assert not json.loads((small / "verify/result.json").read_text())["passed"]


@pytest.mark.slow
def test_a_header_with_a_changed_knot_fails_and_one_with_a_comment_passes(cli, small):
    header = small / "rtl/reader.h"
    append_to(header)
    assert shiftpair.verify(small, sim="icarus", samples=1)["edited"] == ["rtl/reader.h"]
    header.write_text(header.read_text().replace("knots[] = {", "knots[] = {-1 + ", 1))
    assert shiftpair.report(small)["verify"] is None
    assert "'reader_encode'" in cli("verify", small, "--sim", "icarus", status=1)
    assert not shiftpair.report(small)["verify"]["passed"]
