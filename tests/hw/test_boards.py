# amaranth: UnusedElaboratable=no
"""Boards' files and PLLs."""

import re

import pytest
from amaranth_boards.arty_a7 import ArtyA7_100Platform
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_25F_Platform

from shiftpair_golden.errors import InputError
from shiftpair_hw.boards.catalogue import BOARDS, board_named
from shiftpair_hw.boards.chip import Chip
from shiftpair_hw.boards.pll import plls_of
from shiftpair_hw.boards.top import BoardTop
from shiftpair_hw.output.verilog import to_verilog
from tests.support.files import dut_in
from tests.support.models import random_model

OWN = 'device = "up5k"\nclock_mhz = 12\n[pins]\nclk = 35\nrx = 6\ntx = 9\nled = 11\n'


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return dut_in(tmp_path_factory.mktemp("core"), random_model(), lanes=2, loadable=True).manifest


@pytest.mark.parametrize(
    ("name", "platform"),
    [
        ("icebreaker", ICEBreakerPlatform),
        ("ulx3s-25f", ULX3S_25F_Platform),
        ("arty-a7", ArtyA7_100Platform),
    ],
)
def test_pins_and_clocks_are_those_of_amaranth_boards(name, platform):
    board, known = board_named(name), {(r.name, r.number): r for r in platform.resources}
    clock, flash = (
        known[platform.default_clk, 0],
        known.get(("spi_flash_1x", 0)) or known["spi_flash", 0],
    )
    pins = {"clk": clock.ios[0].names[0], "led": known["led", 0].ios[0].names[0]}
    pins |= {each.name: each.ios[0].names[0] for each in known["uart", 0].ios[:2]}
    ours = {"cs": "flash_cs_n", "copi": "flash_mosi", "cipo": "flash_miso"}
    pins |= {ours[each.name]: each.ios[0].names[0] for each in flash.ios if each.name in ours}
    assert len(pins) == 7
    assert pins.items() <= board.pins.items()
    assert board.clock_mhz * 1e6 == clock.clock.frequency


def test_the_ulx3s_holds_its_esp32s_gpio0_high_on_both_revisions(core):
    board = board_named("ulx3s-25f")
    chip = Chip(BoardTop(core, board), board)
    verilog, ports = to_verilog(chip, "top"), {pin: port for port, pin in chip.pins.items()}
    assert all(re.search(rf"assign {ports[pin]} = 1'.1;", verilog) for pin in ("L2", "F1"))


@pytest.mark.parametrize("name", BOARDS)
def test_every_board_has_a_pll_near_what_its_cores_reach(name):
    board = board_named(name)
    assert any(0.9 < pll.mhz / board.fpga.typical_mhz <= 1 for pll in plls_of(board))


def test_a_users_board_needs_only_its_pins_and_clock(core, tmp_path):
    (tmp_path / "own.TOML").write_text(OWN, "utf-8-sig", newline="\r\n")
    board = board_named(tmp_path / "own.TOML")
    assert Chip(BoardTop(core, board), board).pins == {
        "clk": "35",
        "rx": "6",
        "tx": "9",
        "led": "11",
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("tx = 9", "tx = 6", "named twice: '?6"),
        ("tx = 9", "", "no pin for '?tx"),
        ("tx = 9", 'tx = "9]; exit"', "pins.tx"),
        ("tx = 9", "tx = 9\nflash_cs_n = 16", "a flash also needs"),
        ("led = 11", "led = 11\n[held_high]\nled = 12", "another name than '?led"),
        ("led = 11", "led = 11\n[held_high]\npins = 12", "another name than '?pins"),
        ("clock_mhz", "clock", "clock"),
        ("= 12", "= 12.5", "does not suit the UART"),
        ("up5k", "up6k", "no device 'up6k'"),
        ("[pins]", "[pins", "cannot be read"),
    ],
)
def test_a_bad_board_is_refused_with_its_cause(core, tmp_path, old, new, cause):
    (path := tmp_path / "own.toml").write_text(OWN.replace(old, new))
    with pytest.raises(InputError, match=cause):
        Chip(BoardTop(core, board_named(path)), board_named(path))
