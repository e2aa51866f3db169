# amaranth: UnusedElaboratable=no
"""A block's trained numbers: constants, or in a loadable core, written from the weight image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In

from shiftpair_hw.blocks.store import Store
from shiftpair_hw.logic import event_counter, extremes, flow, shape_for


@dataclass(frozen=True)
class Contents:
    """`words` of one `shape`. If `loadable`, the block takes them on a port `load`."""

    words: Sequence[int]
    shape: Shape
    loadable: bool

    @classmethod
    def limits(cls, words: Sequence[int], shape: Shape, loadable: bool) -> Contents:
        """Words to compare with. `shape` reaches past all that they are compared with."""
        low, high = extremes(shape)
        clamped = [min(max(word, low), high) for word in words]
        return cls(clamped, shape if loadable else shape_for(clamped), loadable)

    @property
    def signature(self) -> Any:
        return flow(
            data.StructLayout({"address": shape_for([len(self.words) - 1]), "data": self.shape})
        )

    @property
    def ports(self) -> dict[str, Any]:
        return {"load": In(self.signature)} if self.loadable else {}

    def read_all(self, m: Module, block: Any) -> list[Value]:
        """Every word. Loading shifts them through a row of registers."""
        if not self.loadable:
            return [Const(word) for word in self.words]
        held = [
            Signal(self.shape, name=f"loaded{n}", reset_less=True) for n in range(len(self.words))
        ]
        with m.If(block.load.valid):
            m.d.sync += map(Signal.eq, held, [*held[1:], block.load.payload.data], strict=True)
        return held

    def stored(self, m: Module, load: Any, name: str, address: Value, **options: Any) -> Value:
        """The word at `address`, from a `Store` with these `options` that the flow `load` fills."""
        store = Store(
            shape=self.shape,
            words=self.words,
            writable=self.loadable,
            blank=self.loadable,
            **options,
        )
        m.submodules[name] = store
        if self.loadable:
            address = Mux(load.valid, load.payload.address, address)
            m.d.comb += [store.write.eq(load.valid), store.write_data.eq(load.payload.data)]
        m.d.comb += store.address.eq(address)
        return store.data

    def read_next(self, m: Module, block: Any, name: str, advance: Value) -> Value:
        """Two cycles after each `advance`, the next word. After the last comes the first."""
        position = event_counter(m, advance, len(self.words), f"{name}_position")
        return self.stored(m, self.loadable and block.load, name, position, latency=2)
