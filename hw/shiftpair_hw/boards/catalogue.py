"""The boards that shiftpair knows. Their pins and clocks come from amaranth-boards."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

from shiftpair_golden.errors import choose
from shiftpair_hw.boards.protocol import BAUD
from shiftpair_hw.devices.catalogue import DEVICES, ICE40, Device


@dataclass(frozen=True)
class Board:
    """`platform` is a class in amaranth-boards. `programmer` takes a bitstream's name.

    `held_high` are further outputs, with their pins, that the board needs at 1.
    """

    name: str
    device: Device
    platform: str
    programmer: str
    held_high: dict[str, str] = field(default_factory=dict)

    @cached_property
    def _platform(self) -> Any:
        module, _, name = self.platform.partition(".")
        return getattr(import_module(f"amaranth_boards.{module}"), name)()

    @property
    def clock_mhz(self) -> float:
        return float(self._platform.default_clk_frequency / 1e6)

    @property
    def divisor(self) -> int:
        return round(self.clock_mhz * 1e6 / BAUD)

    @property
    def led_is_inverted(self) -> bool:
        return bool(self._platform.lookup("led").ios[0].invert)

    @property
    def constraints(self) -> tuple[str, str]:
        """The name of nextpnr's option for the file of pins, and the file's text."""
        find = self._platform.lookup
        holders = {"clk": find(self._platform.default_clk), "led": find("led")}
        holders |= {each.name: each for each in find("uart").ios if each.name in ("rx", "tx")}
        pins = {port: holder.ios[0].names[0] for port, holder in holders.items()} | self.held_high
        if self.device.family is ICE40:
            return "pcf", "".join(
                f"set_io -pullup yes {port} {pin}\n" for port, pin in pins.items()
            )
        return "lpf", "".join(
            f'LOCATE COMP "{port}" SITE "{pin}";\n'
            f'IOBUF PORT "{port}" IO_TYPE=LVCMOS33 PULLMODE=UP;\n'
            for port, pin in pins.items()
        )


# While its GPIO0 is low, the ESP32 may replace the bitstream. That is L2 up to revision 3.0.x, and
# F1 from 3.1.6. Each pin is harmless on the other revision: the ESP32's GPIO22, and its enable.
_ULX3S_ESP32 = {"wifi_gpio0_v30": "L2", "wifi_gpio0_v31": "F1"}
BOARDS = {
    board.name: board
    for board in (
        Board("icebreaker", DEVICES["up5k"], "icebreaker.ICEBreakerPlatform", "iceprog"),
        *(
            Board(
                f"ulx3s-{size}f",
                DEVICES[f"ecp5-{size}f"],
                f"ulx3s.ULX3S_{size}F_Platform",
                "openFPGALoader -b ulx3s",
                _ULX3S_ESP32,
            )
            for size in (25, 45, 85)
        ),
    )
}


def board_named(name: str) -> Board:
    return choose("board", name, BOARDS)
