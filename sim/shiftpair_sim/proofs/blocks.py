"""The contract of each block, on its ports. Any engine that is built from them can use these."""

from shiftpair_sim.proofs.claim import (
    MEMORIES,
    NO_WRAP,
    RIGHT_WEIGHTS,
    Block,
    Claim,
    contract,
)
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.head_claims import head_claims
from shiftpair_sim.proofs.spec import Spec


def copies(parent: Module, name: str, count: int) -> list[Module]:
    return [parent[name if count == 1 else f"{name}_{number}"] for number in range(count)]


def inlet(module: Module) -> Claim:
    says = "The skid buffer passes on each beat, once and in order."
    facts = {"bits": module.ports["i_payload"].bits}
    return contract(module, "slice", facts, name="inlet", says=says, depth=1)


def reader(spec: Spec, module: Module) -> Claim:
    says = "Each input of a beat gets its index, and each frame the status of its length."
    return contract(module, "reader", {"spec": spec}, name="reader", says=says, depth=1)


def scanner(spec: Spec, module: Module) -> Claim:
    form = spec.listed_chunk
    first_mark = f"1 << {form.slots * form.bits} | 1"
    return contract(
        module,
        "scanner",
        {"form": form},
        name="scanner",
        says="Each non-zero value is found once, in order, in the way of its index.",
        depth=1,
        # Random marks seldom rise, so the cover's lists are each one value long.
        steering=[f"i_payload = {form.last_bit + 1}'d1 << {form.last_bit} | {first_mark}"],
    )


def nonzero_list(spec: Spec, module: Module, name: str) -> Claim:
    return contract(
        module,
        "list",
        {"size": spec.lists[name].size, "bits": spec.lists[name].shape.width},
        name=f"{name}_list",
        says="Each pass replays just the non-zero values that came, in order.",
        depth=2,
        cut_cells=MEMORIES,
    )


def weight_store(spec: Spec, module: Module, latency: int) -> Claim:
    return contract(
        module,
        "store",
        {"spec": spec, "latency": latency},
        name="weight_store",
        says="Each address gives its row of weights, in the very cycle that the lanes take it.",
        depth=latency,
        cut_cells=MEMORIES,
        also_assumes=[RIGHT_WEIGHTS],
    )


def mac_latency(spec: Spec, module: Module) -> int:
    """Codes that need a table take a cycle more, and so does each level of a lane's adders."""
    return module.delay_of("x0") + (spec.ways * spec.terms).bit_length() + 1


def mac_array(spec: Spec, module: Module) -> tuple[Claim, Claim]:
    """The lane, and the array of lanes."""
    instances = [module[f"lane_{number}"] for number in range(spec.lanes)]
    if len({each.name for each in instances}) > 1:
        raise ValueError("The lanes are not all one module")
    bits, latency = spec.x.width + 1, mac_latency(spec, module)
    inputs = [f"x[{way * bits} +: {bits}]" for way in range(spec.ways)]
    lane = contract(
        instances[0],
        "lane",
        {"spec": spec},
        name="lane",
        says="A lane adds exactly weight x input, in every way, for all terms and inputs.",
        depth=1,
        steering=[f"{x} = {x} / 2; minus_{x} = -{x}" for x in inputs],
        also_assumes=[NO_WRAP],
    )
    lanes = {f"lane_{n}": Block(lane, f"dut.lane_{n}.") for n in range(spec.lanes)}
    return lane, contract(
        module,
        "mac",
        {"spec": spec, "latency": latency, "early": module.delay_of("x0"), "lane": lane.module},
        name="weight_decoding",
        says="Every lane totals the inputs times its own codes' weights, and drains in its turn.",
        depth=latency,
        blocks=lanes | {"lane": Block(lane, "watched_", grants="computes", served=True)},
        also_assumes=[NO_WRAP],
    )


def bias_latency(spec: Spec) -> int:
    return 3 + spec.has_shifts


def bias_adder(spec: Spec, module: Module) -> Claim:
    return contract(
        module,
        "bias",
        {"spec": spec, "latency": bias_latency(spec)},
        name="bias",
        says="Each total gets its own unit's bias and shift.",
        depth=bias_latency(spec),
        cut_cells=MEMORIES if spec.loadable else "",
        cover_cycles=1000 + 4 * len(spec.bias_words.words),
        also_assumes=[NO_WRAP],
    )


def activation_latency(spec: Spec, layer: int) -> int:
    """From a sum to its code or, for near best, from the last sum to the first code."""
    return 4 if replays(spec, layer) else 2


def replays(spec: Spec, layer: int) -> bool:
    rule = spec.model.layers[layer].activation
    return rule is not None and rule.kind == "near best"


def activation(spec: Spec, module: Module, layer: int) -> Claim:
    rule, stage = spec.model.layers[layer].activation, spec.stages[layer]
    latency, loaded = activation_latency(spec, layer), spec.loaded_limits(layer)
    return contract(
        module,
        "near_best" if replays(spec, layer) else "pointwise",
        {"spec": spec, "rule": rule, "stage": stage, "latency": latency, "loaded": loaded},
        name=f"activation_{layer + 1}",
        says=f"Layer {layer + 1}'s activation gives the model's code, for every sum.",
        depth=latency + (rule is not None and rule.kind == "channel comparators"),
        cut_cells=MEMORIES if replays(spec, layer) else "",
        cover_cycles=1000 + 4 * stage.items,
    )


def head(spec: Spec, module: Module) -> list[Claim]:
    """The head's contract comes last."""
    records = {name: spec.sections[f"head_{name}"].fields for name in spec.head.outputs}
    facts = {"sum": spec.sum, "least_sum": spec.least_sum, "loadable": spec.loadable}
    return head_claims(spec.head, module, "decoder", records, **facts)


def writer(spec: Spec, module: Module) -> Claim:
    """Each section has a queue for each of its slots. One of two records is two registers."""
    queues = {
        name: [f"{name}_{n}" for n in range(max(each.slots) + 1)] if any(each.slots) else [name]
        for name, each in spec.sections.items()
    }
    depths = {
        queue: module[queue].memories["storage"].size if queue in module.children else 2
        for own in queues.values()
        for queue in own
    }
    return contract(
        module,
        "writer",
        {"spec": spec, "queues": queues, "depths": depths},
        name="results_in_order",
        says="Records leave their queues in the order that they came, in the manifest's bytes.",
        depth=1,
        cut_cells=MEMORIES,
        cover_cycles=1000 + 20 * spec.result_beats,
    )
