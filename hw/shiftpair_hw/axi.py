"""A core behind the ports that Verilog users expect."""

from typing import Any

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.power_up import powering_up
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.logic import named
from shiftpair_hw.unrolled.core import UnrolledCore

PROBES = ("sum_valid", "sum", "code_valid", "code")
"""Wires of the top module that show every unit's sum and code. Nothing drives from them."""


class AxiCore(wiring.Component):
    """`clk`, a synchronous reset and two AXI4-Stream ports. One cycle of reset is enough.

    The reset is `rst`, active high, or with `aresetn` active low under that name. After
    configuration, the core also stays in reset for `power_up_cycles`, a power of two.
    """

    def __init__(
        self, core: FoldedCore | UnrolledCore, *, aresetn: bool = False, power_up_cycles: int = 0
    ) -> None:
        self._core, self._active_low, self.power_up_cycles = core, aresetn, power_up_cycles
        self.reset_name = "aresetn" if aresetn else "rst"
        ports = {"clk": In(1), self.reset_name: In(1)}
        for side, forward, back in (("s", In, Out), ("m", Out, In)):
            ports |= {
                f"{side}_axis_tdata": forward(core.sample.bus_bits),
                f"{side}_axis_tvalid": forward(1),
                f"{side}_axis_tready": back(1),
                f"{side}_axis_tlast": forward(1),
            }
        if isinstance(core, FoldedCore) and core.plan.loadable:
            ports |= {"load_tdata": In(8), "load_tvalid": In(1), "load_tready": Out(1)}
            ports |= {"load_tlast": In(1), "loaded": Out(1)}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        core = self._core
        m.submodules["folded" if isinstance(core, FoldedCore) else "unrolled"] = core
        reset = ~self.aresetn if self._active_low else self.rst
        if self.power_up_cycles:
            reset |= powering_up(m, self.power_up_cycles)
        m.d.comb += [
            domain.clk.eq(self.clk),
            domain.rst.eq(reset),
            core.i.payload.data.eq(self.s_axis_tdata),
            core.i.payload.last.eq(self.s_axis_tlast),
            core.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(core.i.ready),
            self.m_axis_tdata.eq(core.o.payload.data),
            self.m_axis_tlast.eq(core.o.payload.last),
            self.m_axis_tvalid.eq(core.o.valid),
            core.o.ready.eq(self.m_axis_tready),
        ]
        if isinstance(core, UnrolledCore):
            return m
        if core.plan.loadable:
            m.d.comb += [
                core.load.payload.data.eq(self.load_tdata),
                core.load.payload.last.eq(self.load_tlast),
                core.load.valid.eq(self.load_tvalid),
                self.load_tready.eq(core.load.ready),
                self.loaded.eq(core.loaded),
            ]
        watched = (core.sums.valid, core.sums.payload, core.codes.valid, core.codes.payload)
        for name, value in zip(PROBES, watched, strict=True):
            named(m, value, f"probe_{name}")
        return m
