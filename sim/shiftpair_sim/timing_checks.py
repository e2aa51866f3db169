"""Whether a core kept to the cycles that its manifest and its data sheet promise."""

from itertools import pairwise

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_sim.dut import Dut
from shiftpair_sim.observation import Fault, Observation
from shiftpair_sim.saved_cycles import saved_cycles
from shiftpair_sim.stimulus.scenario import Scenario


def timing_fault(
    dut: Dut, scenario: Scenario, seen: Observation, activations: list[Integers]
) -> Fault | None:
    """For a run in which every result came. `activations` are the model's for its samples."""
    return (
        _too_slow(dut, scenario, seen, activations)
        or _slow_port(dut, scenario, seen)
        or _remembers(scenario, seen)
    )


def _too_slow(
    dut: Dut, scenario: Scenario, seen: Observation, activations: list[Integers]
) -> Fault | None:
    if not scenario.is_timed:
        return None
    core, ends = dut.manifest, seen.results["last"]
    latency = np.full(len(ends), core.worst_latency_cycles)
    interval, promise = core.worst_interval_cycles, "the manifest promises"
    if core.probes and not core.front_end and (scenario.one_at_a_time or not scenario.inputs.any()):
        saved = saved_cycles(dut, [scenario.inputs, *activations])
        receiving, sending = core.beat_cycles * core.beats_in, core.beat_cycles * core.beats_out
        # The whole result may be left to send, where slower passes would have hidden some of it.
        latency -= np.maximum(0, saved.latency - sending)
        # The core holds two results, so two can cover the latency.
        least = max(interval - saved.interval[0], receiving, sending, -(-latency[0] // 2))
        interval, promise = min(interval, least), "with its zeros it needs at most"
    starts = seen.samples["first"] if scenario.one_at_a_time else interval * np.arange(len(ends))
    if (ends <= (limits := starts + latency)).all():
        return None
    late = int((ends > limits).argmax())
    message = f"the result ended in cycle {ends[late]}, and {promise} {limits[late]}"
    return Fault(sample=late, message=message)


def _slow_port(dut: Dut, scenario: Scenario, seen: Observation) -> Fault | None:
    """Nothing holds up a blank sample at an idle core, or a result that is whole."""
    if not scenario.shows_port_rates:
        return None
    core = dut.manifest
    ports = (
        ("s_axis", seen.samples[0], core.beats_in, core.sample_beat_cycles),
        ("m_axis", seen.results[0], core.beats_out, core.beat_cycles),
    )
    for port, frame, beats, each in ports[bool(core.front_end) :]:
        if (took := frame["last"] - frame["first"] + 1) > (most := (beats - 1) * each + 1):
            message = f"{port} moved {beats} beats in {took} cycles, and should need {most}"
            return Fault(sample=0, message=message)
    return None


def _remembers(scenario: Scenario, seen: Observation) -> Fault | None:
    """After any reset, the same frame must take the same time, whatever the reset cut short."""
    usual: dict[tuple[bytes, int], int] = {}
    for sample, stop in pairwise([*sorted(scenario.interruptions), len(scenario.frames)]):
        end = int(seen.results["last"][sample])
        # The beats of a later frame can hold up the reading of a window.
        if end != (before := usual.setdefault((scenario.frames[sample], stop - sample), end)):
            message = (
                f"a reset left some state behind: the result ended {end} cycles after it, "
                f"and {before} after an earlier one"
            )
            return Fault(sample=sample, message=message)
    return None
