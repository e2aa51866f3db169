# amaranth: UnusedElaboratable=no
"""The blocks, wired into a core."""

import hashlib
from dataclasses import asdict
from functools import cached_property
from typing import Any

from amaranth import Cat, Module, Mux, Value, unsigned
from amaranth.lib.wiring import In, Out, connect, flipped

from shiftpair_golden.errors import require
from shiftpair_golden.model.activations import NearBest
from shiftpair_golden.model.fixed_parts import signature_text
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.blocks.bias_adder import BiasAdder
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.loader import SIGNATURE_BYTES, Loader, image_of
from shiftpair_hw.blocks.mac_array import MacArray
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.blocks.register_slice import OutputRegister, RegisterSlice
from shiftpair_hw.blocks.store import check_latency
from shiftpair_hw.core import Core, Memory
from shiftpair_hw.folded import costs
from shiftpair_hw.folded.feeding import feed_directly, feed_from_maps
from shiftpair_hw.folded.plan import DEFAULT_LANES, Folding, HeadFeed, NumberFormats, Plan
from shiftpair_hw.folded.router import Router
from shiftpair_hw.folded.sequencer import Sequencer
from shiftpair_hw.folded.timing import CycleModel
from shiftpair_hw.framing import STATUS, InputFrame, ResultFrame, Timing, beats, check_bus
from shiftpair_hw.frontend.core import loaded_limits
from shiftpair_hw.heads import HEADS
from shiftpair_hw.heads.head import HeadUnit
from shiftpair_hw.logic import delayed, flow, group, members, numbered
from shiftpair_hw.maps.residual_adder import ResidualAdder


def head_unit(formats: NumberFormats, *, bus_bits: int, width: int) -> HeadUnit:
    model = formats.model
    replayed = isinstance(model.layers[-1].activation, NearBest)
    head = HEADS[model.head.kind].folded(
        model.head,
        layers=len(model.layers),
        sum_shape=formats.sum_shape,
        bus_bits=bus_bits,
        loadable=formats.loadable,
        # Beside feature maps, the last layer's drain is too short to be worth a wide head.
        width=width if model.is_dense and not replayed else 1,
    )
    require(head.interval == 1 or not replayed, "near-best codes come too fast for this decoder")
    return head


def feed_of(head: HeadUnit) -> HeadFeed:
    tapped = frozenset(tap.layer for tap in head.taps.values())
    return HeadFeed(head.order, tapped, head.width, head.interval)


class FoldedCore(Core):
    """An integer model on `lanes` shift-and-add accumulators that all its layers share.

    The lanes take `inputs_per_cycle`, and `drain` of them are read out a cycle. Feature maps have
    `map_word` values to a word. `plan.folding` has the widths that the model could use.

    `sums` and `codes` show every unit's values as they pass, in the order of `plan.layers`, and in
    the slots that `sum_slots` and `code_slots` mark. Left unconnected they cost nothing.

    A `loadable` core has none of the model's trained numbers, and takes the image of any model of
    the same `image_signature`. Synthesis is asked to use the device's large RAM for the low
    `large_weight_bits` of each row of loaded weights and, with `large_maps`, for all but the top
    `map_spill` bits of the maps' words. The image's part for a front end leaves on `front_limits`.
    """

    engine = "folded"

    def __init__(
        self,
        model: IntegerModel,
        *,
        lanes: int = DEFAULT_LANES,
        inputs_per_cycle: int = 1,
        drain: int = 1,
        map_word: int = 0,
        bus_bits: int = 32,
        store_latency: int = 1,
        loadable: bool = False,
        large_weight_bits: int = 0,
        large_maps: bool = False,
        map_spill: int = 0,
    ) -> None:
        check_latency(store_latency)
        check_bus(bus_bits)
        require(loadable or not large_weight_bits, "only loaded weights can lie in the large RAM")
        self.store_latency, self.loadable = store_latency, loadable
        self.sample = InputFrame(model.input, bus_bits)
        folding = Folding(lanes, inputs_per_cycle, drain, map_word).suited_to(model, self.sample)
        formats = NumberFormats(model, loadable)
        self.head = head_unit(formats, bus_bits=bus_bits, width=folding.drain)
        sections = {f"head_{name}": output.section for name, output in self.head.outputs.items()}
        self.result = ResultFrame(sections | {"status": STATUS}, bus_bits)
        self.plan = plan = Plan(formats, folding, feed_of(self.head))
        self.lanes = plan.lanes
        self.what = f"A {model.shape} network on shift-and-add lanes, with no multiplier."
        self.large_weight_bits = min(large_weight_bits, plan.row_bits)
        self.large_maps = large_maps and plan.maps is not None
        self.map_spill = map_spill * self.large_maps
        self.flags, self.takes_one_at_a_time = ("loaded",) * bool(loadable), plan.maps is not None
        self._limits = loaded_limits(model.input) if loadable else None
        self.router = Router(plan)
        self.bias = _bias_adder(plan)
        # A frame is claimed in its last layer. Before that, one can be in the earlier layers, and
        # one in each input bank.
        layers = len(model.layers)
        early = {
            f"head_{name}": int(self.head.taps[output.tap].layer % layers < layers - 1)
            for name, output in self.head.outputs.items()
        }
        self.writer = FrameWriter(self.result, early=early | {"status": NonZeroList.banks + 1})
        super().__init__(
            {
                "i": In(beats(bus_bits)),
                "o": Out(beats(bus_bits)),
                "sums": Out(flow(group(plan.sum_shape, plan.drain))),
                "codes": Out(flow(group(plan.code_shape, plan.drain))),
                "sum_slots": Out(plan.drain),
                "code_slots": Out(plan.drain),
            }
            | ({"load": In(beats(8)), "loaded": Out(1)} if loadable else {})
            | ({"front_limits": Out(self._limits.signature)} if self._limits else {})
        )

    def cycle_model(self, density: float = 1) -> CycleModel:
        plan = self.plan
        adding = ResidualAdder.latency if plan.maps and plan.maps.residual_group else 0
        to_lanes = Sequencer.latency + self.store_latency
        return CycleModel(
            plan,
            self.sample,
            flush_to_sum=to_lanes + plan.array.latency + self.bias.latency + adding,
            large_maps=self.large_maps,
            density=density,
        )

    @cached_property
    def timing(self) -> Timing:  # type: ignore[override]
        return self.cycle_model().timing(self.router.activations, self.head, self.result)

    @cached_property
    def _weights(self) -> dict[str, Contents]:
        plan = self.plan
        return {
            name: Contents(plan.weight_rows(way), unsigned(plan.row_bits), plan.loadable)
            for way, name in enumerate(numbered("weights", plan.ways))
        }

    @property
    def _small_parts(self) -> dict[str, Contents]:
        blocks: dict[str, Any] = {"biases": self.bias, **self.router.loaded, "limits": self.head}
        own = {name: block.contents for name, block in blocks.items() if block.contents.loadable}
        return own | ({"front_limits": self._limits} if self._limits else {})

    @property
    def image_parts(self) -> dict[str, Contents]:
        """What a weight image holds, in its order."""
        return self._weights | self._small_parts

    @property
    def image_signature(self) -> bytes:
        plan, parts = self.plan, self.image_parts.values()
        layout = [(len(part.words), part.shape.width, part.shape.signed) for part in parts]
        # These widths decide where each number lies in the image.
        passes = [(layer.passes[0], layer.drain) for layer in plan.layers]
        plain = plan.drain == 1 and not any(layer.by_taps for layer in plan.layers)
        text = signature_text(layout, self.lanes if plain else passes, plan.model)
        return hashlib.sha256(text.encode("ascii")).digest()[:SIGNATURE_BYTES]

    def image(self) -> bytes:
        return image_of(self.image_signature, self.image_parts)

    def structure(self) -> dict[str, Any]:
        plan, maps = self.plan, self.plan.maps
        shapes = {"sum": plan.sum_shape, "code": plan.code_shape}
        probes: dict[str, Any] = {"unit_orders": [tuple(layer.order) for layer in plan.layers]}
        for name, shape in shapes.items():
            probes |= {f"{name}_bits": shape.width, f"{name}_signed": shape.signed}
        addresses = [*maps.addresses[1:], None] if maps else [None] * len(plan.layers)
        cycles = self.cycle_model().by_layer()
        layers = [
            layer.connections
            | {"source": place.source, "input": place.input, "output": place.output}
            | {"pass_units": folded.passes[0] if folded.by_taps else plan.lanes}
            | {"drain": folded.drain, "interval": folded.interval}
            | {"address": addresses[number], "worst_cycles": cycles[number]}
            for number, (layer, place, folded) in enumerate(
                zip(plan.model.layers, plan.model.geometries, plan.layers, strict=True)
            )
        ]
        found = {name: width for name, width in asdict(plan.folding).items() if name != "lanes"}
        found |= {"weight_rows": plan.rows, "weight_row_bits": plan.row_bits}
        found |= {"map_words": maps.words, "map_bits": maps.bits} if maps else {}
        found |= {"sample_address": maps.addresses[0]} if maps else {}
        found |= {"large_maps": self.large_maps}
        return found | {"probes": probes, "layers": layers}

    def other_outputs(self) -> dict[str, Value]:
        if not self._limits:
            return super().other_outputs()
        port = self.front_limits
        return super().other_outputs() | {"limits_data": port.payload, "limits_valid": port.valid}

    def probes(self) -> dict[str, Value]:
        values = {"sum": self.sums.payload, "code": self.codes.payload}
        return values | {"sum_valid": self.sum_slots, "code_valid": self.code_slots}

    def memories(self) -> dict[str, Memory]:
        return (
            costs.bulk_memories(self.plan, self.large_weight_bits, self.large_maps, self.map_spill)
            | costs.small_memories(self.plan, self.bias, self.router.activations, self.result)
            | self.head.memories()
        )

    def cost_features(self) -> dict[str, float]:
        plan, loaded = self.plan, self._small_parts.values()
        own = costs.features(plan, self.sample, self.result, self.router.activations, loaded)
        return own | self.head.cost_features()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plan, sample = self.plan, self.sample
        m.submodules.inlet = inlet = RegisterSlice(self.i.payload.shape())
        m.submodules.reader = reader = FrameReader(sample, 1 if plan.maps else plan.ways)
        m.submodules.sequencer = sequencer = Sequencer(plan, input_shape=sample.shape)
        m.submodules.mac = array = MacArray(plan.array)
        m.submodules.bias = bias = self.bias
        m.submodules.router = router = self.router
        m.submodules.head = head = self.head
        m.submodules.writer = writer = self.writer
        m.submodules.outlet = outlet = OutputRegister(self.o.payload.shape())

        connect(m, flipped(self.i), inlet.i)
        loader = self._add_loader(m, inlet.o, reader.i, writer.o) if plan.loadable else None
        if loader is None:
            connect(m, inlet.o, reader.i)
        connect(m, array.o, bias.i)
        feed = feed_from_maps if plan.maps else feed_directly
        frames, sums = feed(m, self, reader, sequencer)
        connect(m, sums, router.i)
        connect(m, writer.o, outlet.i)
        connect(m, outlet.o, flipped(self.o))
        connect(m, sums, flipped(self.sums))
        connect(m, router.codes, flipped(self.codes))
        for name in head.outputs:
            connect(m, getattr(head, name), getattr(writer, f"head_{name}"))
        values = {"sums": (sums, router.sum_layer), "codes": (router.codes, router.code_layer)}
        for name, tap in head.taps.items():
            port, (source, layers) = getattr(head, name), values[tap.values]
            m.d.comb += [
                own.eq(given)
                for own, given in zip(members(port.payload), members(source.payload), strict=False)
            ]
            m.d.comb += port.valid.eq(layers[tap.layer])
        for slots, (source, layers) in zip(
            (self.sum_slots, self.code_slots), values.values(), strict=True
        ):
            wide = Cat(0, *(layers[n] for n, each in enumerate(plan.layers) if each.drain > 1))
            m.d.comb += slots.eq(Mux(wide.any(), -1, source.valid))

        options = {"latency": self.store_latency, "large_bits": self.large_weight_bits}
        rows = [
            contents.stored(m, loader and getattr(loader, name), name, row, **options)
            for (name, contents), row in zip(self._weights.items(), sequencer.row, strict=True)
        ]
        m.d.comb += [
            array.codes.eq(Cat(rows)),
            array.i.eq(delayed(m, sequencer.o, "operation", self.store_latency, reset=True)),
            writer.status.payload.eq(frames.payload.tag),
            writer.status.valid.eq(frames.valid & frames.ready & frames.payload.last),
            writer.claim.eq(sequencer.claim),
        ]
        return m

    def _add_loader(self, m: Module, offered: Any, reading: Any, results: Any) -> Loader:
        """The loader, and its gate between the `offered` beats and their reader."""
        m.submodules.loader = loader = Loader(self.image_signature, self.image_parts)
        connect(m, flipped(self.load), loader.i)
        connect(m, loader.biases, self.bias.load)
        for name in self.router.loaded:
            connect(m, getattr(loader, name), getattr(self.router, name))
        if self._limits:
            connect(m, loader.front_limits, flipped(self.front_limits))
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


def _bias_adder(plan: Plan) -> BiasAdder:
    layers = plan.model.layers
    shifts = [0 * n.bias if n.channel_shifts is None else n.channel_shifts for n in layers]
    scaled = any(layer.channel_shifts is not None for layer in layers)
    return BiasAdder(
        biases=plan.by_slot(layer.bias for layer in layers),
        shifts=plan.by_slot(shifts) if scaled else None,
        total_shape=plan.array.total_shape,
        sum_shape=plan.sum_shape,
        loadable=plan.loadable,
        width=plan.drain,
        layers=[(layer.items, layer.positions) for layer in plan.layers],
    )
