"""One wide memory with one port."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.errors import require
from shiftpair_hw.logic import delayed, shape_for

MAX_LATENCY = 8
BLANK = "starts_blank"
"""Marks a memory whose zeros are to be left out of the Verilog."""


def check_latency(latency: int) -> None:
    require(
        1 <= latency <= MAX_LATENCY,
        f"a store's latency is 1 to {MAX_LATENCY} cycles, not {latency}",
    )


class Store(wiring.Component):
    """Gives `words[address]` on `data`, `latency` cycles later, one word a cycle.

    Block RAM is slow to drive its output, so the default latency adds a register after it.

    With `writable`, `write` stores `write_data` at `address` in place of that cycle's read. One
    address serves both, which is all that a single-port RAM has. A `blank` store has no initial
    contents. `style` is a hint to synthesis, such as "block".
    """

    def __init__(
        self,
        *,
        shape: Any,
        words: Sequence[Any],
        latency: int = 2,
        writable: bool = False,
        blank: bool = False,
        style: str | None = None,
    ) -> None:
        check_latency(latency)
        self.latency = latency
        self._shape, self._words, self._writable = shape, words, writable
        self._attributes = ({"ram_style": style} if style else {}) | (
            {BLANK: "yes"} if blank else {}
        )
        ports = {"address": In(shape_for([len(words) - 1])), "data": Out(shape)}
        if writable:
            ports |= {"write": In(1), "write_data": In(shape)}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # A memory of one word would have an address of no bits.
        depth = max(2, len(self._words))
        m.submodules.words = words = memory.Memory(
            shape=self._shape, depth=depth, init=self._words, attrs=self._attributes
        )
        read = words.read_port()
        m.d.comb += [
            read.addr.eq(self.address),
            self.data.eq(delayed(m, read.data, "word", self.latency - 1)),
        ]
        if self._writable:
            write = words.write_port()
            m.d.comb += [
                write.addr.eq(self.address),
                write.data.eq(self.write_data),
                write.en.eq(self.write),
                read.en.eq(~self.write),
            ]
        return m
