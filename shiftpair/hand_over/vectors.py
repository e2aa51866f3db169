"""The frames that the plain Verilog bench sends, and those that the integer model answers with."""

from dataclasses import dataclass

import numpy as np

from shiftpair_golden.model.evaluate import evaluate
from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.bus.plain_bench import program_lines
from shiftpair_sim.bus.program import programs_for
from shiftpair_sim.dut import Dut
from shiftpair_sim.packing import pack_results
from shiftpair_sim.stimulus.budget import icarus_frames
from shiftpair_sim.stimulus.scenarios import REAL, scenario, scenarios_for

_SCENARIOS = (REAL, "blank_and_full", "accumulator_extremes", "wrong_lengths", "front_end")
_MAX_FRAMES = 16  # of each scenario


@dataclass(frozen=True)
class Stream:
    """A `$readmemh` file with a line for each beat: a mark, then the `bits` of `tdata`.

    The mark is 2, or 3 with `tlast`. It is never 0, so a missing line shows even without X.
    """

    file: str
    bits: int
    frames: int
    lines: list[str]

    @property
    def text(self) -> str:
        return "".join(self.lines)


def bench_vectors(dut: Dut) -> dict[str, Stream]:
    core = dut.manifest
    most, names = _MAX_FRAMES, [name for name in _SCENARIOS if name in scenarios_for(dut)]
    if not dut.model.is_dense:
        most = min(most, max(1, icarus_frames(dut) // len(names)))
    played = [scenario(name, dut, seed=0)[:most] for name in names]
    fields = evaluate(dut.model, np.concatenate([each.inputs for each in played]))
    fields["status"] = np.concatenate([each.statuses for each in played])[:, None]
    samples = [frame for each in played for frame in each.frames]
    results = list(map(bytes, pack_results(core.result, fields)))
    image = {"image": _stream(core, "image", "load", [dut.image])} if dut.image else {}
    return image | {
        "samples": _stream(core, "samples", "s_axis", samples),
        "results": _stream(core, "results", "m_axis", results),
    }


def bus_vectors(dut: Dut) -> dict[str, Stream]:
    programs = programs_for(dut, "icarus", seed=0)
    lines = program_lines([*programs["bus_registers"], *programs["bus_samples"]])
    return {"accesses": Stream(f"{dut.manifest.name}_accesses.hex", 0, 0, lines)}


def _stream(core: Manifest, name: str, port: str, frames: list[bytes]) -> Stream:
    bits = next(each.bits for each in core.ports if each.name == f"{port}_tdata")
    size, lines = bits // 8, []
    for frame in frames:
        for at in range(0, len(frame), size):
            last, data = at + size >= len(frame), int.from_bytes(frame[at : at + size], "little")
            lines.append(f"{2 + last}_{data:0{2 * size}x}\n")
    return Stream(f"{core.name}_{name}.hex", bits, len(frames), lines)
