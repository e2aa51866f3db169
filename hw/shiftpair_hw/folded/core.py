# amaranth: UnusedElaboratable=no
"""The blocks, wired into a core."""

import hashlib
from functools import cached_property
from typing import Any

from amaranth import Module, Value, unsigned
from amaranth.lib.wiring import In, Out, connect, flipped

from shiftpair_golden.model.fixed_parts import signature_text
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.blocks.bias_adder import BiasAdder
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.loader import SIGNATURE_BYTES, Loader, image_of
from shiftpair_hw.blocks.mac_array import MacArray
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.blocks.register_slice import RegisterSlice
from shiftpair_hw.blocks.store import check_latency
from shiftpair_hw.core import Core, Memory
from shiftpair_hw.folded import costs
from shiftpair_hw.folded.plan import DEFAULT_LANES, Plan
from shiftpair_hw.folded.router import Router
from shiftpair_hw.folded.sequencer import Sequencer
from shiftpair_hw.folded.timing import worst_case
from shiftpair_hw.framing import STATUS, InputFrame, ResultFrame, beats, check_bus
from shiftpair_hw.heads import HEADS
from shiftpair_hw.logic import delayed, flow
from shiftpair_hw.widths import sum_shapes


class FoldedCore(Core):
    """An integer model on `lanes` shift-and-add accumulators that all its layers share.

    `sums` and `codes` show every unit's values as they pass, in the order of `plan.layers`; left
    unconnected they cost nothing. A `loadable` core has none of the model's trained numbers, and
    takes the image of any model of the same `image_signature`. `ram_style` tells synthesis what
    to keep the weights in.
    """

    engine = "folded"

    def __init__(
        self,
        model: IntegerModel,
        *,
        lanes: int = DEFAULT_LANES,
        bus_bits: int = 32,
        store_latency: int = 1,
        loadable: bool = False,
        ram_style: str | None = None,
    ) -> None:
        check_latency(store_latency)
        check_bus(bus_bits)
        self.store_latency, self._ram_style = store_latency, ram_style
        self.sample = InputFrame(model.input, bus_bits)
        layers, sum_shape = len(model.layers), sum_shapes(model, loadable)[1]
        self.head = HEADS[model.head.kind].folded(
            model.head, layers=layers, sum_shape=sum_shape, bus_bits=bus_bits, loadable=loadable
        )
        sections = {f"head_{name}": output.section for name, output in self.head.outputs.items()}
        self.result = ResultFrame(sections | {"status": STATUS}, bus_bits)
        self.plan = plan = Plan(model, lanes, self.head.order, loadable)
        self.lanes, self.loadable = plan.lanes, loadable
        self.router = Router(plan)
        self.bias = BiasAdder(
            biases=plan.biases(),
            total_shape=plan.total_shape,
            sum_shape=plan.sum_shape,
            loadable=loadable,
        )
        self.array = MacArray(
            lanes=plan.lanes,
            x_shape=plan.x_shape,
            decoder=plan.decoder,
            total_shape=plan.total_shape,
        )
        # A frame is claimed in its last layer. Before that, one can be in the earlier layers, and
        # one in each input bank.
        early = {
            f"head_{name}": int(self.head.taps[output.tap].layer % layers < layers - 1)
            for name, output in self.head.outputs.items()
        }
        self.writer = FrameWriter(self.result, early=early | {"status": NonZeroList.banks + 1})
        self.timing = worst_case(
            plan.layers,
            self.router.activations,
            self.head,
            self.sample,
            self.result,
            flush_to_sum=store_latency + sum(b.latency for b in (Sequencer, self.array, BiasAdder)),
        )
        super().__init__(
            {
                "i": In(beats(bus_bits)),
                "o": Out(beats(bus_bits)),
                "sums": Out(flow(plan.sum_shape)),
                "codes": Out(flow(self.router.codes.payload.shape())),
            }
            | ({"load": In(beats(8)), "loaded": Out(1)} if loadable else {})
        )

    @cached_property
    def _weights(self) -> Contents:
        plan = self.plan
        return Contents(plan.weight_rows(), unsigned(plan.row_bits), plan.loadable)

    @property
    def _small_parts(self) -> dict[str, Contents]:
        blocks: dict[str, Any] = {"biases": self.bias, **self.router.loaded, "limits": self.head}
        return {name: block.contents for name, block in blocks.items() if block.contents.loadable}

    @property
    def image_parts(self) -> dict[str, Contents]:
        """What a weight image holds, in its order."""
        return {"weights": self._weights} | self._small_parts

    @property
    def image_signature(self) -> bytes:
        parts = self.image_parts.values()
        layout = [(len(part.words), part.shape.width, part.shape.signed) for part in parts]
        text = signature_text(layout, self.lanes, self.plan.model)
        return hashlib.sha256(text.encode("ascii")).digest()[:SIGNATURE_BYTES]

    def image(self) -> bytes:
        return image_of(self.image_signature, self.image_parts)

    def structure(self) -> dict[str, Any]:
        plan, orders = self.plan, tuple(tuple(layer.order) for layer in self.plan.layers)
        sums = {"sum_bits": plan.sum_shape.width, "sum_signed": plan.sum_shape.signed}
        store = {"weight_rows": plan.rows, "weight_row_bits": plan.row_bits}
        return store | {"probes": sums | {"unit_orders": orders}}

    def probes(self) -> dict[str, Value]:
        sums = {"sum_valid": self.sums.valid, "sum": self.sums.payload}
        return sums | {"code_valid": self.codes.valid, "code": self.codes.payload}

    def memories(self) -> dict[str, Memory]:
        own = costs.memories(self.plan, self.sample, self.result, self.bias.contents)
        return own | self.head.memories()

    def cost_features(self) -> dict[str, float]:
        own = costs.features(self.plan, self.sample, self.result, self._small_parts.values())
        return own | self.head.cost_features()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plan, sample = self.plan, self.sample
        m.submodules.inlet = inlet = RegisterSlice(self.i.payload.shape())
        m.submodules.reader = reader = FrameReader(sample)
        m.submodules.inputs = inputs = NonZeroList(size=sample.format.size, shape=sample.shape)
        m.submodules.sequencer = sequencer = Sequencer(plan, input_shape=sample.shape)
        m.submodules.mac = array = self.array
        m.submodules.bias = bias = self.bias
        m.submodules.router = router = self.router
        m.submodules.head = head = self.head
        m.submodules.writer = writer = self.writer
        m.submodules.outlet = outlet = RegisterSlice(self.o.payload.shape())

        connect(m, flipped(self.i), inlet.i)
        loader = self._add_loader(m, inlet.o, reader.i, writer.o) if plan.loadable else None
        if loader is None:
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
        options = {"latency": self.store_latency, "style": self._ram_style}
        m.d.comb += [
            array.codes.eq(
                self._weights.stored(
                    m, loader and loader.weights, "weights", sequencer.row, **options
                )
            ),
            array.i.eq(delayed(m, sequencer.o, "operation", self.store_latency, reset=True)),
            writer.status.payload.eq(reader.status),
            writer.status.valid.eq(reader.o.valid & reader.o.ready & reader.o.payload.last),
            writer.claim.eq(sequencer.claim),
            sequencer.room.eq(writer.room),
        ]
        return m

    def _add_loader(self, m: Module, offered: Any, reading: Any, results: Any) -> Loader:
        """The loader, and its gate between the `offered` beats and their reader."""
        m.submodules.loader = loader = Loader(self.image_signature, self.image_parts)
        connect(m, flipped(self.load), loader.i)
        connect(m, loader.biases, self.bias.load)
        for name in self.router.loaded:
            connect(m, getattr(loader, name), getattr(self.router, name))
        if self.head.contents.loadable:
            connect(m, loader.limits, self.head.load)
        m.d.comb += [
            reading.payload.eq(offered.payload),
            reading.valid.eq(offered.valid & loader.open),
            offered.ready.eq(reading.ready & loader.open),
            loader.beat_in.eq(offered.valid & offered.ready),
            loader.last_in.eq(offered.payload.last),
            loader.result_out.eq(results.valid & results.ready & results.payload.last),
            self.loaded.eq(loader.loaded),
        ]
        return loader
