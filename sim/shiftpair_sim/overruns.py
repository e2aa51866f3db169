"""Which windows a core answered, when its sensor would not wait."""

from dataclasses import replace

import numpy as np

from shiftpair_golden.model.evaluate import evaluate
from shiftpair_sim.dut import Dut
from shiftpair_sim.observation import Observation
from shiftpair_sim.packing import pack_results, unpack_results
from shiftpair_sim.stimulus.scenario import Scenario


def answered(dut: Dut, played: Scenario, seen: Observation) -> Scenario:
    """The windows that the results are those of. Only a flagged one may follow a window left out.

    If no choice explains a result, the window that was next stands for it, and so differs.
    """
    core, front = dut.manifest, dut.manifest.front_end
    assert front
    flag, got = front.status_flags["overrun"], seen.whole_frames(core.result.frame_bytes)
    flags = unpack_results(core.result, got)["status"][: len(played.frames), 0] & flag
    flags[:1] = 0
    fields = evaluate(dut.model, played.inputs) | {"status": played.statuses[:, None]}
    plain, flagged = (
        pack_results(core.result, fields | {"status": fields["status"] | each})
        for each in (0, flag)
    )
    paths: list[list[int]] = [[]]
    for result, skips in zip(got, flags, strict=False):
        fits = np.flatnonzero(((flagged if skips else plain) == result).all(axis=1)).tolist()
        after = {path[-1] + 1 if path else 0: path for path in paths}
        first = min(after)
        paths = [
            [*after[first if skips else n], n] for n in fits if n in after or (skips and n > first)
        ]
        if not paths:
            paths = [[*after[first], min(first, len(plain) - 1)]]
            break
    # Once the first window has left the front end, a whole one must get through again.
    owed = 1 + (len(played.frames) >= frames_to_recover(dut))
    kept = paths[0] + [len(plain) - 1] * (owed - len(paths[0]))
    statuses = played.statuses[kept] | np.pad(flags, (0, len(kept)))[: len(kept)]
    frames = [played.frames[n] for n in kept]
    return replace(played, frames=frames, inputs=played.inputs[kept], statuses=statuses)


def frames_to_recover(dut: Dut) -> int:
    """As many as last until a window has come after the first one left, at a beat a cycle."""
    core, window = dut.manifest, dut.model.input.window
    assert window
    busy = core.worst_latency_cycles - core.network.worst_latency_cycles
    return 3 + (busy + core.beats_in) * window.length // (core.beats_in * window.hop)
