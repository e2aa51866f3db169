"""The blocks, wired into a core."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.blocks.bias_adder import BiasAdder
from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.mac_array import MacArray
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.blocks.register_slice import RegisterSlice
from shiftpair_hw.blocks.store import Store
from shiftpair_hw.folded.plan import DEFAULT_LANES, Plan, sum_shapes
from shiftpair_hw.folded.router import Router
from shiftpair_hw.folded.sequencer import Sequencer
from shiftpair_hw.folded.timing import worst_case
from shiftpair_hw.framing import STATUS, InputFrame, ResultFrame, beats
from shiftpair_hw.heads import head_unit
from shiftpair_hw.logic import delayed, flow


class FoldedCore(wiring.Component):
    """An integer model on `lanes` shift-and-add accumulators that all its layers share.

    One frame on `i` is one sample, and gives one result frame on `o`, in order. `sample` and
    `result` describe the frames, and `timing` bounds the cycles. `sums` and `codes` show every
    unit's values as they pass, in the order of `plan.layers`; left unconnected they cost nothing.
    """

    def __init__(
        self,
        model: IntegerModel,
        *,
        lanes: int = DEFAULT_LANES,
        bus_bits: int = 32,
        store_latency: int = 1,
    ) -> None:
        self.sample = InputFrame(model.input, bus_bits)
        self.head = head_unit(model, sum_shape=sum_shapes(model)[1], bus_bits=bus_bits)
        sections = {f"head_{name}": output.section for name, output in self.head.outputs.items()}
        self.result = ResultFrame(sections | {"status": STATUS}, bus_bits)
        self.plan = plan = Plan(model, lanes, self.head.order)
        self._router = Router(plan)
        self._weights = Store(
            shape=plan.lanes * plan.decoder.code_bits,
            words=plan.weight_rows(),
            latency=store_latency,
        )
        self._array = MacArray(
            lanes=plan.lanes,
            x_shape=plan.x_shape,
            decoder=plan.decoder,
            total_shape=plan.total_shape,
        )
        self.timing = worst_case(
            plan.layers,
            self._router.activations,
            self.head,
            self.sample,
            self.result,
            flush_to_sum=sum(b.latency for b in (Sequencer, self._weights, self._array, BiasAdder)),
        )
        super().__init__(
            {
                "i": In(beats(bus_bits)),
                "o": Out(beats(bus_bits)),
                "sums": Out(flow(plan.sum_shape)),
                "codes": Out(flow(self._router.codes.payload.shape())),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plan, sample = self.plan, self.sample
        m.submodules.inlet = inlet = RegisterSlice(self.i.payload.shape())
        m.submodules.reader = reader = FrameReader(sample)
        m.submodules.inputs = inputs = NonZeroList(size=sample.format.size, shape=sample.shape)
        m.submodules.sequencer = sequencer = Sequencer(plan, input_shape=sample.shape)
        m.submodules.weights = weights = self._weights
        m.submodules.mac = array = self._array
        m.submodules.bias = bias = BiasAdder(
            biases=plan.biases(), total_shape=plan.total_shape, sum_shape=plan.sum_shape
        )
        m.submodules.router = router = self._router
        m.submodules.head = head = self.head
        # A frame is claimed in its last layer. Before that, one can be in the earlier layers, and
        # one in each input bank.
        early = {
            f"head_{name}": int(
                head.taps[output.tap].layer % len(plan.layers) < len(plan.layers) - 1
            )
            for name, output in head.outputs.items()
        }
        writer = FrameWriter(self.result, early=early | {"status": inputs.banks + 1})
        m.submodules.writer = writer
        m.submodules.outlet = outlet = RegisterSlice(self.o.payload.shape())

        connect(m, flipped(self.i), inlet.i)
        connect(m, inlet.o, reader.i)
        connect(m, reader.o, inputs.i)
        connect(m, inputs.o, sequencer.inputs)
        connect(m, array.o, bias.i)
        connect(m, bias.o, router.i)
        connect(m, writer.o, outlet.i)
        connect(m, outlet.o, flipped(self.o))
        connect(m, bias.o, flipped(self.sums))
        connect(m, router.codes, flipped(self.codes))
        if plan.hidden_size:
            m.submodules.hidden = hidden = NonZeroList(
                size=plan.hidden_size, shape=plan.hidden_shape
            )
            connect(m, router.hidden, hidden.i)
            connect(m, hidden.o, sequencer.hidden)
        for name in head.outputs:
            connect(m, getattr(head, name), getattr(writer, f"head_{name}"))
        values = {"sums": (bias.o, router.sum_layer), "codes": (router.codes, router.code_layer)}
        for name, tap in head.taps.items():
            port, (source, layers) = getattr(head, name), values[tap.values]
            m.d.comb += [port.payload.eq(source.payload), port.valid.eq(layers[tap.layer])]
        m.d.comb += [
            weights.address.eq(sequencer.row),
            array.codes.eq(weights.data),
            array.i.eq(delayed(m, sequencer.o, "operation", weights.latency, reset=True)),
            writer.status.payload.eq(reader.status),
            writer.status.valid.eq(reader.o.valid & reader.o.ready & reader.o.payload.last),
            writer.claim.eq(sequencer.claim),
            sequencer.room.eq(writer.room),
        ]
        return m
