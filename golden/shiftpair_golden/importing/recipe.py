"""From an ONNX file and some data to a network that is ready to export."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.errors import listed, require
from shiftpair_golden.importing.chain import Affine
from shiftpair_golden.importing.feeding import Feed, feed_for, rows_for
from shiftpair_golden.importing.fit_checks import FitChecks
from shiftpair_golden.importing.graph import read_graph
from shiftpair_golden.importing.quantising import quantised
from shiftpair_golden.importing.runtime_check import SAMPLES, runtime_difference
from shiftpair_golden.importing.scalings import Scaling, Statistics
from shiftpair_golden.importing.tasks import task_for
from shiftpair_golden.model.heads import ClassHead, ValueHead
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.tasks.task import RoundingLoss
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.trained import MAX_CALIBRATION, TrainedNetwork
from shiftpair_golden.training.widening import widened


@dataclass(frozen=True)
class Imported:
    """`facts` say how the file was read."""

    trained: TrainedNetwork
    samples: Split
    facts: dict[str, Any]


@one_thread
def import_network(
    path: Path, reading: Reading, options: ImportOptions, *, progress: Progress
) -> Imported:
    graph, rng = read_graph(path), np.random.default_rng(reading.seed)
    rows, test = rows_for(graph, reading, options)
    progress("Calibrating", 0, 1)
    stated = reading.request.levels_of(rows.targets[0].name)
    require(not isinstance(stated, int), "--levels lists an imported model's levels, not a count")
    levels = () if isinstance(stated, int) else stated
    task = task_for(graph, Dataset.joined([rows, test]), options.head, levels)
    require(
        isinstance(task.head, ValueHead) or not Scaling.of_targets(options).is_stated,
        "only a model of values has scaled targets. If this is one, give --head value",
    )
    rows, test = task.relabelled(rows), task.relabelled(test)
    # The network was trained on all of the data, whatever part is held out here.
    data = rows if len(reading.parts) > 1 else Dataset.joined([rows, test])
    feed = feed_for(graph, data, options)
    targets = Statistics(tuple(target.name for target in data.targets), data.truth)
    shuffled = rng.permutation(len(rows))
    typical = rows[np.sort(shuffled[:MAX_CALIBRATION])]

    difference = runtime_difference(
        graph, feed(rows.values[shuffled[:SAMPLES]], Scaling.of_inputs(options))
    )
    checks = FitChecks(graph, task, feed, targets, options, bool(levels or graph.labels))
    checks.run(rows[shuffled])
    offsets, scales = Scaling.of_targets(options).offsets_and_scales(targets)
    chain = feed.before(task.chain, Scaling.of_inputs(options))
    if isinstance(task.head, ValueHead):
        chain = chain.then(Affine(scales, offsets))
    task = replace(task, chain=chain)
    progress("Calibrating", 1, 1)

    trained = widened(
        partial(quantised, task, rows, typical, options, rng, progress),
        typical,
        task.answers(chain(typical.values)),
        RoundingLoss.is_near_limit,
        weight_bits=options.stated.get("weight_bits"),
        input_bits=options.input_bits,
    )
    trained = trained.model_copy(update={"original": task.answers(chain(test.values))})
    facts = {
        "head": {"thermometric": "corn"}.get(task.head.kind, task.head.kind),
        "scaling": options.scaling or "none",
        "inputs": Scaling.of_inputs(options).meaning,
        "onnxruntime_difference": difference,
        "notes": list(_notes(trained, feed, options)),
    }
    return Imported(trained, Split(rows, test), facts)


def _notes(trained: TrainedNetwork, feed: Feed, options: ImportOptions) -> Iterator[str]:
    if feed.rows.columns or feed.is_colour:
        place = (", in planes" if feed.planes else ", pixel by pixel") if feed.is_colour else ""
        yield f"its inputs are {listed(feed.statistics.names, 8)}{place}"
    if isinstance(trained.head, ClassHead):
        yield f"its classes are {listed(trained.head.labels, 10)}"
    if Scaling.of_targets(options).is_stated:
        yield f"it learned its targets {Scaling.of_targets(options).meaning}"
    if (bits := trained.codebooks[0].code_bits) > 8 and "weight_bits" not in options.stated:
        yield f"its weights have codes of {bits} bits, since 8 lose too much"
