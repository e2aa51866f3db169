# amaranth: UnusedElaboratable=no
"""Sends each sum through its own layer's activation."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.activations import activation_unit
from shiftpair_hw.blocks.nonzero_list import entries
from shiftpair_hw.folded.plan import Plan
from shiftpair_hw.logic import counter, delayed, flow, lookup, named, shape_for, step


class Router(wiring.Component):
    """Takes all layers' sums in turn on `i`, and gives their codes in turn on `codes`.

    Bit n of `sum_layer` or `code_layer` says that the sum or code of this cycle is layer n's. Codes
    that feed a layer also leave on `hidden`. `hidden.ready` is not looked at: a layer releases its
    list before the next but one can write. A code takes `latency` cycles more than its activation.
    """

    latency = 1

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        layers = plan.model.layers
        self.activations = [
            activation_unit(
                layer.activation,
                units=layer.units,
                sum_shape=plan.sum_shape,
                loadable=plan.loadable,
            )
            for layer in layers
            if layer.activation
        ]
        ports = {
            "i": In(flow(plan.sum_shape)),
            "codes": Out(flow(shape_for(layer.top for layer in layers))),
            "sum_layer": Out(len(layers)),
            "code_layer": Out(len(layers)),
        }
        if plan.hidden_size:
            ports["hidden"] = Out(entries(plan.hidden_size, plan.hidden_shape))
        self.loaded = {
            f"thresholds{number}": unit
            for number, unit in enumerate(self.activations, 1)
            if unit.contents.loadable
        }
        ports |= {name: unit.contents.ports["load"] for name, unit in self.loaded.items()}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes = [layer.units for layer in self._plan.model.layers]
        layer = counter(len(sizes), "layer")
        unit = counter(max(sizes), "unit")
        last = named(m, unit == lookup([size - 1 for size in sizes], layer), "last")
        with m.If(self.i.valid):
            m.d.sync += unit.eq(Mux(last, 0, unit + 1))
            with m.If(last):
                m.d.sync += step(layer, len(sizes))
        m.d.comb += self.sum_layer.eq(Cat(self.i.valid & (layer == n) for n in range(len(sizes))))

        for name, activation in self.loaded.items():
            wiring.connect(m, wiring.flipped(getattr(self, name)), activation.load)
        code = 0
        for number, activation in enumerate(self.activations):
            m.submodules[f"activation{number + 1}"] = activation
            m.d.comb += [
                activation.i.payload.eq(self.i.payload),
                activation.i.valid.eq(self.sum_layer[number]),
            ]
            code = Mux(activation.o.valid, activation.o.payload, code)
        m.d.sync += self.code_layer.eq(Cat(activation.o.valid for activation in self.activations))
        m.d.comb += [
            self.codes.payload.eq(delayed(m, code, "code") if self.activations else 0),
            self.codes.valid.eq(self.code_layer.any()),
        ]

        if self._plan.hidden_size:
            hidden = self.hidden
            index = counter(self._plan.hidden_size, "index")
            ends = [self.code_layer[n] & (index == size - 1) for n, size in enumerate(sizes[:-1])]
            with m.If(hidden.valid):
                m.d.sync += index.eq(Mux(hidden.payload.last, 0, index + 1))
            m.d.comb += [
                hidden.valid.eq(self.code_layer[:-1].any()),
                hidden.payload.value.eq(self.codes.payload),
                hidden.payload.index.eq(index),
                hidden.payload.last.eq(Cat(ends).any()),
            ]
        return m
