"""A core behind the ports that Verilog users expect."""

from collections.abc import Mapping
from typing import Any

from amaranth import ClockDomain, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.power_up import powering_up
from shiftpair_hw.core import Core
from shiftpair_hw.logic import counter, named, step

_STREAM_OUTPUTS = {"s_axis_tready", "m_axis_tdata", "m_axis_tvalid", "m_axis_tlast", "load_tready"}


def axi_wires(prefix: str, stream: Any) -> dict[str, Value]:
    """A stream of beats under its AXI4-Stream names."""
    return {
        f"{prefix}_tdata": stream.payload.data,
        f"{prefix}_tvalid": stream.valid,
        f"{prefix}_tready": stream.ready,
        f"{prefix}_tlast": stream.payload.last,
    }


class AxiPorts(wiring.Component):
    """A core's streams as AXI4-Stream ports, and its flags, after any `clocking` ports.

    `by_count`, it has no `s_axis_tlast`, and each sample is as many beats as it should be.
    """

    protocol = (
        "AXI4-Stream, on the rising edge of clk. A beat moves when tvalid and tready are high"
    )

    def __init__(
        self, core: Core, clocking: Mapping[str, Any] = {}, by_count: bool = False
    ) -> None:
        self._core, self.by_count, self.delay = core, by_count, core.delay
        self.summary = f"{core.what} Each sample gives one result, in order."
        self._wires = axi_wires("s_axis", core.i) | axi_wires("m_axis", core.o)
        self._wires |= axi_wires("load", core.load) if core.loadable else {}
        self._wires |= (own := core.other_outputs())
        if by_count:
            del self._wires["s_axis_tlast"]
        self._outputs = _STREAM_OUTPUTS | own.keys()
        ports = {
            name: (Out if name in self._outputs else In)(len(Value.cast(wire)))
            for name, wire in self._wires.items()
        }
        super().__init__({**clocking, **ports})

    def joined_to(self, wires: Mapping[str, Any]) -> list[Any]:
        """The statements that join each port to the wire of its name, outside."""
        ports = {name: getattr(self, name) for name in self._wires}
        return [wires[n].eq(p) if n in self._outputs else p.eq(wires[n]) for n, p in ports.items()]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules[self._core.engine] = self._core
        for name, wire in self._wires.items():
            port = getattr(self, name)
            m.d.comb += port.eq(wire) if name in self._outputs else wire.eq(port)
        if self.by_count:
            beats, given = self._core.sample.beats, self._core.i
            beat = counter(beats, "sample_beat")
            m.d.comb += given.payload.last.eq(beat == beats - 1)
            with m.If(given.valid & given.ready):
                m.d.sync += step(beat, beats)
        for name, value in self._core.probes().items():
            named(m, value, f"probe_{name}")
        return m


class AxiCore(AxiPorts):
    """`clk`, a synchronous reset and two AXI4-Stream ports. One cycle of reset is enough.

    The reset is `rst`, active high, or with `aresetn` active low under that name. After
    configuration, the core also stays in reset for `power_up_cycles`, a power of two.
    """

    def __init__(
        self, core: Core, *, aresetn: bool = False, power_up_cycles: int = 0, by_count: bool = False
    ) -> None:
        self._active_low, self.power_up_cycles = aresetn, power_up_cycles
        self.reset_name = "aresetn" if aresetn else "rst"
        super().__init__(core, {"clk": In(1), self.reset_name: In(1)}, by_count)

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        m.domains.sync = domain = ClockDomain(local=True)
        reset = ~self.aresetn if self._active_low else self.rst
        if self.power_up_cycles:
            reset |= powering_up(m, self.power_up_cycles)
        m.d.comb += [domain.clk.eq(self.clk), domain.rst.eq(reset)]
        return m
