"""What the feature maps must hold, and where, from the model and the manifest alone.

Of the manifest it takes the words, the addresses, the ways, the drain and the units of a pass.
"""

from collections.abc import Iterator
from itertools import combinations

from amaranth import Shape

from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.output.manifest import Manifest
from shiftpair_sim.proofs.claim import Outcome
from shiftpair_sim.proofs.words import ceil_div, values_of


class MapSpec:
    """Raises `ValueError` if the manifest cannot be that of the model.

    `addresses`, `sizes` and `lengths` (in words) are by tensor, and the other lists by layer. A
    window serves `steps[layer]` of its output's values, and a residual comes `group` at a time.
    """

    def __init__(self, model: IntegerModel, manifest: Manifest, group: int) -> None:
        assert manifest.probes
        self.model, self.manifest, self.group = model, manifest, group
        self.word, self.bits, self.words = manifest.map_word, manifest.map_bits, manifest.map_words
        self.ways, self.drain = manifest.inputs_per_cycle, manifest.drain
        self.orders, self.signed_codes = manifest.probes.unit_orders, manifest.probes.code_signed
        layers, stated = model.layers, manifest.layers
        self.layers = len(layers)
        hidden = [each.address for each in stated[:-1] if each.address is not None]
        self.addresses = [manifest.sample_address, *hidden]
        if len(self.addresses) != self.layers or not self.word:
            raise ValueError("The manifest does not place every feature map")
        self.sizes = [shape.size for shape in model.tensors]
        self.lengths = [ceil_div(size, self.word) for size in self.sizes[:-1]]
        self.signed = [codes[0] < 0 for codes in model.tensor_ranges]
        self.by_taps = [layer.operation != "full" for layer in layers]
        full = [layer.inputs for layer in layers if layer.operation == "full"]
        self.longest_list = max(full, default=0)
        self.adds = [layer.residual is not None for layer in layers]
        self.steps = [
            own.pass_units if by_taps else layer.units
            for layer, own, by_taps in zip(layers, stated, self.by_taps, strict=True)
        ]
        for layer, own, order in zip(layers[:-1], stated, self.orders, strict=False):
            whole = own.drain == self.drain and layer.units % self.drain == 0
            if not whole or order != tuple(range(layer.units)):
                raise ValueError("A hidden layer's codes do not come whole and in order")

    def last_reader(self, tensor: int) -> int:
        """A layer is numbered as its output is. A tensor that none reads dies as it is made."""
        pairs = enumerate(zip(self.model.layers, self.model.geometries, strict=True), 1)
        readers = (n for n, (layer, place) in pairs if tensor in (place.source, layer.residual))
        return max(readers, default=tensor)


def placement(spec: MapSpec) -> Outcome:
    faults = list(_misplaced(spec))
    return Outcome(
        name="map_placement",
        says="Each tensor fits the maps, and lies on no live one but its own residual.",
        method="exact comparison",
        cover=f"{spec.layers} tensors were placed in {spec.words:,} words",
        failure=f"{'; '.join(faults[:3]).capitalize()}." if faults else None,
    )


def _misplaced(spec: MapSpec) -> Iterator[str]:
    model = spec.model
    places = [range(at, at + n) for at, n in zip(spec.addresses, spec.lengths, strict=True)]
    for tensor, (place, codes) in enumerate(zip(places, model.tensor_ranges, strict=False)):
        held = values_of(Shape(spec.bits, spec.signed[tensor]))
        if codes[0] not in held or codes[-1] not in held:
            yield f"the values of tensor {tensor} need more than {spec.bits} bits"
        if place.start < 0 or place.stop > spec.words:
            yield f"tensor {tensor} lies outside the memory"
    last_readers = list(map(spec.last_reader, range(spec.layers)))
    for (old, under), (new, over) in combinations(enumerate(places), 2):
        if last_readers[old] < new or under.stop <= over.start or over.stop <= under.start:
            continue
        # `feature_maps` proves that each word of a residual is read before its sum is written.
        only_added = model.layers[new - 1].residual == old != model.geometries[new - 1].source
        if not (only_added and last_readers[old] == new and under == over):
            yield f"tensor {new} overwrites tensor {old}, which layer {last_readers[old]} reads"
