"""Loading a core from an SPI flash, with no host."""

from inspect import getdoc
from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.logic import Countdown, counter, lookup, named

MAX_FLASH_BYTES = 1 << 24
_WAKE, _READ = 0xAB, 0x03
_REST_CYCLES = 1 << 14  # 50 us at 320 MHz, and a flash wakes within that
_COMMAND_BITS = 40


class FlashReader(wiring.Component):
    """After a reset, wakes an SPI flash from deep power-down, and reads a weight image from it.

    Join its `load_*` ports to the core's, which checks the image. `done` rises after the last byte,
    or after a pulse of `stop`.
    """

    protocol = "SPI mode 0 at a quarter of clk, with the commands 0xAB and 0x03; and AXI4-Stream"

    def __init__(self, *, offset: int, size: int) -> None:
        self._offset, self._size = offset, size
        self.summary = f"{getdoc(self)}\n\nThe image is the {size:,} bytes from 0x{offset:X}."
        self.delay = f"{2 * _REST_CYCLES:,} cycles, and then about 33 for each byte"
        flash = {"flash_cs_n": Out(1, init=1), "flash_sck": Out(1), "flash_mosi": Out(1)}
        load = {
            "load_tdata": Out(8),
            "load_tvalid": Out(1),
            "load_tready": In(1),
            "load_tlast": Out(1),
        }
        super().__init__(flash | {"flash_miso": In(1), **load, "stop": In(1), "done": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        commands = _WAKE << 32 | _READ << 24 | self._offset
        sent = [commands >> place & 1 for place in reversed(range(_COMMAND_BITS))]
        rest, left = Countdown("awake", _REST_CYCLES), Countdown("image_end", self._size)
        phase, number = counter(4, "phase"), counter(_COMMAND_BITS + 8, "bit_number")
        running = named(m, rest.last & ~self.load_tvalid & ~self.done, "running")
        ends_byte = named(m, number == _COMMAND_BITS + 7, "ends_byte")
        m.d.comb += self.load_tlast.eq(left.last)
        m.d.sync += [
            self.flash_cs_n.eq(~rest.last | self.done),
            self.flash_sck.eq(running & (phase[0] ^ phase[1])),
            self.flash_mosi.eq(lookup(sent, number)),
        ]
        with m.If(~rest.last):
            m.d.sync += rest.count()
        with m.If(running):
            m.d.sync += phase.eq(phase + 1)
        with m.If(running & phase.all()):
            m.d.sync += [
                self.load_tdata.eq(Cat(self.flash_miso, self.load_tdata)),
                self.load_tvalid.eq(ends_byte),
                number.eq(Mux(ends_byte, _COMMAND_BITS, number + 1)),
            ]
            with m.If(number == 7):
                m.d.sync += rest.start()
        with m.If(self.load_tvalid & self.load_tready):
            m.d.sync += [self.load_tvalid.eq(0), left.count(), self.done.eq(left.last)]
        with m.If(self.stop):
            m.d.sync += [self.load_tvalid.eq(0), self.done.eq(1)]
        return m
