"""Claims about a whole core, under any stalls, frames and resets.

The folded core's proof joins the blocks' contracts. Its blocks are cut out, and only the engine is
left: the sequencer, the router, the register slices and the wires. It is decided in three parts.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.proofs import blocks
from shiftpair_sim.proofs.claim import Block, Claim, render
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.spec import Spec
from shiftpair_sim.proofs.words import bits_for

_SAYS = {
    "output_steady": "A beat that is offered stays, unchanged, until it is taken.",
    "schedule": "Every unit passes once and in order, from the lanes to a list or the head.",
    "wiring": "Each value goes to the right block, and each input meets its own row of weights.",
    "frames_kept": "Each frame gives one whole result, and the core cannot deadlock.",
}
_STAGES = "t:$dff c:*_at* %i c:*arrived_at* %d"  # an unrolled core's registers of data
_SEQUENCER_LATENCY, _ROUTER_LATENCY = 3, 1
_PATIENCE = 4  # cycles in which a core may seem idle, while a word passes its registers
_FRAMING = {"reader", "inputs", "hidden", "writer"}


def _claim(top: Module, name: str, template: str, facts: dict[str, Any], **fields: Any) -> Claim:
    manifest: Manifest = facts["manifest"]
    return Claim(
        name=name,
        says=_SAYS[name],
        module=top,
        text=render(template, **facts),
        active_low=manifest.reset.active_low,
        cover_cycles=1000 + manifest.power_up_cycles + 8 * manifest.worst_latency_cycles,
        **fields,
    )


def unrolled_claims(manifest: Manifest, top: Module) -> list[Claim]:
    templates = {"output_steady": "output_steady", "frames_kept": "frames_kept_unrolled"}
    facts = {"manifest": manifest}
    return [_claim(top, *each, facts, depth=1, cut_cells=_STAGES) for each in templates.items()]


def folded_claims(spec: Spec, top: Module) -> list[Claim]:
    engine, layers = top["folded"], spec.model.layers
    store_latency = engine.delay_of("operation")
    lane, array = blocks.mac_array(spec, engine["mac"])
    *steps, head = blocks.head(spec, engine["head"])
    parts = {
        "reader": blocks.reader(spec, engine["reader"]),
        "inputs": blocks.nonzero_list(
            engine["inputs"], "inputs_list", size=layers[0].inputs, bits=spec.model.input.bits
        ),
        "weights": blocks.weight_store(spec, engine["weights"], store_latency),
        "mac": array,
        "bias": blocks.bias_adder(spec, engine["bias"]),
    }
    for layer in (n for n, each in enumerate(layers) if each.activation):
        name = f"activation{layer + 1}"
        parts[name] = blocks.activation(spec, engine["router"][name], layer)
    if layers[1:]:
        size, bits = max(spec.sizes[:-1]), bits_for(each.top for each in layers[:-1])
        parts["hidden"] = blocks.nonzero_list(engine["hidden"], "hidden_list", size=size, bits=bits)
    parts |= {"head": head, "writer": blocks.writer(spec, engine["writer"])}
    facts = _timing(spec, store_latency, blocks.mac_latency(engine["mac"]))

    def joined(name: str, depth: int, unused: Collection[str], served: Collection[str]) -> Claim:
        cut_out = {
            key: Block(
                part, f"dut.{part.module.path}.", None if key in unused else "gives", key in served
            )
            for key, part in parts.items()
        }
        claim = _claim(top, name, name, facts, depth=depth, blocks=cut_out)
        if not spec.loadable:
            return claim
        # The cover sends no image, so it stands in for the loader and for the blank memories.
        forced = ["loader.open = 1", "bias.o_payload = 0"]
        outputs = [name for name, port in engine["loader"].ports.items() if not port.is_input]
        return replace(
            claim,
            cut_wires=[f"dut.folded.loader.{port}" for port in outputs],
            steering=["load_tvalid = 0", *(f"force proof.dut.folded.{each}" for each in forced)],
        )

    longest = max([*facts["to_code"], *facts["to_record"].values()])
    schedule = joined(
        "schedule", longest + 1, {"reader", "inputs", "weights", "writer"}, {"hidden"}
    )
    wiring = joined("wiring", facts["to_mac"] + 1, (), {"inputs", "mac", "head"})
    frames = joined("frames_kept", _PATIENCE, parts.keys() - _FRAMING, {"writer"})
    return [
        *(lane, *steps, *parts.values(), schedule),
        *(replace(each, rests_on=schedule) for each in (wiring, frames)),
        joined("output_steady", 1, parts, ()),
    ]


def _timing(spec: Spec, store_latency: int, mac_latency: int) -> dict[str, Any]:
    """How many cycles after the sequencer sends a unit off it reaches each place."""
    to_mac = _SEQUENCER_LATENCY + store_latency
    to_lanes = to_mac + mac_latency - 1
    to_sum = to_lanes + blocks.BIAS_LATENCY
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
        "to_mac": to_mac,
        "to_lanes": to_lanes,
        "to_sum": to_sum,
        "to_code": to_code,
        "to_record": to_record,
    }
