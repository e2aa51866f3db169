# amaranth: UnusedElaboratable=no
"""A network's core behind its model's front end."""

from itertools import pairwise
from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out, connect, flipped

from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.steps import steps_of
from shiftpair_hw.axi import AxiPorts, axi_wires
from shiftpair_hw.blocks.contents import Contents
from shiftpair_hw.blocks.loader import occupancy
from shiftpair_hw.blocks.register_slice import OutputRegister, RegisterSlice
from shiftpair_hw.core import Core, Memory
from shiftpair_hw.framing import InputFrame, Timing, beats, ceil_div
from shiftpair_hw.frontend.boxer import Boxer, picture_memory
from shiftpair_hw.frontend.marker import Marker
from shiftpair_hw.frontend.packer import Packer
from shiftpair_hw.frontend.scaler import Scaler, WideScaler, step_tables
from shiftpair_hw.frontend.slider import Slider, ring_of
from shiftpair_hw.frontend.splitter import Splitter

_BANK_CYCLES = 8  # from the freeing of a dense core's bank until the front end moves again


def loaded_limits(form: InputFormat) -> Contents | None:
    """What a weight image holds of the front end."""
    return step_tables(form, loadable=True)["limits"].contents if form.raw else None


def window_sizes(form: InputFormat, bus_bits: int) -> dict[str, int] | None:
    """The keywords of its slider, which holds only the bits of a beat that are used."""
    if not (form.raw and form.window):
        return None
    sent = InputFrame(form.sent, bus_bits)
    used, each = (form.sent.count - 1) * sent.slot_bits + form.sent.bits, sent.group_beats
    return {"bits": min(bus_bits, used), "length": sent.beats, "hop": form.window.hop * each}


def front_memories(
    form: InputFormat, bus_bits: int, loadable: bool, large: bool
) -> dict[str, Memory]:
    found = {"picture": picture_memory(form.box)} if form.box else {}
    if sizes := window_sizes(form, bus_bits):
        found["ring"] = ring_of(**sizes, large=large)
    for name, table in step_tables(form, loadable).items() if form.raw else ():
        own = table.contents
        if own.shape.width:
            found[f"step {name}"] = Memory(len(own.words), own.shape.width, own.loadable)
    return found


def with_front_end(network: Core, form: InputFormat, *, large_window: bool = False) -> Core:
    """The core that takes what is `sent` for a model of this format, from one that takes inputs."""
    return FrontedCore(network, form, large_window=large_window) if form.has_front_end else network


class FrontedCore(Core):
    """The `network` takes inputs, and this takes a row of raw values, or a binary picture.

    A recording comes an instant at a time, with no need of `last`, and `i` is then always ready.
    `has_room` and `overrun` are its `Slider`'s, which with `large_window` is in the large RAM.
    """

    engine = "fronted"
    network: Core

    def __init__(self, network: Core, form: InputFormat, *, large_window: bool = False) -> None:
        self.network, self._form, self._large = network, form, large_window
        self.result, self.lanes, self.loadable = network.result, network.lanes, network.loadable
        frame, bus_bits = network.sample, network.sample.bus_bits
        self.sample = sent = InputFrame(form.sent, bus_bits)
        sizes = window_sizes(form, bus_bits)
        taken = "a sensor's instants" if sizes else "raw values" if form.raw else "binary pictures"
        self.what = f"{network.what} It takes {taken}."
        self._slider = sizes and Slider(**sizes, large=large_window)
        self._is_wide = network.timing.interval == 1 and bool(form.raw) and not sizes
        self._blocks: dict[str, Any] = {
            "splitter": Splitter(
                bus_bits=bus_bits,
                slot_bits=bus_bits if self._is_wide else sent.slot_bits,
                count=1 if self._is_wide else form.sent.count,
                grouped=bool(sizes),
            )
        }
        if self._is_wide:
            self._blocks["scaler"] = WideScaler(sent, frame, form)
        else:
            self._blocks |= (
                {"boxer": Boxer(form.box)}
                if form.box
                else {"scaler": Scaler(sent, frame, form, self.loadable)}
            )
            self._blocks["packer"] = Packer(slot_bits=frame.slot_bits, bus_bits=bus_bits)
        self.timing = self.timing_with(network.timing)
        self.flags = (*network.flags, *("has_room", "overrun") * bool(sizes))
        ports = {"i": In(beats(bus_bits)), "o": Out(beats(bus_bits))}
        ports |= {"load": In(beats(8))} if self.loadable else {}
        super().__init__(ports | {name: Out(1) for name in self.flags})

    @property
    def _cycles(self) -> int:
        """For which a sample keeps the front end busy, if the network never holds it up."""
        form, blocks = self._form, self._blocks
        if self._is_wide:
            return 1
        splitting = form.sent.size * blocks["splitter"].cycles
        if form.box:
            return int(splitting + blocks["boxer"].cycles)
        steps = len(steps_of(form)) * form.repeats + splitting - form.sent.size
        # Beats are written for this window and for the next, and then read.
        sliding = (2 + Slider.idle_cycles) * self.sample.beats * bool(self._slider)
        return int(steps + sliding + form.size * (blocks["packer"].cycles - 1))

    def timing_with(self, network: Timing) -> Timing:
        stages = sum(getattr(block, "latency", 0) for block in self._blocks.values())
        latency = network.latency + self._cycles + stages + 2 * RegisterSlice.latency
        if self._is_wide:
            return Timing(latency, 1)
        if self._slider:
            return Timing(latency, latency)
        if self.network.takes_one_at_a_time:
            return Timing(latency, network.interval + self._cycles)
        return Timing(latency, max(network.interval, self._cycles + _BANK_CYCLES))

    @property
    def cycles_per_instant(self) -> int:
        """At this pace each window finds the core idle, and so has left before room runs out."""
        window = self._form.window
        if not window:
            return 0
        return (
            ceil_div(self.timing.latency, min(window.hop, window.length)) + self.sample.group_beats
        )

    def structure(self) -> dict[str, Any]:
        return self.network.structure()

    def image(self) -> bytes:
        return self.network.image()

    def memories(self) -> dict[str, Memory]:
        own = front_memories(self._form, self.sample.bus_bits, self.loadable, self._large)
        return self.network.memories() | ({} if self._is_wide else own)

    def cost_features(self) -> dict[str, float]:
        form, steps = self._form, steps_of(self._form) if self._form.raw else []
        shifts = [each.shift for each in steps if each.gain]
        spread = (max(shifts) - min(shifts)).bit_length() if shifts else 0
        return self.network.cost_features() | {
            "front bus bits": self.sample.bus_bits,
            "front count bits": form.sent.count.bit_length() + len(steps).bit_length(),
            "front raw bits": form.sent.bits * bool(steps) * (1 + self.loadable),
            "front ramp bits": form.sent.bits * bool(shifts),
            "front shifter bits": (form.sent.bits + form.bits) * spread,
            "front window bits": self.sample.beats.bit_length() * bool(self._slider),
            "front box bits": (form.sent.size.bit_length() + 10) * bool(form.box),
        }

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus_bits, timing = self.sample.bus_bits, self.network.timing
        m.submodules.inlet = inlet = self._slider or RegisterSlice(self.i.payload.shape())
        for name, block in self._blocks.items():
            m.submodules[name] = block
        frames = ceil_div(timing.latency, timing.interval) + 2
        last_beat = (self.result.beats - 1) * self.result.bus_bits
        m.submodules.marker = marker = Marker(
            bus_bits=bus_bits, bit=last_beat % bus_bits, frames=frames
        )
        m.submodules.network = network = AxiPorts(self.network)
        m.submodules.outlet = outlet = OutputRegister(self.o.payload.shape())

        splitter, admits = self._blocks["splitter"], Signal(name="admits") if self.loadable else 1
        for sender, receiver in pairwise([*self._blocks.values(), marker]):
            connect(m, sender.o, receiver.i)
        connect(m, marker.o, outlet.i)
        connect(m, outlet.o, flipped(self.o))
        m.d.comb += [
            inlet.i.payload.data.eq(self.i.payload.data),
            inlet.i.payload.last.eq(self.i.payload.last),
            inlet.i.valid.eq(self.i.valid),
            self.i.ready.eq(inlet.i.ready),
            *(
                splitter.i.payload[name].eq(inlet.o.payload[name])
                for name, _ in inlet.o.payload.shape()
            ),
            splitter.i.valid.eq(inlet.o.valid & admits),
            inlet.o.ready.eq(splitter.i.ready & admits),
        ]
        wires = axi_wires("s_axis", marker.samples) | axi_wires("m_axis", marker.results)
        if self._slider:
            m.d.comb += [self.has_room.eq(inlet.has_room), self.overrun.eq(inlet.overrun)]
        if self.loadable:
            wires |= self._loading(m, admits, marker.o)
        m.d.comb += network.joined_to(wires)
        return m

    def _loading(self, m: Module, admits: Signal, results: Any) -> dict[str, Any]:
        """An image waits until no sample is inside, since the scaler's limits are part of it."""
        taken = self._blocks["splitter"].i
        stays_inside, empty = occupancy(
            m,
            # A beat's first values are in the scaler before the beat is taken.
            beat_in=taken.valid,
            last_in=taken.payload.last & taken.ready,
            result_out=results.valid & results.ready & results.payload.last,
        )
        m.d.sync += admits.eq(self.loaded & (stays_inside | ~self.load.valid))
        wires = axi_wires("load", self.load) | {"loaded": self.loaded}
        wires["load_tvalid"] = self.load.valid & empty & ~admits
        if scaler := self._blocks.get("scaler"):
            wires |= {"limits_data": scaler.load.payload, "limits_valid": scaler.load.valid}
        return wires
