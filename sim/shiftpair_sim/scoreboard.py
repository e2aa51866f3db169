"""Holds what a core did in one scenario against the integer model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shiftpair_golden.archive import Frozen
from shiftpair_golden.arrays import Array, Integers
from shiftpair_golden.model.evaluate import Trace, trace
from shiftpair_hw.output.manifest import ResultFormat
from shiftpair_sim.dut import Dut
from shiftpair_sim.harness import Verdict, split_probes
from shiftpair_sim.packing import byte_positions, pack_results, unpack_results
from shiftpair_sim.stimulus.scenario import Scenario

_BROKEN_RULE = {
    Verdict.UNKNOWN: "an output or an inner value is X or Z",
    Verdict.UNSTEADY: "m_axis changed before the sink took it",
    Verdict.EXTRA: "m_axis offered a beat that no sample had asked for",
    Verdict.REFUSED: "the core refused the weight image: it is cut, damaged or another core's",
}


@dataclass(frozen=True)
class Observation:
    """What came out: the bytes of all beats, and each frame's length and last cycle."""

    data: Array
    lengths: Integers
    end_cycles: Integers
    probes: Array
    verdict: Verdict


class Fault(Frozen):
    """The first thing that went wrong. The details are there when a value was wrong."""

    sample: int
    message: str
    field: str | None = None
    bit: int | None = None
    expected: int | None = None
    got: int | None = None
    first_wrong_layer: str | None = None


class ScenarioResult(Frozen):
    """One scenario on one core. Inner values are the units' sums and codes."""

    simulator: str
    scenario: str
    core: str
    samples: int
    bits_compared: int
    bits_differing: int
    differing_by_field: dict[str, list[int]]
    inner_values_compared: int
    inner_values_differing: int
    cycles_per_sample: float | None
    fault: Fault | None

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        """Runs on one core as one result, under the names of the first."""
        counts = [name for name, field in cls.model_fields.items() if field.annotation is int]
        return parts[0].model_copy(
            update={
                **{name: sum(getattr(part, name) for part in parts) for name in counts},
                "differing_by_field": {
                    name: np.sum([part.differing_by_field[name] for part in parts], axis=0).tolist()
                    for name in parts[0].differing_by_field
                },
                "fault": next((part.fault for part in parts if part.fault), None),
            }
        )


@dataclass(frozen=True)
class _Inner:
    """One layer's sums or codes, as (samples, units) in the order of `units`."""

    layer: int
    kind: str
    units: tuple[int, ...]
    expected: Integers
    got: Integers


def whole_frames(form: ResultFormat, seen: Observation) -> Array:
    """(frames, frame_bytes): the results before the first of a wrong length."""
    count = int(np.cumprod(seen.lengths == form.frame_bytes).sum())
    return seen.data[: count * form.frame_bytes].reshape(count, form.frame_bytes)


def judge(
    dut: Dut, scenario: Scenario, seen: Observation, *, simulator: str, name: str
) -> ScenarioResult:
    form = dut.manifest.result
    got = whole_frames(form, seen)[: len(scenario.frames)]
    golden = trace(dut.model, scenario.inputs[: len(got)])
    expected = pack_results(form, golden.fields | {"status": scenario.statuses[: len(got), None]})
    by_byte = np.bitwise_count(expected ^ got).sum(axis=0)
    inner = _inner_values(dut, golden, seen)
    fault = (
        _wrong_output(form, expected, got, inner)
        or _broken_stream(form, scenario, seen, len(got))
        or _wrong_inner_value(inner, len(got))
        or _too_slow(dut, scenario, seen)
        or _remembers(scenario, seen)
    )
    ends = seen.end_cycles
    return ScenarioResult(
        simulator=simulator,
        scenario=name,
        core=dut.manifest.name,
        samples=len(got),
        bits_compared=8 * got.size,
        bits_differing=int(by_byte.sum()),
        differing_by_field={
            field.name: by_byte[byte_positions(field)].sum(axis=1).tolist() for field in form.fields
        },
        inner_values_compared=sum(each.got.size for each in inner),
        inner_values_differing=sum(int((each.got != each.expected).sum()) for each in inner),
        cycles_per_sample=float(np.diff(ends).mean() if len(ends) > 1 else ends[0])
        if len(ends)
        else None,
        fault=fault and fault.model_copy(update={"sample": fault.sample + scenario.first_sample}),
    )


def _inner_values(dut: Dut, golden: Trace, seen: Observation) -> list[_Inner]:
    """In the order that data flows, for the samples that showed all of their values."""
    if dut.manifest.probes is None:
        return []
    orders = dut.manifest.probes.unit_orders
    starts = np.cumsum([0, *map(len, orders)])
    shown = dict(zip(("sum", "code"), split_probes(seen.probes), strict=True))
    expected = {"sum": golden.sums, "code": golden.activations}
    width = {kind: starts[len(layers)] for kind, layers in expected.items() if layers}
    count = min(len(golden.sums[0]), *(len(shown[kind]) // width[kind] for kind in width))
    rows = {kind: shown[kind][: count * size].reshape(count, size) for kind, size in width.items()}
    return [
        _Inner(
            layer + 1,
            kind,
            order,
            expected[kind][layer][:count, order],
            rows[kind][:, starts[layer] : starts[layer + 1]],
        )
        for layer, order in enumerate(orders)
        for kind in rows
        if layer < len(expected[kind])
    ]


def _first_inner_fault(inner: list[_Inner], sample: int) -> Fault | None:
    for each in inner:
        if sample < len(each.got) and (wrong := each.got[sample] != each.expected[sample]).any():
            place = int(wrong.argmax())
            field = f"the {each.kind} of unit {each.units[place]} in layer {each.layer}"
            values = int(each.expected[sample, place]), int(each.got[sample, place])
            return _wrong_value(sample, field, *values, layer=f"layer {each.layer}")
    return None


def _wrong_value(
    sample: int, field: str, expected: int, got: int, *, layer: str | None, cause: str = ""
) -> Fault:
    difference = expected ^ got
    bit = (difference & -difference).bit_length() - 1
    return Fault(
        sample=sample,
        message=f"{field} differs in bit {bit}: expected {expected}, got {got}{cause}",
        field=field,
        bit=bit,
        expected=expected,
        got=got,
        first_wrong_layer=layer,
    )


def _wrong_output(
    form: ResultFormat, expected: Array, got: Array, inner: list[_Inner]
) -> Fault | None:
    if (expected == got).all():
        return None
    sample, byte = map(int, np.argwhere(expected != got)[0])
    pair = np.stack([expected[sample], got[sample]])
    name, values = f"padding byte {byte}", pair[:, byte]
    for field in form.fields:
        for index in np.flatnonzero((byte_positions(field) == byte).any(axis=1)):
            name = f"{field.name}[{index}]" if field.count > 1 else field.name
            values = unpack_results(form, pair)[field.name][:, index]
    if not inner:
        return _wrong_value(sample, name, *map(int, values), layer=None)
    root = _first_inner_fault(inner, sample)
    return _wrong_value(
        sample,
        name,
        *map(int, values),
        layer=str(root.first_wrong_layer) if root else "head",
        cause=f"; before that, {root.message}" if root else "; every layer's values were right",
    )


def _wrong_inner_value(inner: list[_Inner], results: int) -> Fault | None:
    if not inner:
        return None
    shown = len(inner[0].got)
    if shown < results:
        return Fault(sample=shown, message="the probe wires stopped showing the units' values")
    wrong = np.any([(each.got != each.expected).any(axis=1) for each in inner], axis=0)
    return _first_inner_fault(inner, int(wrong.argmax())) if wrong.any() else None


def _broken_stream(
    form: ResultFormat, scenario: Scenario, seen: Observation, results: int
) -> Fault | None:
    sample = min(results, len(scenario.frames) - 1)
    if results < len(seen.lengths):
        message = f"the result has {seen.lengths[results]} bytes, not {form.frame_bytes}"
    elif seen.verdict != Verdict.QUIET:
        message = _BROKEN_RULE[seen.verdict]
    elif results < len(scenario.frames):
        message = "the core hung: no whole result came within the worst-case latency"
    else:
        return None
    return Fault(sample=sample, message=message)


def _too_slow(dut: Dut, scenario: Scenario, seen: Observation) -> Fault | None:
    manifest, ends = dut.manifest, seen.end_cycles
    latency, interval = manifest.worst_latency_cycles, manifest.worst_interval_cycles
    promise = "the manifest promises"
    if not manifest.unrolled and not scenario.inputs.any():
        (latency, interval), promise = _blank_timing(dut), "blank samples need at most"
    limits = latency + interval * np.arange(len(ends))
    if not scenario.is_timed or (ends <= limits).all():
        return None
    late = int((ends > limits).argmax())
    message = f"the result ended in cycle {ends[late]}, and {promise} {limits[late]}"
    return Fault(sample=late, message=message)


def _blank_timing(dut: Dut) -> tuple[int, int]:
    """A folded core's worst latency and interval, less the cycles of the first layer's inputs.

    A pass takes max(non-zero inputs + 1, units of the pass before) cycles, and a beat takes two.
    """
    core, first, last = dut.manifest, dut.model.layers[0], dut.model.layers[-1]
    beats_in, beats_out = (8 * f.frame_bytes // core.bus_bits for f in (core.sample, core.result))
    later_passes = (first.units - 1) // core.lanes
    saved = later_passes * max(0, first.inputs + 1 - core.lanes)
    saved_loading = max(0, first.inputs - beats_in)
    saved_first_pass = max(0, first.inputs - (last.units - 1) % core.lanes)
    # The whole result may be left to send, where slower passes would have hidden some of it.
    latency = core.worst_latency_cycles - saved - saved_loading + 2 * beats_out
    computing = core.worst_interval_cycles - saved - saved_first_pass
    # The core holds two frames, so two can cover the latency.
    interval = max(computing, 2 * beats_in, 2 * beats_out, -(-latency // 2))
    return min(latency, core.worst_latency_cycles), min(interval, core.worst_interval_cycles)


def _remembers(scenario: Scenario, seen: Observation) -> Fault | None:
    """After any reset, the same frame must take the same time, whatever the reset cut short."""
    usual: dict[bytes, int] = {}
    for sample in sorted(scenario.interruptions):
        end = int(seen.end_cycles[sample])
        if end != (before := usual.setdefault(scenario.frames[sample], end)):
            message = (
                f"a reset left some state behind: the result ended {end} cycles after it, "
                f"and {before} after an earlier one"
            )
            return Fault(sample=sample, message=message)
    return None
