"""Costa's whole chain in one design: a picture, box-and-scale, the KL network, and a classifier.

    python examples/papers_chain.py [DATA [EPOCHS]]

DATA is `digits`, or the folder of MNIST's IDX files. The design is written to chain.v.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped
from amaranth.sim import Simulator

import shiftpair
from shiftpair_golden.data.loading import load
from shiftpair_golden.data.request import Request
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.framing import beats
from shiftpair_hw.frontend.core import with_front_end
from shiftpair_hw.output.verilog import to_verilog

BOX, SHOWN = "28x28", 3


class Chain(wiring.Component):
    """A binary picture goes in, and the classifier's result comes out."""

    def __init__(self, kl: IntegerModel, classifier: IntegerModel) -> None:
        self.kl = with_front_end(FoldedCore(kl, lanes=16), kl.input)
        self.classifier = with_front_end(FoldedCore(classifier, lanes=4), classifier.input)
        super().__init__({"i": In(beats(32)), "o": Out(beats(32))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.kl, m.submodules.classifier = kl, classifier = self.kl, self.classifier
        connect(m, flipped(self.i), kl.i)
        connect(m, classifier.o, flipped(self.o))
        # Each beat starts with one coefficient. The last beat is the status, and is left out.
        coefficients = kl.result.sections["head_o"]
        number, mean = (
            Signal(range(coefficients.count + 1)),
            Signal(coefficients.record["mean"].shape),
        )
        m.d.comb += [
            mean.eq(kl.o.payload.data),
            classifier.i.payload.data.eq(mean),
            classifier.i.payload.last.eq(number == coefficients.count - 1),
            classifier.i.valid.eq(kl.o.valid & ~kl.o.payload.last),
            kl.o.ready.eq(classifier.i.ready),
        ]
        with m.If(kl.o.valid & kl.o.ready):
            m.d.sync += number.eq(number + 1)
            with m.If(kl.o.payload.last):
                m.d.sync += number.eq(0)
        return m


data, epochs = [*sys.argv[1:], "digits"][0], int(sys.argv[2]) if sys.argv[2:] else None
shiftpair.build("kl", data, "kl", box=BOX, epochs=epochs, until="export")
kl = IntegerModel.load("kl/model.npz")
train, test = load(data, Request(box=BOX, targets_are="classes"), seed=0)
known, fresh = (evaluate(kl, part.inputs(kl.input))["mean"] for part in (train, test))
network = shiftpair.Classifier(hidden=[64], raw_bits=24, epochs=epochs).fit(known, train.labels)
answers = network.predict(fresh)
print(f"{100 * np.mean(answers != test.labels):.2f}% error on {len(test):,} test pictures")

Path("chain.v").write_text(to_verilog(Chain(kl, network.model_), "chain"))
chain = Chain(kl, network.model_)


async def bench(ctx: Any) -> None:
    for pixels, answer in zip(test[:SHOWN].sent(kl.input), answers, strict=False):
        words = np.packbits(np.pad(pixels, (0, -len(pixels) % 32)), bitorder="little").view("<u4")
        ctx.set(chain.i.valid, 1)
        for number, word in enumerate(words.tolist(), 1):
            ctx.set(chain.i.payload, {"data": word, "last": number == len(words)})
            await ctx.tick().until(chain.i.ready)
        ctx.set(chain.i.valid, 0)
        ctx.set(chain.o.ready, 1)
        (first,) = await ctx.tick().sample(chain.o.payload.data[:8]).until(chain.o.valid)
        await ctx.tick().until(chain.o.valid & chain.o.payload.last)
        print("core:", network.classes_[first], "model:", answer)


simulator = Simulator(chain)
simulator.add_clock(1e-8)
simulator.add_testbench(bench)
simulator.run()
