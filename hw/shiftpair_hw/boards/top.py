"""The top level of a board: a clock, a UART and an LED."""

from typing import Any

from amaranth import ClockDomain, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect

from shiftpair_golden.errors import require
from shiftpair_hw.axi import axi_wires
from shiftpair_hw.blocks.flash_reader import FlashReader
from shiftpair_hw.blocks.power_up import powering_up
from shiftpair_hw.boards import protocol
from shiftpair_hw.boards.bare import core_instance
from shiftpair_hw.boards.catalogue import FLASH_PINS, Board
from shiftpair_hw.boards.link import Answerer, Gatherer, Unpacker
from shiftpair_hw.boards.uart import Receiver, Transmitter
from shiftpair_hw.devices.catalogue import ICE40
from shiftpair_hw.logic import delayed, named, pass_through
from shiftpair_hw.output.manifest import Manifest
from shiftpair_hw.output.verilog import to_verilog

POWER_UP_CYCLES = ICE40.power_up_cycles  # the core may have been written for no device
_BAUD_TOLERANCE = 0.012


def top_name(core: Manifest) -> str:
    return f"{core.name[:56]}_board"


def divisor_at(mhz: float) -> int | None:
    """The cycles in a bit of the UART, if that clock suits it and the host's pace."""
    cycles = mhz * 1e6 / protocol.BAUD
    near = abs(round(cycles) / cycles - 1) <= _BAUD_TOLERANCE
    return round(cycles) if near and round(cycles) >= protocol.LEAST_DIVISOR else None


def clocked(m: Module, design: Any) -> ClockDomain:
    """From its `clk`. It is in reset after configuration, and while its PLL is `unlocked`."""
    m.domains.sync = domain = ClockDomain(local=True)
    unlocked = Signal(name="was_unlocked", reset_less=True)
    m.d.sync += unlocked.eq(design.unlocked)
    m.d.comb += [
        domain.clk.eq(design.clk),
        domain.rst.eq(powering_up(m, POWER_UP_CYCLES) | unlocked),
    ]
    return domain


def flash_pins(reader: FlashReader) -> dict[str, Any]:
    return {name: reader.signature.members[name] for name in FLASH_PINS}


def add_flash_reader(m: Module, design: Any, reader: FlashReader) -> None:
    """On the design's own `flash_pins`."""
    m.submodules.flash = reader
    pass_through(m, design, reader, FLASH_PINS)


class BoardTop(wiring.Component):
    """The core behind a UART. `led` is lit while it has its weights.

    A loadable core reads them from the board's flash, unless a host speaks first.
    """

    protocol = f"a UART at {protocol.BAUD:,} baud, 8N1, with packets in SLIP"
    delay = "that of the core, and of the line"

    def __init__(self, core: Manifest, board: Board, mhz: float | None = None) -> None:
        require(
            not core.bus,
            "a board drives the core's streams. Run verilog again with --bus axi-stream",
        )
        divisor = divisor_at(mhz or board.clock_mhz)
        require(
            divisor,
            f"a clock of {mhz or board.clock_mhz:g} MHz does not suit the UART, which needs "
            f"about a whole number of MHz, from {protocol.LEAST_DIVISOR}. Give a --clock",
        )
        self._core, self._board, self.divisor, self.reader = core, board, divisor or 0, None
        if core.loader and board.has_flash:
            self.reader = FlashReader(offset=board.fpga.flash_offset, size=core.loader.image_bytes)
        ports = {"clk": In(1), "unlocked": In(1), "rx": In(1), "tx": Out(1), "led": Out(1)}
        super().__init__(ports | (flash_pins(self.reader) if self.reader else {}))

    def verilog(self) -> str:
        """With no vendor's cell, for a simulator."""
        return to_verilog(self, top_name(self._core))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, divisor, domain = self._core, self.divisor, clocked(m, self)
        m.submodules.receiver = receiver = Receiver(divisor)
        m.submodules.unpacker = unpacker = Unpacker()
        greeting = protocol.GREETING + protocol.identity(core)
        m.submodules.answerer = answerer = Answerer(greeting, core.bus_bits)
        m.submodules.transmitter = transmitter = Transmitter(divisor)
        connect(m, receiver.o, unpacker.i)
        connect(m, answerer.o, transmitter.i)
        item = unpacker.o.payload
        asked = unpacker.o.valid & item.ends & (item.command == protocol.HELLO)
        hello = delayed(m, asked, "hello", reset=True)
        resetting = named(m, hello | domain.rst, "resetting")

        streams = {"m_axis": answerer.i}
        inputs = {"s_axis": (protocol.SAMPLE, core.bus_bits)}
        inputs |= {"load": (protocol.LOAD, 8)} if core.loader else {}
        for name, (command, bits) in inputs.items():
            m.submodules[f"{name}_frames"] = gatherer = Gatherer(command, bits)
            m.d.comb += [
                gatherer.i.payload.eq(item),
                gatherer.i.valid.eq(unpacker.o.valid),
                gatherer.clear.eq(resetting),
            ]
            streams[name] = gatherer.o
        loaded = Signal(init=1)
        wires = {
            "clk": self.clk,
            core.reset.name: resetting ^ core.reset.active_low,
            "loaded": loaded,
            **{name: Signal(name=name) for name in ("has_room", "overrun")},
        }
        for name, stream in streams.items():
            wires |= axi_wires(name, stream)
        if reader := self.reader:
            add_flash_reader(m, self, reader)
            m.d.comb += [reader.stop.eq(hello), reader.load_tready.eq(wires["load_tready"])]
            for name in ("load_tdata", "load_tvalid", "load_tlast"):
                wires[name] = Mux(reader.done, wires[name], getattr(reader, name))
        m.submodules.core = core_instance(core, wires)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.led.eq(loaded ^ self._board.led_is_inverted),
            answerer.hello.eq(hello),
            answerer.loaded.eq(loaded),
        ]
        return m
