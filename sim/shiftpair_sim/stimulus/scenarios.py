"""The stimulus. Both simulators run these scenarios, and one scoreboard judges them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from shiftpair_golden.arrays import Array, Bits, Integers
from shiftpair_sim.dut import Dut
from shiftpair_sim.packing import pack_samples
from shiftpair_sim.stimulus.corners import corner_inputs
from shiftpair_sim.stimulus.scenario import Interruption, Scenario

FRAMES_TO_FILL = 8  # more than a core can hold, so that a stall reaches its input
RESETS_IN_COCOTB = 5
_PATTERN_CYCLES = 4099
_MIXED_FRAMES = 600
_SPARSE_PAIRS = 300
_RESET_CYCLES = 1_500_000


def _real_samples(dut: Dut, rng: np.random.Generator) -> Scenario:
    return Scenario.of(dut, dut.inputs)


def _blank_and_full(dut: Dut, rng: np.random.Generator) -> Scenario:
    """A full sample uses every first-layer weight, and is the slowest to load."""
    codes = dut.model.input.codes
    low, high = codes[0], codes[-1]
    values = np.array([high, high, 0, 0, high, low, 0])
    return Scenario.of(dut, np.repeat(values[:, None], dut.model.input.size, axis=1))


def _blank_burst(dut: Dut, rng: np.random.Generator) -> Scenario:
    """The fastest samples, which leave no room for a needless wait."""
    return Scenario.of(dut, np.zeros((FRAMES_TO_FILL, dut.model.input.size), int))


def _pushing(dut: Dut, weights: Array) -> Scenario:
    """For each column of (inputs, units) weights, the inputs that give its least and its most."""
    codes = dut.model.input.codes
    signs = np.stack([weights.T, -weights.T], axis=1).reshape(-1, len(weights))
    return Scenario.of(dut, np.where(signs > 0, codes[-1], codes[0]))


def _accumulator_extremes(dut: Dut, rng: np.random.Generator) -> Scenario:
    return _pushing(dut, dut.model.layers[0].weights)


def _deep_extremes(dut: Dut, rng: np.random.Generator) -> Scenario:
    """No input sets hidden codes freely, so push later units along the network's linear part."""
    linear = [dut.model.layers[0].weights.astype(float)]
    for layer in dut.model.layers[1:]:
        linear.append(linear[-1] @ layer.weights)
    return _pushing(dut, np.hstack(linear[1:]))


def _lone_inputs(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Each input alone, so that no other can hide a fault in one that real data leaves at 0."""
    form = dut.model.input
    values = rng.choice([code for code in (form.codes[0], form.codes[-1]) if code], form.size)
    return Scenario.of(dut, np.diag(values.astype(np.int32)))


def _corners(dut: Dut, rng: np.random.Generator) -> Scenario:
    """The search starts from samples, from noise, and from inputs that set one unit apart."""
    weights = dut.model.layers[0].weights
    contrasts = _pushing(dut, weights - weights.mean(axis=1, keepdims=True)).inputs
    start = np.concatenate([some_inputs(dut, rng, 512), contrasts[:1024]])
    return Scenario.of(dut, corner_inputs(dut.model, start, rng))


def some_inputs(dut: Dut, rng: np.random.Generator, count: int) -> Array:
    """Real samples, with noise in every other one to reach inputs that real data leaves at 0."""
    codes = dut.model.input.codes
    inputs = dut.inputs[rng.integers(len(dut.inputs), size=count)].astype(np.int64)
    inputs[1::2] = rng.integers(codes.start, codes.stop, inputs[1::2].shape)
    return inputs


def _stalls(dut: Dut, rng: np.random.Generator, source: float, sink: float) -> Scenario:
    sink_pauses = rng.random(_PATTERN_CYCLES) < sink
    core = dut.manifest
    # An unrolled core holds a frame in each of its stages.
    depth = core.worst_latency_cycles if core.unrolled else 1
    if sink:
        blocked = np.ones(
            (6 * depth - 2) * core.worst_interval_cycles + core.worst_latency_cycles, bool
        )
        sink_pauses = np.concatenate([blocked, sink_pauses])
    return replace(
        Scenario.of(dut, some_inputs(dut, rng, FRAMES_TO_FILL * depth)),
        source_pauses=rng.random(_PATTERN_CYCLES) < source,
        sink_pauses=sink_pauses,
    )


def _wrong_lengths(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Short and long frames, each followed by a right one."""
    beat, right = dut.manifest.bus_bits // 8, dut.manifest.sample.frame_bytes
    wrong = sorted({beat, right - beat, right + beat, 2 * right + beat} - {0, right})
    lengths = np.array([length for each in wrong for length in (each, right)])
    return _framed(dut, rng, some_inputs(dut, rng, len(lengths)), lengths)


def _everything_at_once(dut: Dut, rng: np.random.Generator) -> Scenario:
    """Frames of any length and density, under pauses from one cycle to several frames long."""
    core, count = dut.manifest, _MIXED_FRAMES
    beat, right = core.bus_bits // 8, core.sample.frame_bytes
    inputs = some_inputs(dut, rng, count)
    inputs *= rng.random(inputs.shape) < rng.choice([0, 0.02, 0.3, 1, 1], (count, 1))
    lengths = beat * rng.integers(1, 2 * right // beat + 2, count)
    lengths[rng.random(count) < 0.6] = right
    # Only the shortest frames follow each other closely enough to stall with two ends in flight.
    shortest = rng.random(count) < 0.4
    lengths[shortest] = beat * rng.choice([1, 1, 2, 3], shortest.sum())

    def pauses(longest: int) -> Bits:
        runs = np.exp(rng.uniform(0, np.log(longest), 1000)).astype(int)
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs)

    return replace(
        _framed(dut, rng, inputs, lengths),
        source_pauses=pauses(core.worst_latency_cycles),
        sink_pauses=pauses(6 * core.worst_latency_cycles),
    )


def _framed(dut: Dut, rng: np.random.Generator, inputs: Array, lengths: Integers) -> Scenario:
    """Frames cut or padded to `lengths` bytes. Spare bits are set, to be ignored."""
    manifest, form = dut.manifest, dut.manifest.sample
    right = form.frame_bytes
    spare = ~pack_samples(form, np.full((1, form.size), -1))
    frames = [
        (bytes(frame) + rng.bytes(length))[:length]
        for frame, length in zip(pack_samples(form, inputs) | spare, lengths.tolist(), strict=True)
    ]
    inputs[np.arange(1, form.size + 1) * form.slot_bits > 8 * lengths[:, None]] = 0
    codes = manifest.result.status_codes
    statuses = np.select(
        [lengths < right, lengths > right], [codes["short"], codes["long"]], codes["ok"]
    )
    return Scenario(frames, inputs, statuses)


def _resets(dut: Dut, rng: np.random.Generator) -> Scenario:
    """A reset in each cycle of a sample's way through the core, or in as many as time allows.

    The first few are of every sort, since a slow simulator plays only those.
    """
    latency = dut.manifest.worst_latency_cycles
    moments = (1 + rng.permutation(latency + 4)[: 1 + _RESET_CYCLES // latency]).tolist()
    usual = Scenario.of(dut, some_inputs(dut, rng, 4)[::2]).frames
    many = _stalls(dut, rng, 0, 0).frames
    plain = [Interruption(usual, n, False) for n in (3, latency - 1, *moments)]
    # Others find every queue full, or a frame that is too long.
    blocked = [Interruption(many, n + 2 * latency, True) for n in moments[::16]]
    endless = [Interruption([many[1] * 4], n, False) for n in moments[::16]]
    cuts = [blocked[0], endless[0], *plain, *blocked[1:], *endless[1:]]
    inputs = some_inputs(dut, rng, len(cuts))
    # A sample that comes again must take the same time. A blank one hides the least delay.
    inputs[2::3] = 0
    inputs[3::3] = inputs[0]
    # A reset also empties the core, which the pairs need.
    played = Scenario.of(dut, np.concatenate([inputs, _sparse_pairs(dut, rng)]))
    before_pairs = dict.fromkeys(range(len(cuts), len(played.frames), 2), plain[0])
    return replace(played, interruptions=dict(enumerate(cuts)) | before_pairs)


def _sparse_pairs(dut: Dut, rng: np.random.Generator) -> Array:
    """A sample with a few late inputs, then one whose only input comes as that one is finished."""
    form, pairs = dut.model.input, np.arange(_SPARSE_PAIRS)
    value = form.codes[-1] or form.codes[0]
    early, *late = np.exp(rng.uniform(0, np.log(form.size), (4, len(pairs)))).astype(int) - 1
    inputs = np.zeros((len(pairs), 2, form.size), int)
    inputs[pairs, 1, early] = value
    for places in late:
        inputs[pairs, 0, -1 - places] = value * rng.integers(2, size=len(pairs))
    return inputs.reshape(-1, form.size)


REAL = "real_samples"
DEEP = "deep_extremes"
RESET = "reset_in_mid_frame"
SCENARIOS: dict[str, Callable[[Dut, np.random.Generator], Scenario]] = {
    REAL: _real_samples,
    "blank_and_full": _blank_and_full,
    "blank_burst": _blank_burst,
    "accumulator_extremes": _accumulator_extremes,
    DEEP: _deep_extremes,
    "lone_inputs": _lone_inputs,
    "corners": _corners,
    "source_stalls": partial(_stalls, source=0.8, sink=0),
    "sink_stalls": partial(_stalls, source=0, sink=0.7),
    "both_stall": partial(_stalls, source=0.5, sink=0.5),
    "wrong_lengths": _wrong_lengths,
    "everything_at_once": _everything_at_once,
    RESET: _resets,
}


def scenarios_for(dut: Dut) -> list[str]:
    return [name for name in SCENARIOS if name != DEEP or len(dut.model.layers) > 1]


def scenario(name: str, dut: Dut, seed: int) -> Scenario:
    return SCENARIOS[name](dut, np.random.default_rng([seed, *name.encode()]))
