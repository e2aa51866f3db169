# amaranth: UnusedElaboratable=no
"""The unrolled network between two streams."""

from functools import partial
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from shiftpair_golden.errors import require
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.core import Core
from shiftpair_hw.framing import STATUS, InputFrame, ResultFrame, Status, Timing, beats, ceil_div
from shiftpair_hw.heads import HEADS
from shiftpair_hw.logic import named, pack
from shiftpair_hw.pipeline.datapath import Datapath
from shiftpair_hw.pipeline.operations import Staged, after, bits, joined, wire
from shiftpair_hw.pipeline.parts import Feed
from shiftpair_hw.unrolled.network import results
from shiftpair_hw.widths import sum_shapes

MAX_WEIGHTS = 8_000
MAX_BEAT_BITS = 8_192
_DATAPATH = """The layers and the head. Each input counts up from its lowest code.

A register's name ends with its stage. A negative term is the complement of its input, and the
constant that this leaves is part of the unit's bias, so no adder subtracts."""


class UnrolledCore(Core):
    """An integer model with an adder for every term, which takes a sample in every cycle.

    A beat on `i` is a whole sample, and a beat on `o` a whole result, with its records packed as on
    a bus of one byte. Both are as wide as the least multiple of `bus_bits` that holds either.
    `i.ready` and all of `o` come from flip-flops. A stall holds the whole pipeline.
    """

    engine = "unrolled"

    def __init__(self, model: IntegerModel, *, bus_bits: int = 32) -> None:
        require(
            model.is_dense,
            f"an unrolled core is a plain chain of dense layers, and this {model.shape} model has "
            "a convolution, pooling or a skip connection. Fold it, by leaving out --unrolled",
        )
        kind = HEADS[model.head.kind]
        sections = kind.sections(model.head, sum_shapes(model, loadable=False)[1], 8)
        self.result = ResultFrame(sections | {"status": STATUS}, 8)
        form = model.input
        # A row of raw values comes in one beat too.
        samples = [InputFrame(form, 8), *[InputFrame(form.sent, 8)] * (form.encoding == "table")]
        frame_bytes = max(self.result.beats, *(each.beats for each in samples))
        width = bus_bits * ceil_div(8 * frame_bytes, bus_bits)
        weights = sum(int(np.count_nonzero(layer.weights)) for layer in model.layers)
        for count, limit, what in (
            (weights, MAX_WEIGHTS, "non-zero weights"),
            (width, MAX_BEAT_BITS, "bits in a beat, which is a whole sample or result"),
        ):
            require(
                count <= limit,
                f"an unrolled core has up to {limit:,} {what}, and this {model.shape} model has "
                f"{count:,}. Fold it, by leaving out --unrolled, or train a smaller one with "
                "--area or --hidden, or for a mixture, --components",
            )
        self.sample = InputFrame(model.input, width)
        self.what = f"A {model.shape} network, unrolled into adders, with no multiplier."
        super().__init__({"i": In(beats(width)), "o": Out(beats(width))})

        self._form, self._datapath = model.input, self._arithmetic(model)
        self.timing = Timing(latency=self._datapath.latency + 2, interval=1)

    def _arithmetic(self, model: IntegerModel) -> Datapath:
        form, slot = model.input, self.sample.slot_bits
        sample = Staged("sample", 0, (1 << (form.size - 1) * slot + form.bits) - 1)
        status, top = Staged("status", 0, max(Status)), len(form.codes) - 1
        inputs = (
            wire(f"input{n}", 0, top, partial(bits, low=n * slot, width=form.bits), sample)
            for n in range(form.size)
        )
        records = results(model, [Feed(each, 1, form.codes[0]) for each in inputs])
        records |= {"status": [{"status": after(status)}]}
        fields = [
            (record[field], 8 * size)
            for name, section in self.result.sections.items()
            for record in records[name]
            for field, size in section.field_bytes.items()
        ]
        values, sizes = zip(*fields, strict=True)
        result = wire(
            "result",
            0,
            (1 << sum(sizes)) - 1,
            lambda *own: joined(*zip(own, sizes, strict=True)),
            *values,
        )
        return Datapath(_DATAPATH, [sample, status], result)

    def structure(self) -> dict[str, Any]:
        return {"unrolled": True, "weight_rows": 0, "weight_row_bits": 0}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.datapath = datapath = self._datapath
        advance = Signal(init=1)
        in_stage = Signal(datapath.latency + 1)
        m.d.comb += [datapath.advance.eq(advance), self.i.ready.eq(advance)]
        with m.If(advance):
            m.d.sync += in_stage.eq(Cat(self.i.valid & self.i.payload.last, in_stage))
        self._receive(m, advance)
        self._send(m, advance, in_stage[-1], datapath.result)
        return m

    def _receive(self, m: Module, advance: Signal) -> None:
        """A frame's first beat is held until its last has come."""
        i, form, datapath = self.i, self._form, self._datapath
        inside = Signal()
        status = Signal.like(datapath.status, name="status", reset_less=True)
        held = Signal.like(datapath.sample, name="held", reset_less=True)
        # With its sign bit inverted, a signed code counts up from the lowest.
        signs = pack([-form.codes[0]] * form.size, self.sample.slot_bits)
        m.d.comb += [datapath.sample.eq(held), datapath.status.eq(status)]
        with m.If(advance):
            m.d.sync += status.eq(Mux(inside, Status.LONG, Status.OK))
            with m.If(i.valid):
                m.d.sync += inside.eq(~i.payload.last)
            with m.If(~inside):
                m.d.sync += held.eq(i.payload.data[: len(held)] ^ signs)

    def _send(self, m: Module, advance: Signal, valid: Value, result: Value) -> None:
        """A skid buffer: `spare` catches the result that is on its way when the sink stalls."""
        o, result = self.o, named(m, result, "result")
        spare = Signal.like(result, name="spare", reset_less=True)
        offered = Signal.like(result, name="offered")
        with m.If(advance):
            m.d.sync += spare.eq(result)
        with m.If(o.ready | ~o.valid):
            m.d.sync += [o.valid.eq(valid | ~advance), advance.eq(1)]
            # Only results are shown, so an X that came in between frames never gets out.
            with m.If(valid | ~advance):
                m.d.sync += offered.eq(Mux(advance, result, spare))
        with m.Elif(valid):
            m.d.sync += advance.eq(0)
        m.d.comb += [o.payload.data.eq(offered), o.payload.last.eq(1)]
