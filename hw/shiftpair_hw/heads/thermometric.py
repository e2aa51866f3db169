# amaranth: UnusedElaboratable=no
"""Costa's eq. (4), folded: one network output at a time."""

from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, wiring

from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_hw.blocks.store import Store
from shiftpair_hw.core import Memory
from shiftpair_hw.framing import Section
from shiftpair_hw.heads.decoder_bank import DecoderBank
from shiftpair_hw.heads.head import HeadUnit, Output, Tap
from shiftpair_hw.heads.recurrence import Step, decoder_interval, recurrence
from shiftpair_hw.heads.thermometric_unrolled import staircase_tables, unrolled_decoder
from shiftpair_hw.heads.variance import VarianceUnit, moment_shape
from shiftpair_hw.logic import count_reached, delayed, event_counter, exceeds, named, shape_for

_MEANINGS = {
    "variance": "The estimate's variance, in the square of the quantity's integer levels.",
    "reject": "1 when the variance is over the quantity's `reject_above`.",
    "mean": "The estimate, as a mean in the quantity's integer levels.",
    "level": "The index, from 0, of the level nearest the mean. A tie goes up.",
}
_SCHEDULE_LATENCY, _LEVEL_LATENCY = 2, 4


class ThermometricDecoder(HeadUnit):
    """Takes each quantity's codes g_n .. g_1, and gives a record of its `mean` and `level`.

    The bracket of eq. (4) is set to zero, passed or shifted left by a 3-level code; finer codes add
    one shifted copy for each set bit. Then k low bits are dropped, so the binary point stays put
    and the increment always enters at the same place. If the head has a variance, the record also
    has `variance` and `reject`.
    """

    unrolled = staticmethod(unrolled_decoder)
    fused = staticmethod(staircase_tables)

    def __init__(self, head: ThermometricHead, *, loadable: bool = False) -> None:
        self._head = head
        stops = list(accumulate(head.sizes))
        self._equal_steps = all(set(each.steps) == {1} for each in head.quantities)
        self._span_bits = max(sum(each.steps) for each in head.quantities).bit_length()
        self._rise_shape = shape_for(sum(q.steps) << head.fraction_bits for q in head.quantities)
        self._variance: VarianceUnit | None = None
        interval = decoder_interval(head)
        self.latency = self._mean_latency = _SCHEDULE_LATENCY + interval + _LEVEL_LATENCY
        if head.variance_bits is not None:
            self._variance = VarianceUnit(head, rise_shape=self._rise_shape, loadable=loadable)
            self.latency = _SCHEDULE_LATENCY + self._variance.latency
        section = self.sections(head)["o"]
        super().__init__(
            taps={"i": Tap(-1, "codes", shape_for([1 << head.probability_bits]))},
            outputs={"o": Output(section, "i", [stop - 1 for stop in stops], self.latency)},
            order=[n for start, stop in pairwise([0, *stops]) for n in range(start, stop)[::-1]],
            contents=self._variance and self._variance.contents,
            interval=interval,
        )

    @staticmethod
    def sections(head: ThermometricHead, *_: Any, **__: Any) -> dict[str, Section]:
        means = [v << head.fraction_bits for each in head.quantities for v in each.levels]
        fields = {"mean": shape_for(means), "level": shape_for(head.sizes)}
        if head.variance_bits is not None:
            fields |= {"variance": moment_shape(head), "reject": 1}
        points = {"mean": head.fraction_bits, "variance": head.variance_bits or 0}
        return {"o": Section(data.StructLayout(fields), len(head.sizes), _MEANINGS, points)}

    @classmethod
    def folded(
        cls, head: ThermometricHead, *, loadable: bool, width: int = 1, **_: Any
    ) -> HeadUnit:
        decoder = partial(cls, loadable=loadable)
        if width == 1 or len(head.quantities) == 1:
            return decoder(head)
        return DecoderBank(head, cls.sections(head)["o"], width, decoder)

    def memories(self) -> dict[str, Memory]:
        sizes, bits, limits, found = self._head.sizes, self._span_bits, self.contents, {}
        if not self._equal_steps:
            filled = sum(sizes) / len(sizes) / max(sizes)
            found["steps"] = Memory(sum(sizes), bits, False)
            found["midpoints"] = Memory(len(sizes), max(sizes) * (bits + 1), False, filled)
        if self._variance is not None:
            found["limits"] = Memory(len(limits.words), limits.shape.width, limits.loadable)
        return found

    def cost_features(self) -> dict[str, float]:
        head, bits, k = self._head, self._span_bits, self._head.probability_bits
        step_bits = max(max(each.steps) for each in head.quantities).bit_length() - 1
        moment = 0 if head.variance_bits is None else 2 * bits + head.variance_bits
        return {
            "mean bits": bits + head.fraction_bits,
            "mean copies": (bits + head.fraction_bits) * (k - 1),
            "moment bits": moment,
            "moment copies": moment * (k - 1),
            "growth copies": bool(moment) * step_bits * (bits + head.fraction_bits),
        }

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rise, done = self._rise(m)
        wait = self.latency - self._mean_latency
        rise, done = delayed(m, rise, "late_rise", wait), delayed(m, done, "late", wait, reset=True)

        quantities = self._head.quantities
        slots = max(self._head.sizes)
        never = 2 * max(sum(each.steps) for each in quantities) + 1
        # Twice a midpoint is a whole number, so it can be held against the top bits of the rise.
        doubled_midpoints = [
            [low + high - 2 * each.levels[0] for low, high in pairwise(each.levels)]
            for each in quantities
        ]
        m.submodules.levels = levels = Store(
            shape=data.StructLayout(
                {
                    "first": shape_for(each.levels[0] for each in quantities),
                    "midpoints": data.ArrayLayout(shape_for([never]), slots),
                }
            ),
            words=[
                {"first": each.levels[0], "midpoints": row + [never] * (slots - len(row))}
                for each, row in zip(quantities, doubled_midpoints, strict=True)
            ],
        )
        quantity = event_counter(m, done, len(quantities), "quantity")
        m.d.comb += levels.address.eq(quantity)

        fraction_bits = self._head.fraction_bits
        rise = delayed(m, rise, "settled_rise", levels.latency)
        doubled = named(m, rise.shift_left(1).shift_right(fraction_bits), "doubled")
        if self._equal_steps:
            level = delayed(m, (doubled + 1)[1:], "level", 2)
        else:
            reached = Cat(~exceeds(midpoint, doubled) for midpoint in levels.data.midpoints)
            level = delayed(m, count_reached(m, delayed(m, reached, "reached")), "level")
        mean = delayed(m, rise + levels.data.first.shift_left(fraction_bits), "mean", 2)
        m.d.comb += [
            self.o.payload.mean.eq(mean),
            self.o.payload.level.eq(level),
            self.o.valid.eq(delayed(m, done, "valid", levels.latency + 2, reset=True)),
        ]
        return m

    def _rise(self, m: Module) -> tuple[Value, Value]:
        """The mean less v_1, and the flag that it is a quantity's final value."""
        head = self._head
        steps = [size for each in head.quantities for size in each.steps]
        ends = set(self.outputs["o"].ends)
        m.submodules.steps = schedule = Store(
            shape=data.StructLayout({"step": shape_for(steps), "ends": 1}),
            words=[
                {"step": steps[output], "ends": position in ends}
                for position, output in enumerate(self.order)
            ],
            latency=_SCHEDULE_LATENCY,
        )
        position = event_counter(m, self.i.valid, len(steps), "position")
        m.d.comb += schedule.address.eq(position)
        code = delayed(m, self.i.payload, "code", schedule.latency)
        active = delayed(m, self.i.valid, "active", schedule.latency, reset=True)

        addend = schedule.data.step.shift_left(head.fraction_bits)
        turn = Step(active, schedule.data.ends, addend, code, head.probability_bits)
        inner, rise = recurrence(m, "inner", self._rise_shape, turn, self.interval)
        if self._variance is not None:
            m.submodules.variance = variance = self._variance
            if self.contents.loadable:
                wiring.connect(m, wiring.flipped(self.load), variance.load)
            m.d.comb += [
                variance.i.valid.eq(active),
                variance.i.payload.code.eq(code),
                variance.i.payload.step.eq(schedule.data.step),
                variance.i.payload.sides.eq(inner.shift_left(1) + addend),
                variance.i.payload.ends.eq(schedule.data.ends),
                self.o.payload.variance.eq(variance.o.payload.variance),
                self.o.payload.reject.eq(variance.o.payload.reject),
            ]
        closing = Mux(active, schedule.data.ends, 0)
        return rise, delayed(m, closing, "done", self.interval, reset=True)
