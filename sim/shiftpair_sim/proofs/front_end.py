"""Claims about a front end: a contract for each block, and one proof that joins them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from math import gcd
from typing import Any

from amaranth import Shape

from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.steps import steps_of
from shiftpair_hw.output.manifest import STATUS_FLAGS, Manifest
from shiftpair_sim.proofs import blocks
from shiftpair_sim.proofs.claim import MEMORIES, Block, Claim, contract, render
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.words import Words

_SAYS = {
    "slider": "Each window is the latest beats, whole, and a lost beat is always flagged.",
    "splitter": "Each value is its own slot, and each frame gets the status of its length.",
    "scaler": "Each input is the model's code for any raw value, and saturation is flagged.",
    "boxer": "The box is that of the ink, and each pixel of the raster that of its own cell.",
    "packer": "Each input gets its own slot of the network's frame.",
    "marker": "Each result gets the status of its own sample.",
    "front_wiring": "The front end's blocks and the network are joined as their contracts ask.",
}
_KEEP_OFFER = "if (proof.i_waits_ago[1]) {i_valid, i_payload} = {1'b1, proof.i_payload_ago[1]}"


def loaded_limits(form: InputFormat) -> Words:
    """What a weight image holds of the scaler."""
    bits = form.sent.bits + 2
    words = [s.start % (1 << bits) | s.length << bits for s in steps_of(form)] if form.raw else []
    return Words(words, Shape(2 * bits - 2))


def front_end_claims(form: InputFormat, manifest: Manifest, top: Module) -> list[Claim]:
    front = top["fronted"]
    own = dict(_contracts(form, manifest, front))
    parts = {n: Block(c, f"dut.{c.module.path}.", served=True) for n, c in own.items()}
    place = "boxer.pixel" if form.box else "scaler.column" if "packer" in own else None
    facts = {"chain": list(pairwise(list(own)[1:])), "place": place}
    outputs = (name for name, port in front["network"].ports.items() if not port.is_input)
    forced = ["load_tvalid = 0", "force proof.dut.fronted.network.loaded = 1"]
    wiring = Claim(
        name="front_wiring",
        says=_SAYS["front_wiring"],
        module=top,
        text=render(
            "front/wiring",
            manifest=manifest,
            inlet_bits=front["inlet"].ports["i_payload"].bits - 1,
            **facts,
        ),
        depth=2,
        blocks=parts,
        cut_wires=[f"dut.fronted.network.{name}" for name in outputs],
        active_low=manifest.reset.active_low,
        cover_cycles=1000 + manifest.power_up_cycles + 8 * manifest.beats_in,
        steering=[*["s_axis_tlast = 0"] * manifest.sample.slides, *forced * bool(manifest.loader)],
    )
    return [*own.values(), wiring]


def _contracts(form: InputFormat, core: Manifest, front: Module) -> Iterator[tuple[str, Claim]]:
    """By instance, in the order of the data."""
    bus_bits, sent_bits = core.bus_bits, core.sample.slot_bits
    is_wide = "packer" not in front.children
    slot_bits = core.network.sample.slot_bits
    common = {"form": form, "bus_bits": bus_bits, "flags": STATUS_FLAGS}

    def claim(
        name: str, module: Module, facts: dict[str, Any], template: str = "", **more: Any
    ) -> Claim:
        more = {"depth": 1, "cover_cycles": 1000 + 8 * core.worst_latency_cycles} | more
        template = f"front/{template or name}"
        return contract(module, template, common | facts, name=name, says=_SAYS[name], **more)

    facts: dict[str, Any]
    more: dict[str, Any]
    if core.sample.slides:
        assert form.window
        bits, each = front["inlet"].ports["i_payload"].bits - 1, core.beats_in // form.repeats
        sizes = {"bits": bits, "length": core.beats_in, "hop": form.window.hop * each}
        more = {"depth": 3, "cut_cells": MEMORIES, "steering": [f"i_payload[{bits}] = 0"]}
        yield "inlet", claim("slider", front["inlet"], sizes, **more)
    else:
        yield "inlet", replace(blocks.inlet(front["inlet"]), name="front_inlet")

    given = bus_bits if is_wide else sent_bits
    facts = {"slot_bits": given, "piece_bits": gcd(given, bus_bits), "grouped": core.sample.slides}
    facts |= {"count": 1 if is_wide else form.sent.count}
    facts |= {"codes": core.result.status_codes}
    yield "splitter", claim("splitter", front["splitter"], facts, steering=[_KEEP_OFFER])

    if form.box:
        whole = f"i_payload[1] = proof.pixel == {form.sent.size - 1}"
        more = {"cut_cells": MEMORIES, "steering": [whole]}
        yield "boxer", claim("boxer", front["boxer"], {"box": form.box}, **more)
    else:
        scaler, steps = front["scaler"], steps_of(form)
        registers = sorted(
            name for name in scaler.nets if name.rstrip("0123456789").endswith("_at")
        )
        latency = 1 + sum(name.startswith("valid_at") for name in registers)
        facts = {"steps": steps, "registers": registers, "latency": latency}
        facts |= {"columns": [0, *accumulate(int(each.ends_column) for each in steps[:-1])]}
        facts |= {"sent_bits": sent_bits, "slot_bits": slot_bits, "loadable": bool(core.loader)}
        more = {"latency": latency} if is_wide else {"depth": latency, "steering": [_KEEP_OFFER]}
        yield "scaler", claim("scaler", scaler, facts, "wide_scaler" * is_wide, **more)

    if not is_wide:
        facts = {"slot_bits": slot_bits, "piece_bits": gcd(slot_bits, bus_bits)}
        yield "packer", claim("packer", front["packer"], facts, steering=[_KEEP_OFFER])
    status = next(each for each in core.result.fields if each.name == "status")
    yield "marker", claim("marker", front["marker"], {"bit": 8 * status.offset % bus_bits})
