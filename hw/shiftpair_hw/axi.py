"""A core behind the ports that Verilog users expect."""

from typing import Any

from amaranth import ClockDomain, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.power_up import powering_up
from shiftpair_hw.core import Core
from shiftpair_hw.logic import named

_OUTPUTS = {
    "s_axis_tready",
    "m_axis_tdata",
    "m_axis_tvalid",
    "m_axis_tlast",
    "load_tready",
    "loaded",
}


def axi_wires(prefix: str, stream: Any) -> dict[str, Value]:
    """A stream of beats under its AXI4-Stream names."""
    return {
        f"{prefix}_tdata": stream.payload.data,
        f"{prefix}_tvalid": stream.valid,
        f"{prefix}_tready": stream.ready,
        f"{prefix}_tlast": stream.payload.last,
    }


class AxiCore(wiring.Component):
    """`clk`, a synchronous reset and two AXI4-Stream ports. One cycle of reset is enough.

    The reset is `rst`, active high, or with `aresetn` active low under that name. After
    configuration, the core also stays in reset for `power_up_cycles`, a power of two.
    """

    def __init__(self, core: Core, *, aresetn: bool = False, power_up_cycles: int = 0) -> None:
        self._core, self._active_low, self.power_up_cycles = core, aresetn, power_up_cycles
        self.reset_name = "aresetn" if aresetn else "rst"
        self._wires = axi_wires("s_axis", core.i) | axi_wires("m_axis", core.o)
        if core.loadable:
            self._wires |= axi_wires("load", core.load) | {"loaded": core.loaded}
        ports = {name: (Out if name in _OUTPUTS else In)(len(w)) for name, w in self._wires.items()}
        super().__init__({"clk": In(1), self.reset_name: In(1)} | ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        m.submodules[self._core.engine] = self._core
        reset = ~self.aresetn if self._active_low else self.rst
        if self.power_up_cycles:
            reset |= powering_up(m, self.power_up_cycles)
        m.d.comb += [domain.clk.eq(self.clk), domain.rst.eq(reset)]
        for name, wire in self._wires.items():
            port = getattr(self, name)
            m.d.comb += port.eq(wire) if name in _OUTPUTS else wire.eq(port)
        for name, value in self._core.probes().items():
            named(m, value, f"probe_{name}")
        return m
