"""Holds what a core did in one scenario against the integer model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from shiftpair_golden.archive import Frozen
from shiftpair_golden.arrays import Array
from shiftpair_golden.model.evaluate import trace
from shiftpair_hw.output.manifest import ResultFormat
from shiftpair_sim.dut import Dut
from shiftpair_sim.harness import Verdict
from shiftpair_sim.inner_values import InnerValues
from shiftpair_sim.observation import Fault, Observation
from shiftpair_sim.overruns import answered
from shiftpair_sim.packing import byte_positions, pack_results, unpack_results
from shiftpair_sim.stimulus.scenario import Scenario
from shiftpair_sim.timing_checks import timing_fault

_BROKEN_RULE = {
    Verdict.QUIET: "the core hung: no whole result came within the worst-case latency",
    Verdict.UNKNOWN: "an output or an inner value is X or Z",
    Verdict.UNSTEADY: "m_axis changed before the sink took it",
    Verdict.EXTRA: "m_axis offered a beat that no sample had asked for",
    Verdict.REFUSED: "the core refused the weight image: it is cut, damaged or another core's",
    Verdict.UNFLAGGED: "overrun does not show whether a beat was lost",
}


class ScenarioResult(Frozen):
    """One scenario on one core. Inner values are the units' sums and codes.

    `latency_cycles` is the mean from first beat in to last beat out, of samples that came alone.
    """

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
    latency_cycles: float | None
    fault: Fault | None

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        """Runs on one core as one result, under the names of the first."""
        counts = [name for name, field in cls.model_fields.items() if field.annotation is int]

        def mean(name: str) -> float | None:
            known = [part for part in parts if getattr(part, name) is not None]
            total: float = sum(getattr(part, name) * part.samples for part in known)
            return total / max(1, sum(part.samples for part in known)) if known else None

        return parts[0].model_copy(
            update={
                **{name: mean(name) for name in ("cycles_per_sample", "latency_cycles")},
                **{name: sum(getattr(part, name) for part in parts) for name in counts},
                "differing_by_field": {
                    name: np.sum([part.differing_by_field[name] for part in parts], axis=0).tolist()
                    for name in parts[0].differing_by_field
                },
                "fault": next((part.fault for part in parts if part.fault), None),
            }
        )


def judge(
    dut: Dut, scenario: Scenario, seen: Observation, *, simulator: str, name: str
) -> ScenarioResult:
    form = dut.manifest.result
    if scenario.overruns:
        # Windows with equal results cannot be told apart, so neither can their inner values.
        scenario = answered(dut, scenario, seen)
        dut = replace(dut, manifest=dut.manifest.model_copy(update={"probes": None}))
    got = seen.whole_frames(form.frame_bytes)[: len(scenario.frames)]
    count = len(got)
    # The sample whose result is missing can still show where it went wrong.
    golden = trace(dut.model, scenario.inputs[: count + 1])
    expected = pack_results(form, golden.fields | {"status": scenario.statuses[: count + 1, None]})
    by_byte = np.bitwise_count(expected[:count] ^ got).sum(axis=0)
    inner = InnerValues(dut, golden, seen.probes)
    fault = (
        _wrong_output(form, expected[:count], got, inner)
        or _broken_stream(form, scenario, seen, count, inner)
        or inner.first_fault()
        or timing_fault(dut, scenario, seen, golden.activations)
    )
    compared, differing = inner.counts(count)
    ends, starts = seen.results["last"][:count], seen.samples["first"][:count]
    lone = scenario.one_at_a_time and not fault
    return ScenarioResult(
        simulator=simulator,
        scenario=name,
        core=dut.manifest.name,
        samples=count,
        bits_compared=8 * got.size,
        bits_differing=int(by_byte.sum()),
        differing_by_field={
            field.name: by_byte[byte_positions(field)].sum(axis=1).tolist() for field in form.fields
        },
        inner_values_compared=compared,
        inner_values_differing=differing,
        cycles_per_sample=float(np.diff(ends).mean() if count > 1 else ends[0]) if count else None,
        latency_cycles=float((ends - starts).mean()) if lone else None,
        fault=fault and fault.model_copy(update={"sample": fault.sample + scenario.first_sample}),
    )


def _wrong_output(
    form: ResultFormat, expected: Array, got: Array, inner: InnerValues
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
    fault = Fault.of_value(sample, name, *map(int, values))
    if cause := inner.first_fault(sample):
        return fault.after(cause)
    message = f"{fault.message}; every layer's values were right"
    blamed = fault.model_copy(update={"message": message, "first_wrong_layer": "head"})
    return blamed if inner else fault


def _broken_stream(
    form: ResultFormat, scenario: Scenario, seen: Observation, results: int, inner: InnerValues
) -> Fault | None:
    if seen.verdict == Verdict.QUIET and results == len(seen.results) == len(scenario.frames):
        return None
    if results < len(seen.results):
        message = f"the result has {seen.results['bytes'][results]} bytes, not {form.frame_bytes}"
    else:
        message = _BROKEN_RULE[seen.verdict]
    fault = Fault(sample=min(results, len(scenario.frames) - 1), message=message)
    # After another verdict, values are missing only because the run was ended.
    stuck = seen.verdict in (Verdict.QUIET, Verdict.UNKNOWN)
    return fault.after(cause) if stuck and (cause := inner.first_fault()) else fault
