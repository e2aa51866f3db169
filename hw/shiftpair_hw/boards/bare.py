"""A core alone has more ports than small parts have pins, so it is routed inside this harness."""

from typing import Any

from amaranth import Cat, ClockDomain, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.logic import delayed
from shiftpair_hw.output.manifest import Manifest


def core_instance(core: Manifest, wires: dict[str, Any]) -> Instance:
    """The core's Verilog module, with each port on the wire of its name."""
    return Instance(
        core.name, *((port.direction[0], port.name, wires[port.name]) for port in core.ports)
    )


class BareHarness(wiring.Component):
    """Feeds every input from a shift register, and folds every output into one pin.

    Each path starts and ends at a flip-flop, and nothing in the core can be optimised away.
    """

    delay = "that of the core, and of its shift registers"

    def __init__(self, core: Manifest) -> None:
        self._core = core
        super().__init__({"clk": In(1), "serial_in": In(1), "serial_out": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain(reset_less=True)
        ports = [port for port in self._core.ports if port.name != "clk"]
        wires = {port.name: Signal(port.bits, name=f"core_{port.name}") for port in ports}
        inputs, outputs = (
            Cat(wires[port.name] for port in ports if port.direction == direction)
            for direction in ("input", "output")
        )
        m.submodules.core = core_instance(self._core, wires | {"clk": self.clk})
        m.d.sync += inputs.eq(Cat(self.serial_in, inputs))
        folded: Any = 0
        for start in range(0, len(outputs), 3):
            folded = delayed(m, outputs[start : start + 3].xor() ^ folded, f"folded{start}")
        m.d.comb += [domain.clk.eq(self.clk), self.serial_out.eq(folded)]
        return m
