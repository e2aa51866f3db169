"""Heads that read the last layer's sums: the greatest of them, or each as it is."""

from typing import Any

from amaranth import Module, Shape, unsigned
from amaranth.lib import data

from shiftpair_golden.model.heads import ClassHead, ValueHead
from shiftpair_hw.framing import Section
from shiftpair_hw.heads.contest import Contest, margin_limit
from shiftpair_hw.heads.decision import MEANINGS
from shiftpair_hw.heads.head import HeadUnit, Output, Tap
from shiftpair_hw.logic import delayed, exceeds, shape_for


class ClassUnit(HeadUnit):
    """Takes a score for each class, and gives the `class`, its `margin` and the `reject` flag."""

    latency = Contest.latency + 1

    def __init__(self, head: ClassHead, *, sum_shape: Shape, loadable: bool = False) -> None:
        units = range(len(head.labels))
        fields = {"class": shape_for(units), "margin": unsigned(sum_shape.width), "reject": 1}
        meanings = MEANINGS | {"margin": "That class's lead over the next best."}
        section = Section(data.StructLayout(fields), 1, meanings)
        super().__init__(
            taps={"i": Tap(-1, "sums", sum_shape)},
            outputs={"o": Output(section, "i", units[-1:], self.latency)},
            order=units,
            contents=margin_limit(head.reject_below, sum_shape, loadable),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        found, result = Contest(m, self.i, self.order), self.o.payload
        m.d.sync += [
            result["class"].eq(found.label),
            result.margin.eq(found.margin),
            result.reject.eq(exceeds(self.contents.all_at_once(m, self)[0], found.margin)),
            self.o.valid.eq(found.done),
        ]
        return m


class ValueUnit(HeadUnit):
    """Gives each sum as a `value`."""

    latency = 1

    def __init__(self, head: ValueHead, *, sum_shape: Shape) -> None:
        units = range(len(head.values))
        meanings = {"value": "The last layer's sum, to be scaled as `result.values` says."}
        section = Section(data.StructLayout({"value": sum_shape}), len(units), meanings)
        super().__init__(
            taps={"i": Tap(-1, "sums", sum_shape)},
            outputs={"o": Output(section, "i", units, self.latency)},
            order=units,
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += [
            self.o.payload.value.eq(delayed(m, self.i.payload, "value")),
            self.o.valid.eq(delayed(m, self.i.valid, "valid", reset=True)),
        ]
        return m
