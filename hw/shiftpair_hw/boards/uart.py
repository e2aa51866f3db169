"""A UART of 8 data bits, no parity and one stop bit, at `divisor` cycles a bit."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from shiftpair_hw.logic import counter, flow, step

_FRAME_BITS = 10


class Receiver(wiring.Component):
    """`rx` may come straight from a pin. A byte with no stop bit is dropped."""

    delay = "a byte is given in the middle of its stop bit"

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"rx": In(1, init=1), "o": Out(flow(8))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        phase, bits_left = counter(self._divisor, "phase"), counter(_FRAME_BITS + 1, "bits_left")
        m.d.sync += [self.o.valid.eq(0), step(phase, self._divisor)]
        with m.If(bits_left == 0):
            m.d.sync += phase.eq(self._divisor // 2 + 1)
            with m.If(~line):
                m.d.sync += bits_left.eq(_FRAME_BITS)
        with m.Elif(phase == self._divisor - 1):
            m.d.sync += bits_left.eq(bits_left - 1)
            with m.If(bits_left == 1):
                m.d.sync += self.o.valid.eq(line)
            with m.Elif((bits_left == _FRAME_BITS) & line):
                # A glitch, and not a start bit.
                m.d.sync += bits_left.eq(0)
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], line))
        return m


class Transmitter(wiring.Component):
    """Sends each byte on `tx`, which may go straight to a pin."""

    latency = 1

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        waiting = Signal(8, reset_less=True)
        phase, bits_left = counter(self._divisor, "phase"), counter(_FRAME_BITS + 1, "bits_left")
        m.d.comb += self.i.ready.eq(bits_left == 0)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [
                Cat(self.tx, waiting).eq(Cat(0, self.i.payload)),
                bits_left.eq(_FRAME_BITS),
            ]
        with m.Elif(~self.i.ready):
            m.d.sync += step(phase, self._divisor)
            with m.If(phase == self._divisor - 1):
                m.d.sync += [Cat(self.tx, waiting).eq(Cat(waiting, 1)), bits_left.eq(bits_left - 1)]
        return m
