# amaranth: UnusedElaboratable=no
"""The two ways from a folded core's reader and router to its sequencer."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib.wiring import connect

from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.blocks.scanner import Scanner
from shiftpair_hw.folded.sequencer import Sequencer
from shiftpair_hw.logic import numbered
from shiftpair_hw.maps.feature_maps import FeatureMaps
from shiftpair_hw.maps.residual_adder import ResidualAdder
from shiftpair_hw.maps.run_reader import window_chunk


def feed_directly(
    m: Module, core: Any, reader: FrameReader, sequencer: Sequencer
) -> tuple[Any, Any]:
    """A dense model's lists. Gives the stream that carries the frames' status, and the sums."""
    plan, sample, writer = core.plan, core.sample, core.writer
    m.d.comb += sequencer.room.eq(writer.room)
    m.submodules.scanner = scanner = Scanner(**FrameReader.chunk(sample, plan.ways))
    connect(m, reader.o, scanner.i)
    _fill(m, scanner.o, _lists(m, "inputs", sequencer, plan.layers[0].rows, sample.shape))
    if plan.hidden_size:
        lists = _lists(m, "hidden", sequencer, plan.hidden_size, plan.hidden_shape)
        for codes, own in zip(core.router.hidden, lists, strict=True):
            connect(m, codes, own.i)
    return scanner.o, core.bias.o


def feed_from_maps(
    m: Module, core: Any, reader: FrameReader, sequencer: Sequencer
) -> tuple[Any, Any]:
    """As `feed_directly`, for a model whose tensors lie in feature maps."""
    plan, router, layout = core.plan, core.router, core.plan.maps
    assert layout
    m.submodules.maps = maps = FeatureMaps(
        layout,
        core.sample,
        code_shape=plan.code_shape,
        drain=plan.drain,
        large=core.large_maps,
        spill=core.map_spill,
    )
    connect(m, reader.o, maps.i)
    # A sample is worked on once it is whole, and its result must still wait for its frame's end.
    m.d.comb += sequencer.room.eq(core.writer.room & ~maps.dropping)
    m.d.comb += maps.whole.eq(reader.whole)
    m.d.comb += maps.finished.eq(router.sum_layer[-1] & router.last_sum)
    if plan.layers[1:]:
        m.d.comb += [
            maps.codes.valid.eq(router.codes.valid & ~router.code_layer[-1]),
            maps.codes.payload.eq(Cat(router.codes.payload, router.last_code)),
        ]
    if layout.list_size:
        m.submodules.scanner = scanner = Scanner(**window_chunk(layout))
        connect(m, maps.chunks, scanner.i)
        _fill(m, scanner.o, _lists(m, "hidden", sequencer, plan.hidden_size, plan.hidden_shape))
    if layout.columns:
        connect(m, maps.taps, sequencer.taps[0])
    if not layout.residual_group:
        m.d.comb += maps.room.eq(1)
        return reader.o, core.bias.o
    m.submodules.residual = adder = ResidualAdder(
        layout, sum_shape=plan.sum_shape, width=plan.drain, lead=core.bias.latency
    )
    connect(m, maps.residuals, adder.residuals)
    connect(m, core.bias.o, adder.i)
    m.d.comb += [
        adder.layer.eq(maps.layer),
        adder.ahead.eq(core.bias.i.valid),
        maps.room.eq(adder.room),
    ]
    return reader.o, adder.o


def _lists(m: Module, name: str, sequencer: Sequencer, size: int, shape: Any) -> list[NonZeroList]:
    """A list for each way of the sequencer's port `name`."""
    ports = getattr(sequencer, name)
    lists = [NonZeroList(size=size, shape=shape) for _ in ports]
    for instance, own, port in zip(numbered(name, len(lists)), lists, ports, strict=True):
        m.submodules[instance] = own
        connect(m, own.o, port)
    return lists


def _fill(m: Module, found: Any, lists: list[NonZeroList]) -> None:
    """The lists close and are released together, so the first is ready when all are."""
    m.d.comb += found.ready.eq(lists[0].i.ready)
    for entry, own in zip(found.payload.entries, lists, strict=True):
        m.d.comb += [own.i.valid.eq(found.valid), own.i.payload.eq(Cat(entry, found.payload.last))]
