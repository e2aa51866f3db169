# amaranth: UnusedElaboratable=no
"""Sends each sum through its own layer's activation."""

from typing import Any

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from shiftpair_golden.model.activations import Table
from shiftpair_hw.blocks.activations import ActivationUnit, NearBestUnit, activation_unit
from shiftpair_hw.blocks.nonzero_list import entries
from shiftpair_hw.folded.plan import Plan
from shiftpair_hw.logic import Loop, counter, delayed, flow, group, members, named, step


class Router(wiring.Component):
    """Takes all layers' sums in turn on `i`, and gives their codes in turn on `codes`.

    Bit n of `sum_layer` or `code_layer` says that the item of this cycle is layer n's. `last_sum`
    and `last_code` mark a layer's last item. Layers with equal tables share one unit.

    In a dense model, codes that feed a layer also leave on `hidden`, each in its own way. Its
    `ready` is not looked at: a layer releases its lists before the next but one can write. A code
    takes `latency` cycles more than its activation.
    """

    latency = 1

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.activations = self._activations()
        self.loaded = {
            f"thresholds{number}": unit
            for number, unit in enumerate(self.activations, 1)
            if unit.contents.loadable
        }
        ports = {
            "i": In(flow(group(plan.sum_shape, plan.drain))),
            "codes": Out(flow(group(plan.code_shape, plan.drain))),
            "sum_layer": Out(len(plan.layers)),
            "code_layer": Out(len(plan.layers)),
            "last_sum": Out(1),
            "last_code": Out(1),
        }
        if plan.hidden_size and not plan.maps:
            ports["hidden"] = Out(entries(plan.hidden_size, plan.hidden_shape)).array(plan.ways)
        ports |= {name: unit.contents.ports["load"] for name, unit in self.loaded.items()}
        super().__init__(ports)

    def _activations(self) -> list[ActivationUnit]:
        """The unit of each layer that has codes."""
        plan, found = self._plan, []
        shared: dict[tuple[Table, int], ActivationUnit] = {}
        for layer, folded in zip(plan.model.layers, plan.layers, strict=True):
            if rule := layer.activation:
                unit = activation_unit(
                    rule,
                    order=folded.order,
                    sum_shape=plan.sum_shape,
                    loadable=plan.loadable,
                    width=folded.drain,
                )
                if isinstance(rule, Table):
                    unit = shared.setdefault((rule, unit.width), unit)
                found.append(unit)
        return found

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes = [layer.items * layer.positions for layer in self._plan.layers]
        layer = counter(len(sizes), "layer")
        item = Loop("item", sizes, layer)
        with m.If(self.i.valid & item.last):
            m.d.sync += [step(layer, len(sizes)), *item.follow()]
        with m.Elif(self.i.valid):
            m.d.sync += item.count()
        m.d.comb += [
            self.sum_layer.eq(Cat(self.i.valid & (layer == n) for n in range(len(sizes)))),
            self.last_sum.eq(item.last),
        ]
        for name, activation in self.loaded.items():
            wiring.connect(m, wiring.flipped(getattr(self, name)), activation.load)
        self._activate(m)
        if hasattr(self, "hidden"):
            self._fill_lists(m)
        return m

    def _activate(self, m: Module) -> None:
        units, wait = self.activations, ActivationUnit.latency
        codes: list[Any] = [0] * self._plan.drain
        layers: list[Value] = []
        last = delayed(m, self.last_sum, "was_last", wait)
        for number, unit in enumerate(units):
            users = [n for n, each in enumerate(units) if each is unit]
            mine = self.sum_layer[number]
            shared = delayed(m, mine, f"layer{number + 1}", wait, reset=True) if users[1:] else None
            layers.append(unit.o.valid if shared is None else shared)
            if number > users[0]:
                continue
            m.submodules[f"activation{number + 1}"] = unit
            m.d.comb += [
                unit.i.payload.eq(self.i.payload),
                unit.i.valid.eq(Cat(self.sum_layer[n] for n in users).any()),
            ]
            if isinstance(unit, NearBestUnit):
                last = Mux(unit.o.valid, unit.last, last)
            for slot, code in enumerate(members(unit.o.payload)):
                codes[slot] = Mux(unit.o.valid, code, codes[slot])
        m.d.sync += [
            self.code_layer.eq(Cat(layers)),
            self.codes.valid.eq(Cat(unit.o.valid for unit in dict.fromkeys(units)).any()),
        ]
        m.d.comb += self.last_code.eq(delayed(m, last, "ends_layer"))
        for slot, port in enumerate(members(self.codes.payload)):
            m.d.comb += port.eq(delayed(m, codes[slot], f"code{slot}"))

    def _fill_lists(self, m: Module) -> None:
        plan, codes = self._plan, members(self.codes.payload)
        wide_layers = [n for n, each in enumerate(plan.layers[:-1]) if each.drain > 1]
        wide = named(m, Cat(0, *(self.code_layer[n] for n in wide_layers)).any(), "wide")
        listed = named(m, self.code_layer[:-1].any(), "listed")
        index = counter(plan.hidden_size * plan.ways, "index")
        with m.If(listed):
            m.d.sync += index.eq(Mux(self.last_code, 0, index + Mux(wide, plan.drain, 1)))
        way_bits = exact_log2(plan.ways)
        first_way = named(m, index & plan.ways - 1, "first_way")
        for way, hidden in enumerate(self.hidden):
            slot = way % plan.drain
            value = Mux(
                first_way == Mux(wide, way - slot, way), Mux(wide, codes[slot], codes[0]), 0
            )
            m.d.comb += [
                hidden.valid.eq(listed),
                hidden.payload.value.eq(value),
                hidden.payload.index.eq(index[way_bits:]),
                hidden.payload.last.eq(self.last_code),
            ]
