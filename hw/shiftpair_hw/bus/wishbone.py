"""The registers on Wishbone."""

from typing import Any, ClassVar

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from shiftpair_hw.bus.port import ADDRESS_BITS, BusPort
from shiftpair_hw.logic import named


class WishbonePort(BusPort):
    """A Wishbone slave. It acknowledges every access, and has no error or retry."""

    protocol = "Wishbone B4 classic, with 32-bit data and byte addresses"
    latency = 1
    pins: ClassVar = {
        "wb_adr_i": (In(ADDRESS_BITS), "The byte address"),
        "wb_dat_i": (In(32), "The word to write"),
        "wb_dat_o": (Out(32), "The word that was read"),
        "wb_we_i": (In(1), "It is a write"),
        "wb_sel_i": (In(4), "The bytes that count, which in a write must be all"),
        "wb_stb_i": (In(1), "An access is asked for"),
        "wb_cyc_i": (In(1), "A bus cycle is going on"),
        "wb_ack_o": (Out(1), "The access is done"),
    }

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        write, read = self.host.write, self.host.read
        answered = Signal()
        asked = named(m, self.wb_cyc_i & self.wb_stb_i, "asked")
        starts = named(m, asked & ~answered, "starts")
        m.d.sync += answered.eq(starts)
        m.d.comb += [
            self.wb_ack_o.eq(asked & answered),
            write.valid.eq(starts & self.wb_we_i),
            write.payload.register.eq(self.wb_adr_i[2:]),
            write.payload.word.eq(self.wb_dat_i),
            write.payload.whole.eq(self.wb_sel_i.all()),
            read.valid.eq(starts & ~self.wb_we_i),
            read.payload.eq(self.wb_adr_i[2:]),
        ]
        with m.If(read.valid):
            m.d.sync += self.wb_dat_o.eq(self.host.word)
        return m
