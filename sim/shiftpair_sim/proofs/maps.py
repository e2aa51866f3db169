"""The contract of each block around the feature maps, and the claim that joins them."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from amaranth import Shape

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.proofs.claim import (
    MAX_COVERED_CYCLES,
    MEMORIES,
    NO_WRAP,
    Assumption,
    Block,
    Claim,
    Outcome,
    contract,
)
from shiftpair_sim.proofs.design import Module
from shiftpair_sim.proofs.exploration import explore
from shiftpair_sim.proofs.map_spec import MapSpec, placement
from shiftpair_sim.proofs.windows import Run, wrong_window
from shiftpair_sim.proofs.words import Chunk, ceil_div

_SAYS = {
    "window_runs": "At each position in turn, the runs are the model's residual and window.",
    "run_slice": "The skid buffer passes on each run, once and in order.",
    "run_reader": "Each value of a run leaves once, in its input's way or its channel's column.",
    "map_store": "Each read of the maps gives the word that was last written there.",
    "input_feeder": "Each frame gives one whole sample: in order, filled if short, cut if long.",
    "map_writer": "Each value of each tensor is written at its own address, and nowhere else.",
    "tap_queue": "Each tap reaches the lanes with its index, and a maximum ignores the padding.",
    "feature_maps": "A layer reads only whole tensors, and overwrites nothing still to be read.",
    "residual_adder": "Each sum gets its own residual, signed and shifted, and none is lost.",
}
_RAMS = ("words", "spilled_words")
_CHUNK = ("values", "nonzero", "base", "carry", "last", "tag")


class MapProofs(NamedTuple):
    """`outer` has the contracts that the engine must serve, by instance. They rest on `inner`."""

    placement: Outcome
    inner: list[Claim]
    outer: dict[str, Claim]


def map_proofs(model: IntegerModel, manifest: Manifest, engine: Module) -> MapProofs:
    """Raises `KeyError` or `ValueError` if the Verilog or the manifest cannot be the model's."""
    maps = engine["maps"]
    adds = any(layer.residual is not None for layer in model.layers)
    group = maps.ports["residuals_payload"].bits // max(1, manifest.map_bits) if adds else 0
    spec = MapSpec(model, manifest, group)
    run = _fields(maps["run_reader"], "i_payload", Run._fields)
    run["last"] = Shape(run["last"].width, signed=True)
    inner = {
        "feeder": _feeder(spec, maps["feeder"]),
        "packer": _writer(spec, maps["packer"]),
        "map_store": _store(spec, maps["map_store"]),
        "walker": _walker(spec, maps["walker"], run),
        "run_slice": _run_slice(spec, maps["run_slice"]),
        "run_reader": _run_reader(spec, maps["run_reader"], run),
    }
    if any(spec.by_taps):
        inner["tap_queue"] = _tap_queue(spec, maps["tap_queue"])
    outer = {"maps": _joined(spec, maps, inner, run)}
    if adds:
        outer["residual"] = _residual_adder(spec, engine["residual"])
    return MapProofs(placement(spec), list(inner.values()), outer)


def _claim(
    spec: MapSpec,
    module: Module,
    name: str,
    facts: Mapping[str, Any],
    depth: int = 1,
    template: str = "",
    **fields: Any,
) -> Claim:
    known = {"spec": spec, "ports": module.ports, **facts}
    return contract(
        module, template or name, known, name=name, says=_SAYS[name], depth=depth, **fields
    )


def _fields(module: Module, port: str, names: tuple[str, ...]) -> dict[str, Shape]:
    """The shapes of a payload's fields, lowest first. Both of its ends are held to the same."""
    nets = {name: module.nets[f"{port}_{name}"] for name in names}
    if sum(len(net.bits) for net in nets.values()) != module.ports[port].bits:
        raise ValueError(f"The fields of {module.path}.{port} are not {', '.join(names)}")
    return {name: Shape(len(net.bits)) for name, net in nets.items()}


def _inputs_an_item(spec: MapSpec, module: Module, port: str) -> int:
    return (module.ports[port].bits - 1) // spec.model.input.bits


def _feeder(spec: MapSpec, module: Module) -> Claim:
    chunk, width = _fields(module, "i_payload", _CHUNK), _inputs_an_item(spec, module, "o_payload")
    return _claim(
        spec,
        module,
        "input_feeder",
        {"chunk": chunk, "width": width},
        cover_cycles=1000 + 8 * spec.sizes[0],
        also_assumes=[Assumption("A chunk holds the inputs of its beat, in order.", "reader")],
    )


def _writer(spec: MapSpec, module: Module) -> Claim:
    width = _inputs_an_item(spec, module, "inputs_payload")
    ports = ["inputs", "codes"][: spec.layers]
    return _claim(
        spec,
        module,
        "map_writer",
        {"width": width},
        steering=[
            f"{{{port}_valid, {port}_payload[{module.ports[f'{port}_payload'].bits - 1}]}}"
            f" = {{proof.awaits_{port}, proof.is_last}}"
            for port in ports
        ],
        cover_cycles=1000 + spec.sizes[0] + spec.word,
    )


def _store(spec: MapSpec, module: Module) -> Claim:
    """The top bits of a word may lie in a second RAM, whose ports' names end in a number."""
    rams = {name: module.memories[name] for name in _RAMS if name in module.memories}
    ports = [f"{side}__{pin}" for side in ("read", "write") for pin in ("addr", "data", "en")]
    nets = [sorted(net for net in module.nets if net.startswith(port)) for port in ports]
    ram_ports = [dict(zip(ports, each, strict=True)) for each in zip(*nets, strict=True)]
    if len(ram_ports) != len(rams):
        raise ValueError(f"The RAMs of {module.path} do not have one port to read and one to write")
    address_bits = module.ports["read_address"].bits
    return _claim(
        spec,
        module,
        "map_store",
        {"rams": rams, "ram_ports": ram_ports},
        cut_cells=MEMORIES,
        steering=["read_address = 0", f"write_payload = write_payload << {address_bits}"],
    )


def _walker(spec: MapSpec, module: Module, run: Mapping[str, Shape]) -> Claim:
    bits = {name: shape.width for name, shape in run.items()}
    key_stride = 1 << spec.layers.bit_length()

    def judge(shown: Mapping[int, int]) -> str | None:
        by_layer: list[list[Run]] = [[] for _ in range(spec.layers)]
        for key in sorted(shown.keys() - {0}):
            by_layer[key % key_stride].append(Run(*_unpacked(shown[key], run)))
        return wrong_window(spec, by_layer, bits)

    # No walker needs more than a run for each value of a residual, and for each that a tap covers.
    most_runs = max(
        place.output.positions * (place.window.taps * place.input.channels + place.output.channels)
        for place in spec.model.geometries
    )
    facts = {"run": run, "most_runs": most_runs, "key_stride": key_stride}
    return _claim(
        spec,
        module,
        "window_runs",
        facts,
        decided_by=partial(explore, judge=judge),
        also_assumes=[Assumption(_SAYS["run_reader"], "run_reader")],
    )


def _unpacked(word: int, fields: Mapping[str, Shape]) -> list[int]:
    values = []
    for shape in fields.values():
        word, value = divmod(word, 1 << shape.width)
        values.append(value - (shape.signed and value >> shape.width - 1) * (1 << shape.width))
    return values


def _run_slice(spec: MapSpec, module: Module) -> Claim:
    facts = {"bits": module.ports["i_payload"].bits}
    return _claim(spec, module, "run_slice", facts, template="slice")


def _window_chunk(spec: MapSpec) -> Chunk | None:
    rows = ceil_div(spec.longest_list, spec.ways)
    return Chunk(spec.word, spec.bits, spec.ways, rows, 1) if rows else None


def _run_reader(spec: MapSpec, module: Module, run: Mapping[str, Shape]) -> Claim:
    columns = {step for step, by_taps in zip(spec.steps, spec.by_taps, strict=True) if by_taps}
    facts = {"run": run, "chunk": _window_chunk(spec), "columns": sorted(columns)}
    # Each run of a list is a whole window, of one input.
    flags = module.ports["i_payload"].bits - 2
    steering = ["{room, read_fresh} = 3", f"i_payload = {{i_payload[0], 1'b1, {flags}'d0}}"]
    if spec.longest_list:
        steering.append("if (proof.is_window) by_taps = !proof.given_in_list")
    return _claim(spec, module, "run_reader", facts, steering=steering)


def _tap_queue(spec: MapSpec, module: Module) -> Claim:
    operations = [layer.operation for layer in spec.model.layers]
    return _claim(
        spec,
        module,
        "tap_queue",
        {
            "weighted": [each == "depthwise" for each in operations],
            "greatest": [each == "max pool" for each in operations],
            "signed": [spec.signed[place.source] for place in spec.model.geometries],
            "most_taps": max(each.inputs for each in spec.model.layers if each.operation != "full"),
        },
        depth=3,
        steering=["o_fetch = proof.o_available", f"layer = {spec.by_taps.index(True)}"],
    )


def _residual_adder(spec: MapSpec, module: Module) -> Claim:
    lead, layers = module.delay_of("values") + 2, spec.model.layers
    return _claim(
        spec,
        module,
        "residual_adder",
        {
            "lead": lead,
            "places": module.memories["queue"].size,
            "signed": [spec.signed[layer.residual or 0] for layer in layers],
            "shifts": [layer.residual_shift for layer in layers],
            "widest": max(layer.units for layer in layers if layer.residual is not None),
        },
        depth=lead + 1,
        cut_cells=MEMORIES,
        steering=[f"layer = {spec.adds.index(True)}", f"i_valid = proof.ahead_ago[{lead}]"],
        also_assumes=[NO_WRAP],
    )


def _joined(
    spec: MapSpec, module: Module, inner: Mapping[str, Claim], run: Mapping[str, Shape]
) -> Claim:
    cycles = spec.manifest.worst_latency_cycles
    steering = [
        "if (proof.is_waiting) {i_valid, whole, i_payload} = {1'b1, proof.waiting}",
        "finished = proof.may_finish",
        "room = 1",
    ]
    if spec.layers > 1:
        last = module.ports["codes_payload"].bits - 1
        steering += ["codes_valid = proof.may_code", f"codes_payload[{last}] = proof.is_last_code"]
    if any(spec.by_taps):
        steering += ["taps_fetch = proof.taps_available", "taps_rewind = proof.taps_exhausted"]
    return _claim(
        spec,
        module,
        "feature_maps",
        {
            "run": run,
            "chunk": _window_chunk(spec),
            "last_bit": module.ports["i_payload"].bits - len(module.nets["i_payload_tag"].bits) - 1,
            "follows_a_sample": cycles <= MAX_COVERED_CYCLES,
        },
        blocks={name: Block(claim, f"dut.{name}.", served=True) for name, claim in inner.items()},
        steering=steering,
        cover_cycles=1000 + 16 * cycles,
        also_assumes=[Assumption("Tensors that are alive together lie apart.", "map_placement")],
    )
