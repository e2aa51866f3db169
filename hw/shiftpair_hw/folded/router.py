"""Sends each sum through its own layer's activation, and on to where its code is used."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.activations import ActivationUnit, activation_unit
from shiftpair_hw.blocks.nonzero_list import entries
from shiftpair_hw.folded.plan import Plan
from shiftpair_hw.logic import counter, delayed, flow, lookup, named, shape_for, step


class Router(wiring.Component):
    """Takes all layers' sums in turn. `codes` shows every code, `latency` cycles after its sum.

    Hidden codes also leave on `hidden`, and the last layer's on `o`. `hidden.ready` is not looked
    at: a layer releases its list before the next but one can write.
    """

    latency = ActivationUnit.latency + 1

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        tops = [layer.activation.top for layer in plan.model.layers]
        ports = {
            "i": In(flow(plan.sum_shape)),
            "codes": Out(flow(shape_for(tops))),
            "o": Out(flow(shape_for(tops[-1:]))),
        }
        if plan.hidden_size:
            ports["hidden"] = Out(entries(plan.hidden_size, plan.hidden_shape))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layers = self._plan.model.layers
        layer = counter(len(layers), "layer")
        unit = counter(max(each.units for each in layers), "unit")
        last = named(m, unit == lookup([each.units - 1 for each in layers], layer), "last")
        with m.If(self.i.valid):
            m.d.sync += unit.eq(Mux(last, 0, unit + 1))
            with m.If(last):
                m.d.sync += step(layer, len(layers))

        code, valids = 0, []
        for number, each in enumerate(layers):
            activation = activation_unit(each.activation, sum_shape=self._plan.sum_shape)
            m.submodules[f"activation{number + 1}"] = activation
            m.d.comb += [
                activation.i.payload.eq(self.i.payload),
                activation.i.valid.eq(self.i.valid & (layer == number)),
            ]
            code = Mux(activation.o.valid, activation.o.payload, code)
            valids.append(activation.o.valid)

        m.d.comb += [
            self.codes.payload.eq(delayed(m, code, "code")),
            self.codes.valid.eq(delayed(m, self.i.valid, "valid", self.latency, reset=True)),
            self.o.payload.eq(self.codes.payload),
        ]
        m.d.sync += self.o.valid.eq(valids[-1])
        if self._plan.hidden_size:
            m.d.comb += [
                self.hidden.valid.eq(self.codes.valid & ~self.o.valid),
                self.hidden.payload.value.eq(self.codes.payload),
                self.hidden.payload.index.eq(delayed(m, unit, "index", self.latency)),
                self.hidden.payload.last.eq(delayed(m, last, "layer_ends", self.latency)),
            ]
        return m
