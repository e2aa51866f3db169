"""The sliding window."""

from typing import Any

from amaranth import Module, Mux, Signal, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.blocks.store import Store
from shiftpair_hw.core import Memory
from shiftpair_hw.framing import Flag, beats
from shiftpair_hw.frontend.items import items
from shiftpair_hw.logic import Countdown, counter, named


def ring_of(*, bits: int, length: int, hop: int, large: bool = False) -> Memory:
    """It holds a window, and all but the last of the beats that the next one adds."""
    return Memory(
        max(2, 1 << (length + min(hop, length) - 2).bit_length()), bits, True, large=large
    )


class Slider(wiring.Component):
    """Gives the last `length` beats as a frame, after the first `length` and then every `hop`.

    `i` is always ready, and `last` on it starts the count afresh. A beat that comes while
    `has_room` is low is lost: no window that would hold it is given, the others keep their places,
    and `overrun` is high until the next is due, whose status says so.
    A beat leaves `idle_cycles` after the one before, and later by each beat that comes meanwhile.
    """

    idle_cycles = 2
    delay = "a window's first beat is offered 3 cycles after its last one came"

    def __init__(self, *, bits: int, length: int, hop: int, large: bool = False) -> None:
        self._length, self._hop = length, hop
        self._ring = ring_of(bits=bits, length=length, hop=hop, large=large)
        flags = {"has_room": Out(1, init=1), "overrun": Out(1)}
        super().__init__({"i": In(beats(bits)), "o": Out(items(bits)), **flags})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, length, ring = self.i, self.o, self._length, self._ring
        m.submodules.ring = store = Store(
            shape=unsigned(ring.width),
            words=range(ring.depth),
            latency=1,
            writable=True,
            blank=True,
            large_bits=ring.width * ring.large,
        )
        newest, oldest = counter(ring.depth, "newest"), counter(ring.depth, "oldest")
        due, whole = Countdown("due", length, self._hop), Countdown("whole", length)
        unread, spare = Countdown("unread", length), Countdown("spare", min(self._hop, length) - 1)
        pending = Signal()
        flagged = Signal(reset_less=True)
        fetched = Signal()
        taken = named(m, i.valid & i.ready, "taken")
        write = named(m, taken & self.has_room, "write")
        read = named(m, pending & ~write & ~fetched & ~o.valid, "read")
        m.d.comb += [
            store.address.eq(Mux(write, newest, oldest)),
            store.write.eq(write),
            store.write_data.eq(i.payload.data),
        ]
        m.d.sync += [i.ready.eq(1), fetched.eq(read), o.valid.eq(fetched | o.valid & ~o.ready)]

        with m.If(taken):
            m.d.sync += due.count()
            with m.If(i.payload.last):
                m.d.sync += due.start()
            with m.Elif(due.last):
                m.d.sync += due.start(self._hop)
            with m.If(i.payload.last | ~self.has_room):
                m.d.sync += whole.start()
            with m.Elif(~whole.last):
                m.d.sync += whole.count()
            with m.If(~self.has_room):
                m.d.sync += self.overrun.eq(1)
        with m.If(write):
            m.d.sync += newest.eq(newest + 1)
            with m.If(pending):
                m.d.sync += [spare.count(), self.has_room.eq(~spare.last)]
            with m.Elif(due.last & whole.last):
                m.d.sync += [pending.eq(1), self.has_room.eq(min(self._hop, length) > 1)]
                m.d.sync += self.overrun.eq(0)
        with m.If(~pending):
            m.d.sync += [unread.start(), spare.start(), flagged.eq(self.overrun)]
            m.d.sync += oldest.eq(newest - (length - 1))
        with m.If(read):
            m.d.sync += [oldest.eq(oldest + 1), unread.count()]
            m.d.sync += o.payload.last.eq(unread.last)
            m.d.sync += o.payload.status.eq(Mux(flagged, Flag.OVERRUN, 0))
            with m.If(unread.last):
                m.d.sync += [pending.eq(0), self.has_room.eq(1)]
        with m.If(fetched):
            m.d.sync += o.payload.data.eq(store.data)
        return m
