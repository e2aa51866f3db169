import re
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import shiftpair


def run(name, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    runpy.run_path(Path(__file__).parent.parent / "examples" / name)
    return capsys.readouterr().out


@pytest.mark.slow
def test_from_a_table(tmp_path, monkeypatch, capsys):
    run("make_pumps.py", tmp_path, monkeypatch, capsys)
    shown = run("from_a_table.py", tmp_path, monkeypatch, capsys)
    assert re.match(r"0\.(0\d|1[0-4]) levels off, with 0 differing bits", shown)


@pytest.mark.slow
def test_with_scikit_learn(tmp_path, monkeypatch, capsys):
    shown = run("with_scikit_learn.py", tmp_path, monkeypatch, capsys)
    scored, shipped = re.findall(r"([\d.]+) as s", shown)
    assert scored == shipped
    assert (tmp_path / "diabetes/rtl/shiftpair_core.v").exists()


@pytest.mark.slow
def test_in_amaranth(tmp_path, monkeypatch, capsys):
    shown = run("in_amaranth.py", tmp_path, monkeypatch, capsys)
    assert re.findall(r"led: (.) model: (.)", shown) == [("1", "1"), ("0", "0")]


@pytest.mark.slow
def test_the_papers_chain(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["papers_chain.py", "digits", "2"])
    shown = run("papers_chain.py", tmp_path, monkeypatch, capsys)
    assert float(shown.partition("%")[0]) < 10
    assert re.findall(r"core: (.) model: (.)", shown) == [("7", "7"), ("2", "2"), ("1", "1")]
    assert "module chain(" in (tmp_path / "chain.v").read_text()


@pytest.mark.slow
def test_picorv32_runs_the_driver_on_both_buses(tmp_path, monkeypatch, capsys):
    shown = run("picorv32/run.py", tmp_path, monkeypatch, capsys).replace(",", "")
    assert re.findall(r"(\S+): 20 of 20 .* 20 in plain C", shown) == ["wishbone", "axi-lite"]
    for with_core, in_c in re.findall(r"(\d+) cycles with the core (\d+)", shown):
        assert int(in_c) > 20 * int(with_core)


@pytest.mark.slow
def test_a_board_boots_and_shows_what_its_microphone_hears(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    for digit, number in product(range(4), range(40)):
        tone = 3000 * np.sin(np.arange(48) * 0.6 * (digit + 1) + rng.uniform(0, 7))
        (tmp_path / f"words/{digit}").mkdir(parents=True, exist_ok=True)
        wavfile.write(tmp_path / f"words/{digit}/{number}.wav", 8000, tone.astype(np.int16))
    options = {"window": 64, "hop": 64, "device": "up5k", "loadable": True, "until": "verilog"}
    layers = "conv1d 8 8/2, conv1d 8 3/2, avgpool global"
    shiftpair.build("classifier", tmp_path / "words", tmp_path / "ears", layers=layers, **options)
    monkeypatch.setattr("sys.argv", ["listen.py", "ears", "words/3/0.wav"])
    assert "the board shows 3" in run("microphone/listen.py", tmp_path, monkeypatch, capsys)
