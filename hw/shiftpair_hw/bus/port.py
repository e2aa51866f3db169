"""What every bus is to the registers."""

from typing import Any, ClassVar

from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.bus.registers import REGISTERS, WORD_BITS
from shiftpair_hw.logic import flow, shape_for

REGISTER = shape_for([len(REGISTERS) - 1])
ADDRESS_BITS = REGISTER.width + 2
ACCESS = wiring.Signature(
    {
        "write": Out(
            flow(data.StructLayout({"register": REGISTER, "word": WORD_BITS, "whole": 1}))
        ),
        "read": Out(flow(REGISTER)),
        "word": In(WORD_BITS),
    }
)
"""Each access takes one cycle, and cannot stall. `word` is that of the register to be read."""


class BusPort(wiring.Component):
    """`pins` are the bus's own ports, each with its meaning.

    `usage` is what the data sheet must tell a host, where no standard does.
    """

    pins: ClassVar[dict[str, tuple[Any, str]]]
    usage: ClassVar[str] = ""

    def __init__(self) -> None:
        super().__init__({name: pin[0] for name, pin in self.pins.items()} | {"host": Out(ACCESS)})
