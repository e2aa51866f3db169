"""A layer's non-zero inputs, kept so that every pass can replay them."""

from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from shiftpair_hw.logic import buffer_ram, counter, delayed, named, shape_for


def entries(size: int, shape: Shape) -> stream.Signature:
    """Values with their positions, in which `last` ends a sample."""
    return stream.Signature(
        data.StructLayout({"index": shape_for([size - 1]), "value": shape, "last": 1})
    )


def replay(size: int, shape: Shape) -> wiring.Signature:
    """The reading side of a `NonZeroList`.

    `fetch` takes the next entry, and only while `available`. `exhausted` says that the list is
    complete and has been read. Then `rewind` starts it again, and `rewind` with `release` moves on
    to the next list.
    """
    return wiring.Signature(
        {
            "available": Out(1),
            "exhausted": Out(1),
            "fetch": In(1),
            "rewind": In(1),
            "release": In(1),
            "index": Out(shape_for([size - 1])),
            "value": Out(shape),
        }
    )


def list_slots(size: int) -> int:
    """Entries count from 1, so a list's length is the place of its last. The place may wrap."""
    return min(size + 1, 1 << shape_for([size - 1]).width)


class NonZeroList(wiring.Component):
    """Two lists of up to `size` entries: one can fill while the other is replayed.

    Entries of value 0 are dropped. An entry can be fetched `write_latency` cycles after it came,
    even while its list still grows, and shows `read_latency` cycles after `o.fetch`.
    """

    banks = 2
    write_latency = 1
    read_latency = 2
    delay = f"`write_latency` is {write_latency} cycle, and `read_latency` {read_latency}"

    def __init__(self, *, size: int, shape: Shape) -> None:
        self._size, self._shape = size, shape
        self.slots = list_slots(size)
        super().__init__({"i": In(entries(size, shape)), "o": Out(replay(size, shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        # A single bit that is not 0 need not be stored.
        binary = self._shape == unsigned(1)
        entry = i.payload.index if binary else Cat(i.payload.index, i.payload.value)
        store = buffer_ram(m, "entries", len(entry), depth=self.banks * self.slots)
        write = store.write_port()
        read = store.read_port()

        place = counter(self._size + 1, "place", init=1)
        position = counter(self._size + 1, "position", init=1)
        lengths = [Signal.like(place, name=f"length{n}", reset_less=True) for n in range(2)]
        filled = Signal(2, reset_less=True)
        started = Signal()
        write_bank = Signal()
        read_bank = Signal()
        complete = Signal()
        next_complete = Signal()

        taken = named(m, i.valid & i.ready, "taken")
        kept = named(m, taken & i.payload.value.any(), "kept")
        closing = named(m, taken & i.payload.last, "closing")
        moving_on = named(m, o.rewind & o.release, "moving_on")
        m.d.comb += [
            i.ready.eq(~next_complete),
            write.addr.eq(Cat(write_bank, place)),
            write.data.eq(entry),
            write.en.eq(kept),
        ]
        with m.If(closing):
            m.d.sync += [place.eq(1), started.eq(0), write_bank.eq(~write_bank)]
        with m.Elif(kept):
            m.d.sync += [place.eq(place + 1), started.eq(1)]
        for bank, length in enumerate(lengths):
            with m.If(kept & (write_bank == bank)):
                m.d.sync += length.eq(place)
            with m.If(closing & (write_bank == bank)):
                m.d.sync += filled[bank].eq(started | kept)
        m.d.sync += [
            complete.eq(closing | Mux(moving_on, next_complete, complete)),
            next_complete.eq(~moving_on & (next_complete | (complete & closing))),
            read_bank.eq(read_bank ^ moving_on),
        ]

        with m.If(o.rewind):
            m.d.sync += position.eq(1)
        with m.Elif(o.fetch):
            m.d.sync += position.eq(position + 1)
        # The sequencer decides from this flag within the cycle, so it is worked out a cycle ahead.
        again, following = (Mux(read_bank, filled[1 - n], filled[n]) for n in range(2))
        onward = Mux(next_complete, following, started | kept)
        before_end = position != Mux(read_bank, *lengths[::-1])
        more = (kept & ~complete) | (o.available & (~o.fetch | before_end))
        m.d.sync += o.available.eq(Mux(o.rewind, Mux(o.release, onward, again), more))
        fetched = delayed(m, read.data, "fetched")
        m.d.comb += [
            o.exhausted.eq(complete & ~o.available),
            read.addr.eq(Cat(read_bank, position)),
            o.index.eq(fetched),
            o.value.eq(1 if binary else fetched[len(o.index) :]),
        ]
        return m
