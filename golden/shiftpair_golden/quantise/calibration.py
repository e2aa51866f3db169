"""Makes a network that was trained without quantisers ready for rounding."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.model.heads import Head, Scale, ValueHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.nn.affine import Affine
from shiftpair_golden.nn.network import Network
from shiftpair_golden.quantise.input_codes import on_codes, stretched
from shiftpair_golden.quantise.rescaling import fit_ranges, rescale_inputs, rescale_units

_FINE_BITS = 8  # such codes can spare the half bit that rescaling takes


class Calibrated(NamedTuple):
    """`network` takes codes of the `input` format. Its sums are `of_sums` of the original's."""

    input: InputFormat
    network: Network
    head: Head
    of_sums: Affine


def calibrated(
    network: Network,
    head: Head,
    rows: Dataset,
    typical: Dataset,
    *,
    input_bits: int | None,
    weight_bits: int,
    hidden_bits: int,
) -> Calibrated:
    """`network` takes samples as they stand. `rows` give the inputs' range, `typical` the rest."""
    undoing, of_sums = _UNDOING.get(head.kind), Affine.identity(network.sizes[-1])
    if undoing:
        # Values of very different sizes would not share one window of exponents.
        sums = network(typical.values)
        deviations = np.where(np.ptp(sums, axis=0), sums.std(axis=0), 1)
        of_sums = Affine(1 / deviations, -sums.mean(axis=0) / deviations)
    form, network = on_codes(of_sums.after(network), rows, typical, input_bits, weight_bits)
    network = fit_ranges(network, typical.inputs(form), form.unit, hidden_bits)
    if form.encoding == "table" and form.bits >= _FINE_BITS:
        form = stretched(form, rescale_inputs(network, weight_bits))
    if hidden_bits >= _FINE_BITS:
        gains = rescale_units(network, weight_bits, outputs=bool(undoing))
        of_sums = of_sums.then(Affine(gains, 0 * gains))
    return Calibrated(form, network, undoing(head, of_sums) if undoing else head, of_sums)


def _values_undoing(head: ValueHead, of_sums: Affine) -> ValueHead:
    values = (
        Scale(
            name=each.name, scale=each.scale / gain, offset=each.offset - each.scale * rise / gain
        )
        for each, gain, rise in zip(head.values, *of_sums, strict=True)
    )
    return ValueHead(values=tuple(values))


_UNDOING: dict[str, Callable[[Any, Affine], Head]] = {"value": _values_undoing}
"""The heads that can undo a gain and an offset of each sum."""
