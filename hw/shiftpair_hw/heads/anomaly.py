# amaranth: UnusedElaboratable=no
"""The head that scores a sample by the least of its sums, and raises the alarm."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal, signed
from amaranth.lib import data

from shiftpair_golden.model.heads import AnomalyHead
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.framing import Section
from shiftpair_hw.heads.head import ByLayer, HeadUnit, Output, Records, Tap
from shiftpair_hw.logic import delayed, event_counter, exceeds, named
from shiftpair_hw.pipeline.operations import after, less, wire
from shiftpair_hw.pipeline.parts import extreme

_MEANINGS = {
    "score": "How odd the sample is: the least of the last layer's sums.",
    "alarm": "1 when the score is above `result.alarm_above`.",
}


class AnomalyUnit(HeadUnit):
    """Takes a sum a cycle, and gives the `score` and the `alarm`."""

    latency = 3

    def __init__(self, head: AnomalyHead, *, sum_shape: Shape, loadable: bool = False) -> None:
        self._size, section = head.size, self.sections(head, sum_shape)["o"]
        super().__init__(
            taps={"i": Tap(-1, "sums", sum_shape)},
            outputs={"o": Output(section, "i", [head.size - 1], self.latency)},
            order=range(head.size),
            contents=Contents.limits([head.alarm_above], signed(sum_shape.width + 1), loadable),
        )

    @staticmethod
    def sections(head: AnomalyHead, sum_shape: Shape, bus_bits: int = 8) -> dict[str, Section]:
        return {"o": Section(data.StructLayout({"score": sum_shape, "alarm": 1}), 1, _MEANINGS)}

    @classmethod
    def folded(cls, head: AnomalyHead, *, sum_shape: Shape, loadable: bool, **_: Any) -> HeadUnit:
        return cls(head, sum_shape=sum_shape, loadable=loadable)

    @staticmethod
    def unrolled(head: AnomalyHead, sums: ByLayer, codes: ByLayer) -> Records:
        score = extreme("least", [after(each) for each in sums[-1]], min)
        alarm = wire("alarm", 0, 1, lambda value: less(head.alarm_above, value), score)
        return {"o": [{"score": score, "alarm": alarm}]}

    def cost_features(self) -> dict[str, float]:
        # It has no rival and no margin, which are about half of an arg max.
        return {"argmax bits": self.taps["i"].shape.width / 2}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        given, unit = self.i.payload, event_counter(m, self.i.valid, self._size, "unit")
        held, first = delayed(m, given, "held"), delayed(m, unit == 0, "first")
        valid = delayed(m, self.i.valid, "valid", reset=True)

        least = Signal.like(held, name="least", reset_less=True)
        # A sum is compared a cycle early, with each value that `least` may become.
        under_least = delayed(m, exceeds(least, given), "under_least")
        under_held = delayed(m, exceeds(held, given), "under_held")
        taken = Signal(reset_less=True)
        takes = named(m, valid & (first | Mux(taken, under_held, under_least)), "takes")
        m.d.sync += taken.eq(takes)
        with m.If(takes):
            m.d.sync += least.eq(held)

        closing = self.i.valid & (unit == self._size - 1)
        m.d.sync += [
            self.o.payload.score.eq(least),
            self.o.payload.alarm.eq(exceeds(least, self.contents.read_all(m, self)[0])),
            self.o.valid.eq(delayed(m, closing, "done", self.latency - 1, reset=True)),
        ]
        return m
