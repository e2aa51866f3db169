"""Claims about a whole core, under any stalls, frames and resets.

The folded core's proof joins the blocks' contracts. Its blocks are cut out, and only the engine is
left: the sequencer, the router, the output's register and the wires. It is decided in parts.
"""

from collections.abc import Mapping, Set
from dataclasses import replace
from string import digits
from typing import Any

from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.proofs import blocks
from shiftpair_sim.proofs.claim import MAX_COVERED_CYCLES, Block, Claim, render
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.spec import Spec

_SAYS = {
    "output_steady": "A beat that is offered stays, unchanged, until it is taken.",
    "schedule": "Every unit passes once and in order, and reaches the next layer or the head.",
    "turns": "Each window meets its own layer and position, and each sum its own residual.",
    "wiring": "Each value goes to the right block, and each input meets its own row of weights.",
    "frames_kept": "Each frame gives one whole result, and no queue overflows.",
}
_SEQUENCER_LATENCY, _ROUTER_LATENCY = 3, 1
_PATIENCE = 4  # cycles in which a core may seem idle, while a word passes its registers
_FRAMING = {"inlet", "reader", "scanner", "inputs", "hidden", "maps", "writer"}


def _claim(top: Module, name: str, template: str, facts: dict[str, Any], **fields: Any) -> Claim:
    manifest: Manifest = facts["manifest"]
    text = render(template, **facts)
    return Claim(
        name=name,
        says=_SAYS[name] + " The core cannot deadlock." * ("holds_no_deadlock" in text),
        module=top,
        text=text,
        active_low=manifest.reset.active_low,
        cover_cycles=1000 + manifest.power_up_cycles + 8 * manifest.worst_latency_cycles,
        **fields,
    )


def unrolled_claims(manifest: Manifest, top: Module) -> list[Claim]:
    templates = {"output_steady": "output_steady", "frames_kept": "frames_kept_unrolled"}
    facts = {"manifest": manifest}
    return [
        _claim(top, *each, facts, depth=1, cut_wires=["dut.unrolled.datapath.result"])
        for each in templates.items()
    ]


def folded_claims(spec: Spec, top: Module, map_parts: Mapping[str, Claim]) -> list[Claim]:
    """`map_parts` are the contracts of the feature maps and of the residual adder."""
    engine = top["folded"]
    activations, store_latency = _activations(spec, engine["router"]), engine.delay_of("operation")
    lane, array = blocks.mac_array(spec, engine["mac"])
    *steps, head = blocks.head(spec, engine["head"])
    own = {"inlet": blocks.inlet(engine["inlet"]), "reader": blocks.reader(spec, engine["reader"])}
    if spec.lists:
        own["scanner"] = blocks.scanner(spec, engine["scanner"])
    own |= {**map_parts, "mac": array, "bias": blocks.bias_adder(spec, engine["bias"])}
    for name, layers in activations.items():
        own[name] = blocks.activation(spec, engine["router"][name], layers[0])
    own |= {"head": head, "writer": blocks.writer(spec, engine["writer"])}
    parts = {name: Block(claim, f"dut.{claim.module.path}.") for name, claim in own.items()}
    parts |= _by_way(spec, engine, store_latency)

    facts = _timing(spec, store_latency, blocks.mac_latency(spec, engine["mac"]))
    tap_bits = {name: head.module.ports[f"{name}_payload"].bits for name in spec.head.taps}
    facts |= {"activations": activations, "tap_bits": tap_bits}
    facts["waits_for_drain"] = "drained" in engine["sequencer"].nets
    if spec.has_residual:
        group_bits = engine["residual"].ports["residuals_payload"].bits
        facts["residual_group"] = group_bits // spec.manifest.map_bits
    proved = {each.name: each for each in (lane, *steps, *(part.claim for part in parts.values()))}
    return [*proved.values(), *_joined(spec, top, parts, facts)]


def _by_way(spec: Spec, engine: Module, store_latency: int) -> dict[str, Block]:
    """Each way's lists and store. Instances of one module share its proof."""
    found, claims = {}, dict[str, Claim]()
    for name in (*spec.lists, "weights"):
        for way, module in enumerate(blocks.copies(engine, name, spec.ways)):
            if name == "weights":
                claim = blocks.weight_store(spec, module, store_latency)
            else:
                claim = blocks.nonzero_list(spec, module, name)
            claim = replace(claim, name=f"{claim.name}_{way}") if way else claim
            claim = claims.setdefault(module.name, claim)
            found[f"{name}{way}"] = Block(claim, f"dut.{module.path}.")
    return found


def _joined(
    spec: Spec, top: Module, parts: Mapping[str, Block], facts: dict[str, Any]
) -> list[Claim]:
    """The claims about the engine, with all `parts` cut out."""
    kinds = {name: name.rstrip(digits) for name in parts}

    def joined(
        name: str, depth: int, used: Set[str], served: Set[str], rests_on: Claim | None = None
    ) -> Claim:
        """It assumes the contracts of the kinds that are `used` or `served`."""
        cut_out = {
            key: parts[key]._replace(
                grants="gives" if kind in used | served else None, served=kind in served
            )
            for key, kind in kinds.items()
        }
        claim = _claim(top, name, name, facts, depth=depth, blocks=cut_out, rests_on=rests_on)
        if not spec.loadable:
            return claim
        # The cover sends no image, so it stands in for the loader and for the blank memories.
        blank = [parts[key].ports for key, kind in kinds.items() if kind in ("bias", "activation")]
        forced = ["dut.folded.loader.open = 1", *(f"{ports}o_payload = 0" for ports in blank)]
        ports = top["folded"]["loader"].ports.items()
        return replace(
            claim,
            cut_wires=[f"dut.folded.loader.{name}" for name, port in ports if not port.is_input],
            steering=["load_tvalid = 0", *(f"force proof.{each}" for each in forced)],
        )

    longest = max([*facts["to_code"], *facts["to_record"].values()])
    back, served = {"mac", "bias", "residual", "head"}, {"mac", "head"}
    if spec.model.is_dense:
        control = [joined("schedule", longest + 1, back, {"activation", "hidden"})]
        served |= {"scanner", "inputs"}
    else:
        schedule = joined("schedule", longest + 1, back, {"activation"})
        around = {"scanner", "hidden", "maps", "residual"}
        depth = blocks.bias_latency(spec) + 1
        control = [schedule, joined("turns", depth, back | _FRAMING, around, schedule)]
    return [
        *control,
        joined("wiring", facts["to_mac"] + 1, {*kinds.values()}, served, control[-1]),
        joined("frames_kept", _PATIENCE, _FRAMING, {"writer"}, control[-1]),
        joined("output_steady", 1, set(), set()),
    ]


def _activations(spec: Spec, router: Module) -> dict[str, list[int]]:
    """The layers that each unit serves. A layer with none of its own shares an equal table."""
    found: dict[str, list[int]] = {}
    tables: dict[Any, str] = {}
    for number, (layer, stage) in enumerate(zip(spec.model.layers, spec.stages, strict=True)):
        if rule := layer.activation:
            name = f"activation{number + 1}"
            if rule.kind == "table":
                shared = tables.setdefault((rule, stage.drain), name)
                name = name if name in router.children else shared
            found.setdefault(name, []).append(number)
    return found


def _timing(spec: Spec, store_latency: int, mac_latency: int) -> dict[str, Any]:
    """How many cycles after the sequencer sends a unit off it reaches each place."""
    cycles = spec.manifest.worst_latency_cycles
    to_mac = _SEQUENCER_LATENCY + store_latency
    to_lanes = to_mac + mac_latency - 1
    to_bias = to_lanes + blocks.bias_latency(spec)
    to_sum = to_bias + spec.has_residual
    # The proof's own copy of replayed codes starts a cycle after the last sum.
    to_code = [
        to_sum + blocks.activation_latency(spec, n) + _ROUTER_LATENCY - blocks.replays(spec, n)
        for n, layer in enumerate(spec.model.layers)
        if layer.activation
    ]
    to_record = {}
    for name, output in spec.head.outputs.items():
        values, layer = spec.head.taps[output.tap]
        to_tap = to_sum if values == "sums" else to_code[layer]
        to_record[f"head_{name}"] = to_tap + output.latency
    return {
        "spec": spec,
        "manifest": spec.manifest,
        "replays": blocks.replays(spec, 0),
        "patience": _PATIENCE,
        "follows_a_sample": spec.model.is_dense or cycles <= MAX_COVERED_CYCLES,
        "to_mac": to_mac,
        "to_lanes": to_lanes,
        "to_bias": to_bias,
        "to_sum": to_sum,
        "to_code": to_code,
        "to_record": to_record,
    }
