"""The rows of a folded core's weight store, read by the manifest and held against the model."""

from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_sim.dut import Dut


def image_rows(dut: Dut) -> list[int]:
    """The rows of weights in a loadable core's image, which follow its signature."""
    core, image = dut.manifest, dut.image
    assert core.loader
    assert image
    size, start = (core.weight_row_bits + 7) // 8, len(core.loader.signature) // 2
    places = range(start, start + core.weight_rows * size, size)
    mask = (1 << core.weight_row_bits) - 1
    return [int.from_bytes(image[at : at + size], "little") & mask for at in places]


def _weights_in(rows: Sequence[int], dut: Dut) -> list[Integers]:
    """Each layer's (inputs, units) weights. A code that is not in its codebook counts as 0."""
    core = dut.manifest
    assert core.probes
    size, code_bits = (core.weight_row_bits + 7) // 8, core.weight_row_bits // core.lanes
    raw = np.frombuffer(b"".join(row.to_bytes(size, "little") for row in rows), np.uint8)
    bits = np.unpackbits(raw.reshape(len(rows), size), 1, core.weight_row_bits, "little")
    codes = bits.reshape(len(rows), core.lanes, code_bits) @ (1 << np.arange(code_bits))
    found = []
    for layer, order in zip(dut.model.layers, core.probes.unit_orders, strict=True):
        passes = -(-layer.units // core.lanes)
        own, codes = np.split(codes, [passes * layer.inputs])
        in_order = np.hstack(np.split(own, passes))[:, : layer.units]
        values = np.pad(layer.codebook.values, (0, 1 << code_bits))
        found.append(values[in_order[:, np.argsort(order)]])
    return found


def wrong_weights(rows: Sequence[int], dut: Dut) -> tuple[int, str | None]:
    """How many stored weights are not the model's, and a sentence on the first."""
    count, first = 0, None
    pairs = zip(dut.model.layers, _weights_in(rows, dut), strict=True)
    for number, (layer, stored) in enumerate(pairs, 1):
        places = np.argwhere(stored != layer.weights)
        count += len(places)
        if first is None and len(places):
            source, unit = places[0]
            first = (
                f"the stored weight from input {source} to unit {unit} in layer {number} is "
                f"{stored[source, unit]}, and the model's is {layer.weights[source, unit]}"
            )
    return count, first
