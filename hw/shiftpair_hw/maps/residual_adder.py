"""Adds a residual's values to the sums of its layer."""

from typing import Any

from amaranth import Module, Mux, Shape
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from shiftpair_hw.logic import (
    any_of,
    buffer_ram,
    counter,
    delayed,
    extended,
    flow,
    group,
    members,
    named,
    registered_lookup,
    shape_for,
    word_at,
)
from shiftpair_hw.maps.walks import MapLayout

_POSITIONS = 3  # one being read, one in the lanes and one in the drain
_PIPELINE = 32  # groups: a short position may be in each stage between the reader and here
_IN_FLIGHT = 4  # groups that may still come once `room` should have fallen


def queue_depth(maps: MapLayout) -> int:
    wanted = _POSITIONS * max(map(maps.residual_runs, maps.model.layers)) + _PIPELINE + _IN_FLIGHT
    return 1 << (wanted - 1).bit_length()


class ResidualAdder(wiring.Component):
    """Queues the groups of `residuals`, and adds their values, shifted, to the sums on `i`.

    `ahead` announces each item of `i`, `lead` cycles early, and its group is queued by then. In a
    `layer` with no residual, sums pass unchanged. Either way they take `latency` cycles.
    """

    latency = 1

    def __init__(self, maps: MapLayout, *, sum_shape: Shape, width: int, lead: int) -> None:
        self._maps, self._width, self._lead = maps, width, lead
        super().__init__(
            {
                "layer": In(shape_for([len(maps.walks) - 1])),
                "residuals": In(flow(data.ArrayLayout(maps.bits, maps.residual_group))),
                "room": Out(1, init=1),
                "ahead": In(1),
                "i": In(flow(group(sum_shape, width))),
                "o": Out(flow(group(sum_shape, width))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        maps, layers, depth = self._maps, self._maps.model.layers, queue_depth(self._maps)
        items = maps.residual_group // self._width
        queue = buffer_ram(m, "queue", maps.bits * maps.residual_group, depth=depth)
        write = queue.write_port()
        read = queue.read_port()

        adds = [layer.residual is not None for layer in layers]
        signs = [maps.signed[layer.residual or 0] for layer in layers]
        is_signed = registered_lookup(m, signs, self.layer, "is_signed")
        written, used = counter(depth, "written"), counter(depth * items, "used")
        item_bits = exact_log2(items)
        with m.If(self.residuals.valid):
            m.d.sync += written.eq(written + 1)
        adding = registered_lookup(m, adds, self.layer, "adding")
        with m.If(self.ahead & adding):
            m.d.sync += used.eq(used + 1)
        level = named(m, (written - used[item_bits:])[: len(written)], "level")
        m.d.sync += self.room.eq(~level[exact_log2(_IN_FLIGHT) :].all())
        m.d.comb += [
            write.addr.eq(written),
            write.data.eq(self.residuals.payload),
            write.en.eq(self.residuals.valid),
            read.addr.eq(used[item_bits:]),
        ]

        item = delayed(m, used, "item")[:item_bits]
        chosen = word_at(read.data, item, maps.bits * self._width)
        values = delayed(m, chosen, "values", self._lead - 2)
        shifts = [None if layer.residual is None else layer.residual_shift for layer in layers]
        uses = {
            shift: registered_lookup(
                m, [each == shift for each in shifts], self.layer, f"by_{shift}"
            )
            for shift in sorted({each for each in shifts if each is not None})
        }
        for slot, (total, result) in enumerate(
            zip(*map(members, (self.i.payload, self.o.payload)), strict=True)
        ):
            value = named(
                m, extended(values.word_select(slot, maps.bits), is_signed), f"value{slot}"
            )
            scaled = any_of(Mux(use, value.shift_left(shift), 0) for shift, use in uses.items())
            addend = delayed(m, scaled, f"addend{slot}")
            m.d.comb += result.eq(delayed(m, total + addend, f"sum{slot}"))
        m.d.comb += self.o.valid.eq(delayed(m, self.i.valid, "valid", reset=True))
        return m
