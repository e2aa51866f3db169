# amaranth: UnusedElaboratable=no
"""A class with values beside it: the two plain heads, each on its own slice of the last layer."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Shape
from amaranth.lib.wiring import connect, flipped

from shiftpair_golden.model.heads import ClassValueHead
from shiftpair_hw.framing import Section
from shiftpair_hw.heads.head import ByLayer, HeadUnit, Records
from shiftpair_hw.heads.plain import ClassUnit, ValueUnit
from shiftpair_hw.logic import event_counter, named


class ClassValueUnit(HeadUnit):
    """Gives a `ClassUnit`'s record on `o`, and then a `ValueUnit`'s records on `values`."""

    def __init__(self, head: ClassValueHead, *, sum_shape: Shape, loadable: bool = False) -> None:
        self._classes = ClassUnit(head.class_head, sum_shape=sum_shape, loadable=loadable)
        self._values = ValueUnit(head.value_head, sum_shape=sum_shape)
        values = replace(self._values.outputs["o"], ends=range(len(head.labels), head.size))
        super().__init__(
            taps=self._classes.taps,
            outputs={"o": self._classes.outputs["o"], "values": values},
            order=range(head.size),
            contents=self._classes.contents,
        )

    @staticmethod
    def sections(head: ClassValueHead, sum_shape: Shape, bus_bits: int) -> dict[str, Section]:
        values = ValueUnit.sections(head.value_head, sum_shape)["o"]
        return ClassUnit.sections(head.class_head, sum_shape) | {"values": values}

    @classmethod
    def folded(
        cls, head: ClassValueHead, *, sum_shape: Shape, loadable: bool, **_: Any
    ) -> HeadUnit:
        return cls(head, sum_shape=sum_shape, loadable=loadable)

    @staticmethod
    def unrolled(head: ClassValueHead, sums: ByLayer, codes: ByLayer) -> Records:
        scores, rest = sums[-1][: len(head.labels)], sums[-1][len(head.labels) :]
        values = ValueUnit.unrolled(head.value_head, [rest], codes)["o"]
        return ClassUnit.unrolled(head.class_head, [scores], codes) | {"values": values}

    def cost_features(self) -> dict[str, float]:
        return self._classes.cost_features()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.scores = classes = self._classes
        m.submodules.rest = values = self._values
        group = event_counter(m, self.i.valid, len(self.order), "group")
        is_score = named(m, group < len(classes.order), "is_score")
        for part, chosen in ((classes, is_score), (values, ~is_score)):
            m.d.comb += [part.i.payload.eq(self.i.payload), part.i.valid.eq(self.i.valid & chosen)]
        connect(m, classes.o, flipped(self.o))
        connect(m, values.o, flipped(self.values))
        if self.contents.loadable:
            connect(m, flipped(self.load), classes.load)
        return m
