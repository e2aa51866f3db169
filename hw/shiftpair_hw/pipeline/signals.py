"""A pipeline's operations as Amaranth's statements."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value

from shiftpair_hw.logic import exceeds, extremes, lookup, named
from shiftpair_hw.pipeline.operations import Staged, Term, flat_list


def _cut(value: Value, width: int) -> Value:
    """Its low `width` bits, extended if it has fewer."""
    return (value if len(value) >= width else value | Const(0, width))[:width]


def _bits(value: Value, low: int, width: int | None) -> Value:
    shifted = value.shift_right(low) if low >= 0 else value.shift_left(-low)
    return shifted if width is None else _cut(shifted, width)


_PLAIN: dict[str, Callable[..., Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    ">>": operator.rshift,
    "?": Mux,
}


class Signals:
    """Adds to `m` registers that all step together, in the cycles when `advance` is high."""

    def __init__(self, m: Module, advance: Value) -> None:
        self._m, self._advance = m, advance
        self._signals: dict[Staged, Value] = {}

    def given(self, value: Value, name: str, stage: int = 0, ends: Sequence[int] = ()) -> Staged:
        """`ends` are its least and greatest value, if its shape allows more."""
        low, high = ends or extremes(value.shape())
        return self.stands_for(Staged(name, low, high, stage), named(self._m, value, name))

    def stands_for(self, given: Staged, value: Value) -> Staged:
        self._signals[given] = value
        return given

    def of(self, *wanted: Staged, reset: bool = False) -> list[Value]:
        """Only flags need a `reset`: data is ignored without its flag."""
        stepped = []
        for each in flat_list(wanted):
            if each not in self._signals:
                assert each.logic is not None
                self._signals[each] = value = self._value(each.logic)
                if not each.is_constant:
                    shape = Shape(each.width, each.low < 0)
                    self._signals[each] = own = Signal(shape, name=each.net, reset_less=not reset)
                    if each.is_clocked:
                        stepped.append(own.eq(value))
                    else:
                        self._m.d.comb += own.eq(value)
        with self._m.If(self._advance):
            self._m.d.sync += stepped
        return [self._signals[each] for each in wanted]

    def _value(self, logic: Term) -> Value:
        if isinstance(logic, int):
            return Const(logic)
        if isinstance(logic, Staged):
            return self._signals[logic]
        own: tuple[Any, ...] = logic.operands
        match logic.op:
            case "bits":
                return _bits(self._value(own[0]), *own[1:])
            case "any":
                return self._value(own[0]).any()
            case "join":
                return Cat(_cut(self._value(part), width) for part, width in own)
            case "<":
                return exceeds(self._value(own[1]), self._value(own[0]))
            case "entry":
                return lookup(own[0], self._value(own[1]))
        return _PLAIN[logic.op](*map(self._value, own))
