# amaranth: UnusedElaboratable=no
"""Costa's eq. (4) on several network outputs a cycle."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, chain, zip_longest
from typing import Any

from amaranth import Module, Shape
from amaranth.utils import exact_log2

from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.core import Memory
from shiftpair_hw.framing import Section
from shiftpair_hw.heads.head import HeadUnit, Output
from shiftpair_hw.logic import event_counter


def deal(sizes: Sequence[int], width: int) -> list[int]:
    """A slot for each size, so that their totals come out even: largest first, to the emptiest."""
    totals, slots = [0] * width, [0] * len(sizes)
    for number in sorted(range(len(sizes)), key=lambda each: -sizes[each]):
        slots[number] = totals.index(min(totals))
        totals[slots[number]] += sizes[number]
    return slots


class DecoderBank(HeadUnit):
    """Deals the quantities to `width` slots, each with a `decoder` for its own share of the head.

    A slot that has fewer outputs than another idles at the end of a sample. The writer puts the
    records back in the quantities' order. Loaded limits are addressed like the units: word k is for
    slot k % width.
    """

    def __init__(
        self,
        head: ThermometricHead,
        section: Section,
        width: int,
        decoder: Callable[[ThermometricHead], HeadUnit],
    ) -> None:
        sizes = head.sizes
        slots, starts = deal(sizes, width), [0, *accumulate(sizes)]
        self._decoders: list[HeadUnit] = []
        orders: list[list[int]] = [[] for _ in range(width)]
        ends = [0] * len(sizes)
        for slot in range(max(slots) + 1):
            numbers = [number for number, own in enumerate(slots) if own == slot]
            share = tuple(head.quantities[number] for number in numbers)
            self._decoders.append(own := decoder(head.model_copy(update={"quantities": share})))
            units = [unit for n in numbers for unit in range(starts[n], starts[n + 1])]
            orders[slot] = [units[unit] for unit in own.order]
            for number, end in zip(numbers, own.outputs["o"].ends, strict=True):
                ends[number] = end

        limits = [each.contents for each in self._decoders]
        words = [*(each.words for each in limits), *[()] * (width - len(limits))]
        self.latency = own.outputs["o"].latency
        super().__init__(
            taps=own.taps,
            outputs={"o": Output(replace(section, slots=slots), "i", ends, self.latency)},
            order=_side_by_side(orders, idle=-1),
            contents=Contents(
                _side_by_side(words, idle=0),
                Shape(max(each.shape.width for each in limits)),
                own.contents.loadable,
            ),
            width=width,
            interval=own.interval,
        )

    def memories(self) -> dict[str, Memory]:
        return {
            f"{name}_{slot}": memory
            for slot, decoder in enumerate(self._decoders)
            for name, memory in decoder.memories().items()
        }

    def cost_features(self) -> dict[str, float]:
        found: Counter[str] = Counter()
        for decoder in self._decoders:
            found.update(decoder.cost_features())
        return dict(found)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        groups = len(self.order) // self.width
        group = event_counter(m, self.i.valid, groups, "group")
        for slot, decoder in enumerate(self._decoders):
            m.submodules[f"decoder{slot}"] = decoder
            busy = group < len(decoder.order) if len(decoder.order) < groups else 1
            m.d.comb += [
                decoder.i.valid.eq(self.i.valid & busy),
                decoder.i.payload.eq(self.i.payload[slot]),
                self.o.valid[slot].eq(decoder.o.valid),
            ]
            # A decoder's fields are only as wide as its own quantities need.
            for name, _ in decoder.o.payload.shape():
                m.d.comb += self.o.payload[slot][name].eq(decoder.o.payload[name])
            if self.contents.loadable:
                self._load(m, slot, decoder)
        return m

    def _load(self, m: Module, slot: int, decoder: HeadUnit) -> None:
        address, bits = self.load.payload.address, exact_log2(self.width)
        is_own = (address[:bits] == slot) & (address >> bits < len(decoder.contents.words))
        m.d.comb += [
            decoder.load.valid.eq(self.load.valid & is_own),
            decoder.load.payload.address.eq(address >> bits),
            decoder.load.payload.data.eq(self.load.payload.data),
        ]


def _side_by_side(columns: Sequence[Sequence[int]], idle: int) -> list[int]:
    return list(chain.from_iterable(zip_longest(*columns, fillvalue=idle)))
