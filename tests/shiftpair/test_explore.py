"""Families of tiny models: their front, their folder, and the ways to train them."""

import json
import shutil
import socket
import sys

import dask
import numpy as np
import pytest
from distributed import LocalCluster

import shiftpair
from shiftpair.exploring.family import family
from shiftpair.exploring.front import pareto_front
from shiftpair.exploring.workers import Job, train_member
from shiftpair.kinds import TRAINERS
from shiftpair.project import Project
from tests.support.files import contents
from tests.support.tables import pumps, rows_of

pytestmark = pytest.mark.slow

FAMILY = {
    "target": "strain",
    "ignore": "wear",
    "levels": 4,
    "epochs": 2,
    "accept_poor": True,
    "hidden": [2, 3],
    "hidden_bits": 4,
    "input_bits": 6,
    "output_levels": 5,
    "weight_bits": 4,
}
SMALL, LARGE = NAMES = ["h2-i6-b4-l5-w4", "h3-i6-b4-l5-w4"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "<b>pumps.csv"
    pumps(150).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def run(table):
    return lambda folder, **more: shiftpair.explore(
        "ordinal", table, folder, **({"jobs": 1} | FAMILY | more)
    )


@pytest.fixture(scope="module")
def first(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explored")
    return folder, run(folder)


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first[0], tmp_path / "moved")


@pytest.fixture
def no_cores(monkeypatch):
    """Writing Verilog is most of a tiny run's time, so tests of other things leave it out."""
    monkeypatch.setattr("shiftpair.steps.explore.verilog", lambda *args, **options: None)


def test_the_front_is_all_that_nothing_beats(rng):
    costs = {str(n): tuple(row) for n, row in enumerate(rng.integers(12, size=(80, 3)).tolist())}
    points = np.unique(list(costs.values()), axis=0)
    unbeaten = [tuple(point) for point in points if (points <= point).all(axis=1).sum() == 1]
    assert len(unbeaten) > 2
    assert [costs[name] for name in pareto_front(costs)] == unbeaten


@pytest.mark.parametrize("kind", [kind for kind in TRAINERS if kind != "anomaly"])
def test_every_usual_member_has_settings_of_its_own(kind, mnist):
    samples = rows_of(np.arange(40)) if kind == "ordinal" else mnist.train[:200]
    members = family(TRAINERS[kind], samples, {}).values()
    settings = [TRAINERS[kind].options.of(**m) for m in members]
    assert len(set(map(repr, settings))) == len(members) >= 9


@pytest.mark.parametrize(
    ("options", "plain", "for_area"),
    [
        ({}, 15, ["a0.01", "a0.03", "a0.1", "a0.3", "a1.0"]),
        ({"area": [0, 0.5], "hidden": [4, (8, 4)]}, 6, ["h4-a0.5", "h8x4-a0.5"]),
        ({"area": 0.5}, 0, ["a0.5"]),
        ({"output_levels": 5}, 15, []),
        ({"activation": "sigmoid"}, 15, []),
    ],
)
def test_options_replace_the_familys_own_values(options, plain, for_area):
    members = family(TRAINERS["ordinal"], rows_of(np.arange(40)), options)
    assert [name for name, member in members.items() if "area" in member] == for_area
    assert len(members) == plain + len(for_area)


def test_only_tables_get_members_for_area_and_only_those_take_terms():
    table = rows_of(np.arange(40))
    members = family(TRAINERS["ordinal"], table, {"terms": 1}).values()
    assert {("area" in each, "terms" in each) for each in members} == {(True, True), (False, False)}
    ink = table.model_copy(update={"encoding": "raster"})
    assert not any("area" in each for each in family(TRAINERS["ordinal"], ink, {}).values())


def test_the_front_is_ready_projects_with_the_figures_shown(first):
    folder, result = first
    counts = [result[f"{part}_samples"] for part in ("training", "validation", "test")]
    assert counts == [104, 21, 25]
    assert sorted(member["name"] for member in result["members"]) == NAMES
    assert sorted(result["front"]) == sorted(path.name for path in (folder / "front").iterdir())
    for member in result["members"][: len(result["front"])]:
        project = Project(folder / member["project"])
        assert (
            project.need("export").result["test"]["mae"] == member["test"] != member["validation"]
        )
        core = project.need("verilog").result
        assert core["estimate"]["luts"] == member["core"]["luts"]
        assert core["worst_interval_cycles"] == member["core"]["cycles"]
    assert json.loads((folder / "explore.json").read_text()).items() <= result.items()
    page = (folder / "explore.html").read_text()
    assert page.count("<svg") == 2
    assert "&lt;b&gt;pumps.csv" in page
    assert not any(str(folder).encode() in content for content in contents(folder).values())


def test_the_test_data_chooses_nothing(run, tmp_path, no_cores):
    results = []
    for sign in (1, -1):
        pumps(40, seed=1).eval(f"strain = strain * {sign}").to_csv(tmp_path / "test.csv")
        results.append(run(tmp_path / "out", test=tmp_path / "test.csv"))
    right, wrong = results
    assert (wrong["reused"], wrong["front"]) == (NAMES, right["front"])
    for one, other in zip(right["members"], wrong["members"], strict=True):
        assert one["validation"] == other["validation"]
        assert one["test"] < other["test"]


def test_an_interrupted_run_resumes_and_stale_members_are_trained_again(
    run, first, tmp_path, no_cores
):
    def interrupt(task, done, total):
        if task.startswith("Training") and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, progress=interrupt)
    assert run(tmp_path) == first[1] | {"reused": [LARGE]}
    (tmp_path / f"members/{LARGE}.npz").write_bytes(b"damaged")
    with pytest.raises(shiftpair.InputError, match="has been edited"):
        run(tmp_path, device="hx8k")
    assert run(tmp_path, device="hx8k", force=True)["reused"] == [SMALL]
    assert run(tmp_path, hidden=2, epochs=3)["reused"] == []
    assert run(tmp_path, hidden=2, epochs=3, ignore="wear,leak")["reused"] == []
    assert [path.name for path in (tmp_path / "front").iterdir()] == [SMALL]


def test_what_the_user_wrote_is_never_lost(run, first, folder, no_cores):
    (folder / f"front/{SMALL}/rtl/shiftpair_core.v").write_text("// mine")
    (folder / "front/notes.txt").write_text("mine")
    (folder / "members/h4-i6-b4-l5-w4.npz").write_text("mine")
    before = contents(folder)
    assert run(folder) == first[1] | {"reused": NAMES}
    with pytest.raises(shiftpair.InputError, match="is in the way"):
        run(folder, hidden=4)
    with pytest.raises(shiftpair.InputError, match="changes that explore did not make"):
        run(folder, hidden=2, lanes=1)
    assert contents(folder) == before
    assert run(folder, hidden=3)["left"] == [f"front/{SMALL}"]
    assert contents(folder / "front").items() == {
        (name.removeprefix("front/"), content)
        for name, content in (before | contents(folder)).items()
        if name.startswith("front/")
    }


def test_a_process_pool_trains_the_same_bytes(run, first, tmp_path, no_cores):
    assert run(tmp_path, jobs=2) == first[1]
    assert contents(tmp_path / "members") == contents(first[0] / "members")


def test_a_dask_cluster_trains_the_same_bytes(run, first, tmp_path, no_cores):
    local = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "threads_per_worker": 1}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, local_directory=tmp_path / "dask", **local, **quiet) as cluster:
        result = run(tmp_path / "out", jobs=None, scheduler=cluster.scheduler_address)
        ran = sum(worker.state.executed_count for worker in cluster.workers.values())
    assert (result, ran) == (first[1], 2)
    assert contents(tmp_path / "out/members") == contents(first[0] / "members")


def test_a_cluster_that_cannot_be_used_says_why(run, tmp_path, monkeypatch):
    with pytest.raises(shiftpair.ToolError, match="a worker has shiftpair"):
        train_member(Job(SMALL, "ordinal", None, release="0.0"), None)
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "50ms"}):
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(shiftpair.ToolError, match="no Dask scheduler answers"):
            run(tmp_path, jobs=None, scheduler=address)
        with pytest.raises(shiftpair.InputError, match="needs certificates"):
            run(tmp_path, jobs=None, scheduler=address.replace("tcp", "tls"))
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(shiftpair.ToolError, match="'dask' extra"):
            run(tmp_path, jobs=None, scheduler=address)


def test_the_command_shows_a_table_and_goes_on_past_a_refused_member(
    cli, table, tmp_path, no_cores
):
    options = "--target wear --components 2 --components 3 --weight-bits 4 --epochs 9 --jobs 1"
    shown = cli("explore", "mixture", table, "-o", tmp_path, *options.split())
    assert "3 classes take 3 to" in shown
    kept, refused = json.loads((tmp_path / "explore.json").read_text())["members"]
    assert (kept["project"], refused["project"]) == ("front/c3-w4", None)
    assert f"{kept['core']['luts']:,}" in shown


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jobs": 0}, "--jobs is 1 or more"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "does not apply to a cluster"),
        ({"jobs": None, "scheduler": ""}, "scheduler's address"),
        ({"jobs": None, "scheduler": "tcp://127.0.0.1:x"}, "scheduler's address"),
        ({"device": "z80"}, "no device"),
        ({"hidden": []}, "one value or more"),
        ({"hidden": "../up"}, "each layer's units"),
        ({"hidden_bits": [4, 9]}, "9"),
        ({"components": 4}, "does not apply to ordinal"),
        ({"hidden": list(range(1, 1002))}, "up to 1,000 members"),
        ({"hidden": "2000,2095"}, "no member can be used"),
    ],
)
def test_bad_options_cost_no_training(run, tmp_path, options, cause):
    with pytest.raises(shiftpair.InputError, match=cause):
        run(tmp_path, **options)
    assert not (tmp_path / "members").exists()
