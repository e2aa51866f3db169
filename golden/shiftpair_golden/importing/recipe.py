"""From an ONNX file and some data to a network that is ready to export."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.digits import RASTER
from shiftpair_golden.data.formats import check_input_bits
from shiftpair_golden.data.images import Rasters
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.importing.calibration import fitted_network, on_codes
from shiftpair_golden.importing.chain import Affine
from shiftpair_golden.importing.graph import Graph, read_graph
from shiftpair_golden.importing.runtime_check import runtime_difference
from shiftpair_golden.importing.scalings import MEANINGS, Scaling, check_scaling, scalings
from shiftpair_golden.importing.tasks import Task, check_head, task_for
from shiftpair_golden.model.heads import Scale, ValueHead
from shiftpair_golden.model.input_format import Picture
from shiftpair_golden.model.shift_pairs import check_weight_bits
from shiftpair_golden.progress import Progress
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.fit import fit
from shiftpair_golden.training.hidden import check_hidden_bits
from shiftpair_golden.training.losses import squared_error
from shiftpair_golden.training.network import Network, Precision
from shiftpair_golden.training.optimisers import Adam
from shiftpair_golden.training.rounding import layer_sums, refit_layer, round_in_turn
from shiftpair_golden.training.trained import MOST_CALIBRATION, TrainedNetwork

_TUNING_RATE = 0.02  # of the size of a layer's weights
_CLEARLY_BETTER = 0.7


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What is None is worked out from the graph and the data. `epochs` are those of fine-tuning."""

    head: str | None = None
    scaling: str | None = None
    input_bits: int | None = None
    hidden_bits: int = 8
    weight_bits: int = 8
    epochs: int = 0

    def __post_init__(self) -> None:
        check_head(self.head)
        check_scaling(self.scaling)
        check_weight_bits(self.weight_bits)
        check_hidden_bits(self.hidden_bits)
        check_input_bits(8 if self.input_bits is None else self.input_bits)
        require(self.epochs >= 0, f"fine-tuning takes 0 or more epochs, not {self.epochs}")


@dataclass(frozen=True)
class Imported:
    """`facts` say how the file was read."""

    trained: TrainedNetwork
    calibrated_on: int
    test: Rows
    facts: dict[str, Any]


@one_thread
def import_network(
    path: Path, reading: Reading, settings: Settings, *, progress: Progress
) -> Imported:
    graph, rng = read_graph(path), np.random.default_rng(reading.seed)
    rows, test = _rows_for(graph, reading)
    progress("Calibrating", 0, 1)
    stated = reading.request.levels_of(rows.targets[0].name)
    require(not isinstance(stated, int), "--levels lists an imported model's levels, not a count")
    levels = () if isinstance(stated, int) else stated
    task = task_for(graph, Rows.joined([rows, test]), settings.head, levels)
    rows, test = task.relabelled(rows), task.relabelled(test)
    typical = rows[np.sort(rng.permutation(len(rows))[:MOST_CALIBRATION])]
    scaling = _likeliest_scaling(task, rows, typical, settings.scaling)
    difference = runtime_difference(graph, scaling.affine(typical.values)[:, scaling.order])
    task = replace(task, chain=scaling.before(task.chain))
    original = task.answers(task.chain(test.values))

    task = _with_even_outputs(task, typical)
    form, coded = on_codes(task.chain, rows, typical, settings.input_bits)
    codes = typical.inputs(form)
    network = fitted_network(coded, codes, form.unit, settings.hidden_bits)
    progress("Calibrating", 1, 1)
    lessons = (rows.inputs(form), task.chain(rows.values)) if settings.epochs else None

    exact = [layer_sums(network, number, codes) for number in range(len(network.layers))]

    tails = [network.model_copy(deep=True)]

    def tune(free: list[bool]) -> None:
        rounded = free.count(False)
        if lessons:
            _imitate(network, *lessons, free, settings, rng, progress)
        elif rounded < len(exact):
            refit_layer(network, rounded, codes, settings.hidden_bits, exact[rounded])
        if 0 < rounded < len(exact):
            tails.append(network.tails(settings.hidden_bits)[rounded].model_copy(deep=True))

    codebooks = round_in_turn(network, codes, settings.hidden_bits, tune, settings.weight_bits)
    trained = TrainedNetwork(
        input=form,
        codebooks=codebooks,
        network=network,
        hidden_bits=settings.hidden_bits,
        head=task.head,
        calibration=codes,
        original=original,
        tails=tuple(tails),
    )
    facts = {
        "head": {"thermometric": "corn"}.get(task.head.kind, task.head.kind),
        "scaling": scaling.name,
        "inputs": MEANINGS[scaling.name],
        "onnxruntime_difference": difference,
    }
    return Imported(trained, len(rows), test, facts)


def _rows_for(graph: Graph, reading: Reading) -> tuple[Rows, Rows]:
    images, wanted = reading.images, reading.request.pictures
    ink = wanted == "ink" if wanted else isinstance(images, Rasters)
    if ink and graph.inputs != RASTER.size:
        raise InputError(
            f"the model takes {graph.inputs:,} inputs, and a raster of ink has {RASTER.size}. "
            "Give the images that it was trained on, as IDX, NPZ or pictures"
        )
    picture = _picture_for(graph, images.own_picture()) if images and not ink else None
    rows, test = reading.rows(ink=ink, picture=picture)
    if rows.values.shape[1] != graph.inputs:
        names = f": {listed(column.name for column in rows.columns)}" if rows.columns else ""
        raise InputError(
            f"the model takes {graph.inputs:,} inputs, and the data has {rows.values.shape[1]:,}"
            f"{names}. Columns go in the file's order; leave others out with --ignore"
        )
    return rows, test


def _picture_for(graph: Graph, own: Picture) -> Picture:
    sides = [size for size in graph.input_shape if size > 3]
    if len(sides) == 2:
        return Picture(sides[0], sides[1], 1 if math.prod(sides) == graph.inputs else 3)
    side = math.isqrt(graph.inputs)
    shapes = [own, own._replace(channels=4 - own.channels), Picture(side, side, 1)]
    return next((each for each in shapes if each.size == graph.inputs), own)


def _likeliest_scaling(task: Task, rows: Rows, typical: Rows, name: str | None) -> Scaling:
    """The samples are taken as they are, unless the network fits them clearly better scaled."""

    def misfit(scaling: Scaling) -> float:
        found = task.misfit(scaling.before(task.chain)(typical.values), typical.truth)
        return found * (_CLEARLY_BETTER if scaling.name == "none" else 1)

    return min((each for each in scalings(rows) if name in (None, each.name)), key=misfit)


def _with_even_outputs(task: Task, typical: Rows) -> Task:
    """Values of very different sizes would not share one window of exponents."""
    if not isinstance(task.head, ValueHead):
        return task
    sums = task.chain(typical.values)
    offsets, scales = sums.mean(axis=0), np.where(np.ptp(sums, axis=0), sums.std(axis=0), 1)
    values = [
        Scale(name=each.name, scale=scale, offset=offset)
        for each, scale, offset in zip(task.head.values, scales, offsets, strict=True)
    ]
    return Task(
        task.chain.then(Affine(1 / scales, -offsets / scales)), ValueHead(values=tuple(values))
    )


def _imitate(
    network: Network,
    inputs: Array,
    sums: Floats,
    free: list[bool],
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    """Fine-tune towards the float network's own outputs, so that it stays the user's model."""
    sizes = [size for layer in network.layers for size in (layer.weights.std(), 0.1)]
    fit(
        network,
        inputs,
        sums.astype(np.float32),
        loss=squared_error,
        optimiser=Adam(
            epochs=settings.epochs,
            rates=[_TUNING_RATE * float(s) * each for s, each in zip(sizes, free, strict=True)],
            warm_up=10,
        ),
        rng=rng,
        precision=Precision(hidden_bits=settings.hidden_bits),
        task=f"Tuning with {free.count(False)} of {len(network.layers)} layers as shift pairs",
        progress=progress,
    )
