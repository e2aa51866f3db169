"""The registers on AXI4-Lite."""

from typing import Any, ClassVar

from amaranth import Module
from amaranth.lib.wiring import In, Out

from shiftpair_hw.bus.port import ADDRESS_BITS, BusPort

_OKAY = 0


class AxiLitePort(BusPort):
    """An AXI4-Lite subordinate. It answers every access, and always with OKAY."""

    protocol = "AXI4-Lite, with 32-bit data. A write is taken once its address and data are offered"
    latency = 2
    pins: ClassVar = {
        "s_axi_awaddr": (In(ADDRESS_BITS), "The byte address to write"),
        "s_axi_awvalid": (In(1), "It is offered"),
        "s_axi_awready": (Out(1), "It is taken"),
        "s_axi_wdata": (In(32), "The word to write"),
        "s_axi_wstrb": (In(4), "Its bytes that count, which must be all"),
        "s_axi_wvalid": (In(1), "It is offered"),
        "s_axi_wready": (Out(1), "It is taken"),
        "s_axi_bresp": (Out(2), "Always OKAY"),
        "s_axi_bvalid": (Out(1), "The write is done"),
        "s_axi_bready": (In(1), "The manager has seen that"),
        "s_axi_araddr": (In(ADDRESS_BITS), "The byte address to read"),
        "s_axi_arvalid": (In(1), "It is offered"),
        "s_axi_arready": (Out(1), "It is taken"),
        "s_axi_rdata": (Out(32), "The word that was read"),
        "s_axi_rresp": (Out(2), "Always OKAY"),
        "s_axi_rvalid": (Out(1), "It is offered"),
        "s_axi_rready": (In(1), "It is taken"),
    }

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        write, read = self.host.write, self.host.read
        writing, reading = self.s_axi_awready, self.s_axi_arready
        m.d.sync += [
            writing.eq(self.s_axi_awvalid & self.s_axi_wvalid & ~writing & ~self.s_axi_bvalid),
            self.s_axi_bvalid.eq(writing | (self.s_axi_bvalid & ~self.s_axi_bready)),
            reading.eq(self.s_axi_arvalid & ~reading & ~self.s_axi_rvalid),
            self.s_axi_rvalid.eq(reading | (self.s_axi_rvalid & ~self.s_axi_rready)),
        ]
        m.d.comb += [
            self.s_axi_wready.eq(writing),
            self.s_axi_bresp.eq(_OKAY),
            self.s_axi_rresp.eq(_OKAY),
            write.valid.eq(writing),
            write.payload.register.eq(self.s_axi_awaddr[2:]),
            write.payload.word.eq(self.s_axi_wdata),
            write.payload.whole.eq(self.s_axi_wstrb.all()),
            read.valid.eq(reading),
            read.payload.eq(self.s_axi_araddr[2:]),
        ]
        with m.If(reading):
            m.d.sync += self.s_axi_rdata.eq(self.host.word)
        return m
