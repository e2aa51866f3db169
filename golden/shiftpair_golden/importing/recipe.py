"""From a model file, and perhaps some data, to a network that is ready to export."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import LABEL, Dataset
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.importing.agreement import agreement
from shiftpair_golden.importing.catalogue import import_of
from shiftpair_golden.importing.conversion import Conversion
from shiftpair_golden.importing.exact import InexactError
from shiftpair_golden.importing.flows import Flow, joined
from shiftpair_golden.importing.formats import read_graph
from shiftpair_golden.importing.graph import COARSE_LEVELS, Graph
from shiftpair_golden.importing.heads import Meaning, meaning_of
from shiftpair_golden.importing.runtime_check import SAMPLES, runtime_difference
from shiftpair_golden.importing.samples import (
    Samples,
    made_up_samples,
    only_test_samples,
    read_samples,
)
from shiftpair_golden.importing.scalings import Scaling, Statistics
from shiftpair_golden.importing.trained import ImportedNetwork
from shiftpair_golden.nn.affine import Affine
from shiftpair_golden.nn.network import Precision
from shiftpair_golden.options.data import DataOptions
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_golden.progress import Progress, single_step
from shiftpair_golden.tasks.task import HeldOut, RoundingLoss
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.trained import MAX_CALIBRATION
from shiftpair_golden.training.widening import Widths, widened

_MAX_SCORED = 100_000
_CHECKED, _CALIBRATED, _SCORED, _SIMULATED = 5e8, 6.5e9, 1e10, 5e7  # products


@dataclass(frozen=True)
class Imported:
    """`facts` say how the file was read."""

    trained: ImportedNetwork
    samples: Split
    facts: dict[str, Any]


@one_thread
def import_network(
    path: Path, data: str | None, about: DataOptions, options: ImportOptions, *, progress: Progress
) -> Imported:
    with single_step(progress, "Reading the model"):
        graph, rng = read_graph(path), np.random.default_rng(options.seed)
        samples = _samples(graph, data, about, options)
    levels = _stated_levels(about, samples.split.test)
    meaning = meaning_of(graph, samples.split, options.head, levels)
    (rows, test), task, feed = meaning.samples, meaning.task, samples.feed
    shuffled = rng.permutation(len(rows))
    measured = 0 if data is None else graph.affordable(_CALIBRATED, MAX_CALIBRATION)
    typical = rows[np.sort(shuffled[:measured])]

    with single_step(progress, f"Checking against {graph.runtime.name}"):
        count = graph.affordable(_CHECKED, SAMPLES)
        checked = rows[shuffled[:count]] if len(rows) else test[:count]
        difference = runtime_difference(graph, feed(checked.values, samples.scaling))
        of_targets = _checked_fit(graph, meaning, samples, options, shuffled, bool(levels))
        flows = [joined([flow.flat() for flow in meaning.flows], 0).scaled(*of_targets)]

        source_sums = partial(_source_sums, graph, meaning, flows, of_targets, samples)
        sums = source_sums(test)
        original = task.float_answers(sums)
    if samples.origin != "labelled":
        test = test.model_copy(update={"truth": original.astype(float)})

    rules = import_of(task.head)
    conversion = rules.conversion(
        graph, flows, task.head, samples, rows, typical, options, rng, progress
    )
    with single_step(progress, "Making shift pairs"):
        trained, flaw = _converted(conversion, lambda: task.float_answers(source_sums(typical)))
    trained = trained.model_copy(update={"samples": samples.origin})
    if meaning.classes and samples.origin == "labelled" and measured:
        scored = rows[shuffled[: graph.affordable(_SCORED, _MAX_SCORED)]]
        trained = trained.model_copy(update={"held_out": _scored(trained, scored)})
    facts = {
        "head": rules.name,
        "scaling": options.scaling or "none",
        "inputs": samples.scaling.meaning,
        "samples": samples.origin,
        "runtime": graph.runtime.name,
        f"{graph.runtime.name.lower()}_difference": difference,
        "exact": flaw is None,
        "exactness": _exactness(trained, graph, flaw),
        **agreement(trained, test, original, sums),
        "notes": list(_notes(trained, graph, samples, options)),
    }
    if samples.origin == "made up":
        test = test[: graph.affordable(_SIMULATED, len(test), 8)]
    trained = trained.model_copy(update={"original": original[: len(test)]})
    return Imported(trained, Split(rows if measured else rows[:0], test), facts)


def _samples(graph: Graph, data: str | None, about: DataOptions, options: ImportOptions) -> Samples:
    if graph.entry:
        options.refuse("a file that rounds its own inputs", "input_bits")
    require(
        data is not None or options.head != "anomaly",
        "--head anomaly sets its limit on normal samples, so give --data",
    )
    if data is not None:
        return read_samples(graph, data, about, options)
    options.refuse("an import with no --data", "epochs")
    if about.test is not None:
        return only_test_samples(graph, about, options)
    about.refuse("an import with no --data", *sorted(about.stated.keys() - {"levels"}))
    return made_up_samples(graph, options)


def _converted(
    conversion: Conversion, typical_answers: Callable[[], Array]
) -> tuple[ImportedNetwork, str | None]:
    """Also gives why it is not exact, unless it is."""
    options, typical = conversion.options, conversion.typical
    try:
        trained, flaw = conversion.exact()
    except InexactError as error:
        trained, flaw = None, str(error)
    require(not (options.exact and flaw), f"--exact cannot be met: {flaw}")
    if (
        not trained
        and conversion.samples.origin == "labelled"
        and len(typical)
        and conversion.is_dense
    ):
        trained = widened(
            conversion.rounded,
            typical,
            typical_answers(),
            RoundingLoss.is_near_limit,
            weight_bits=options.stated.get("weight_bits"),
            input_bits=options.input_bits,
        )
    return trained or conversion.rounded(Widths(options.weight_bits, options.input_bits)), flaw


def _stated_levels(about: DataOptions, rows: Dataset) -> tuple[str, ...]:
    request, names = Request.by(about, "either"), [each.name for each in rows.targets] or [LABEL]
    stated = next(filter(None, map(request.levels_of, names)), ())
    if isinstance(stated, int):
        raise InputError("--levels lists an imported model's levels, not a count")
    return stated


def _checked_fit(
    graph: Graph,
    meaning: Meaning,
    samples: Samples,
    options: ImportOptions,
    shuffled: Array,
    named: bool,
) -> Affine:
    """Stops where the data speaks against an option. Gives what undoes the targets' scaling."""
    of_targets, gains, offsets = Scaling.of_targets(options), [], []
    require(
        import_of(meaning.task.head).scaled_targets or not of_targets.is_stated,
        "only a model of values has scaled targets. If this is one, give --head value",
    )
    labelled = samples.origin == "labelled"
    require(
        labelled or of_targets.name in (None, "none"),
        f"--target-scaling {of_targets.name} takes its numbers from the targets in --data",
    )
    for part in meaning.parts or [meaning]:
        rows, rules = part.samples.train, import_of(part.task.head)
        data = rows if len(samples.feed.rows) == len(rows) else Dataset.joined(part.samples)
        targets = Statistics(tuple(target.name for target in data.targets), data.truth)
        if labelled and rules.checks:
            network, stated = graph.function(part.flows, COARSE_LEVELS), named or bool(graph.labels)
            about = samples.feed, targets, options, stated, samples.scaling
            rules.checks(graph, network, part.task, *about).run(rows[shuffled])
        ones = np.ones(sum(flow.size for flow in part.flows))
        found = of_targets.offsets_and_scales(targets) if rules.scaled_targets else (0 * ones, ones)
        offsets.append(found[0])
        gains.append(found[1])
    return Affine(np.concatenate(gains), np.concatenate(offsets))


def _source_sums(
    graph: Graph,
    meaning: Meaning,
    flows: list[Flow],
    of_targets: Affine,
    samples: Samples,
    rows: Dataset,
) -> Array:
    """A file that rounds is run in its own runtime. Any other is what the float network gives."""
    function = None if graph.runtime.rounds else graph.function(flows)
    found, step = [], max(1, (1 << 23) // graph.inputs)
    for start in range(0, len(rows), step):
        inputs = samples.feed(rows.values[start : start + step], samples.scaling)
        sums = function(inputs) if function else of_targets(meaning.source_sums(graph, inputs))
        found.append(import_of(meaning.task.head).sums(sums, inputs))
    return np.concatenate(found)


def _scored(trained: ImportedNetwork, rows: Dataset) -> HeldOut:
    """What sets a classifier's decision. No prior can weigh a class that has no sample."""
    sums = trained.network(rows.inputs(trained.input), Precision(hidden_bits=trained.hidden_bits))
    scores, classes = sums[:, : len(trained.label_names)], rows.classes_in(trained.label_names)
    shares = np.bincount(classes, minlength=scores.shape[1]) / len(rows)
    return HeldOut(scores=scores, classes=classes, frequencies=shares if shares.all() else None)


def _exactness(trained: ImportedNetwork, graph: Graph, flaw: str | None) -> str:
    if flaw:
        return f"rounded, since {flaw}"
    if graph.entry or trained.input.encoding != "table":
        return "exact"
    return f"exact, once its inputs, which the file leaves real, have {trained.input.bits} bits"


def _notes(
    trained: ImportedNetwork, graph: Graph, samples: Samples, options: ImportOptions
) -> Iterator[str]:
    feed, form = samples.feed, trained.input
    if feed.rows.columns or feed.is_colour:
        place = (", in planes" if feed.planes else ", pixel by pixel") if feed.is_colour else ""
        yield f"its inputs are {listed(feed.statistics.names, 8)}{place}"
    if own := form.file_codes:
        code = f"q {'-+'[own.zero_point < 0]} {abs(own.zero_point)}"
        yield f"an array of {own.type} holds the file's codes q, and the core takes {code}"
    if samples.reach:
        yield f"with no --data, inputs saturate at {samples.reach:g} on either side of 0"
    if twice := form.size - graph.inputs:
        yield f"the core takes {twice:,} inputs again, where a weight needs several pairs"
    if constant := [rule.name for rule in form.columns if not any(rule.codes)]:
        yield f"the data has one value of {listed(constant)}, so any other is out of range"
    if trained.is_autoencoder:
        count = len(trained.calibration)
        yield f"its score follows the mean squared error, and {count:,} samples set the limit"
    elif trained.label_names:
        yield f"its classes are {listed(trained.label_names, 10)}"
    elif samples.origin != "labelled" and not options.head:
        yield "its outputs are taken as values; if they are scores, give --head class"
    if samples.origin != "labelled":
        yield "with no targets, each error below is against the file's own answers"
    if Scaling.of_targets(options).is_stated:
        yield f"it learned its targets {Scaling.of_targets(options).meaning}"
    widened_codes = trained.tails and "weight_bits" not in options.stated
    if widened_codes and (bits := trained.codebooks[0].code_bits) > 8:
        yield f"its weights have codes of {bits} bits, since 8 lose too much"
