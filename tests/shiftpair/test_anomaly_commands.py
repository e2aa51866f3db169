"""`anomaly`, from a table to a core."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import shiftpair
from shiftpair import AnomalyDetector, CheckError, InputError
from shiftpair_golden.model.integer_model import IntegerModel

ODD = 40


def machine(count, seed, heat=60, odd=0):
    """Current follows load. In the last `odd` rows it does not."""
    rng = np.random.default_rng(seed)
    load = rng.uniform(0, 1, count)
    drawn = np.where(np.arange(count) < count - odd, load, (load + 0.5) % 1)
    columns = {
        "load": load,
        "<b>current": 3 * drawn + rng.normal(0, 0.1, count),
        "heat": rng.normal(heat, 2, count),
        "gear": rng.choice(["low", "high"], count),
    }
    return pd.DataFrame(columns).round(3)


def files(folder, seed=0, heat=60, target="label"):
    machine(400, seed, heat).to_csv(normal := folder / f"normal{seed}.csv", index=False)
    test = machine(200, seed + 9, heat, ODD).assign(**{target: [0] * (200 - ODD) + [1] * ODD})
    test.to_csv(path := folder / f"test{seed}.csv", index=False)
    return normal, path


@pytest.mark.slow
def test_a_table_becomes_a_core_whose_alarm_everything_agrees_on(tmp_path, cli):
    (normal, test), folder = files(tmp_path), tmp_path / "p"
    options = ["--components", 8, "--lanes", 2, "--name", "watch", "--until", "verilog"]
    shown = cli("build", "anomaly", normal, "--test", test, "-o", folder, *options)
    scores = cli("export", folder, "--json")["test"]
    assert f"{scores['auc']:.3f} AUC on 200 test samples" in shown
    assert scores["auc"] > 0.98
    assert abs(scores["auc"] - scores["float_auc"]) < 0.005

    cli("predict", folder, test, "-o", tmp_path / "out.csv")
    found, truth = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(test).label
    assert list(found) == ["prediction", "score", "out_of_range"]
    limit = scores["alarm_above"]
    assert (found.prediction == (found.score > limit)).all()
    assert roc_auc_score(truth, found.score) == pytest.approx(scores["auc"])
    assert 100 * found.prediction[truth == 1].mean() == pytest.approx(scores["detected_pct"])
    assert 100 * found.prediction[truth == 0].mean() == pytest.approx(scores["false_alarm_pct"])

    assert f"A score above {limit} is an alarm" in (folder / "rtl/datasheet.md").read_text()
    (tmp_path / "main.c").write_text(
        '#include "watch.h"\nint main(void) { uint8_t frame[WATCH_RESULT_BYTES] = {7}; return '
        "watch_read_score(frame, 0) != 7 || watch_read_alarm(frame, 0) || "
        f"WATCH_ALARM_ABOVE != {limit};}}"
    )
    command = ["cc", "-Wall", "-Wextra", "-Werror", "-I", folder / "rtl", "main.c", "-o", "main"]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run(tmp_path / "main", check=True)

    report = shiftpair.report(folder)
    assert report["held_out_false_alarm_pct"] <= 1
    assert {each["asked_pct"]: each["alarm_above"] for each in report["limits"]}[1] == limit
    assert "&lt;b&gt;current" in (folder / "report.html").read_text()
    assert shiftpair.export(folder, false_alarm_pct=10)["test"]["alarm_above"] < limit


@pytest.mark.slow
def test_a_trained_core_passes_verification(tmp_path):
    normal, test = files(tmp_path)
    options = {"components": 3, "ignore": "heat", "sim": "verilator", "test": test}
    built = shiftpair.build("anomaly", normal, tmp_path / "p", lanes=2, **options)
    assert built["verify"]["passed"]
    assert built["report"]["scores_from"] == "rtl"


@pytest.mark.slow
def test_another_machine_needs_no_new_verilog(tmp_path):
    (normal, test), a, b = files(tmp_path), tmp_path / "a", tmp_path / "b"
    core = {"lanes": 2, "loadable": True, "name": "watch", "until": "verilog"}
    shiftpair.build("anomaly", normal, a, test=test, components=8, false_alarm_pct=3, **core)
    normal, test = files(tmp_path, seed=1, heat=-500, target="broken")
    options = {"test": test, "target": "broken", "until": "verilog"}
    built = shiftpair.build("anomaly", normal, b, like=a, **options)
    assert (a / "rtl/watch.v").read_bytes() == (b / "rtl/watch.v").read_bytes()
    first, second = ((each / "rtl/weights.bin").read_bytes() for each in (a, b))
    assert first != second
    assert (first[:8], len(first)) == (second[:8], len(second))
    assert built["export"]["false_alarm_pct"] == 3
    assert built["export"]["test"]["auc"] > 0.98
    assert built["export"]["test"]["false_alarm_pct"] < 8
    assert "take the header with the weights" in built["train"]["notes"][-1]


def test_without_anomalies_there_is_no_auc_and_a_drift_is_a_warning(tmp_path, cli):
    (normal, _), folder = files(tmp_path), tmp_path / "p"
    command = ["build", "anomaly", normal, "-o", folder, "--components", 4, "--until", "export"]
    assert "no AUC" in cli(*command)
    result = shiftpair.report(folder)["export"]
    assert (result["test"]["auc"], result["warning"]) == (None, None)
    machine(50, 1, heat=75).to_csv(tmp_path / "hot.csv", index=False)
    assert "unlike the training data" in cli(*command, "--test", tmp_path / "hot.csv")


def test_a_score_that_tells_nothing_fails(tmp_path):
    normal, test = files(tmp_path)
    machine(200, 5).assign(label=[0, 1] * 100).to_csv(test, index=False)
    with pytest.raises(CheckError, match="not clearly better than the constant answer"):
        shiftpair.build("anomaly", normal, tmp_path / "p", test=test, components=4, until="export")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_alarm_pct": 0.1}, "--false-alarm-pct 0.1 takes 2,999 normal samples"),
        ({"false_alarm_pct": 0}, "--false-alarm-pct is greater than 0"),
        ({"components": 0}, "--components is 1 to 4,096"),
        ({"reject_pct": 1}, "--reject-pct does not apply"),
        ({"weight_bits": 8}, "--weight-bits does not apply"),
        ({"epochs": 8}, "--epochs does not apply"),
        ({"levels": 3}, "--levels does not apply"),
        ({"preset": "paper"}, "no --preset but 'default'"),
        ({"ignore": "load,<b>current,heat,gear"}, "no column is left"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, message):
    options = {"components": 1, "until": "export"} | options
    with pytest.raises(InputError, match=message):
        shiftpair.build("anomaly", files(tmp_path)[0], tmp_path / "p", **options)


def test_pictures_and_explore_are_refused(tmp_path):
    np.savez(tmp_path / "x.npz", x=np.zeros((20, 4, 4), np.uint8))
    with pytest.raises(InputError, match="anomaly takes tables"):
        shiftpair.train("anomaly", tmp_path / "x.npz", tmp_path / "p")
    with pytest.raises(InputError, match="anomaly has none"):
        shiftpair.explore("anomaly", files(tmp_path)[0], tmp_path / "p")


def test_the_estimator_has_scikit_learns_signs_and_ships_what_it_scored(tmp_path):
    detector, fresh = AnomalyDetector(components=8).fit(machine(400, 0)), machine(200, 1, odd=ODD)
    found, truth = detector.predict(fresh), np.arange(200) >= 200 - ODD
    assert (found[truth] == -1).mean() > 0.8
    assert (found[~truth] == 1).mean() > 0.95
    assert ((detector.decision_function(fresh) < 0) == (found == -1)).all()
    saved = detector.save(tmp_path, fresh, truth)["test"]
    assert saved["auc"] == pytest.approx(roc_auc_score(truth, -detector.score_samples(fresh)))
    assert IntegerModel.load(tmp_path / "model.npz").to_bytes() == detector.model_.to_bytes()
    with pytest.raises(InputError, match="y must be 0 for a normal sample"):
        detector.save(tmp_path, fresh, found)
