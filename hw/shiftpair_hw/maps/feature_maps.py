# amaranth: UnusedElaboratable=no
"""The blocks around the feature maps, wired together."""

from typing import Any

from amaranth import Module, Shape
from amaranth.lib import wiring
from amaranth.lib.wiring import Out, connect, flipped

from shiftpair_hw.blocks.register_slice import RegisterSlice
from shiftpair_hw.framing import InputFrame
from shiftpair_hw.logic import delayed, lookup
from shiftpair_hw.maps.map_store import MapStore
from shiftpair_hw.maps.map_writer import InputFeeder, MapWriter
from shiftpair_hw.maps.run_reader import RunReader
from shiftpair_hw.maps.tap_queue import TapQueue
from shiftpair_hw.maps.walker import WindowWalker
from shiftpair_hw.maps.walks import MapLayout


class FeatureMaps(wiring.Component):
    """Stores a sample from `i`, and each layer's `codes`. Whenever a tensor is whole, it moves on
    to the next `layer` and reads that one's windows, as `chunks` or `taps`, and its `residuals`.

    The next sample is taken after `finished`, which says that the last layer is through.
    """

    latency = WindowWalker.latency + RegisterSlice.latency + RunReader.latency
    """From the write of a tensor's last word to the next layer's first."""

    def __init__(
        self,
        maps: MapLayout,
        frame: InputFrame,
        *,
        code_shape: Shape,
        drain: int,
        large: bool = False,
        spill: int = 0,
    ) -> None:
        self._maps = maps
        self._blocks: dict[str, Any] = {
            "feeder": InputFeeder(maps, frame),
            "packer": MapWriter(maps, frame, code_shape=code_shape, drain=drain),
            "map_store": MapStore(maps, large=large, spill=spill),
            "walker": WindowWalker(maps),
            "run_reader": RunReader(maps),
        }
        if maps.columns:
            self._blocks["tap_queue"] = TapQueue(maps)
        inner = {
            "i": ("feeder", "i"),
            "whole": ("feeder", "whole"),
            "finished": ("feeder", "finished"),
            "dropping": ("feeder", "dropping"),
            "codes": ("packer", "codes"),
            "room": ("run_reader", "room"),
            "chunks": ("run_reader", "chunks"),
            "residuals": ("run_reader", "residuals"),
            "taps": ("tap_queue", "o"),
        }
        self._inner = {
            name: (self._blocks[block], port)
            for name, (block, port) in inner.items()
            if hasattr(self._blocks.get(block), port)
        }
        ports = {name: block.signature.members[port] for name, (block, port) in self._inner.items()}
        super().__init__(ports | {"layer": Out(self._blocks["walker"].layer.shape())})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name, block in self._blocks.items():
            m.submodules[name] = block
        feeder, packer, store, walker, reader, *queues = self._blocks.values()
        for name, (block, port) in self._inner.items():
            outer, own = getattr(self, name), getattr(block, port)
            member = self.signature.members[name]
            if member.is_signature:
                connect(m, flipped(outer), own)
            else:
                m.d.comb += outer.eq(own) if member.flow == Out else own.eq(outer)
        connect(m, feeder.o, packer.inputs)
        connect(m, packer.o, store.write)
        # The reader's stall comes late in the cycle, and the walker has many registers to stop.
        m.submodules.run_slice = run_slice = RegisterSlice(walker.o.payload.shape())
        connect(m, walker.o, run_slice.i)
        connect(m, run_slice.o, reader.i)
        connect(m, reader.read, store.read)
        by_taps = lookup([int(walk.by_taps) for walk in self._maps.walks], walker.layer)
        m.d.comb += [
            walker.start.eq(packer.written),
            self.layer.eq(walker.layer),
            reader.by_taps.eq(delayed(m, by_taps, "by_taps")),
        ]
        for queue in queues:
            connect(m, reader.taps, queue.i)
            m.d.comb += queue.layer.eq(walker.layer)
        return m
