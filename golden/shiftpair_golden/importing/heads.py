"""What an imported network's outputs mean: a class, values, both, or the levels of a CORN head."""

import csv
import io
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import LABEL, Column, Dataset
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.data.tables.cells import label_key
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.importing.autoencoder import check_autoencoder
from shiftpair_golden.importing.flows import PADDING, Decision, Flow
from shiftpair_golden.importing.graph import Graph, logits_of, scores_of
from shiftpair_golden.importing.runtime_check import run_source
from shiftpair_golden.model.heads import AnomalyHead, ClassHead, ClassValueHead, Scale, ValueHead
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.ordinal.targets import exact_quantity, labels_for, quantity_for
from shiftpair_golden.tasks.anomaly import Anomalies
from shiftpair_golden.tasks.classes import Classes
from shiftpair_golden.tasks.classes_and_values import ClassesAndValues
from shiftpair_golden.tasks.ordinal import Ordinal, thermometric_head
from shiftpair_golden.tasks.task import Task
from shiftpair_golden.tasks.values import Values

_SURE = 1e-7


class Meaning(NamedTuple):
    """The task's head takes the `outputs` in turn: as they are, or with `logits` as such.

    `samples` have the task's targets and labels. A head of two kinds has their `parts`.
    """

    outputs: list[Flow]
    logits: bool
    task: Task[Any]
    samples: Split
    parts: tuple[Meaning, ...] = ()

    @property
    def classes(self) -> int:
        return len(getattr(self.task.head, "labels", ()))

    @property
    def flows(self) -> list[Flow]:
        """The last sums. One logit for two classes stands beside a 0."""
        if self.parts:
            return [flow for part in self.parts for flow in part.flows]
        flows = list(map(logits_of, self.outputs)) if self.logits else self.outputs
        if self.classes > flows[0].size:
            return [flows[0].moved(lambda places: np.append(PADDING, places))]
        return flows

    def source_sums(self, graph: Graph, inputs: Floats) -> Floats:
        """What `flows` are in the format's own runtime."""
        if self.parts:
            return np.hstack([part.source_sums(graph, inputs) for part in self.parts])
        sums = np.hstack(run_source(graph, inputs, self.outputs)).astype(float)
        if self.logits and self.outputs[0].logits:
            sums = logit(sums.clip(_SURE, 1 - _SURE))
        return np.hstack([0 * sums, sums]) if self.classes > sums.shape[1] else sums


class _Corn(Ordinal):
    def float_answers(self, sums: Floats) -> Array:
        """The median level, as the network's makers would read it."""
        return self.code.values((np.cumprod(sigmoid(sums), axis=1) > 0.5).sum(1, keepdims=True))


def meaning_of(graph: Graph, samples: Split, name: str | None, levels: tuple[str, ...]) -> Meaning:
    """With no `name`, the head is the only one that the graph and the targets allow."""
    outputs = {key: scores_of(value) for key, value in graph.results.items()}
    if name == "anomaly":
        check_autoencoder(graph, list(outputs.values()))
        return Meaning(list(outputs.values()), False, Anomalies(AnomalyHead(size=1)), samples)
    require(
        name in (None, "class") or not graph.decides,
        "the model ends in a softmax or an argmax, so its head is 'class'",
    )
    if len(outputs) == 1 and name in (None, "class"):
        samples = _without_one_hot(samples, *outputs.values())
    rows = Dataset.joined(samples)
    scores = len(outputs) > 1 and name in (None, "class") and _scores_among(graph, rows, name)
    if scores:
        return _classes_and_values(graph, outputs, scores, samples, levels)
    name = name or _settled_head(graph, outputs, rows, levels)
    if name == "value":
        return _values(outputs, samples)
    require(len(rows.targets) <= 1, f"a {name} head has one --target")
    require(
        len(outputs) == 1,
        f"a {name} head cannot carry all of the outputs {listed(outputs)}. "
        "Give --head value, with a --target for each, or export a model for each",
    )
    (output,) = outputs.values()
    if name == "corn":
        return _corn(output, samples, levels)
    return _classes(output, samples, levels or graph.labels)


def _count_levels(rows: Dataset, levels: tuple[str, ...]) -> int:
    return len(levels or rows.targets[0].categories or np.unique(rows.truth[:, 0]))


def _settled_head(
    graph: Graph, outputs: dict[str, Flow], rows: Dataset, levels: tuple[str, ...]
) -> str:
    """One output for two numbers may yet be a value, which `fit_checks` looks into."""
    if graph.decides or (levels and not rows.targets):
        return "class"
    if len(rows.targets) != 1 or len(outputs) > 1:
        return "value"
    size, count = sum(each.size for each in outputs.values()), _count_levels(rows, levels)
    if count == max(size, 2):
        return "class"
    require(
        size == 1,
        f"the model gives {size} numbers, and {rows.targets[0].name!r} has {count} distinct "
        "values. Say what they are: --head class for a score for each class, --head corn for "
        "CORN's conditional logits, or --head value with a --target for each",
    )
    return "value"


def _without_one_hot(samples: Split, output: Flow) -> Split:
    """A target of 0 or 1 for each score, with one 1 in each row, is one target of their names."""
    truth, names = Dataset.joined(samples).truth, [each.name for each in samples.train.targets]
    one_hot = np.isin(truth, (0, 1)).all() and (truth.sum(axis=1) == 1).all()
    if not (len(names) == output.size > 1 and one_hot):
        return samples
    targets = (Column(name=LABEL, categories=tuple(names)),)
    return Split(*(_targeted(part, targets, part.truth.argmax(axis=1)) for part in samples))


def _targeted(rows: Dataset, targets: Sequence[Column], truth: Array) -> Dataset:
    table = truth.reshape(len(rows), len(targets)).astype(float)
    return rows.model_copy(update={"targets": tuple(targets), "truth": table})


def _unlabelled(samples: Split, targets: Sequence[Column]) -> Split:
    """With a place for the model's own answers."""
    return Split(*(_targeted(p, targets, np.zeros((len(p), len(targets)))) for p in samples))


def _scores_among(graph: Graph, rows: Dataset, name: str | None) -> str | None:
    """Of several outputs, the one that has the scores of classes."""
    sizes = {key: scores_of(value).size for key, value in graph.results.items()}
    found = [key for key, value in graph.results.items() if isinstance(value, Decision)]
    if not found and (name or rows.targets):
        spare = sum(sizes.values()) - len(rows.targets)
        found = [k for k, n in sizes.items() if n > 1 and (n == spare + 1 or not rows.targets)]
    if not found and name:
        found = [key for key, value in graph.results.items() if scores_of(value).logits]
    require(
        len(found) == 1 or not (found or name),
        f"the file does not show which of the outputs {listed(sizes)} has the scores of classes. "
        "Export it with a softmax on that one",
    )
    return found[0] if found else None


def _classes_and_values(
    graph: Graph, outputs: dict[str, Flow], scores: str, samples: Split, levels: tuple[str, ...]
) -> Meaning:
    """The class comes first among the targets, wherever its output stands."""
    names = [each.name for each in samples.train.targets]
    owners = [key for key, flow in outputs.items() for _ in range(key == scores or flow.size)]
    require(
        len(names) in (0, len(owners)),
        f"the model gives a class and {len(owners) - 1} values in {listed(outputs)}, for "
        f"{len(names)} --target. Name a column for each, in that order",
    )
    place = (names if sorted(names) == sorted(owners) else owners).index(scores)

    def with_targets(chosen: list[int]) -> Split:
        targets = [samples.train.targets[each] for each in chosen]
        return Split(*(_targeted(part, targets, part.truth[:, chosen]) for part in samples))

    own, others = ([n for n in range(len(names)) if (n == place) == it] for it in (True, False))
    rest = {key: flow for key, flow in outputs.items() if key != scores}
    parts = (
        _classes(outputs[scores], with_targets(own), levels or graph.labels),
        _values(rest, with_targets(others)),
    )
    head = ClassValueHead(labels=parts[0].task.head.labels, values=parts[1].task.head.values)
    both = (
        _targeted(first, first.targets + second.targets, np.hstack([first.truth, second.truth]))
        for first, second in zip(*(part.samples for part in parts), strict=True)
    )
    return Meaning([], False, ClassesAndValues(head), Split(*both), parts)


def _values(outputs: dict[str, Flow], samples: Split) -> Meaning:
    """Outputs go to the targets in turn, or by name where each is named after one."""
    if not samples.train.targets:
        names = [
            key if flow.size == 1 else f"{key}{n}" if outputs.keys() - {key} else f"y{n}"
            for key, flow in outputs.items()
            for n in range(flow.size)
        ]
        samples = _unlabelled(samples, [Column(name=name) for name in names])
    targets, size = samples.train.targets, sum(each.size for each in outputs.values())
    names = [target.name for target in targets]
    require(
        size == len(names),
        f"the model gives {size} values in {listed(outputs)}, for {len(names)} "
        "--target. Name a column for each",
    )
    words = [each.name for each in targets if each.categories]
    require(not words, f"values are numbers, and {listed(words)} holds words")
    flows = [outputs[key] for key in (names if sorted(outputs) == sorted(names) else outputs)]
    head = ValueHead(values=tuple(Scale(name=name, scale=1) for name in names))
    return Meaning(flows, False, Values(head), samples)


def _corn(output: Flow, samples: Split, levels: tuple[str, ...]) -> Meaning:
    rows = Dataset.joined(samples)
    require(rows.targets, "a corn head takes its levels from --data, which must have the target")
    target, truth, count = rows.targets[0], rows.truth[:, 0], _count_levels(rows, levels)
    require(
        count == output.size + 1,
        f"{output.size} CORN outputs mean {output.size + 1} levels, and {target.name!r} "
        f"has {count}. List them with --levels",
    )
    require(levels or not target.categories, "list the words in their order with --levels")
    places = np.array(levels or np.unique(truth), float) if not target.categories else None
    quantity = places is not None and exact_quantity(target.name, places)
    quantity = quantity or quantity_for(
        target.model_copy(update={"levels": levels or count}), truth
    )
    return Meaning([output], True, _Corn(thermometric_head([quantity], 17)), samples)


def _classes(output: Flow, samples: Split, stated: tuple[str, ...]) -> Meaning:
    count = max(output.size, 2)
    indices = tuple(map(str, range(count)))
    if not samples.train.targets:
        samples = _unlabelled(samples, [Column(name=LABEL, categories=stated or indices)])
    rows = Dataset.joined(samples)
    target, distinct = rows.targets[0], np.unique(rows.truth)
    found = _names(target, distinct)
    if target.categories == indices or (
        not target.categories and np.isin(distinct, range(count)).all()
    ):
        found = indices
    require(
        output.size > 1 or stated or len(found) != 2 or found in (("0", "1"), ("-1", "1")),
        f"the model gives one logit, and the file does not say which of {listed(found)} it "
        f"means. List that one last: --levels {as_option(found)} or "
        f"--levels {as_option(found[::-1])}",
    )
    labels = stated or found
    require(
        len(labels) == len(set(map(label_key, labels))) == count,
        f"the model has {count} classes, and the labels are {listed(labels)}. "
        "List one for each, in the model's order, with --levels",
    )
    samples = Split(*(_relabelled(part, labels) for part in samples))
    return Meaning([output], True, Classes(ClassHead(labels=labels)), samples)


def _relabelled(rows: Dataset, labels: tuple[str, ...]) -> Dataset:
    """The rows whose truth is a position in `labels`."""
    target, (distinct, places) = rows.targets[0], np.unique(rows.truth[:, 0], return_inverse=True)
    positions = {label_key(label): number for number, label in enumerate(labels)}
    found = _names(target, distinct)
    if unknown := [name for name in found if label_key(name) not in positions]:
        raise InputError(
            f"{target.name!r} holds {listed(unknown)}, and the model's classes are "
            f"{listed(labels)}. Name them, in the model's order, with --levels"
        )
    truth = np.array([positions[label_key(name)] for name in found])[places]
    return _targeted(rows, [Column(name=target.name, categories=labels)], truth)


def as_option(names: Iterable[str]) -> str:
    """A list as it would be typed in a shell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return shlex.quote(line.getvalue())


def _names(target: Column, distinct: Floats) -> tuple[str, ...]:
    if target.categories:
        return tuple(target.categories[int(each)] for each in distinct)
    return labels_for(distinct)
