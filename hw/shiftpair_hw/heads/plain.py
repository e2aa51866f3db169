# amaranth: UnusedElaboratable=no
"""Heads that read the last layer's sums: the greatest of them, or each as it is."""

from typing import Any

from amaranth import Module, Shape
from amaranth.lib import data

from shiftpair_golden.model.heads import ClassHead, ValueHead
from shiftpair_hw.framing import Section
from shiftpair_hw.heads.argmax import MEANINGS, margin_fields, margin_limit, margin_shapes
from shiftpair_hw.heads.argmax_unrolled import unrolled_argmax
from shiftpair_hw.heads.head import ByLayer, HeadUnit, Output, Records, Tap
from shiftpair_hw.heads.tournament import argmax_latency, folded_argmax
from shiftpair_hw.logic import delayed, shape_for


class ClassUnit(HeadUnit):
    """Takes a score for each class, and gives the `class`, its `margin` and the `reject` flag."""

    def __init__(
        self, head: ClassHead, *, sum_shape: Shape, loadable: bool = False, width: int = 1
    ) -> None:
        self._units, section = range(head.size), self.sections(head, sum_shape)["o"]
        self._has_margin, self.latency = head.margin, argmax_latency(width) + 1
        super().__init__(
            taps={"i": Tap(-1, "sums", sum_shape)},
            outputs={"o": Output(section, "i", [(head.size - 1) // width], self.latency)},
            order=self._units,
            contents=margin_limit(head, sum_shape, loadable),
            width=width,
        )

    @staticmethod
    def sections(head: ClassHead, sum_shape: Shape, bus_bits: int = 8) -> dict[str, Section]:
        fields = {"class": shape_for([head.size - 1])} | margin_shapes(head, sum_shape)
        meanings = MEANINGS | {"margin": "That class's lead over the next best."}
        return {"o": Section(data.StructLayout(fields), 1, meanings)}

    @classmethod
    def folded(
        cls, head: ClassHead, *, sum_shape: Shape, loadable: bool, width: int = 1, **_: Any
    ) -> HeadUnit:
        return cls(head, sum_shape=sum_shape, loadable=loadable, width=width)

    @staticmethod
    def unrolled(head: ClassHead, sums: ByLayer, codes: ByLayer) -> Records:
        winner, doubts = unrolled_argmax(sums[-1], range(head.size), head)
        return {"o": [{"class": winner} | doubts]}

    def cost_features(self) -> dict[str, float]:
        return {"argmax bits": self.width * self.taps["i"].shape.width}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        found, result = folded_argmax(m, self.i, self._units), self.o.payload
        m.d.sync += [result["class"].eq(found.label), self.o.valid.eq(found.done)]
        if self._has_margin:
            m.d.sync += margin_fields(m, self, found.margin)
        return m


class ValueUnit(HeadUnit):
    """Gives each sum as a `value`."""

    latency = 1

    def __init__(self, head: ValueHead, *, sum_shape: Shape) -> None:
        units, section = range(head.size), self.sections(head, sum_shape)["o"]
        super().__init__(
            taps={"i": Tap(-1, "sums", sum_shape)},
            outputs={"o": Output(section, "i", units, self.latency)},
            order=units,
        )

    @staticmethod
    def sections(head: ValueHead, sum_shape: Shape, bus_bits: int = 8) -> dict[str, Section]:
        meanings = {"value": "The last layer's sum, to be scaled as `result.values` says."}
        return {"o": Section(data.StructLayout({"value": sum_shape}), head.size, meanings)}

    @classmethod
    def folded(cls, head: ValueHead, *, sum_shape: Shape, **_: Any) -> HeadUnit:
        return cls(head, sum_shape=sum_shape)

    @staticmethod
    def unrolled(head: ValueHead, sums: ByLayer, codes: ByLayer) -> Records:
        return {"o": [{"value": each} for each in sums[-1]]}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += [
            self.o.payload.value.eq(delayed(m, self.i.payload, "value")),
            self.o.valid.eq(delayed(m, self.i.valid, "valid", reset=True)),
        ]
        return m
