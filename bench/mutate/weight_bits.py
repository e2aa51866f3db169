"""Single flipped bits in a core's stored weights, and whether `verify`'s read-back sees them."""

import random
import re
from dataclasses import replace
from pathlib import Path

from shiftpair_sim.dut import Dut
from shiftpair_sim.runs import read_back


def flip_weight_bits(dut: Dut, count: int, seed: int, folder: Path) -> tuple[int, int, int]:
    """Of `count` flips: those that change a weight, those of them caught, and false alarms."""
    core, rng = dut.manifest, random.Random(seed)
    changing = caught = false_alarms = 0
    for _ in range(count):
        row, bit = rng.randrange(core.weight_rows), rng.randrange(core.weight_row_bits)
        changes = _changes_a_weight(dut, row, bit)
        seen = bool(read_back(_flipped(dut, row, bit, folder)).errors)
        changing += changes
        caught += changes and seen
        false_alarms += seen and not changes
    return changing, caught, false_alarms


def _changes_a_weight(dut: Dut, row: int, bit: int) -> bool:
    """A bit of an idle lane does not, nor does the sign of an absent term."""
    core = dut.manifest
    assert core.probes
    lane, place = divmod(bit, core.weight_row_bits // core.lanes)
    for layer, order in zip(dut.model.layers, core.probes.unit_orders, strict=True):
        for start in range(0, layer.units, core.lanes):
            if row < layer.inputs:
                if start + lane >= layer.units:
                    return False
                code, values = (
                    layer.weight_codes[row, order[start + lane]],
                    dict(enumerate(layer.codebook.values)),
                )
                return bool(values.get(code ^ 1 << place, 0) != values[code])
            row -= layer.inputs
    raise AssertionError


def _flipped(dut: Dut, row: int, bit: int, folder: Path) -> Dut:
    core = dut.manifest
    if dut.image and core.loader:
        image = bytearray(dut.image)
        start = len(core.loader.signature) // 2 + row * -(-core.weight_row_bits // 8)
        image[start + bit // 8] ^= 1 << bit % 8
        return replace(dut, image=bytes(image))
    head, title, store = dut.sources[0].read_text().partition(f"module {core.name}__weights(")
    store = re.sub(
        rf"(words\[{row}\] = \d+'h)(\w+)",
        lambda word: f"{word[1]}{int(word[2], 16) ^ 1 << bit:x}",
        store,
        count=1,
    )
    (folder / core.files[0]).write_text(head + title + store)
    return replace(dut, rtl=folder)
