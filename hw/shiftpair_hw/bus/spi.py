"""The registers on SPI."""

from typing import Any, ClassVar

from amaranth import Cat, Module, Signal
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from shiftpair_hw.bus.port import ADDRESS_BITS, BusPort
from shiftpair_hw.bus.registers import WORD_BITS
from shiftpair_hw.logic import counter, delayed, named


class SpiPort(BusPort):
    """An SPI peripheral. Its pins are sampled by `clk`, so the host's clock may be any slow one.

    A transfer is a command byte, and then words, each with its highest bit first. The command is a
    register's byte address, plus 0x80 to write. A write takes any number of words, all for that
    register. A read gives one word. A write that stops within a word is dropped, and flagged.
    """

    protocol = "SPI mode 0. Each level of spi_sck and spi_cs_n lasts 4 cycles of clk or more"
    delay = "spi_miso changes within 5 cycles of a rise of spi_sck"
    usage = (
        "A transfer is a command byte, and then words with their highest bit first. "
        "The command is a register's offset, plus 0x80 to write.\n"
        "A write takes any number of words, and a read gives one."
    )
    pins: ClassVar = {
        "spi_sck": (In(1), "The host's clock, at up to an eighth of clk"),
        "spi_cs_n": (In(1, init=1), "Low during a transfer"),
        "spi_mosi": (In(1), "Data from the host"),
        "spi_miso": (Out(1), "Data to the host. On a shared bus, drive it only while selected"),
    }

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        write, read = self.host.write, self.host.read
        clock, idle, mosi = (Signal(name=name) for name in ("sck", "idle", "mosi"))
        pins, inside = Cat(self.spi_sck, self.spi_cs_n, self.spi_mosi), Cat(clock, idle, mosi)
        m.submodules.synchroniser = FFSynchronizer(pins, inside, init=0b010)
        rises = named(m, clock & ~delayed(m, clock, "sck_before") & ~idle, "rises")
        word = Signal(WORD_BITS)
        bits = counter(WORD_BITS, "bits", init=WORD_BITS - 8)
        commanded = Signal()
        writing = Signal()
        register = Signal.like(read.payload, name="register")
        ends = named(m, rises & bits.all(), "ends")
        m.d.comb += [
            self.spi_miso.eq(word[-1]),
            write.payload.register.eq(register),
            write.payload.word.eq(word),
            read.payload.eq(register),
        ]
        m.d.sync += [
            write.valid.eq(writing & (ends | (idle & bits.any()))),
            write.payload.whole.eq(~idle),
            read.valid.eq(ends & ~commanded & ~word[6]),
        ]
        with m.If(rises):
            m.d.sync += [word.eq(Cat(mosi, word)), bits.eq(bits + 1)]
        with m.If(ends & ~commanded):
            m.d.sync += [
                commanded.eq(1),
                writing.eq(word[6]),
                register.eq(word[1 : ADDRESS_BITS - 1]),
            ]
        with m.If(read.valid):
            m.d.sync += word.eq(self.host.word)
        with m.If(idle):
            m.d.sync += [bits.eq(bits.init), commanded.eq(0), writing.eq(0)]
        return m
