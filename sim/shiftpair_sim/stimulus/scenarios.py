"""The stimulus. Both simulators run these scenarios, and one scoreboard judges them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from shiftpair_golden.arrays import Array, Integers
from shiftpair_sim.dut import Dut
from shiftpair_sim.overruns import frames_to_recover
from shiftpair_sim.packing import pack_samples
from shiftpair_sim.stimulus.budget import FRAMES_TO_FILL, most_frames
from shiftpair_sim.stimulus.corners import corner_inputs
from shiftpair_sim.stimulus.extremes import at_the_ends, extreme_inputs
from shiftpair_sim.stimulus.layer_goals import borders
from shiftpair_sim.stimulus.raw_values import hard_values, sent_for
from shiftpair_sim.stimulus.scenario import Interruption, Scenario

_PAUSES = 1000
_LONE_SAMPLES = 1000
_NOISE_FRAMES = 100
_MIXED_FRAMES = 600
_STALLED_CORNERS = 200
_SPARSE_PAIRS = 300
_RESET_CYCLES = 1_500_000


def _real_samples(dut: Dut, rng: np.random.Generator) -> Scenario:
    return Scenario.sending(dut, dut.inputs)


def _lone_samples(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Each meets an idle core, and so shows its own latency."""
    count = min(_LONE_SAMPLES, most_frames(dut))
    if not len(dut.inputs):
        return replace(Scenario.of(dut, some_inputs(dut, rng, FRAMES_TO_FILL)), one_at_a_time=True)
    return replace(Scenario.sending(dut, dut.inputs[:count]), one_at_a_time=True)


def _noise_alone(dut: Dut, rng: np.random.Generator) -> Scenario:
    """What stands in for real samples, where there are none."""
    return Scenario.of(dut, some_inputs(dut, rng, min(_NOISE_FRAMES, most_frames(dut))))


def _blank_and_full(dut: Dut, rng: np.random.Generator) -> Scenario:
    """A full sample uses every first-layer weight, and is the slowest to load."""
    codes = dut.model.input.codes
    low, high = codes[0], codes[-1]
    values = np.array([high, high, 0, 0, high, low, 0])
    return Scenario.of(dut, np.repeat(values[:, None], dut.model.input.size, axis=1))


def _blank_burst(dut: Dut, rng: np.random.Generator) -> Scenario:
    """The fastest samples, which leave no room for a needless wait."""
    return Scenario.of(dut, np.zeros((FRAMES_TO_FILL, dut.model.input.size), int))


def _full_rate(dut: Dut, rng: np.random.Generator) -> Scenario:
    """A blank sample meets an idle core, and its result is whole before the sink takes any."""
    blocked = dut.manifest.worst_latency_cycles
    return replace(_blank_burst(dut, rng)[:2], sink_blocked_cycles=blocked)


def _layers(dut: Dut, *, deep: bool) -> list[int]:
    return [n for n, place in enumerate(dut.model.geometries) if bool(place.source) == deep]


def _extremes(dut: Dut, rng: np.random.Generator, deep: bool) -> Scenario:
    layers = _layers(dut, deep=deep)
    return Scenario.of(dut, extreme_inputs(dut.model, layers, most_frames(dut), rng))


def _not_zero(dut: Dut, rng: np.random.Generator, count: int) -> Array:
    form = dut.model.input
    return rng.choice([code for code in form.codes if code], (count, form.size))


def _borders(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Noise with no zero, so that padding read from anywhere shows. Then each border by itself."""
    masks = borders(dut.model.tensors[0])
    masks = np.vstack([masks.any(axis=0), masks])
    return Scenario.of(dut, masks * _not_zero(dut, rng, len(masks)))


def _lone_inputs(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Each input alone, so that no other can hide a fault in one that real data leaves at 0.

    Where there are too many, each is with a few others.
    """
    form, count = dut.model.input, min(dut.model.input.size, most_frames(dut))
    values = rng.choice([code for code in (form.codes[0], form.codes[-1]) if code], form.size)
    inputs = np.zeros((count, form.size), np.int32)
    inputs[np.arange(form.size) % count, rng.permutation(form.size)] = values
    return Scenario.of(dut, inputs)


def _corners(dut: Dut, rng: np.random.Generator, most: int | None = None) -> Scenario:
    """The search starts from samples, from noise, and from inputs that set one unit apart."""
    model, most = dut.model, most or most_frames(dut)
    start = some_inputs(dut, rng, min(512, most))
    if model.layers[0].is_dense:
        contrasts = (model.layers[0].weights.T - model.layers[0].weights.mean(axis=1))[: len(start)]
        start = np.concatenate([start, *(at_the_ends(model, s * contrasts) for s in (1, -1))])
    return Scenario.of(dut, corner_inputs(model, start, rng, most))


def _stalled_corners(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Ties and edges, while a slow sink keeps the head and the lanes waiting."""
    most = max(FRAMES_TO_FILL, min(_STALLED_CORNERS, most_frames(dut) // 4))
    pauses = _long_pauses(rng, 4 * dut.manifest.worst_interval_cycles)
    pauses[:, 0] = rng.integers(1, 4, len(pauses))
    return replace(_corners(dut, rng, most), source_pauses=_pauses(rng, 0.3), sink_pauses=pauses)


def some_inputs(dut: Dut, rng: np.random.Generator, count: int) -> Array:
    """Real samples, with noise in every other one to reach inputs that real data leaves at 0.

    Where there are no real ones, noise of any density stands for them.
    """
    form = dut.model.input
    inputs = rng.integers(form.codes.start, form.codes.stop, (count, form.size))
    if len(dut.inputs):
        inputs[::2] = dut.network.inputs[rng.integers(len(dut.inputs), size=len(inputs[::2]))]
    else:
        inputs[::2] *= rng.random(inputs[::2].shape) < rng.random((len(inputs[::2]), 1))
    return inputs


def _pauses(rng: np.random.Generator, share: float) -> Integers:
    """A side holds back in each cycle with the chance `share`."""
    return rng.geometric([share, 1 - share], (_PAUSES, 2)) if share else np.zeros((0, 2), np.int64)


def _long_pauses(rng: np.random.Generator, longest: int) -> Integers:
    return np.exp(rng.uniform(0, np.log(longest), (_PAUSES, 2))).astype(np.int64)


def _stalls(dut: Dut, rng: np.random.Generator, source: float, sink: float) -> Scenario:
    core = dut.manifest
    # An unrolled core holds a frame in each of its stages.
    depth = core.worst_latency_cycles if core.worst_interval_cycles == 1 else 1
    filling = (6 * depth - 2) * core.worst_interval_cycles + core.worst_latency_cycles
    return replace(
        Scenario.of(dut, some_inputs(dut, rng, FRAMES_TO_FILL * depth)),
        source_pauses=_pauses(rng, source),
        sink_pauses=_pauses(rng, sink),
        sink_blocked_cycles=filling if sink else 0,
    )


def _waiting_sink(dut: Dut, rng: np.random.Generator) -> Scenario:
    """AXI4-Stream lets a sink wait for `tvalid`, so the core must not wait for `tready`."""
    return replace(Scenario.of(dut, some_inputs(dut, rng, 3)), sink_waits=True)


def _wrong_lengths(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Short and long frames, each followed by a right one."""
    beat, right = dut.manifest.bus_bits // 8, dut.manifest.sample.frame_bytes
    wrong = sorted({beat, right - beat, right + beat, 2 * right + beat} - {0, right})
    lengths = np.array([length for each in wrong for length in (each, right)])
    return _framed(dut, rng, some_inputs(dut, rng, len(lengths)), lengths)


def _everything_at_once(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Frames of any length and density, under pauses from one cycle to several frames long."""
    core, count = dut.manifest, min(_MIXED_FRAMES, most_frames(dut))
    beat, right = core.bus_bits // 8, core.sample.frame_bytes
    inputs = some_inputs(dut, rng, count)
    inputs *= rng.random(inputs.shape) < rng.choice([0, 0.02, 0.3, 1, 1], (count, 1))
    lengths = beat * rng.integers(1, 2 * right // beat + 2, count)
    lengths[rng.random(count) < 0.6] = right
    # Only the shortest frames follow each other closely enough to stall with two ends in flight.
    shortest = rng.random(count) < 0.4
    lengths[shortest] = beat * rng.choice([1, 1, 2, 3], shortest.sum())
    return replace(
        _framed(dut, rng, inputs, lengths),
        source_pauses=_long_pauses(rng, core.worst_latency_cycles),
        sink_pauses=_long_pauses(rng, 6 * core.worst_latency_cycles),
    )


def _framed(dut: Dut, rng: np.random.Generator, inputs: Array, lengths: Integers) -> Scenario:
    """Frames cut or padded to `lengths` bytes. Spare bits are set, to be ignored."""
    manifest, form = dut.manifest, dut.manifest.sample
    right, values = form.frame_bytes, sent_for(dut.model.input, inputs)
    lengths = lengths if manifest.checks_lengths else np.full_like(lengths, right)
    spare = ~pack_samples(form, np.full((1, form.size), -1))
    frames = [
        (bytes(frame) + rng.bytes(length))[:length]
        for frame, length in zip(pack_samples(form, values) | spare, lengths.tolist(), strict=True)
    ]
    came = 8 * lengths[:, None] - np.arange(form.size) * form.slot_bits
    if manifest.front_end:
        values = np.where(came < form.bits, values & (1 << came.clip(0, form.bits)) - 1, values)
    else:
        values = np.where(came < form.slot_bits, 0, values)
    codes, whole = manifest.result.status_codes, Scenario.sending(dut, values)
    wrong = np.select([lengths < right, lengths > right], [codes["short"], codes["long"]])
    return replace(whole, frames=frames, statuses=whole.statuses | wrong)


def _front_end(dut: Dut, rng: np.random.Generator) -> Scenario:
    values = hard_values(dut.model.input, rng, min(_MIXED_FRAMES, most_frames(dut)))
    return replace(Scenario.sending(dut, values), source_pauses=_pauses(rng, 0.2))


def _recording(dut: Dut, rng: np.random.Generator, count: int) -> Scenario:
    """The windows of one stretch, which joins real ones to noise."""
    form = dut.model.input
    assert form.window
    hop, length = min(form.window.hop, form.window.length), form.window.length
    parts = sent_for(form, some_inputs(dut, rng, 2 + count * hop // length))
    instants = parts.reshape(-1, form.sent.count)[
        np.arange(count)[:, None] * hop + np.arange(length)
    ]
    played = Scenario.sending(dut, instants.reshape(count, -1))
    return replace(played, hop_bytes=form.window.hop * dut.manifest.sample.group_bytes)


def _sliding(dut: Dut, rng: np.random.Generator) -> Scenario:
    played = _recording(dut, rng, min(_NOISE_FRAMES, most_frames(dut)))
    return replace(played, source_pauses=_pauses(rng, 0.3), sink_pauses=_pauses(rng, 0.5))


def _sensor_rate(dut: Dut, rng: np.random.Generator) -> Scenario:
    """At the highest rate that the data sheet states, nothing may be lost."""
    core = dut.manifest
    assert core.front_end
    beats = core.beats_in // core.sample.groups
    pace = np.array([[beats, core.front_end.cycles_per_instant - beats]])
    return replace(_recording(dut, rng, FRAMES_TO_FILL), source_pauses=pace, impatient=True)


def _overrun(dut: Dut, rng: np.random.Generator) -> Scenario:
    count = min(2 * frames_to_recover(dut), max(_MIXED_FRAMES, most_frames(dut) // 4))
    return replace(_recording(dut, rng, count), impatient=True, overruns=True)


def _resets(dut: Dut, rng: np.random.Generator) -> Scenario:
    """A reset in each cycle of a sample's way through the core, or in as many as time allows.

    The first few are of every sort, since a slow simulator plays only those.
    """
    latency, most = dut.manifest.worst_latency_cycles, most_frames(dut)
    # Each reset costs a part of a frame, and then a whole one.
    count = min(latency + 4, max(FRAMES_TO_FILL, _RESET_CYCLES // latency), most // 4)
    moments = (1 + rng.choice(latency + 4, count, replace=False)).tolist()
    usual = Scenario.of(dut, some_inputs(dut, rng, 4)[::2]).frames
    many = _stalls(dut, rng, 0, 0).frames
    plain = [Interruption(usual, n, False) for n in (3, latency - 1, *moments)]
    # Others find every queue full, or a frame that is too long.
    blocked = [Interruption(many, n + 2 * latency, True) for n in moments[::16]]
    too_long = many[1] * (4 if dut.manifest.checks_lengths else 1)
    endless = [Interruption([too_long], n, False) for n in moments[::16]]
    cuts = [blocked[0], endless[0], *plain, *blocked[1:], *endless[1:]]
    inputs = some_inputs(dut, rng, len(cuts))
    # A sample that comes again must take the same time. A blank one hides the least delay.
    inputs[2::3] = 0
    inputs[3::3] = inputs[0]
    # A reset also empties the core, which the pairs need.
    played = Scenario.of(dut, np.concatenate([inputs, _sparse_pairs(dut, rng, most // 8)]))
    before_pairs = dict.fromkeys(range(len(cuts), len(played.frames), 2), plain[0])
    return replace(played, interruptions=dict(enumerate(cuts)) | before_pairs)


def _sparse_pairs(dut: Dut, rng: np.random.Generator, most: int) -> Array:
    """A sample with a few late inputs, then one whose only input comes as that one is finished."""
    form, pairs = dut.model.input, np.arange(min(most, _SPARSE_PAIRS))
    value = form.codes[-1] or form.codes[0]
    early, *late = np.exp(rng.uniform(0, np.log(form.size), (4, len(pairs)))).astype(int) - 1
    inputs = np.zeros((len(pairs), 2, form.size), int)
    inputs[pairs, 1, early] = value
    for places in late:
        inputs[pairs, 0, -1 - places] = value * rng.integers(2, size=len(pairs))
    return inputs.reshape(-1, form.size)


REAL = "real_samples"
LONE = "lone_samples"
FULL_RATE = "full_rate"
RESET = "reset_in_mid_frame"
SCENARIOS: dict[str, Callable[[Dut, np.random.Generator], Scenario]] = {
    REAL: _real_samples,
    "noise": _noise_alone,
    LONE: _lone_samples,
    "blank_and_full": _blank_and_full,
    "blank_burst": _blank_burst,
    FULL_RATE: _full_rate,
    "accumulator_extremes": partial(_extremes, deep=False),
    "deep_extremes": partial(_extremes, deep=True),
    "borders": _borders,
    "lone_inputs": _lone_inputs,
    "corners": _corners,
    "source_stalls": partial(_stalls, source=0.8, sink=0),
    "sink_stalls": partial(_stalls, source=0, sink=0.7),
    "both_stall": partial(_stalls, source=0.5, sink=0.5),
    "waiting_sink": _waiting_sink,
    "stalled_corners": _stalled_corners,
    "wrong_lengths": _wrong_lengths,
    "everything_at_once": _everything_at_once,
    RESET: _resets,
    "front_end": _front_end,
    "sliding": _sliding,
    "sensor_rate": _sensor_rate,
    "overrun": _overrun,
}


def scenarios_for(dut: Dut) -> list[str]:
    applies = {
        REAL: len(dut.inputs),
        "noise": not len(dut.inputs),
        "deep_extremes": _layers(dut, deep=True),
        "borders": not dut.model.is_dense,
        "front_end": dut.manifest.front_end,
        "wrong_lengths": dut.manifest.checks_lengths,
        **dict.fromkeys(["sliding", "sensor_rate", "overrun"], dut.manifest.sample.slides),
    }
    return [name for name in SCENARIOS if applies.get(name, True)]


def scenario(name: str, dut: Dut, seed: int) -> Scenario:
    return SCENARIOS[name](dut, np.random.default_rng([seed, *name.encode()]))
