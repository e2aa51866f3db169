"""PicoRV32 runs the C driver against a core, over Wishbone and over AXI-Lite, in Verilator.

It needs riscv64-unknown-elf-gcc and pythondata-cpu-picorv32, which `make examples` installs.
"""

import subprocess
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

import shiftpair
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_sim.dut import Dut
from shiftpair_sim.simulators.verilator import run_clocked

HERE, PROJECT, SAMPLES = Path(__file__).parent, Path("pico"), 20
GCC = "riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32 -O2 -std=c99 -ffreestanding -nostdlib"


def in_c(kind: str, name: str, values: Any) -> str:
    text = str(np.asarray(values).tolist()).replace("[", "{").replace("]", "}")
    return f"static const {kind} {name} = {text};"


def model_header(dut: Dut) -> str:
    """Each column here has one ramp, and each hidden layer a table."""
    model: Any = dut.model
    lines = [
        f"enum {{SAMPLES = {SAMPLES}, LAYERS = {len(model.layers)}, WIDEST = 64}};",
        in_c("shiftpair_core_code", "samples[][SHIFTPAIR_CORE_INPUTS]", dut.inputs),
        in_c("uint8_t", "image[]", list(dut.image or b"")),
        in_c("ramp", "ramps[]", [rule.ramps[0] for rule in model.input.columns]),
    ]
    layers = []
    for n, layer in enumerate(model.layers):
        lines += [in_c("int16_t", f"w{n}[]", layer.weights.ravel())]
        lines += [in_c("int32_t", f"b{n}[]", layer.bias)]
        own = [layer.inputs, layer.units, f"w{n}", f"b{n}"]
        if table := layer.activation:
            lines += [in_c("uint8_t", f"t{n}[]", table.entries)]
            own += [table.shift, table.first, len(table.entries) - 1, f"t{n}"]
        layers.append(f"{{{', '.join(map(str, own))}}}")
    return "\n".join([*lines, f"static const layer layers[] = {{{', '.join(layers)}}};\n"])


def firmware(dut: Dut) -> str:
    """As the words of the RAM. With no libraries, a use of floats or of libc would not link."""
    (PROJECT / "model.h").write_text(model_header(dut))
    build: list[Any] = [
        *GCC.split(),
        "-I.",
        "-Irtl",
        "-T",
        HERE / "link.ld",
        HERE / "firmware.c",
        "-o",
        "elf",
    ]
    for command in (build, ["riscv64-unknown-elf-objcopy", "-O", "binary", "elf", "bin"]):
        subprocess.run(command, cwd=PROJECT, check=True)
    code = (PROJECT / "bin").read_bytes()
    return "".join(f"{word:08x}\n" for word in np.frombuffer(code + bytes(-len(code) % 4), "<u4"))


rng = np.random.default_rng(0)
counts = rng.integers(0, 4096, (3000, 16))
classes = ((counts - 2048) @ rng.normal(size=(16, 4))).argmax(axis=1)
np.savez("counts.npz", x=counts, y=classes)
shiftpair.build("classifier", "counts.npz", PROJECT, hidden="64,32", epochs=20, until="export")
model = IntegerModel.load(PROJECT / "model.npz")
test = Dataset.load(PROJECT / "vectors.npz")[:SAMPLES]
golden = evaluate(model, test.inputs(model.input))
processor = (files("pythondata_cpu_picorv32") / "verilog/picorv32.v").read_text()

for bus, choice in (("wishbone", ""), ("axi-lite", "`define AXI\n")):
    shiftpair.verilog(PROJECT, bus=bus, lanes=8, loadable=True)
    dut = Dut.of(PROJECT / "rtl", model, test.sent(model.input))
    system = choice + (HERE / "system.v").read_text() + processor
    said = run_clocked(dut, system, "system", {"firmware.hex": firmware(dut)})
    failure, *words = (int(line) for line in said.splitlines() if line.isdecimal())
    answers, margins, answers_in_c, cycles, cycles_in_c = np.reshape(words, (-1, 5)).T
    right = (answers == golden["class"][:, 0]) & (margins == golden["margin"][:, 0])
    print(
        f"{bus}: {0 if failure else right.sum()} of {SAMPLES} answers are the golden model's, and "
        f"{(answers_in_c == answers).sum()} in plain C. {model.shape}: {cycles.mean():,.0f} cycles "
        f"with the core, {cycles_in_c.mean():,.0f} in plain C"
    )
