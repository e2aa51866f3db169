"""What a user may choose about a core and its synthesis. Nothing here is slow to import."""

import re
from typing import Literal, Self

from pydantic import model_validator

from shiftpair_golden.errors import require
from shiftpair_golden.options.base import Options, flag, option
from shiftpair_hw.devices.catalogue import DEVICES, device_named
from shiftpair_hw.netlist.layout import keywords

_DEVICES = ", ".join(DEVICES)
_PLANNED = "1, or with --device and no --lanes the fastest that fits"
WIDTHS = ("lanes", "inputs_per_cycle", "drain", "map_word")
_FOLDED_ONLY = (*WIDTHS, "store_latency", "loadable")


def check_name(name: str) -> None:
    require(
        re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name),
        f"{name!r} cannot name a Verilog module: use up to 64 letters, digits and underscores, "
        "starting with a letter",
    )
    require(
        name not in keywords(),
        f"{name!r} is a Verilog keyword: choose another name, such as {name}_core",
    )


class CoreOptions(Options):
    """With a `device`, what is None is chosen to fit it.

    Beside stated `lanes`, `inputs_per_cycle` and `drain` are 1 unless they are stated too.
    """

    panel = "Core"

    lanes: int | None = option(
        None, "N", "Shift-and-add accumulators.", "64, or the fastest that fit"
    )
    inputs_per_cycle: int | None = option(
        None, "N", "Inputs that each lane takes in a cycle: 1, 2, 4, 8 or 16.", _PLANNED
    )
    drain: int | None = option(
        None, "N", "Sums that leave the lanes in a cycle: 1, 2, 4, 8 or 16.", _PLANNED
    )
    map_word: int | None = option(
        None,
        "N",
        "Values in a word of the feature maps: a power of two up to 64.",
        "8 or more, or the fastest that fits",
    )
    device: str | None = option(None, "NAME", f"The FPGA to fit: {_DEVICES}.")
    loadable: bool | None = option(
        None, "", "Take the weights through a port, into RAM.", "if no ROM holds them"
    )
    unrolled: bool = option(False, "", "An adder for every term, and a sample in every cycle.")
    name: str = option("shiftpair_core", "NAME", "Prefix of every module and file.")
    bus: Literal["axi-stream", "axi-lite", "wishbone", "spi"] = option(
        "axi-stream", "NAME", "'axi-stream', or registers on 'axi-lite', 'wishbone' or 'spi'."
    )
    frame_by_count: bool = option(
        False, "", "For a stream with no tlast: count each sample's beats."
    )
    bus_bits: int = option(32, "N", "Width of both streams: whole bytes, up to 512.")
    flash_offset: int | None = option(
        None,
        "BYTES",
        "Where NAME_flash.v reads the weights.",
        "behind the device's bitstream",
        ge=0,
    )
    store_latency: int = option(1, "N", "Cycles to read a row of weights.")
    aresetn: bool = option(False, "", "An active-low reset in place of rst.")
    clock: float | None = option(
        None,
        "MHZ",
        "The clock that the constraint files ask for.",
        "what the core should reach",
        ge=0.001,
        le=2000,
    )
    rate: float | None = option(
        None,
        "HZ",
        "Instants a second that a recording's core must keep up with, at --clock or 12 MHz.",
        "a sound's own, or 1,000",
        gt=0,
        le=1e9,
    )

    @property
    def widths(self) -> dict[str, int]:
        """Those that are settled."""
        ones = {} if self.lanes is None else {"inputs_per_cycle": 1, "drain": 1}
        return ones | self.model_dump(include=set(WIDTHS), exclude_none=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        # The components own their limits, and Amaranth is slow to load.
        from shiftpair_hw.blocks.store import check_latency
        from shiftpair_hw.folded.plan import Folding
        from shiftpair_hw.framing import check_bus

        check_name(self.name)
        Folding(**self.widths)
        if self.device is not None:
            device_named(self.device)
        check_bus(self.bus_bits)
        check_latency(self.store_latency)
        if self.bus != "axi-stream":
            require(
                self.bus_bits == 32, f"--bus {self.bus} has words of 32 bits, and no --bus-bits"
            )
            require(not self.frame_by_count, f"--bus {self.bus} always frames by count")
        for name in _FOLDED_ONLY if self.unrolled else ():
            unchanged = getattr(self, name) in (False, CoreOptions.model_fields[name].default)
            require(unchanged, f"{flag(name)} does not apply to an unrolled core")
        return self


class RefitOptions(Options):
    panel = "Synthesis"

    refit: bool = option(False, "", "First write and verify the fastest core that fits.")


class BoardOptions(RefitOptions):
    clock: float | None = option(
        None, "MHZ", "Run on the PLL's fastest clock up to this.", "the board's own", ge=12, le=400
    )
    fastest: bool = option(
        False, "", "Run on the PLL's fastest clock that the routed design meets."
    )


class SynthOptions(RefitOptions):
    device: str | None = option(None, "NAME", f"{_DEVICES}.", "the one that the core is for")
    clock: float | None = option(
        None, "MHZ", "Exit with 1 if the routed clock is slower.", ge=0.001, le=2000
    )
    seeds: int = option(1, "N", "Route so many times, and take the worst.", ge=1)
