"""The order of syncs and renames, the deleting of locks, and errors for want of room."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from shiftpair.exploring.cache import Cache
from shiftpair.files import write_all
from shiftpair.transaction import COMMITTED, LOCK, PLANNED, commit, lock_on
from shiftpair_golden.machine import out_of_memory


@pytest.fixture
def calls(monkeypatch):
    """Each sync with its inode, and each rename and removal with its last path's name."""
    made = []

    def note(name, dut):
        call = getattr(os, name)

        def noting(*arguments, **options):
            call(*arguments, **options)
            made.append((name, dut(arguments[-1])))

        monkeypatch.setattr(os, name, noting)

    note("fsync", lambda descriptor: os.fstat(descriptor).st_ino)
    note("replace", os.path.basename)
    note("unlink", os.path.basename)
    return made


def syncs_of(*paths):
    return {("fsync", path.stat().st_ino) for path in paths}


def test_each_stage_of_a_commit_is_on_the_disk_before_the_next(tmp_path, calls):
    folder, built = tmp_path / "new", tmp_path / "built"
    built.mkdir()
    (built / "c").write_text("3")
    commit(folder, {"a": b"1", "rtl/b": b"2", "front/p": built})
    names = (COMMITTED, "a", "p")
    committed, first, last = (calls.index(("replace", name)) for name in names)
    folders = [folder, folder / "rtl", folder / "front"]
    files = [folder / name for name in ("a", "rtl/b", "front/p", "front/p/c")]
    assert syncs_of(tmp_path, *files) <= set(calls[:committed])
    written = max(map(calls.index, syncs_of(*files)))
    assert syncs_of(*folders) <= set(calls[written:committed])
    assert syncs_of(folder) <= set(calls[committed:first])
    assert syncs_of(*folders) <= set(calls[last : calls.index(("unlink", COMMITTED))])
    assert not (folder / PLANNED).exists()


def test_a_lone_file_and_its_folder_are_synced_around_the_rename(tmp_path, calls):
    write_all({tmp_path / "a": b"1"})
    (file,), (folder,) = syncs_of(tmp_path / "a"), syncs_of(tmp_path)
    assert [call for call in calls if call[0] != "unlink"] == [
        file,
        folder,
        ("replace", "a"),
        folder,
    ]


def test_no_lock_is_deleted_or_moved_while_it_is_held(tmp_path, monkeypatch):
    def as_on_windows(call):
        def checked(path, *arguments, **options):
            held = [Path(each.path) for each in psutil.Process().open_files()]
            assert not any(each.is_relative_to(path) for each in held), path
            return call(path, *arguments, **options)

        return checked

    for name in ("unlink", "replace"):
        monkeypatch.setattr(os, name, as_on_windows(getattr(os, name)))
    write_all({tmp_path / "a": b"1"})
    with lock_on(tmp_path / "never/used"):
        pass
    assert [each.name for each in tmp_path.iterdir()] == ["a"]
    for made_from in "12":
        Cache(tmp_path).put_project("front/p", made_from, Path.mkdir)
    Cache(tmp_path).drop_projects(but=[])
    assert not list((tmp_path / "front").rglob(LOCK))


def refusal_under(limit, size, *arguments):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "shiftpair", *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


@pytest.mark.slow
def test_a_file_that_is_too_large_is_named(small, small_table, tmp_path):
    said = refusal_under(resource.RLIMIT_FSIZE, 1000, "export", small)
    assert f"{small / 'model.npz'}: File too large" in said
    output = tmp_path / "p.csv"
    said = refusal_under(resource.RLIMIT_FSIZE, 100, "predict", small, small_table, "-o", output)
    assert f"{output}: File too large" in said


@pytest.mark.slow
def test_a_cap_on_address_space_is_named(small):
    said = refusal_under(resource.RLIMIT_AS, 3 << 30, "prove", small)
    assert "capped at 3.0 GiB: raise that with 'ulimit -v'" in said


def test_a_lack_of_memory_says_how_much_was_wanted():
    said = str(out_of_memory(MemoryError("Unable to allocate 8 TiB")))
    assert said.startswith("there is not enough memory (Unable to allocate 8 TiB). ")
