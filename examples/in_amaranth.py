"""A core inside a design of your own: an LED that lights when a reading is over the limit."""

from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

import shiftpair
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.frontend.core import with_front_end


class Alarm(wiring.Component):
    """Takes four raw readings of 8 bits as one word."""

    def __init__(self, model: IntegerModel) -> None:
        self.core = with_front_end(FoldedCore(model, lanes=2), model.input)
        super().__init__({"readings": In(stream.Signature(32)), "led": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        m.d.comb += [
            core.i.payload.data.eq(self.readings.payload),
            core.i.payload.last.eq(1),
            core.i.valid.eq(self.readings.valid),
            self.readings.ready.eq(core.i.ready),
            core.o.ready.eq(1),
        ]
        # The result is two beats: the mean in byte 0 and the level in byte 1, and then the status.
        with m.If(core.o.valid & ~core.o.payload.last):
            m.d.sync += self.led.eq(core.o.payload.data[8:16] == 1)
        return m


X = np.random.default_rng(0).integers(-127, 128, (2000, 4))
network = shiftpair.OrdinalRegressor(hidden=[4], output_levels=3, epochs=20, raw_bits=8)
alarm = Alarm(network.fit(X, X[:, 0] + X[:, 1] > 50).model_)


async def bench(ctx: Any) -> None:
    for values in ([90, 70, 0, -5], [-90, 20, 3, 8]):
        ctx.set(alarm.readings.payload, int.from_bytes(np.array(values, np.int8).data, "little"))
        ctx.set(alarm.readings.valid, 1)
        await ctx.tick().until(alarm.readings.ready)
        ctx.set(alarm.readings.valid, 0)
        await ctx.tick().repeat(alarm.core.timing.latency + 1)
        print(values, "led:", ctx.get(alarm.led), "model:", int(network.predict([values])[0]))


simulator = Simulator(alarm)
simulator.add_clock(1e-8)
simulator.add_testbench(bench)
simulator.run()
