# amaranth: UnusedElaboratable=no
"""The head of Grim's network: the class, how sure it is, and the binary features."""

from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import data

from shiftpair_golden.model.heads import DecisionHead
from shiftpair_hw.framing import Section, ceil_div
from shiftpair_hw.heads.argmax import MEANINGS, margin_fields, margin_limit, margin_shapes
from shiftpair_hw.heads.argmax_unrolled import first_greatest, unrolled_argmax
from shiftpair_hw.heads.head import ByLayer, HeadUnit, Output, Records, Tap
from shiftpair_hw.heads.tournament import argmax_latency, folded_argmax
from shiftpair_hw.logic import counter, delayed, exceeds, named, shape_for, step
from shiftpair_hw.pipeline.operations import Term, joined, wire
from shiftpair_hw.pipeline.parts import looked_up


def _byte(*flags: Term) -> Term:
    return joined(*((flag, 1) for flag in flags))


class DecisionUnit(HeadUnit):
    """Watches the components' `scores` go by, and keeps the best and the best of any other class.

    With `voting`, the class is not the best component's but that of the greatest of `votes`, which
    come later. If the head emits features, `bits` takes them and `features` gives a beat at a time.
    With either, it takes one score a cycle whatever the `width`.
    """

    def __init__(
        self,
        head: DecisionHead,
        *,
        voting: bool,
        sum_shape: Shape,
        bus_bits: int,
        loadable: bool = False,
        width: int = 1,
    ) -> None:
        width = 1 if voting or head.features else width
        self.latency = argmax_latency(width) + 1
        self._head, self._bus_bits = head, bus_bits
        self._components = components = len(head.classes)
        sections = self.sections(head, sum_shape, bus_bits)
        taps = {"scores": Tap(0, "sums", sum_shape)}
        if voting:
            taps["votes"] = Tap(-1, "sums", sum_shape)
        last_tap, units = ("votes", len(head.labels)) if voting else ("scores", components)
        outputs = {"o": Output(sections["o"], last_tap, [(units - 1) // width], self.latency)}
        if head.features:
            taps["bits"] = Tap(0, "codes", 1)
            ends = [*range(bus_bits - 1, components - 1, bus_bits), components - 1]
            outputs["features"] = Output(sections["features"], "bits", ends, latency=1)
        limit = margin_limit(head, sum_shape, loadable)
        super().__init__(taps, outputs, range(units), limit, width=width)

    @staticmethod
    def sections(head: DecisionHead, sum_shape: Shape, bus_bits: int) -> dict[str, Section]:
        components = len(head.classes)
        fields = {"class": shape_for(head.classes), "component": shape_for([components - 1])}
        fields |= margin_shapes(head, sum_shape)
        found = {"o": Section(data.StructLayout(fields), 1, MEANINGS)}
        if head.features:
            beat = data.StructLayout({"features": bus_bits})
            beats, size = ceil_div(components, bus_bits), ceil_div(components, 8)
            found["features"] = Section(beat, beats, MEANINGS, string_bytes=size)
        return found

    @classmethod
    def folded(cls, head: DecisionHead, *, layers: int, **options: Any) -> HeadUnit:
        return cls(head, voting=layers > 1, **options)

    @staticmethod
    def unrolled(head: DecisionHead, sums: ByLayer, codes: ByLayer) -> Records:
        component, doubts = unrolled_argmax(sums[0], head.classes, head)
        if len(sums) > 1:
            label = first_greatest("votes", sums[-1])
        else:
            label = looked_up("label", head.classes, component)
        record = {"class": label, "component": component}
        found = {"o": [record | doubts]}
        if head.features:
            found["features"] = [
                {"features": wire(f"features{n // 8}", 0, 255, _byte, *codes[0][n : n + 8])}
                for n in range(0, len(codes[0]), 8)
            ]
        return found

    def cost_features(self) -> dict[str, float]:
        return {"argmax bits": len(self.taps) * self.width * self.taps["scores"].shape.width}

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        found, result = folded_argmax(m, self.scores, self._head.classes), self.o.payload
        label, done, fields = found.label, found.done, [result.component.eq(found.unit)]
        if self._head.margin:
            fields += margin_fields(m, self, found.margin)
        with m.If(done):
            m.d.sync += fields
        if "votes" in self.taps:
            label, done = self._vote(m)
        m.d.sync += [result["class"].eq(label), self.o.valid.eq(done)]
        if self._head.features:
            self._gather_features(m)
        return m

    def _vote(self, m: Module) -> tuple[Value, Value]:
        """The class with the greatest vote, and when it is final: a cycle before the result."""
        votes, classes = self.votes, len(self._head.labels)
        voter = counter(classes, "voter")
        chosen = Signal.like(voter, name="chosen", reset_less=True)
        most = Signal.like(votes.payload, name="most", reset_less=True)
        with m.If(votes.valid):
            m.d.sync += step(voter, classes)
            with m.If((voter == 0) | exceeds(votes.payload, most)):
                m.d.sync += [most.eq(votes.payload), chosen.eq(voter)]
        closing = votes.valid & (voter == classes - 1)
        return (
            delayed(m, chosen, "elected", self.latency - 2),
            delayed(m, closing, "counted", self.latency - 1, reset=True),
        )

    def _gather_features(self, m: Module) -> None:
        width = self._bus_bits
        feature = counter(self._components, "feature")
        place = Signal(width, init=1)
        word = Signal(width, reset_less=True)
        full = named(m, place[-1] | (feature == self._components - 1), "full")
        with m.If(self.bits.valid):
            m.d.sync += [
                step(feature, self._components),
                place.eq(Mux(full, 1, Cat(0, place))),
                word.eq(Mux(place[0], 0, word) | Mux(self.bits.payload, place, 0)),
            ]
        m.d.sync += self.features.valid.eq(self.bits.valid & full)
        m.d.comb += self.features.payload.eq(word)
