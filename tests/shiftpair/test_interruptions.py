"""A kill, a full disk or Ctrl-C leaves a step's old files or its new ones, and never a mix."""

import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from itertools import count

import pytest

import shiftpair
from shiftpair.exploring.cache import Cache
from shiftpair.project import Project
from shiftpair.transaction import COMMITTED, lock_on
from tests.support.files import contents
from tests.support.interruptions import (
    DONE,
    KILLED,
    REFUSED,
    files_of_at_most,
    fill_the_disk,
    from_change,
    in_a_child,
    kill,
)

STEPS = {
    "train": lambda folder, table: shiftpair.train(
        "ordinal", table, folder, target="strain", hidden=2, epochs=1
    ),
    "export": lambda folder, _: shiftpair.export(folder, variance=False),
    "verilog": lambda folder, _: shiftpair.verilog(folder, name="other", lanes=1),
    "verify": lambda folder, _: shiftpair.verify(folder, sim="icarus", samples=1),
    "report": lambda folder, _: shiftpair.report(folder),
}


def saving_of(step, folder, table, monkeypatch):
    """Run a step up to its saving, and return that. It must not have changed a file by then."""
    before, calls = contents(folder), []
    with monkeypatch.context() as patch:
        patch.setattr(Project, "save", lambda _, *a, **k: calls.append((a, k)))
        STEPS[step](folder, table)
    assert contents(folder) == before
    ((arguments, keywords),) = calls

    def save(folder):
        with Project.locked(folder) as project:
            project.save(*arguments, **keywords)

    return save


def interrupt_everywhere(start, work, fault, reopen):
    """At each change that `work` makes to a copy of `start`. Returns what each run came to."""
    whole = shutil.copytree(start, start.with_name("whole"))
    work(whole)
    states, found = {"old": contents(start), "new": contents(whole)}, []
    assert states["old"] != states["new"]
    for change in count():
        folder = shutil.copytree(start, start.with_name(f"run {change}"))
        status = in_a_child(partial(work, folder), from_change(change, fault))
        reopen(folder)
        (state,) = (name for name, each in states.items() if each == contents(folder))
        found.append((status, state))
        if status == DONE:
            break
    return list(dict.fromkeys(found))


def unlock(folder):
    with lock_on(folder):
        Cache(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [s if s == "train" else pytest.param(s, marks=pytest.mark.regression) for s in STEPS],
)
def test_a_step_is_saved_whole_or_not_at_all(small, small_table, step, monkeypatch, tmp_path):
    save = saving_of(step, small, small_table, monkeypatch)
    found = interrupt_everywhere(small, save, kill, unlock)
    assert found == [(KILLED, "old"), (KILLED, "new"), (DONE, "new")]
    again = shutil.copytree(small, tmp_path / "full disk/project")
    found = interrupt_everywhere(again, save, fill_the_disk, reopen=lambda _: None)
    assert found == [(REFUSED, "old"), (DONE, "new")]


@pytest.mark.parametrize("size", [40, 2000])
def test_a_write_that_stops_half_way_is_undone(cli, small, size):
    before, export = contents(small), partial(shiftpair.export, small, variance=False)
    assert in_a_child(export, files_of_at_most(size)) == REFUSED
    assert contents(small) == before
    assert in_a_child(export, files_of_at_most(size, fatal=True)) == -signal.SIGXFSZ
    assert contents(small).items() > before.items()
    cli("update", small, "--until", "verilog")
    assert contents(small) == before


def test_a_full_disk_exits_2_and_says_so(cli, small, monkeypatch):
    before = contents(small)
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    assert "No space left" in cli("export", small, "--no-variance", status=2)
    assert contents(small) == before


def killed_once_committed(folder, work):
    def kill_if_committed(needs_room):
        if (folder / COMMITTED).exists():
            kill(needs_room)

    assert in_a_child(work, from_change(0, kill_if_committed)) == KILLED


def test_a_run_that_only_reads_finishes_the_saving_first(small, small_table, tmp_path):
    killed_once_committed(small, partial(shiftpair.export, small, variance=False))
    shiftpair.predict(small, small_table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("prediction,mean,out_of_range\n")


def test_what_the_user_wrote_after_a_kill_is_kept(small):
    def save():
        with Project.locked(small) as project:
            project.save("export", {"new.txt": b"ours"}, options={}, inputs={}, result={})

    killed_once_committed(small, save)
    for name in ("new.txt", "weights.csv"):
        (small / name).write_text("mine")
    with pytest.raises(shiftpair.InputError, match=r"new\.txt is in the way"):
        Project(small)
    (small / "new.txt").rename(small / "moved.txt")
    assert list(Project(small).need("export").outputs) == ["new.txt"]
    assert (small / "weights.csv").read_text() == "mine"
    assert not (small / "model.npz").exists()


def test_files_that_are_dropped_go_with_the_rest(small):
    def save(folder):
        with Project.locked(folder) as project:
            files = {"model.npz": b"1", "more/new": b"2"}
            project.save("export", files, options={}, inputs={}, result={})

    found = interrupt_everywhere(small, save, kill, unlock)
    assert found == [(KILLED, "old"), (KILLED, "new"), (DONE, "new")]
    assert not (small.with_name("whole") / "weights.csv").exists()


@pytest.mark.slow
def test_a_first_run_that_is_killed_can_be_run_again(tmp_path):
    def save(folder):
        with Project.locked(folder, create=True) as project:
            project.save("train", {"a": b"1", "b/c": b"2"}, options={}, inputs={}, result={})

    (tmp_path / "new").mkdir()
    found = interrupt_everywhere(tmp_path / "new", save, kill, reopen=save)
    assert found == [(KILLED, "new"), (DONE, "new")]


def put_project(folder, text="new"):
    def build(place):
        (place / "rtl").mkdir(parents=True)
        (place / "rtl/core.v").write_text(text)

    Cache(folder).put_project("front/a", text, build)


@pytest.mark.parametrize(
    "work",
    [
        put_project,
        lambda folder: Cache(folder).put_file("members/a.npz", b"new"),
        lambda folder: Cache(folder).drop_projects(but=[]),
    ],
    ids=["project", "member", "drop"],
)
def test_an_exploration_keeps_each_result_whole(tmp_path, work):
    put_project(tmp_path / "shelf", "old")
    found = interrupt_everywhere(tmp_path / "shelf", work, kill, unlock)
    assert found == [(KILLED, "old"), (KILLED, "new"), (DONE, "new")]


@pytest.mark.slow
def test_a_killed_prediction_keeps_the_last_one(small, small_table, tmp_path):
    def predict(folder):
        shiftpair.predict(small, small_table, folder / "out.csv")

    def check_and_run_again(folder):
        assert len((folder / "out.csv").read_text().splitlines()) in (0, 61)
        predict(folder)

    (tmp_path / "out").mkdir()
    (tmp_path / "out/out.csv").touch()
    found = interrupt_everywhere(tmp_path / "out", predict, kill, check_and_run_again)
    assert found == [(KILLED, "new"), (DONE, "new")]


def test_ctrl_c_gives_no_traceback_and_loses_nothing(small):
    before = contents(small)
    command = [sys.executable, "-m", "shiftpair", "verify", small, "--sim", "icarus"]
    # A shell leaves the signal ignored in a job that it starts in the background.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, process_group=0, preexec_fn=heed) as run:
        assert run.stderr.read(10) == b"Simulating"
        os.killpg(run.pid, signal.SIGINT)
        assert b"Traceback" not in run.stderr.read()
    assert (run.returncode, contents(small)) == (130, before)
