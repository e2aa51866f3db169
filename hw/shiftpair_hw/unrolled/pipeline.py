"""Values that know their cycle and their range, and the registers that keep them in step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from amaranth import Const, Module, Signal, Value

from shiftpair_hw.logic import shape_for

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Staged:
    """`value` lies in `low` .. `high`, and belongs to the sample that came `stage` steps ago."""

    value: Value
    stage: int
    low: int
    high: int

    @classmethod
    def constant(cls, number: int) -> "Staged":
        return cls(Const(number, shape_for([number])), 0, number, number)

    @property
    def is_constant(self) -> bool:
        return self.low == self.high


class Pipeline:
    """Adds to `m` registers that all step together, in the cycles when `advance` is high."""

    def __init__(self, m: Module, advance: Value) -> None:
        self.m, self._advance = m, advance
        self._next: dict[Staged, Staged] = {}

    def wire(
        self, name: str, low: int, high: int, logic: Callable[..., Value], *operands: Staged
    ) -> Staged:
        """`logic` of the operands, each delayed to meet the latest. It must lie in low .. high."""
        if low == high:
            return Staged.constant(low)
        stage = max(each.stage for each in operands)
        wire = Signal(shape_for([low, high]), name=name)
        self.m.d.comb += wire.eq(logic(*(self.at(each, stage).value for each in operands)))
        return Staged(wire, stage, low, high)

    def step(
        self, name: str, low: int, high: int, logic: Callable[..., Value], *operands: Staged
    ) -> Staged:
        """Like `wire`, with a register after the logic."""
        return self.after(self.wire(name, low, high, logic, *operands))

    def after(self, given: Staged, *, reset: bool = False) -> Staged:
        """One step later. Only flags need a reset: data is ignored without its flag."""
        if given.is_constant:
            return given
        if given not in self._next:
            name = f"{given.value.name.partition('_at')[0]}_at{given.stage + 1}"
            register = Signal(given.value.shape(), name=name, reset_less=not reset)
            with self.m.If(self._advance):
                self.m.d.sync += register.eq(given.value)
            self._next[given] = replace(given, value=register, stage=given.stage + 1)
        return self._next[given]

    def at(self, given: Staged, stage: int, *, reset: bool = False) -> Staged:
        for _ in range(given.stage, stage):
            given = self.after(given, reset=reset)
        return given


def tournament(items: Sequence[Item], play: Callable[[Item, Item], Item]) -> Item:
    """A balanced tree, in which neighbours meet."""
    while len(items) > 1:
        winners = [play(*pair) for pair in zip(items[0::2], items[1::2], strict=False)]
        items = [*winners, *items[len(items) & ~1 :]]
    return items[0]
