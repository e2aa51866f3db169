"""One wide memory with one port."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.errors import require
from shiftpair_hw.logic import delayed, shape_for
from shiftpair_hw.netlist.printer import BLANK

MAX_LATENCY = 8
LARGE = {"ram_style": "huge"}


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
    contents. The low `large_bits` of its words are asked to lie in the device's large RAM.
    """

    def __init__(
        self,
        *,
        shape: Any,
        words: Sequence[Any],
        latency: int = 2,
        writable: bool = False,
        blank: bool = False,
        large_bits: int = 0,
    ) -> None:
        check_latency(latency)
        self.latency = latency
        self._shape, self._words, self._writable = shape, words, writable
        self._blank, self._large_bits = blank, large_bits
        ports = {"address": In(shape_for([len(words) - 1])), "data": Out(shape)}
        if writable:
            ports |= {"write": In(1), "write_data": In(shape)}
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self._blank:
            width, large = len(self.data), self._large_bits
            parts = {"large_words": (0, large, LARGE), "words": (large, width, {})}
            word = Cat(
                self._memory(m, name, stop - start, start, attributes | {BLANK: "yes"})
                for name, (start, stop, attributes) in parts.items()
                if start < stop
            )
        else:
            word = self._memory(m, "words", self._shape, 0, {})
        m.d.comb += self.data.eq(delayed(m, word, "word", self.latency - 1))
        return m

    def _memory(self, m: Module, name: str, shape: Any, start: int, attrs: dict[str, str]) -> Value:
        """What is read from a memory that holds the bits of each word from `start` on."""
        # A memory of one word would have an address of no bits.
        depth, init = max(2, len(self._words)), [] if self._blank else self._words
        m.submodules[name] = words = memory.Memory(shape=shape, depth=depth, init=init, attrs=attrs)
        read = words.read_port()
        m.d.comb += read.addr.eq(self.address)
        if self._writable:
            write = words.write_port()
            m.d.comb += [
                write.addr.eq(self.address),
                write.data.eq(Value.cast(self.write_data)[start:]),
                write.en.eq(self.write),
                read.en.eq(~self.write),
            ]
        return read.data
