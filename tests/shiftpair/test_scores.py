"""A useless model never passes, and a rare class is not ignored."""

import numpy as np
import pandas as pd
import pytest

import shiftpair
from shiftpair_golden.model.heads import ClassHead
from shiftpair_golden.tasks.classes import Classes

QUICK = {"until": "export", "epochs": 8}


def faults(count, seed, share=0.02):
    """At equal priors, the best rule finds 84% of the faults and alarms on 16% of the rest."""
    rng = np.random.default_rng(seed)
    faulty = rng.random(count) < share
    x = rng.normal(size=(count, 2)) + np.outer(faulty, [2, 0])
    return pd.DataFrame(x, columns=["a", "b"]).assign(label=np.where(faulty, "fault", "ok"))


@pytest.fixture(scope="module", params=["classifier", "mixture"])
def rare(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rare")
    for name, seed in (("train", 0), ("test", 1)):
        faults(6000, seed).to_csv(folder / f"{name}.csv", index=False)
    size = {"hidden": 4} if request.param == "classifier" else {"components": 2}
    shiftpair.train(
        request.param, folder / "train.csv", folder, test=folder / "test.csv", epochs=20, **size
    )
    return folder


def test_a_rare_class_weighs_equally_and_the_summary_says_so(cli, rare):
    assert "a class is rare" in cli("export", rare)
    made = shiftpair.export(rare)
    test = made["test"]
    assert (made["priors"], made["failures"]) == ("equal", [])
    assert test["balanced_error_pct"] < 20
    assert min(test["recall_pct"].values()) > 72
    assert test["constant_error_pct"] == pytest.approx(100 * (faults(6000, 1).label != "ok").mean())
    assert "Recall of the rest" in (shiftpair.report(rare) and (rare / "report.html").read_text())


def test_priors_move_the_decision(rare):
    recalls = [
        shiftpair.export(rare, priors=priors, accept_poor=True)["test"]["recall_pct"]["fault"]
        for priors in ("trained", "ok=9,fault=1", "equal", {"ok": 1, "fault": 9})
    ]
    assert recalls == sorted(set(recalls))
    assert recalls[1] == pytest.approx(46, abs=15)  # Bayes's rule finds 46%


def test_a_false_alarm_rate_holds_on_fresh_samples(rare):
    recalls = shiftpair.export(rare, false_alarm_pct=5)["test"]["recall_pct"]
    assert 100 - recalls["ok"] == pytest.approx(5, abs=2)
    assert recalls["fault"] > 50  # the best rule finds 64%


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--priors ok=1", "the classes are 'fault', 'ok'"),
        ("--priors ok=0,fault=1", "a positive number for each class"),
        ("--priors equal --false-alarm-pct 5", "--priors does not apply"),
        ("--false-alarm-pct 0.001", "100,000 normal validation samples"),
        ("--false-alarm-pct 5 --alarm broken", "which of 'fault', 'ok' is the alarm"),
    ],
)
def test_a_decision_that_cannot_be_set_is_refused(cli, rare, options, cause):
    assert cause in cli("export", rare, *options.split(), status=2)


def test_scores_by_class():
    truth = np.array([[0], [0], [0], [0], [1], [1]])
    fields = {"class": [0, 0, 0, 1, 1, 0], "reject": [0, 0, 1, 1, 0, 0], "margin": [0] * 6}
    scores = Classes(ClassHead(labels=("a", "b", "c"))).scores(
        {name: np.array(each)[:, None] for name, each in fields.items()}, truth
    )
    assert scores["recall_pct"] == {"a": 75, "b": 50}
    assert scores["class_rejected_pct"] == {"a": 50, "b": 0}
    assert scores["accepted_recall_pct"] == {"a": 100, "b": 50}
    assert (scores["balanced_error_pct"], scores["constant_balanced_error_pct"]) == (37.5, 50)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ordinal", "classifier", "mixture"])
def test_a_model_of_noise_fails_the_build(cli, tmp_path, rng, kind):
    table = faults(600, 0, share=0.5).assign(label=rng.integers(3, size=600))
    table.to_csv(data := tmp_path / "t.csv", index=False)
    made = cli("build", kind, data, "-o", tmp_path / "p", "--epochs", 5, "--json", status=1)
    assert "not clearly better than the constant answer" in made["export"]["failures"][0]
    assert "fails its checks" in (tmp_path / "p/report.html").read_text()
    assert not (tmp_path / "p/rtl").exists()


@pytest.mark.slow
def test_a_failed_model_goes_no_further_until_it_is_accepted(cli, tmp_path, rng):
    table = faults(300, 0).assign(label=lambda t: t.a * 2, noise=rng.normal(size=300))
    table.to_csv(data := tmp_path / "t.csv", index=False)
    project = tmp_path / "p"
    with pytest.raises(shiftpair.CheckError, match="constant answer for 'noise'"):
        shiftpair.build("ordinal", data, project, target="label,noise", hidden=4, **QUICK)
    for step, status in (("export", 1), ("update", 1), ("verilog", 2)):
        assert "--accept-poor" in cli(step, project, status=status)
    assert "Accepted" in cli("export", project, "--accept-poor")
    assert shiftpair.update(project, until="verilog")["verilog"]["files"]


@pytest.mark.slow
def test_copied_rows_do_not_flatter_the_score(tmp_path):
    def sample(count, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(count, 4))
        return pd.DataFrame(x).add_prefix("x").assign(target=3 * x[:, 0] + rng.normal(size=count))

    pd.concat([sample(180, 0)] * 6).to_csv(tmp_path / "t.csv", index=False)
    (fresh := sample(1000, 1)).to_csv(tmp_path / "fresh.csv", index=False)
    made = shiftpair.build("ordinal", tmp_path / "t.csv", tmp_path, until="export", epochs=60)
    shiftpair.predict(tmp_path, tmp_path / "fresh.csv", tmp_path / "out.csv")
    found = (pd.read_csv(tmp_path / "out.csv").prediction - fresh.target).abs().mean()
    assert made["test"]["mae"] == pytest.approx(found, rel=0.3)
