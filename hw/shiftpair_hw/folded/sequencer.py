"""The control of the folded core."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.mac_array import operation
from shiftpair_hw.blocks.nonzero_list import NonZeroList, replay
from shiftpair_hw.folded.plan import Plan
from shiftpair_hw.logic import counter, delayed, lookup, named, shape_for, step


class Sequencer(wiring.Component):
    """Steps through layers and passes: an `add` for each non-zero input, then a `flush`.

    The first layer reads `inputs`, and the others `hidden`. A flush waits until the lanes have
    drained the one before and, in the last layer, for `room` in the result buffer. That is the only
    place where the core stalls. `o` and its weight `row` lag the decision by `latency` cycles.
    """

    latency = NonZeroList.read_latency + 1

    def __init__(self, plan: Plan, *, input_shape: Shape) -> None:
        self._plan = plan
        ports = {
            "inputs": In(replay(plan.layers[0].inputs, input_shape)),
            "room": In(1),
            "claim": Out(1),
            "o": Out(operation(plan.x_shape, plan.decoder, plan.lanes)),
            "row": Out(shape_for([plan.rows - 1])),
        }
        if plan.hidden_size:
            ports["hidden"] = In(replay(plan.hidden_size, plan.hidden_shape))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plan, layers = self._plan, self._plan.layers
        inputs = self.inputs
        hidden = self.hidden if plan.hidden_size else inputs
        passes = [len(layer.passes) for layer in layers]

        layer = counter(len(layers), "layer")
        passes_left = counter(max(passes), "passes_left", init=passes[0] - 1)
        last_pass = Signal(init=passes[0] == 1)
        base = counter(plan.rows, "base")
        draining = counter(plan.lanes + 1, "draining")
        drained = Signal(init=1)
        first_layer = Signal(init=1)
        last_layer = Signal(init=len(layers) == 1)

        may_flush = named(m, drained & (self.room | ~last_layer), "may_flush")
        sources = [(inputs, first_layer), (hidden, ~first_layer)][: len(layers)]
        for source, chosen in sources:
            m.d.comb += [
                source.fetch.eq(chosen & source.available),
                source.rewind.eq(chosen & source.exhausted & may_flush),
                source.release.eq(last_pass),
            ]
        add = named(m, inputs.fetch | hidden.fetch, "add")
        flush = named(m, inputs.rewind | hidden.rewind, "flush")
        last_count = lookup([each.passes[-1] for each in layers], layer)
        count = named(m, Mux(last_pass, last_count, plan.lanes), "count")
        m.d.comb += self.claim.eq(flush & last_pass & last_layer)

        # Few registers may hang on `flush`, which comes late in the cycle. The others follow it.
        draining_to = Signal.like(count, name="draining_to", reset_less=True)
        with m.If(drained):
            m.d.sync += [draining.eq(2), draining_to.eq(count), drained.eq(~flush | (count == 1))]
        with m.Else():
            m.d.sync += [draining.eq(draining + 1), drained.eq(draining == draining_to)]
        rows = delayed(m, lookup([each.inputs for each in layers], layer), "rows")
        wrapped = delayed(m, last_pass & last_layer, "wrapped")
        with m.If(delayed(m, flush, "flushed", reset=True)):
            m.d.sync += base.eq(Mux(wrapped, 0, base + rows))
        with m.If(flush):
            m.d.sync += [passes_left.eq(passes_left - 1), last_pass.eq(passes_left == 1)]
            with m.If(last_pass):
                following = passes[1:] + passes[:1]
                m.d.sync += [
                    step(layer, len(layers)),
                    first_layer.eq(last_layer),
                    last_layer.eq(layer == (len(layers) - 2) % len(layers)),
                    passes_left.eq(lookup([each - 1 for each in following], layer)),
                    last_pass.eq(lookup([int(each == 1) for each in following], layer)),
                ]

        wait = NonZeroList.read_latency
        from_inputs = delayed(m, first_layer, "from_inputs", wait)
        index = Mux(from_inputs, inputs.index, hidden.index)
        book = lookup(plan.decoder.book_of_layer, layer)
        m.d.comb += [
            self.row.eq(delayed(m, delayed(m, base, "fetched_base", wait - 1) + index, "next_row")),
            self.o.x.eq(delayed(m, Mux(from_inputs, inputs.value, hidden.value), "x")),
            self.o.book.eq(delayed(m, book, "book", self.latency)),
            self.o.count.eq(delayed(m, count, "flush_count", self.latency)),
            self.o.add.eq(delayed(m, add, "adding", self.latency, reset=True)),
            self.o.flush.eq(delayed(m, flush, "flushing", self.latency, reset=True)),
        ]
        return m
