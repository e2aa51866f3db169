"""How many frames a simulator can afford. It follows from the core, and never from a clock.

Work is counted in cycles of one lane, at the worst case. A dense network takes few enough cycles
for Verilator to play everything. A convolution uses each weight thousands of times.
"""

from shiftpair_sim.dut import Dut

FRAMES_TO_FILL = 8  # more than a core can hold, so that a stall reaches its input
_CONTROL_LANES = 48  # the rest of a core is as slow to simulate as so many lanes
_SCENARIO_WORK = 400_000_000
_REAL_WORK = 14_000_000_000
_ICARUS_WORK = 15_000_000  # of all its scenarios
_MAX_INPUT_VALUES = 1 << 24  # of a scenario that is made up
_MAX_INNER_VALUES, _MAX_RUN_CYCLES = 1 << 22, 40_000_000  # of one run


def _frames_within(work: int, dut: Dut) -> int:
    core = dut.manifest
    # Each value of a map's word is picked from all of the others.
    lanes = core.lanes * core.inputs_per_cycle + core.map_word**2 // 16 + _CONTROL_LANES
    return work // (core.worst_interval_cycles * lanes)


def most_frames(dut: Dut) -> int:
    """Of a scenario that is made up."""
    held = _MAX_INPUT_VALUES // max(dut.model.input.size, dut.manifest.sample.size)
    played = held if dut.model.is_dense else _frames_within(_SCENARIO_WORK, dut)
    return max(FRAMES_TO_FILL, min(held, played))


def most_real_samples(dut: Dut) -> int:
    played = len(dut.inputs) if dut.model.is_dense else _frames_within(_REAL_WORK, dut)
    return max(FRAMES_TO_FILL, played)


def icarus_frames(dut: Dut) -> int:
    """For its scenarios to share. It may be none."""
    return _frames_within(_ICARUS_WORK, dut)


def frames_per_run(dut: Dut) -> int:
    """As many as have inner values that are easily held in memory, and leave work to share out."""
    held = _MAX_INNER_VALUES // sum(each.size for each in dut.model.tensors[1:])
    return max(2, min(held, _MAX_RUN_CYCLES // dut.manifest.worst_interval_cycles))
