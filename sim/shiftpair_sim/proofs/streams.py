# amaranth: UnusedElaboratable=no
"""Claims about a whole core's streams, under any stalls, frames and resets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from amaranth import Shape

from shiftpair_golden.model.activations import NearBest
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.folded.router import Router
from shiftpair_hw.folded.sequencer import Sequencer
from shiftpair_hw.heads.head import Tap
from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.proofs.blocks import block_claim, field_of
from shiftpair_sim.proofs.claim import CHOICE, RAMS, Claim

_STEADY = "A beat that is offered stays, unchanged, until it is taken."
_KEPT = "Each frame gives one whole result: none is lost or repeated."
_STAGES = "t:$dff c:*_at* %i c:*arrived_at* %d"  # an unrolled core's registers of data
_PATIENCE = 4  # cycles in which a core may seem still, while a word passes its registers
_SCHEDULE_CUTS = ("folded.inputs.o_exhausted", "folded.sequencer.room")
_COUNTERS = {
    "thermometric": {"position": "i"},
    "class": {"unit": "i"},
    "decision": {"unit": "scores", "voter": "votes", "feature": "bits"},
    "value": {},
}
"""By the kind of head: its counters, and the tap whose items each one counts."""


class _Stream(NamedTuple):
    """A layer's sums or codes. They reach the head `delay` cycles after they leave the lanes."""

    values: str
    layer: int
    delay: int


def unrolled_claims(manifest: Manifest) -> Iterator[Claim]:
    claim = partial(_core_claim, manifest, depth=1, cut_cells=_STAGES)
    facts = {"core": manifest}
    yield claim(name="output_steady", says=_STEADY, template="output_steady", facts=facts)
    yield claim(name="frames_kept", says=_KEPT, template="frames_kept_unrolled", facts=facts)


def stream_claims(core: FoldedCore, manifest: Manifest) -> Iterator[Claim]:
    yield _core_claim(
        manifest,
        name="output_steady",
        says=_STEADY,
        template="output_steady",
        facts={"core": manifest},
        depth=1,
        cuts=("folded.outlet.i_payload", "folded.outlet.i_valid"),
    )
    facts = _journey(core)
    cuts = ["inputs.o_available", "reader.pending", "reader.scanned"]
    cuts += ["hidden.o_available", "router.codes_payload"] if core.plan.hidden_size else []
    cuts += ["loader_open"] if core.plan.loadable else []
    schedule = _core_claim(
        manifest,
        name="schedule",
        says="Every unit passes once and in order, from the lanes to the next layer or the head.",
        template="schedule",
        facts=facts,
        depth=1 + max(*facts["to_code"], *(each["delay"] for each in facts["records"].values()), 0),
        cuts=tuple(f"folded.{cut}" for cut in cuts),
    )
    yield replace(schedule, cuts=(*schedule.cuts, *_SCHEDULE_CUTS))
    yield replace(
        schedule,
        name="frames_kept",
        says=_KEPT,
        template="frames_kept",
        facts=facts | {"patience": _PATIENCE},
        depth=_PATIENCE,
        cut_cells=RAMS,
        rests_on=schedule,
    )
    kept = [cut for cut in schedule.cuts if "codes_payload" not in cut]
    yield replace(
        schedule,
        name="wiring",
        says="Each value goes to the right block, and each input meets its own row of weights.",
        template="wiring",
        facts=facts | _wires(core),
        depth=Sequencer.latency + core.store_latency + 1,
        cuts=(*kept, "folded.bias.o_payload"),
        cut_cells=f"{RAMS} r:MEMID=*.weights.*",
        rests_on=schedule,
    )
    yield block_claim(
        core.writer,
        name="results_in_order",
        says="Records leave their queues in the order that they came, in the manifest's bytes.",
        module=f"{manifest.name}__writer",
        template="results_in_order",
        extra=CHOICE,
        cut_cells=RAMS,
        facts={"frame": core.result, "depths": core.writer.depths, "field": field_of},
        depth=1,
        cover_cycles=1000 + 20 * core.result.beats,
    )


def _core_claim(manifest: Manifest, **fields: Any) -> Claim:
    ports = [port for port in manifest.ports if port.name not in ("clk", "rst")]
    free: dict[str, Shape] = {}
    wires: dict[str, Shape] = {}
    for port in ports:
        is_free = port.direction == "input" and port.name != manifest.reset.name
        (free if is_free else wires)[port.name] = Shape(port.bits)
    cycles = 1000 + 8 * manifest.worst_latency_cycles
    fields["power_up_cycles"] = manifest.power_up_cycles
    return Claim(module=manifest.name, free=free, wires=wires, cover_cycles=cycles, **fields)


def _wires(core: FoldedCore) -> dict[str, Any]:
    rows = (layer.inputs * len(layer.passes) for layer in core.plan.layers)
    return {
        "sequencer": "dut.folded.sequencer",
        "first_rows": list(accumulate(rows, initial=0)),
        "store_latency": core.store_latency,
        "input_shape": core.sample.shape,
        "operation": core.array.i.shape(),
        "field": field_of,
        "taps": core.head.taps,
        "tap_bits": {name: Shape.cast(tap.shape).width for name, tap in core.head.taps.items()},
    }


def _journey(core: FoldedCore) -> dict[str, Any]:
    """Which units go where, and how many cycles after the sequencer sends them off."""
    plan, head = core.plan, core.head
    replays = isinstance(plan.model.layers[0].activation, NearBest)
    to_lanes = Sequencer.latency + core.store_latency + core.array.latency - 1
    to_sum = to_lanes + core.bias.latency
    to_code = [to_sum + each.latency + Router.latency for each in core.router.activations]
    if replays:
        # The proof's copy of the codes itself starts a cycle after the last sum.
        to_code[0] -= 1

    def stream(tap: Tap) -> _Stream:
        layer = tap.layer % len(plan.layers)
        delay = to_sum if tap.values == "sums" else to_code[layer]
        return _Stream(tap.values, layer, delay)

    records: dict[str, Any] = {}
    for name, output in head.outputs.items():
        ends = [int(unit in output.ends) for unit in range(output.ends[-1] + 1)]
        records[f"head_{name}"] = {
            "tap": stream(head.taps[output.tap]),
            "delay": stream(head.taps[output.tap]).delay + output.latency,
            "ends": ends,
            "before": list(accumulate(ends[:-1], initial=0)),
        }
    counters = _COUNTERS[plan.model.head.kind].items()
    return {
        "core": core,
        "plan": plan,
        "frame": core.result,
        "sizes": [len(layer.order) for layer in plan.layers],
        "replays": replays,
        "to_lanes": to_lanes,
        "to_sum": to_sum,
        "to_code": to_code,
        "counters": {name: stream(head.taps[tap]) for name, tap in counters if tap in head.taps},
        "records": records,
    }
