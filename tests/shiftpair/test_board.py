"""The host command against the top level in Verilator, bit by bit over its UART."""

import shutil

import numpy as np
import pytest
import serial

import shiftpair
from shiftpair.host import Host, open_port
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.boards import protocol
from shiftpair_hw.boards.catalogue import board_named
from shiftpair_sim.dut import Dut
from shiftpair_sim.packing import pack_results, pack_samples
from shiftpair_sim.simulators.board import simulated_board
from tests.support.files import dut_in
from tests.support.models import random_model
from tests.support.tables import pumps

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("board")
    pumps(1200).to_csv(home / "d.csv")
    options = {"until": "verilog", "epochs": 3}
    first = {"target": "strain", "ignore": "wear", "hidden": 6, "lanes": 2, "loadable": True}
    shiftpair.build("ordinal", home / "d.csv", home / "a", **options, **first)
    shiftpair.build("ordinal", home / "d.csv", home / "b", **options, like=home / "a", seed=1)
    return home


def test_one_board_serves_two_models_and_recovers_from_broken_packets(cli, home, tmp_path):
    dut = Dut.of(home / "a/rtl", IntegerModel.load(home / "a/model.npz"), None)
    frames = pack_samples(
        dut.manifest.sample, Dataset.load(home / "a/vectors.npz").inputs(dut.model.input)
    )
    assert {protocol.END, protocol.ESCAPE} <= set(frames.ravel())
    with simulated_board(dut, board_named("icebreaker")) as port:
        with open_port(port, dut.manifest) as line:
            assert not Host(line, dut.manifest).hello()
            with pytest.raises(shiftpair.InputError, match="refused the weight image"):
                Host(line, dut.manifest).load(dut.image[:-1])
            line.write(b"S" + bytes(30) + protocol.packet(ord("x")) + b"L\1\2")
        for name in "ab":
            found = cli("run", home / name, "--port", port, "--data", home / "d.csv", "--json")
            assert (found["samples"], found["bits_differing"]) == (1200, 0)

        swapped = shutil.copytree(home / "a", tmp_path / "swapped")
        shutil.copy(home / "b/rtl/weights.bin", swapped / "rtl")
        assert "FAIL" in cli("run", swapped, "--port", port, status=1)
        shiftpair.verilog(swapped, lanes=3, force=True)
        assert "holds another core" in cli("run", swapped, "--port", port, status=2)


def test_the_simulated_port_and_one_that_is_not_there(cli, home, tmp_path, monkeypatch):
    rates, real = [], serial.Serial
    monkeypatch.setattr(serial, "Serial", lambda *a, **k: rates.append(a[1]) or real(*a, **k))
    assert cli("run", home / "b", "--port", "simulated", "--samples", 7, "--json")["samples"] == 7
    assert "cannot be opened" in cli("run", home / "b", "--port", tmp_path / "none", status=2)
    assert rates == [9600, 1_000_000]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ({"inputs": 8, "sizes": [2] * 30}, {"lanes": 16}),
        ({"inputs": 24, "hidden": [60], "lowest_code": 1}, {"lanes": 1}),
        ({"inputs": 8, "hidden": [], "sizes": [2] * 6}, {"unrolled": True}),
    ],
    ids=["long results", "a slow core", "unrolled"],
)
def test_samples_sent_without_waiting_overrun_no_board(tmp_path, model, options):
    dut = dut_in(tmp_path, random_model(**model), samples=300, **options)
    core, inputs = dut.manifest, dut.inputs
    inputs[:150] = 1
    with (
        simulated_board(dut, board_named("icebreaker")) as port,
        open_port(port, dut.manifest) as line,
    ):
        results = list(
            Host(line, core).results(list(map(bytes, pack_samples(core.sample, inputs))))
        )
    fields = evaluate(dut.model, inputs) | {"status": 0 * inputs[:, :1]}
    assert results == list(map(bytes, pack_results(core.result, fields)))


@pytest.mark.parametrize(
    ("board", "crystal_mhz", "cell"),
    [
        ("upduino-v3", 12, "SB_PLL40_CORE"),
        ("tang-nano-9k", 27, "rPLL"),
    ],
)
def test_a_board_gets_a_faster_clock_and_a_flash_image(
    cli, home, tmp_path, board, crystal_mhz, cell
):
    project = shutil.copytree(home / "a", tmp_path / "a")
    shiftpair.verilog(project, device=board_named(board).device, lanes=1, loadable=True)
    found = cli("board", project, "--board", board, "--clock", 36, "--json")
    assert found["fmax_mhz"] >= found["clock_mhz"] > crystal_mhz
    assert cell in (project / "board/shiftpair_core_board.v").read_text()
    bitstream, flash = (project / found["bitstream"], project / found["programs"][-1][1])
    before, after = np.split(np.fromfile(flash, "u1"), [board_named(board).fpga.flash_offset])
    assert bytes(after) == (project / "rtl/weights.bin").read_bytes()
    assert bytes(before).startswith(bitstream.read_bytes()) == (board != "tang-nano-9k")


def test_a_refit_that_fails_verification_shows_the_fault(cli, small, monkeypatch):
    monkeypatch.setattr("shiftpair.steps.verify.SIMULATORS", ("icarus",))
    shiftpair.verilog(small, device="up5k", name="reader")
    (small / "rtl/reader.v").write_text("module reader(")
    shown = cli("synth", small, "--refit", status=1)
    assert "does not match the golden model" in shown
    assert not (small / "synth.json").exists()


def test_a_core_that_cannot_fit_is_refused_before_synthesis(cli, home, tmp_path):
    shiftpair.build(
        "ordinal",
        home / "d.csv",
        tmp_path,
        until="verilog",
        target="strain",
        ignore="wear",
        hidden=48,
        epochs=1,
    )
    assert "logic cells, too many for the hx8k" in cli(
        "synth", tmp_path, "--device", "hx8k", status=2
    )
    assert "--device up5k" in cli("synth", tmp_path, status=2)
    assert "no board 'arty'" in cli("board", tmp_path, "--board", "arty", status=2)
