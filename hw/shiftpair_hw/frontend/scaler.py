# amaranth: UnusedElaboratable=no
"""Raw values to a network's inputs: a step in each cycle, or all of them at once."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.steps import LOADED, Step, steps_of
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.framing import Flag, InputFrame
from shiftpair_hw.frontend.items import items
from shiftpair_hw.frontend.ramps import ramped
from shiftpair_hw.logic import counter, extremes, lookup, named, shape_for, step
from shiftpair_hw.pipeline import operations
from shiftpair_hw.pipeline.operations import Staged, after, at, choice, constant
from shiftpair_hw.pipeline.parts import reduce_tree
from shiftpair_hw.pipeline.signals import Signals


class StepTable:
    """Some fields of every step, as the words of a memory. If `loadable`, they may be any."""

    def __init__(self, form: InputFormat, names: Sequence[str], loadable: bool = False) -> None:
        steps, bits = steps_of(form), form.sent.bits
        # The shift of a flat step does not matter, and should not widen the shifter.
        least = min((each.shift for each in steps if each.gain), default=0)
        steps = [each if each.gain else each._replace(shift=least) for each in steps]
        columns = {name: [int(getattr(each, name)) for each in steps] for name in names}
        self._ranges = {name: (min(each), max(each)) for name, each in columns.items()}
        if loadable:
            self._ranges = {"start": extremes(signed(bits + 2)), "length": extremes(unsigned(bits))}
        varied = {name: shape_for(r) for name, r in self._ranges.items() if r[0] < r[1]}
        self._layout = layout = data.StructLayout(varied)
        rows = ({name: columns[name][row] for name in varied} for row in range(len(steps)))
        words = [layout.const(row).as_bits() for row in rows]
        self.contents = Contents(words, unsigned(layout.size), loadable)

    def read(
        self, m: Module, signals: Signals, load: Any, name: str, address: Value
    ) -> dict[str, Staged]:
        """The fields at `address`, a cycle later."""
        found = {field: constant(low) for field, (low, _) in self._ranges.items()}
        if self._layout.size:
            word = self._layout(self.contents.stored(m, load, name, address, latency=1))
            for field, _ in self._layout:
                found[field] = signals.given(word[field], f"step_{field}", 1, self._ranges[field])
        return found


def step_tables(form: InputFormat, loadable: bool) -> dict[str, StepTable]:
    return {
        "limits": StepTable(form, LOADED, loadable),
        "gains": StepTable(form, Step._fields[len(LOADED) : -1]),
    }


class _Scaler(wiring.Component):
    """Its pipeline is built at once, since `latency` is known only then."""

    def __init__(self, form: InputFormat, ports: dict[str, Any]) -> None:
        super().__init__(ports)
        self._form, self._module = form, Module()
        self._advance = named(self._module, self.o.ready | ~self.o.valid, "advance")
        self._signals = Signals(self._module, self._advance)

    def elaborate(self, platform: Any) -> Module:
        return self._module

    def _raw(self, slot: Value, name: str) -> Staged:
        sent = self._form.sent
        return self._signals.given(
            slot[: sent.bits].as_signed() if sent.signed else slot[: sent.bits], name
        )


class Scaler(_Scaler):
    """Takes each column's value in turn, and gives each input `latency` cycles after its last step.

    A `loadable` one takes the `contents` of its steps' limits on `load`, while it is empty.
    """

    def __init__(
        self, sent: InputFrame, frame: InputFrame, form: InputFormat, loadable: bool
    ) -> None:
        tables, steps = step_tables(form, loadable), steps_of(form)
        self.contents = tables["limits"].contents
        ports = {"i": In(items(sent.slot_bits)), "o": Out(items(frame.slot_bits))}
        super().__init__(form, ports | self.contents.ports)
        m, signals, i, o = self._module, self._signals, self.i, self.o

        position = counter(len(steps), "position")
        ends = [int(each.ends_column) for each in steps]
        ends_column = Signal(init=ends[0])
        m.d.comb += i.ready.eq(self._advance & ends_column)
        with m.If(self._advance & i.valid):
            m.d.sync += step(position, len(steps))
            m.d.sync += ends_column.eq(lookup([*ends[1:], ends[0]], position))
        # A memory has no enable, so a stall reads the same word again.
        (before,) = signals.of(after(signals.given(position, "step")))
        address = named(m, Mux(self._advance, position, before), "address")
        fields: dict[str, Staged] = {}
        for name, table in tables.items():
            fields |= table.read(m, signals, loadable and self.load, name, address)

        value = after(self._raw(i.payload.data, "value"))
        found = ramped("ramp", value, fields, form.codes)
        stage = max(each.stage for each in found)
        alongside = (
            fields["ends_input"],
            signals.given(i.payload.last & ends_column, "last"),
            signals.given(i.payload.status, "status"),
        )
        applies, code, outside, ends_input, last, status = signals.of(
            *(at(each, stage) for each in (*found, *alongside))
        )
        (valid,) = signals.of(at(signals.given(i.valid, "valid"), stage), reset=True)
        begun = Signal()
        saturated = Signal()
        with m.If(self._advance):
            m.d.sync += o.valid.eq(valid & ends_input)
        with m.If(self._advance & valid):
            m.d.sync += [
                o.payload.last.eq(last),
                o.payload.status.eq(status | Mux(saturated | outside, Flag.SATURATED, 0)),
                begun.eq(~ends_input),
                saturated.eq((saturated | outside) & ~last),
            ]
            with m.If(applies | ~begun):
                m.d.sync += o.payload.data[: form.bits].eq(Mux(applies, code, 0))
        self.latency = stage + 1


class WideScaler(_Scaler):
    """Takes a whole row in every cycle, and gives its inputs `latency` cycles later."""

    def __init__(self, sent: InputFrame, frame: InputFrame, form: InputFormat) -> None:
        super().__init__(form, {"i": In(items(sent.bus_bits)), "o": Out(items(frame.bus_bits))})
        m, signals, i, o = self._module, self._signals, self.i, self.o
        slots = (i.payload.data.word_select(n, sent.slot_bits) for n in range(len(form.columns)))
        values = (self._raw(slot, f"value{n}") for n, slot in enumerate(slots))
        value, code = None, constant(0)
        codes: list[Staged] = []
        marks: list[Staged] = []
        for number, each in enumerate(steps_of(form)):
            value, name = value or next(values), f"step{number}"
            fields = {field: constant(int(n)) for field, n in each._asdict().items()}
            applies, own, outside = ramped(name, value, fields, form.codes)
            if not applies.low:
                ends = min(own.low, code.low), max(own.high, code.high)
                own = operations.step(f"{name}_so_far", *ends, choice, applies, own, code)
            code, marks = own, marks + [outside] * outside.high
            if each.ends_input:
                code, codes = constant(0), [*codes, code]
            value = None if each.ends_column else value

        numbers = iter(range(len(marks)))
        saturated = reduce_tree(
            [constant(0), *marks],
            lambda a, b: operations.step(f"outside{next(numbers)}", 0, 1, lambda x, y: x | y, a, b),
        )
        stage = max(each.stage for each in (saturated, *codes))
        given = signals.given(i.payload.status, "status")
        status, is_saturated, *inputs = signals.of(
            *(at(n, stage) for n in (given, saturated, *codes))
        )
        packed = [Signal(Shape(form.bits), name=f"input{n}") for n in range(form.size)]
        m.d.comb += [own.eq(each) for own, each in zip(packed, inputs, strict=True)]
        m.d.comb += [i.ready.eq(self._advance), o.payload.last.eq(1)]
        flag = Mux(is_saturated, Flag.SATURATED, 0)
        (valid,) = signals.of(at(signals.given(i.valid, "valid"), stage), reset=True)
        spare = [0] * (frame.slot_bits - form.bits)
        with m.If(self._advance):
            m.d.sync += [
                o.valid.eq(valid),
                o.payload.data.eq(Cat(Cat(each, *spare) for each in packed)),
                o.payload.status.eq(status | flag),
            ]
        self.latency = stage + 1
