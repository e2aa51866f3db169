"""The rows of a folded core's weight store, read by the manifest and held against the model."""

from collections.abc import Sequence

import numpy as np

from shiftpair_golden.arrays import Integers
from shiftpair_hw.blocks.loader import SIGNATURE_BYTES
from shiftpair_hw.framing import ceil_div
from shiftpair_sim.subject import Subject


def image_words(image: bytes, start: int, count: int, bits: int) -> list[int]:
    """`count` words of a weight image, from byte `start` after its signature."""
    size, start = ceil_div(bits, 8), SIGNATURE_BYTES + start
    places = range(start, start + count * size, size)
    return [int.from_bytes(image[at : at + size], "little") % (1 << bits) for at in places]


def weights_in(rows: Sequence[int], subject: Subject) -> list[Integers]:
    """Each layer's (inputs, units) weights. A code that is not in its codebook counts as 0."""
    core = subject.manifest
    assert core.probes
    size, code_bits = ceil_div(core.weight_row_bits, 8), core.weight_row_bits // core.lanes
    raw = np.frombuffer(b"".join(row.to_bytes(size, "little") for row in rows), np.uint8)
    bits = np.unpackbits(raw.reshape(len(rows), size), 1, core.weight_row_bits, "little")
    codes = bits.reshape(len(rows), core.lanes, code_bits) @ (1 << np.arange(code_bits))
    found = []
    for layer, order in zip(subject.model.layers, core.probes.unit_orders, strict=True):
        passes = ceil_div(layer.units, core.lanes)
        own, codes = np.split(codes, [passes * layer.inputs])
        in_order = np.hstack(np.split(own, passes))[:, : layer.units]
        values = np.pad(layer.codebook.values, (0, 1 << code_bits))
        found.append(values[in_order[:, np.argsort(order)]])
    return found


def wrong_weights(rows: Sequence[int], subject: Subject) -> tuple[int, str | None]:
    """How many stored weights are not the model's, and a sentence on the first."""
    count, first = 0, None
    pairs = zip(subject.model.layers, weights_in(rows, subject), strict=True)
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
