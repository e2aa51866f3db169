# amaranth: UnusedElaboratable=no
"""A design on a board: its vendor's cells, its constraints, its bitstream and its flash image."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from shiftpair_golden.errors import listed, require
from shiftpair_golden.machine import scratch_folder
from shiftpair_golden.progress import Progress, silent, single_step
from shiftpair_hw.boards.catalogue import Board
from shiftpair_hw.boards.pll import Pll
from shiftpair_hw.devices.tools import ROUTING, bitstream, check_fit, pin_constraints, synthesise
from shiftpair_hw.logic import pass_through
from shiftpair_hw.netlist.layout import keywords
from shiftpair_hw.output.verilog import to_verilog
from shiftpair_hw.templates import templates_of

_ERASED = b"\xff"


class Chip(wiring.Component):
    """The pins of a board around a design, with the cells that only its vendor has."""

    delay = "that of the design"

    def __init__(self, design: wiring.Component, board: Board, pll: Pll | None = None) -> None:
        """The design has no vendor's cell. It has `clk`, `unlocked`, and a port for each pin."""
        self._design, self._board, self._pll = design, board, pll
        inner = {"unlocked", *["flash_sck"] * bool(board.fpga.family.flash_clock)}
        ports = {n: member for n, member in design.signature.members.items() if n not in inner}
        lacking = ports.keys() - board.pins.keys()
        require(not lacking, f"the board's file has no pin for {listed(sorted(lacking))}")
        self.pins = {name: board.pins[name] for name in ports} | board.held_high
        taken = board.held_high.keys() & {*design.signature.members, *dir(self), *keywords()}
        require(
            not taken, f"a pin that is held high needs another name than {listed(sorted(taken))}"
        )
        super().__init__(ports | dict.fromkeys(board.held_high, Out(1)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design = design = self._design
        m.d.comb += [getattr(self, name).eq(1) for name in self._board.held_high]
        ports = design.signature.members
        pass_through(m, self, design, (n for n in ports if n in self.pins and n != "clk"))
        if self._pll:
            locked = Signal()
            self._pll.add(m, self.clk, design.clk, locked)
            m.d.comb += design.unlocked.eq(~locked)
        else:
            m.d.comb += design.clk.eq(self.clk)
        if hasattr(design, "flash_sck") and (cell := self._board.fpga.family.flash_clock):
            m.submodules.flash_clock = Instance(cell, i_USRMCLKI=design.flash_sck, i_USRMCLKTS=0)
        return m


@dataclass(frozen=True)
class Built:
    """`programs` are commands, each with the name of the file that it takes.

    A device with no open router has no `fmax_mhz`, and a script for its vendor's tools.
    """

    files: dict[str, bytes]
    used: dict[str, int]
    fmax_mhz: float | None
    bitstream: str | None
    programs: list[tuple[str, str]]


def build_chip(
    name: str,
    design: wiring.Component,
    board: Board,
    pll: Pll | None,
    sources: Mapping[str, bytes],
    image: bytes | None = None,
    progress: Progress = silent,
) -> Built:
    """`sources` are those of the core inside. A design that misses its clock gets no bitstream."""
    device, chip, mhz = board.fpga, Chip(design, board, pll), pll.mhz if pll else board.clock_mhz
    family, pins = device.family, pin_constraints(board.fpga, chip.pins)
    top = {f"{name}.v": to_verilog(chip, name).encode()}
    files = top | {f"{name}.{family.pins_format}": pins.encode()}
    with scratch_folder() as scratch:
        used = synthesise({**sources, **top}, name, device, scratch, progress=progress)
        check_fit(used, device)
        if not device.nextpnr:
            given = {"name": name, "sources": sources, "board": board, "has_image": bool(image)}
            script = templates_of(__package__).get_template("vivado.tcl.j2").render(given)
            return Built(files | {f"{name}.tcl": script.encode()}, used, None, None, [])
        with single_step(progress, ROUTING):
            routed, content = bitstream(device, scratch, mhz, pins)
    if routed.fmax_mhz < mhz:
        return Built(files, used, routed.fmax_mhz, None, [])
    bits, flash = f"{name}.{family.bitstream}", f"{name}_flash.bin"
    files[bits], programs = content, [(board.programmer, bits)]
    if image:
        first = content * family.boots_from_raw_flash
        require(len(first) <= device.flash_offset, "the bitstream reaches into the weight image")
        files[flash] = first.ljust(device.flash_offset, _ERASED) + image
        programs = [*programs * (not first), (board.flash_programmer or board.programmer, flash)]
    return Built(files, used, routed.fmax_mhz, bits, programs)
