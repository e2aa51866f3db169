"""The top level of a board: a clock, a UART and an LED."""

from typing import Any

from amaranth import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect

from shiftpair_hw.axi import axi_wires
from shiftpair_hw.blocks.power_up import powering_up
from shiftpair_hw.boards import protocol
from shiftpair_hw.boards.bare import core_instance
from shiftpair_hw.boards.catalogue import Board
from shiftpair_hw.boards.link import Answerer, Gatherer, Unpacker
from shiftpair_hw.boards.uart import Receiver, Transmitter
from shiftpair_hw.devices.catalogue import ICE40
from shiftpair_hw.logic import delayed, named
from shiftpair_hw.output.manifest import Manifest
from shiftpair_hw.output.verilog import to_verilog

POWER_UP_CYCLES = ICE40.power_up_cycles  # the core may have been written for no device


def top_name(core: Manifest) -> str:
    return f"{core.name[:56]}_board"


def top_verilog(core: Manifest, board: Board) -> str:
    """It has no vendor primitive, so the file that is simulated is the file that is routed."""
    return to_verilog(BoardTop(core, board), top_name(core))


class BoardTop(wiring.Component):
    """`led` is lit while the core has its weights."""

    def __init__(self, core: Manifest, board: Board) -> None:
        self._core, self._board = core, board
        outputs = {name: Out(1) for name in ("tx", "led", *board.held_high)}
        super().__init__({"clk": In(1), "rx": In(1)} | outputs)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, divisor = self._core, self._board.divisor
        m.domains.sync = domain = ClockDomain()
        m.d.comb += [domain.clk.eq(self.clk), domain.rst.eq(powering_up(m, POWER_UP_CYCLES))]
        m.d.comb += [getattr(self, name).eq(1) for name in self._board.held_high]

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
        inputs = {"s_axis": (protocol.SAMPLE, core.bus_bits), "load": (protocol.LOAD, 8)}
        for name in list(inputs)[: 2 if core.loader else 1]:
            m.submodules[f"{name}_frames"] = gatherer = Gatherer(*inputs[name])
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
        m.submodules.core = core_instance(core, wires)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.led.eq(loaded ^ self._board.led_is_inverted),
            answerer.hello.eq(hello),
            answerer.loaded.eq(loaded),
        ]
        return m
