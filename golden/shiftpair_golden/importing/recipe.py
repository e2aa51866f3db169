"""From an ONNX file and some data to a network that is ready to export."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import listed, require
from shiftpair_golden.importing.chain import Affine
from shiftpair_golden.importing.feeding import Feed, feed_for, rows_for
from shiftpair_golden.importing.fit_checks import FitChecks
from shiftpair_golden.importing.graph import read_graph
from shiftpair_golden.importing.quantising import quantised
from shiftpair_golden.importing.runtime_check import SAMPLES, runtime_difference
from shiftpair_golden.importing.scalings import Statistics
from shiftpair_golden.importing.settings import Settings
from shiftpair_golden.importing.tasks import task_for
from shiftpair_golden.model.heads import ClassHead, ValueHead
from shiftpair_golden.progress import Progress
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.trained import MOST_CALIBRATION, TrainedNetwork
from shiftpair_golden.training.widening import widened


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
    rows, test = rows_for(graph, reading, settings)
    progress("Calibrating", 0, 1)
    stated = reading.request.levels_of(rows.targets[0].name)
    require(not isinstance(stated, int), "--levels lists an imported model's levels, not a count")
    levels = () if isinstance(stated, int) else stated
    task = task_for(graph, Rows.joined([rows, test]), settings.head, levels)
    require(
        isinstance(task.head, ValueHead) or not settings.of_targets.is_stated,
        "only a model of values has scaled targets. If this is one, give --head value",
    )
    rows, test = task.relabelled(rows), task.relabelled(test)
    # The network was trained on all of the data, whatever part is held out here.
    data = rows if len(reading.parts) > 1 else Rows.joined([rows, test])
    feed = feed_for(graph, data, settings)
    targets = Statistics(tuple(target.name for target in data.targets), data.truth)
    shuffled = rng.permutation(len(rows))
    typical = rows[np.sort(shuffled[:MOST_CALIBRATION])]

    difference = runtime_difference(
        graph, feed(rows.values[shuffled[:SAMPLES]], settings.of_inputs)
    )
    checks = FitChecks(graph, task, feed, targets, settings, bool(levels or graph.labels))
    checks.run(rows[shuffled])
    offsets, scales = settings.of_targets.offsets_and_scales(targets)
    chain = feed.before(task.chain, settings.of_inputs)
    if isinstance(task.head, ValueHead):
        chain = chain.then(Affine(scales, offsets))
    task = replace(task, chain=chain)
    progress("Calibrating", 1, 1)

    trained = widened(
        partial(quantised, task, rows, typical, settings, rng, progress),
        typical,
        task.answers(chain(typical.values)),
        weight_bits=settings.weight_bits,
        input_bits=settings.input_bits,
    )
    trained = trained.model_copy(update={"original": task.answers(chain(test.values))})
    facts = {
        "head": {"thermometric": "corn"}.get(task.head.kind, task.head.kind),
        "scaling": settings.scaling or "none",
        "inputs": settings.of_inputs.meaning,
        "onnxruntime_difference": difference,
        "notes": list(_notes(trained, feed, settings)),
    }
    return Imported(trained, len(rows), test, facts)


def _notes(trained: TrainedNetwork, feed: Feed, settings: Settings) -> Iterator[str]:
    if feed.rows.columns or feed.is_colour:
        place = (", in planes" if feed.planes else ", pixel by pixel") if feed.is_colour else ""
        yield f"its inputs are {listed(feed.statistics.names, 8)}{place}"
    if isinstance(trained.head, ClassHead):
        yield f"its classes are {listed(trained.head.labels, 10)}"
    if settings.of_targets.is_stated:
        yield f"it learned its targets {settings.of_targets.meaning}"
    if (bits := trained.codebooks[0].code_bits) > 8 and not settings.weight_bits:
        yield f"its weights have codes of {bits} bits, since 8 lose too much"
