"""An iCEBreaker that listens to an I2S microphone, and shows the spoken digit on four LEDs.

    python examples/microphone/listen.py PROJECT CLIP.wav [--bitstream]

PROJECT was trained on WAV clips, and written with --device up5k --loadable. The design is simulated
from its pins and from power-on, with the clip as its sound. The flash is the model that comes with
PicoRV32, in pythondata-cpu-picorv32. No board has been run.
"""

import argparse
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Cat, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from scipy.io import wavfile

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.blocks.flash_reader import FlashReader
from shiftpair_hw.boards.bare import core_instance
from shiftpair_hw.boards.catalogue import board_named
from shiftpair_hw.boards.chip import build_chip
from shiftpair_hw.boards.top import add_flash_reader, clocked, flash_pins
from shiftpair_hw.output.manifest import Manifest
from shiftpair_hw.output.verilog import to_verilog
from shiftpair_sim.dut import Dut
from shiftpair_sim.simulators.verilator import run_clocked

BOARD = board_named("icebreaker")
# The microphone, such as an INMP441 with L/R low, is on PMOD 1A. The LEDs are the board's own.
PINS = {"i2s_sck": "4", "i2s_ws": "2", "i2s_sd": "47"}
PINS |= {"digit0": "27", "digit1": "25", "digit2": "23", "digit3": "21"}
LOUD = 256  # counts


class Microphone(wiring.Component):
    """An I2S controller. `sample` is the top 16 bits of each left word, and `valid` its pulse."""

    latency = 1

    def __init__(self, rate_hz: float) -> None:
        self._step = round(2**24 * 128 * rate_hz / (1e6 * BOARD.clock_mhz))
        pins = {"sck": Out(1), "ws": Out(1), "sd": In(1)}
        super().__init__(pins | {"sample": Out(signed(16)), "valid": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # A frame has 128 edges, which no whole divisor of the crystal gives.
        phase, edge = Signal(25), Signal(7)
        m.d.sync += [phase.eq(phase[:24] + self._step), edge.eq(edge + phase[24]), self.valid.eq(0)]
        m.d.comb += [self.sck.eq(edge[0]), self.ws.eq(edge[6])]
        with m.If(phase[24] & ~self.sck):
            m.d.sync += [self.sample.eq(Cat(self.sd, self.sample)), self.valid.eq(edge[1:] == 16)]
        return m


class Listener(wiring.Component):
    """Shows the class of a window that has a sound in its middle. `led` is lit once it listens."""

    delay = "about half a window from the end of a word"

    def __init__(self, core: Manifest) -> None:
        assert core.loader
        self._core = core
        self._reader = FlashReader(offset=BOARD.fpga.flash_offset, size=core.loader.image_bytes)
        ports = {name: In(1) if name == "i2s_sd" else Out(1) for name in (*PINS, "led")}
        super().__init__({"clk": In(1), "unlocked": In(1)} | ports | flash_pins(self._reader))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, window, reset = self._core, self._core.sample.window, clocked(m, self).rst
        assert window
        assert window.period
        m.submodules.microphone = microphone = Microphone(1 / window.period)
        add_flash_reader(m, self, self._reader)
        wires = {port.name: Signal(port.bits, name=f"core_{port.name}") for port in core.ports}
        wires |= {name: getattr(self._reader, name) for name in wires if name.startswith("load_")}
        wires |= {"clk": self.clk, "rst": reset, "s_axis_tvalid": microphone.valid}
        m.submodules.core = core_instance(core, wires)
        m.d.comb += [self.i2s_sck.eq(microphone.sck), self.i2s_ws.eq(microphone.ws)]
        m.d.comb += [microphone.sd.eq(self.i2s_sd), wires["s_axis_tdata"].eq(microphone.sample)]
        m.d.comb += [wires["m_axis_tready"].eq(1), self.led.eq(~wires["loaded"])]

        # The model knows no silence, so its answer counts only a while after a sound has ended.
        quiet = Signal(range(window.length + 1), init=window.length)
        with m.If(microphone.valid & (abs(microphone.sample) >= LOUD)):
            m.d.sync += quiet.eq(0)
        with m.Elif(microphone.valid & (quiet < window.length)):
            m.d.sync += quiet.eq(quiet + 1)
        is_first_beat = Signal(init=1)
        with m.If(wires["m_axis_tvalid"]):
            m.d.sync += is_first_beat.eq(wires["m_axis_tlast"])
            with m.If(is_first_beat & (quiet < window.length // 2)):
                digit = Cat(getattr(self, f"digit{n}") for n in range(4))
                m.d.sync += digit.eq(wires["m_axis_tdata"])
        return m


def simulated(dut: Dut, clip: Path) -> str:
    """The clip comes in the middle of the first window."""
    window, sound = dut.manifest.sample.window, wavfile.read(clip)[1]
    assert window
    assert dut.image
    sound = np.pad(sound, (max(0, window.length - len(sound)) // 2, window.length * 5 // 8))
    model = (files("pythondata_cpu_picorv32") / "verilog/picosoc/spiflash.v").read_text()
    parts = [f"`define INSTANTS {len(sound)}", (Path(__file__).parent / "board.v").read_text()]
    bench = "\n".join([*parts, to_verilog(Listener(dut.manifest), "listener"), model])
    memories = {
        "sound.hex": "".join(f"{count:x}\n" for count in sound.astype(np.uint16)),
        "firmware.hex": f"@{BOARD.fpga.flash_offset:x}\n{dut.image.hex(' ')}\n",
    }
    return run_clocked(dut, bench, "board", memories).splitlines()[0]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("project", type=Path)
parser.add_argument("clip", type=Path)
parser.add_argument("--bitstream", action="store_true", help="Also write the flash image.")
given = parser.parse_args()
core = Dut.of(given.project / "rtl", IntegerModel.load(given.project / "model.npz"), np.empty(0))
print(f"{given.clip.name}: the board {simulated(core, given.clip)}")
if given.bitstream:
    board = BOARD.model_copy(update={"pins": BOARD.pins | PINS})
    design = Listener(core.manifest)
    built = build_chip("listener", design, board, None, core.read_sources(), core.image)
    print(f"{built.used['luts']:,} LUTs, good for {built.fmax_mhz:.1f} MHz")
    for command, name in built.programs:
        Path(name).write_bytes(built.files[name])
        print(command, name)
