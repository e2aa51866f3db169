"""Recordings, from a log to a core."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import shiftpair
from shiftpair import InputError
from shiftpair.project import Project
from shiftpair.steps.verify import OUTPUTS, RtlOutputs
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support.recordings import TONES, log

FILTERED = "filters 4 16/8, conv1d 8 1, conv1d 8 1 add=2, avgpool global"


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


@pytest.mark.slow
def test_a_log_becomes_a_core_whose_windows_everything_agrees_on(tmp_path, cli):
    folder, fresh = tmp_path / "p", log(seed=1)
    logs = [saved(log(), tmp_path / "log.csv"), "--test", saved(fresh, tmp_path / "new.csv")]
    options = ["--window", 48, "--hop", 10, "--layers", FILTERED, "--epochs", 30, "--lanes", 2]
    cli("build", "classifier", *logs, *options, "-o", folder, "--name", "hum", "--until", "verilog")

    cli("predict", folder, tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert found.row.tolist() == list(range(47, len(fresh), 10))
    pure = found[found.row % 200 >= 47]
    assert (pure.prediction == fresh.label[pure.row].to_numpy()).all()
    assert len(pure) == shiftpair.export(folder)["test"]["samples"]

    form = IntegerModel.load(folder / "model.npz").input
    codes = Dataset.load(folder / "vectors.npz")[:1].sent(form)[0]
    values = ", ".join(f"{{{ax}, {az}}}" for ax, az in fresh[["ax", "az"]][:48].to_numpy())
    (tmp_path / "main.c").write_text(
        f'#include <stdio.h>\n#include "hum.h"\ndouble v[HUM_WINDOW][HUM_COLUMNS] = {{{values}}};'
        "int main(void) { hum_code c[HUM_INPUTS];"
        "for (int n = 0; n < HUM_WINDOW; n++) hum_encode(v[n], c + n * HUM_INSTANT_INPUTS);"
        'for (int n = 0; n < HUM_INPUTS; n++) printf("%d ", c[n]); }'
    )
    command = ["cc", "-Wall", "-Wextra", "-Werror", "-I", folder / "rtl", "main.c", "-o", "main"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert list(map(int, subprocess.check_output(tmp_path / "main").split())) == codes.tolist()

    assert "instants were 0.01 apart" in (folder / "rtl/datasheet.md").read_text()
    shiftpair.report(folder)
    chart = (folder / "report.html").read_text().split("A stretch of the test signal")[1]
    chart = chart.split("</svg>")[0]
    assert "&lt;b&gt;loose" in chart
    assert "$\\worn$" in chart


def test_an_anomaly_in_a_window_raises_the_alarm(tmp_path):
    normal = saved(log(runs=20, states=["calm"]).drop(columns="label"), tmp_path / "normal.csv")
    test = log(seed=1).assign(label=lambda frame: (frame.label != "calm").astype(int))
    options = {"window": 16, "components": 16, "test": saved(test, tmp_path / "test.csv")}
    built = shiftpair.build("anomaly", normal, tmp_path / "p", until="export", **options)
    assert built["export"]["test"]["auc"] > 0.97
    assert built["export"]["test"]["false_alarm_pct"] < 4
    shiftpair.report(tmp_path / "p")
    assert "anomaly</text>" in (tmp_path / "p/report.html").read_text()


@pytest.mark.parametrize("results", [0, None])
def test_the_report_survives_a_core_that_hangs_or_names_no_class(tmp_path, results):
    folder, options = tmp_path / "p", {"window": 8, "hidden": 3, "epochs": 1, "accept_poor": True}
    data = saved(log(), tmp_path / "log.csv")
    shiftpair.build("classifier", data, folder, until="verilog", lanes=1, **options)
    model, test = IntegerModel.load(folder / "model.npz"), Dataset.load(folder / "vectors.npz")
    fields = evaluate(model, test[:results].inputs(model.input))
    fields |= {"status": 0 * fields["class"], "class": fields["class"] + 200}
    failed = dict.fromkeys(["mismatch", "cycles_per_sample", "bits_differing", "seed"]) | {
        "passed": False,
        **{name: {} for name in ("errors", "scenarios", "sha256", "tools")},
    }
    files = {OUTPUTS: RtlOutputs(fields=fields).to_bytes()}
    Project(folder).save("verify", files, options={}, inputs={}, result=failed)
    assert shiftpair.report(folder)["decisions_from"] == "integer model"


def test_a_quantity_is_learned_from_the_columns_of_an_npz_file(tmp_path):
    frame = log()
    tone = frame.label.map(TONES).to_numpy() * 100
    np.savez(tmp_path / "log.npz", x=frame[["ax", "az"]].to_numpy(), y=tone.round())
    options = {"window": 16, "hop": 4, "layers": "conv1d 8 5, avgpool global", "epochs": 30}
    built = shiftpair.build(
        "ordinal",
        tmp_path / "log.npz",
        tmp_path / "p",
        test=tmp_path / "log.npz",
        until="export",
        **options,
    )
    assert built["export"]["test"]["mae"] < built["export"]["test"]["constant_mae"] / 3


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("conv1d 4 3, filters 4 16", "layer 2 .* filters come first"),
        ("filters 4 64", "layer 1 .* a signal that holds them twice"),
        ("filters 4 8, conv1d 4 3 from=0", "layer 2 .* only the filters read the sample"),
        ("filters 4 16, conv1d 4 9 pad=valid", "layer 2 .* larger than its input"),
    ],
)
def test_misplaced_filters_are_refused(tmp_path, layers, message):
    path = saved(log(), tmp_path / "log.csv")
    with pytest.raises(InputError, match=message):
        shiftpair.train("classifier", path, tmp_path / "p", window=48, layers=layers)


@pytest.mark.slow
def test_a_filter_bank_is_verified_and_another_log_loads_into_its_core(tmp_path):
    first, second = (saved(log(seed=seed), tmp_path / f"{seed}.csv") for seed in (0, 1))
    options = {"window": 48, "hop": 10, "layers": FILTERED, "lanes": 2, "loadable": True}
    built = shiftpair.build(
        "classifier", first, tmp_path / "a", epochs=30, sim="verilator", **options
    )
    assert built["verify"]["passed"]
    assert "answer of\n  the simulated core" in (tmp_path / "a/report.html").read_text()
    again = shiftpair.build(
        "classifier", second, tmp_path / "b", like=tmp_path / "a", epochs=30, until="verilog"
    )
    assert again["export"]["test"]["error_pct"] == 0
    old, new = ((tmp_path / each / "rtl/shiftpair_core.v").read_bytes() for each in "ab")
    assert old == new
