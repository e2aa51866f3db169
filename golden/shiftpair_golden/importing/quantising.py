"""Rounds an imported network's float chain to shift pairs and codes of given widths."""

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.importing.calibration import fitted_network, on_codes, stretched
from shiftpair_golden.importing.chain import Affine
from shiftpair_golden.importing.tasks import Task
from shiftpair_golden.model.heads import Scale, ValueHead
from shiftpair_golden.nn.fit import fit
from shiftpair_golden.nn.losses import squared_error
from shiftpair_golden.nn.network import Network, Precision
from shiftpair_golden.nn.optimisers import Adam
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.quantise.rounding import (
    free_parameters,
    layer_sums,
    quantise,
    refit_layer,
    rescale_inputs,
    rescale_units,
)
from shiftpair_golden.training.trained import TrainedNetwork
from shiftpair_golden.training.widening import Widths

_TUNING_RATE = 0.02  # of the size of a layer's weights
_FINE_BITS = 8  # such codes can spare the half bit that rescaling takes


def quantised(
    task: Task,
    rows: Dataset,
    typical: Dataset,
    options: ImportOptions,
    rng: np.random.Generator,
    progress: Progress,
    widths: Widths,
) -> TrainedNetwork:
    values = isinstance(task.head, ValueHead)
    if values:
        # Values of very different sizes would not share one window of exponents.
        sums = task.chain(typical.values)
        task = _in_units(
            task, sums.mean(axis=0), np.where(np.ptp(sums, axis=0), sums.std(axis=0), 1)
        )
    form, coded = on_codes(task.chain, rows, typical, widths.input_bits, widths.weight_bits)
    network = fitted_network(coded, typical.inputs(form), form.unit, options.hidden_bits)
    if form.encoding == "table" and form.bits >= _FINE_BITS:
        form = stretched(form, rescale_inputs(network, widths.weight_bits))
    if options.hidden_bits >= _FINE_BITS:
        gains = rescale_units(network, widths.weight_bits, outputs=values)
        task = _in_units(task, 0 * gains, 1 / gains) if values else task

    codes = typical.inputs(form)
    lessons = (rows.inputs(form), task.chain(rows.values)) if options.epochs else None
    exact = [layer_sums(network, number, codes) for number in range(len(network.layers))]

    def tune(rounded: int) -> None:
        if lessons:
            _imitate(network, *lessons, rounded, options, rng, progress)
        elif rounded < len(exact):
            refit_layer(network, rounded, codes, options.hidden_bits, exact[rounded])

    codebooks, tails = quantise(network, codes, options.hidden_bits, widths.weight_bits, tune)
    return TrainedNetwork(
        input=form,
        codebooks=codebooks,
        network=network,
        hidden_bits=options.hidden_bits,
        head=task.head,
        calibration=codes,
        tails=tails,
    )


def _in_units(task: Task, offsets: Floats, scales: Floats) -> Task:
    """The same values, from the sums `(sums - offsets) / scales`."""
    assert isinstance(task.head, ValueHead)
    values = [
        Scale(name=each.name, scale=each.scale * scale, offset=each.offset + each.scale * offset)
        for each, scale, offset in zip(task.head.values, scales, offsets, strict=True)
    ]
    return Task(
        task.chain.then(Affine(1 / scales, -offsets / scales)), ValueHead(values=tuple(values))
    )


def _imitate(
    network: Network,
    inputs: Array,
    sums: Floats,
    rounded: int,
    options: ImportOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    """Fine-tune towards the float network's own outputs, so that it stays the user's model."""
    free = free_parameters(network, rounded)
    sizes = [size for layer in network.layers for size in (layer.weights.std(), 0.1)]
    fit(
        network,
        inputs,
        sums.astype(np.float32),
        loss=squared_error,
        optimiser=Adam(
            epochs=options.epochs,
            rates=[_TUNING_RATE * float(s) * each for s, each in zip(sizes, free, strict=True)],
            warm_up=10,
        ),
        rng=rng,
        precision=Precision(hidden_bits=options.hidden_bits),
        task=f"Tuning with {rounded} of {len(network.layers)} layers as shift pairs",
        progress=progress,
    )
