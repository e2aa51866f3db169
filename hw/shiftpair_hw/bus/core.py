"""A core behind a memory-mapped bus."""

from typing import Any

from amaranth import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect

from shiftpair_hw.axi import AxiCore, axi_wires
from shiftpair_hw.bus.port import BusPort
from shiftpair_hw.bus.register_file import RegisterFile
from shiftpair_hw.logic import pass_through


class BusCore(wiring.Component):
    """The module `stream` is the core with AXI4-Stream ports. It must frame its samples by count.

    `model` is what that register shows.
    """

    def __init__(
        self, stream: AxiCore, port: BusPort, *, model: int, image_bytes: int, aresetn: bool
    ) -> None:
        self._stream, self._port, self._active_low = stream, port, aresetn
        bus_bits = len(stream.s_axis_tdata)
        self._registers = RegisterFile(bus_bits=bus_bits, model=model, image_bytes=image_bytes)
        self.reset_name = "aresetn" if aresetn else "rst"
        self.summary = f"{stream.summary} A host reaches it through the registers of datasheet.md."
        self.protocol, self.delay = port.protocol, f"{stream.delay}, beside the host's accesses"
        pins = {name: member for name, (member, _) in port.pins.items()}
        super().__init__({"clk": In(1), self.reset_name: In(1), **pins, "irq": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        m.submodules.port = port = self._port
        m.submodules.registers = registers = self._registers
        m.submodules.stream = stream = self._stream
        connect(m, port.host, registers.host)
        pass_through(m, self, port, port.pins)

        samples, results = registers.samples, registers.results
        wires = {name: Signal(name=name) for name in ("m_axis_tlast", "overrun", "s_axis_tready")}
        # A host can wait, so a recording's core is offered a beat only while it has room.
        wires["has_room"] = room = Signal(name="has_room", init=1)
        wires |= {"s_axis_tdata": samples.payload, "s_axis_tvalid": samples.valid & room}
        wires |= {"s_axis_tlast": 0, "m_axis_tdata": results.payload}
        wires |= {"m_axis_tvalid": results.valid, "m_axis_tready": results.ready}
        if hasattr(registers, "image"):
            wires |= axi_wires("load", registers.image) | {"loaded": registers.loaded}
        m.d.comb += [
            *stream.joined_to(wires),
            samples.ready.eq(wires["s_axis_tready"] & room),
            domain.clk.eq(self.clk),
            domain.rst.eq(~self.aresetn if self._active_low else self.rst),
            stream.clk.eq(self.clk),
            stream.rst.eq(domain.rst | registers.clear),
            self.irq.eq(registers.irq),
        ]
        return m
