import re
import runpy
from pathlib import Path

import pytest


def run(name, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    runpy.run_path(Path(__file__).parent.parent / "examples" / name)
    return capsys.readouterr().out


@pytest.mark.full_size
def test_from_a_table(tmp_path, monkeypatch, capsys):
    run("make_pumps.py", tmp_path, monkeypatch, capsys)
    shown = run("from_a_table.py", tmp_path, monkeypatch, capsys)
    assert re.match(r"0\.(0\d|1[0-4]) levels off, with 0 differing bits", shown)


@pytest.mark.full_size
def test_with_scikit_learn(tmp_path, monkeypatch, capsys):
    shown = run("with_scikit_learn.py", tmp_path, monkeypatch, capsys)
    scored, shipped = re.findall(r"([\d.]+) as s", shown)
    assert scored == shipped
    assert (tmp_path / "diabetes/rtl/shiftpair_core.v").exists()


def test_in_amaranth(tmp_path, monkeypatch, capsys):
    shown = run("in_amaranth.py", tmp_path, monkeypatch, capsys)
    assert re.findall(r"led: (.) model: (.)", shown) == [("1", "1"), ("0", "0")]


@pytest.mark.full_size
def test_the_papers_chain(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["papers_chain.py", "digits", "2"])
    shown = run("papers_chain.py", tmp_path, monkeypatch, capsys)
    assert float(shown.partition("%")[0]) < 10
    assert re.findall(r"core: (.) model: (.)", shown) == [("7", "7"), ("2", "2"), ("1", "1")]
    assert "module chain(" in (tmp_path / "chain.v").read_text()
