"""A board is a small file of pins and a clock. Those that shiftpair knows are in `known/`."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError, model_validator

from shiftpair_golden.archive import Frozen, first_fault
from shiftpair_golden.errors import InputError, choose, listed, require
from shiftpair_hw.devices.catalogue import Device, device_named

FLASH_PINS = ("flash_cs_n", "flash_sck", "flash_mosi", "flash_miso")
BOARDS = {path.stem: path for path in sorted(Path(__file__).with_name("known").glob("*.toml"))}

Pins = dict[Annotated[str, Field(pattern=r"^[a-z]\w*$")], Annotated[str, Field(pattern=r"^\w+$")]]


class Board(Frozen):
    """`pins` are by the name of their port, and so are the outputs that must be `held_high`.

    `programmer` is a command that takes a bitstream, and `flash_programmer` one that takes a flash
    image, if that differs. An iCE40's PLL is wired otherwise if the `clock_is_on_pll_pad`.
    """

    model_config = Frozen.model_config | {"coerce_numbers_to_str": True}

    device: str
    clock_mhz: float = Field(gt=0, le=400)
    pins: Pins
    held_high: Pins = Field(default_factory=dict)
    programmer: str = "openFPGALoader"
    flash_programmer: str | None = None
    led_is_inverted: bool = False
    clock_is_on_pll_pad: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        sites = [*self.pins.values(), *self.held_high.values()]
        twice = {site for site in sites if sites.count(site) > 1}
        require(not twice, f"these pins are named twice: {listed(sorted(twice))}")
        lacking = set(self.flash_pins) - self.pins.keys()
        whole = not lacking or len(lacking) == len(self.flash_pins)
        require(whole, f"a flash also needs the pins {listed(sorted(lacking))}")
        return self

    @property
    def fpga(self) -> Device:
        return device_named(self.device)

    @property
    def flash_pins(self) -> list[str]:
        own = self.fpga.family.flash_clock
        return [name for name in FLASH_PINS if not (own and name == "flash_sck")]

    @property
    def has_flash(self) -> bool:
        return FLASH_PINS[0] in self.pins


def board_named(name: Path | str) -> Board:
    """One of `BOARDS`, or the path of a TOML file."""
    path = (
        Path(name) if Path(name).suffix.lower() == ".toml" else choose("board", str(name), BOARDS)
    )
    try:
        return Board.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path} is not a board's file: {first_fault(error)}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a board's file: {error}") from None
