"""The head of Grim's network: the class, how sure it is, and the binary features."""

from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, unsigned
from amaranth.lib import data

from shiftpair_golden.model.heads import DecisionHead
from shiftpair_hw.blocks.store import Store
from shiftpair_hw.framing import Section, whole
from shiftpair_hw.heads.head import HeadUnit, Output, Tap
from shiftpair_hw.logic import counter, delayed, extremes, named, shape_for, step

_MEANINGS = {
    "class": "The index of the class, into `result.labels`. A tie goes to the earlier unit.",
    "component": "The component with the highest score. A tie goes to the earlier one.",
    "margin": "By how much the class's best score leads that of every other class.",
    "reject": "1 when the margin is below `result.reject_below`.",
    "features": "Bit j of byte i is the binary feature of component 8 i + j.",
}


class DecisionUnit(HeadUnit):
    """Watches scores go by, one a cycle, and keeps the best and the best of any other class.

    `scores` are the last layer's sums. `components` are the first layer's, which with one layer are
    the same. If the head emits features, `bits` takes them and `features` gives a beat at a time.
    """

    latency = 5

    def __init__(
        self, head: DecisionHead, *, components: int, sum_shape: Shape, bus_bits: int
    ) -> None:
        self._head, self._components, self._bus_bits = head, components, bus_bits
        units = len(head.classes)
        record = data.StructLayout(
            {
                "class": shape_for(head.classes),
                "component": shape_for([components - 1]),
                "margin": unsigned(sum_shape.width),
                "reject": 1,
            }
        )
        taps = {"scores": Tap(-1, "sums", sum_shape), "components": Tap(0, "sums", sum_shape)}
        outputs = {"o": Output(Section(record, 1, _MEANINGS), "scores", [units - 1], self.latency)}
        if head.features:
            taps["bits"] = Tap(0, "codes", 1)
            beats = whole(components, bus_bits)
            beat = data.StructLayout({"features": bus_bits})
            section = Section(beat, beats, _MEANINGS, string_bytes=whole(components, 8))
            ends = [min(bus_bits * (number + 1), components) - 1 for number in range(beats)]
            outputs["features"] = Output(section, "bits", ends, latency=1)
        super().__init__(taps, outputs, order=range(units))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        classes, shape = self._head.classes, self.scores.payload.shape()
        m.submodules.classes = owners = Store(shape=shape_for(classes), words=classes)
        unit = counter(len(classes), "unit")
        with m.If(self.scores.valid):
            m.d.sync += step(unit, len(classes))
        m.d.comb += owners.address.eq(unit)
        valid = delayed(m, self.scores.valid, "valid", owners.latency, reset=True)
        score = delayed(m, self.scores.payload, "score", owners.latency)
        first = delayed(m, unit == 0, "first", owners.latency)
        last = delayed(m, unit == len(classes) - 1, "last", owners.latency)

        best = Signal(shape, reset_less=True)
        rival = Signal(shape, reset_less=True)
        winner = Signal.like(owners.data, name="winner", reset_less=True)
        other_class = named(m, owners.data != winner, "other_class")
        with m.If(valid):
            with m.If(first):
                m.d.sync += [best.eq(score), winner.eq(owners.data), rival.eq(extremes(shape)[0])]
            with m.Elif(score > best):
                m.d.sync += [best.eq(score), winner.eq(owners.data)]
                m.d.sync += rival.eq(Mux(other_class, best, rival))
            with m.Elif(other_class & (score > rival)):
                m.d.sync += rival.eq(score)

        margin = delayed(m, (best - rival)[: shape.width], "lead")
        result = self.o.payload
        m.d.comb += [
            result["class"].eq(delayed(m, winner, "decided", 2)),
            result.component.eq(delayed(m, self._best_component(m), "component", self.latency - 1)),
            result.margin.eq(delayed(m, margin, "margin")),
            result.reject.eq(delayed(m, margin < self._head.reject_below, "rejected")),
            self.o.valid.eq(delayed(m, valid & last, "done", 3, reset=True)),
        ]
        if self._head.features:
            self._gather_features(m)
        return m

    def _best_component(self, m: Module) -> Value:
        """Right from the cycle after a sample's last component, until the next one's first."""
        scores = self.components
        position = counter(self._components, "position")
        leader = Signal.like(position, name="leader", reset_less=True)
        top = Signal.like(scores.payload, name="top", reset_less=True)
        with m.If(scores.valid):
            m.d.sync += step(position, self._components)
            with m.If((position == 0) | (scores.payload > top)):
                m.d.sync += [top.eq(scores.payload), leader.eq(position)]
        return leader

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
