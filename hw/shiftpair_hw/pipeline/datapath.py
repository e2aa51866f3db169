"""A pipeline as a component. Its Verilog follows straight from its operations."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.netlist.layout import AS_VERILOG, declared, module_text
from shiftpair_hw.pipeline.operations import Staged
from shiftpair_hw.pipeline.signals import Signals
from shiftpair_hw.pipeline.text import pipeline_text


class Datapath(wiring.Component):
    """It has an input for each of `given`, and the output `result`."""

    protocol = "every register steps on the rising edge of clk, while `advance` is high"

    def __init__(self, summary: str, given: Sequence[Staged], result: Staged) -> None:
        self.summary, self._given, self._result, self.latency = summary, given, result, result.stage
        inputs = {"advance": In(1)} | {each.name: In(each.width) for each in given}
        super().__init__(inputs | {result.name: Out(result.width)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if platform is not AS_VERILOG:
            signals = Signals(m, self.advance)
            for each in self._given:
                signals.stands_for(each, getattr(self, each.name))
            m.d.comb += getattr(self, self._result.name).eq(*signals.of(self._result))
        return m

    def verilog_module(self, name: str) -> str:
        ports = [f"input  wire {declared(each.width)}{each.name}," for each in self._given]
        ports.append(f"output wire {declared(self._result.width)}{self._result.name}")
        sections = pipeline_text(self._given, self._result, "advance")
        return module_text(name, ["input  wire clk,", "input  wire advance,", *ports], sections)
