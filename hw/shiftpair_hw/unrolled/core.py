"""The unrolled network between two streams."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from shiftpair_golden.errors import require
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.core import Core
from shiftpair_hw.framing import STATUS, InputFrame, ResultFrame, Status, Timing, beats, ceil_div
from shiftpair_hw.heads import HEADS
from shiftpair_hw.logic import named
from shiftpair_hw.pipeline import Feed, Pipeline, Staged
from shiftpair_hw.unrolled.network import results
from shiftpair_hw.widths import sum_shapes

MAX_WEIGHTS = 8_000
MAX_BEAT_BITS = 8_192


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
            (model.layers[-1].units, kind.max_unrolled_outputs, f"{model.head.kind} outputs"),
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

        # The latency is known only once the adder trees are built.
        self._module = m = Module()
        advance = Signal(init=1)
        pipe = Pipeline(m, advance)
        feeds, valid, status = self._receive(m, form, advance)
        records = results(pipe, model, feeds) | {"status": [{"status": status}]}
        stage = max(v.stage for each in records.values() for r in each for v in r.values())
        fields = []
        for name, section in self.result.sections.items():
            for number, record in enumerate(records[name]):
                for field, size in section.field_bytes.items():
                    fields.append(Signal(8 * size, name=f"result_{field}{number}"))
                    m.d.comb += fields[-1].eq(pipe.at(record[field], stage).value)
        self._send(m, advance, pipe.at(valid, stage, reset=True).value, Cat(fields))
        self.timing = Timing(latency=stage + 2, interval=1)

    def structure(self) -> dict[str, Any]:
        return {"unrolled": True, "weight_rows": 0, "weight_row_bits": 0}

    def elaborate(self, platform: Any) -> Module:
        return self._module

    def _receive(
        self, m: Module, form: InputFormat, advance: Signal
    ) -> tuple[list[Feed], Staged, Staged]:
        """A frame's first beat is held until its last has come."""
        i, slot = self.i, self.sample.slot_bits
        inside = Signal()
        arrived = Signal()
        status = Signal(STATUS.record.size, reset_less=True)
        held = [Signal(form.bits, name=f"input{n}", reset_less=True) for n in range(form.size)]
        m.d.comb += i.ready.eq(advance)
        with m.If(advance):
            m.d.sync += [
                arrived.eq(i.valid & i.payload.last),
                status.eq(Mux(inside, Status.LONG, Status.OK)),
            ]
            with m.If(i.valid):
                m.d.sync += inside.eq(~i.payload.last)
            with m.If(~inside):
                # With its sign bit inverted, a signed code counts up from the lowest.
                m.d.sync += [
                    each.eq(i.payload.data[n * slot : n * slot + form.bits] ^ -form.codes[0])
                    for n, each in enumerate(held)
                ]
        feeds = [Feed(Staged(each, 0, 0, len(form.codes) - 1), 1, form.codes[0]) for each in held]
        return feeds, Staged(arrived, 0, 0, 1), Staged(status, 0, 0, max(Status))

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
