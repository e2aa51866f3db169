"""What an imported network's outputs mean: a class, values, or the levels of a CORN head."""

import csv
import io
import shlex
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import Column, Dataset
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.data.tables.cells import label_key
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.importing.graph import Graph
from shiftpair_golden.model.heads import ClassHead, Scale, ValueHead
from shiftpair_golden.nn.affine import Affine
from shiftpair_golden.nn.network import Network
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.ordinal.targets import exact_quantity, labels_for, quantity_for
from shiftpair_golden.tasks.classes import Classes
from shiftpair_golden.tasks.ordinal import Ordinal, thermometric_head
from shiftpair_golden.tasks.task import Task
from shiftpair_golden.tasks.values import Values


class Meaning(NamedTuple):
    """`network` gives the sums that the task's head takes. `samples` have the task's labels."""

    network: Network
    task: Task[Any]
    samples: Split


class _Corn(Ordinal):
    def float_answers(self, sums: Floats) -> Array:
        """The median level, as the network's makers would read it."""
        return self.code.values((np.cumprod(sigmoid(sums), axis=1) > 0.5).sum(1, keepdims=True))


def meaning_of(graph: Graph, samples: Split, name: str | None, levels: tuple[str, ...]) -> Meaning:
    """With no `name`, the head is the only one that the graph and the targets allow."""
    rows = Dataset.joined(samples)
    name = name or _settled_head(graph, rows, _count_levels(rows, levels))
    require(
        name == "class" or not graph.decides,
        "the model ends in a softmax or an argmax, so its head is 'class'",
    )
    return {"class": _classes, "value": _values, "corn": _corn}[name](graph, samples, rows, levels)


def _count_levels(rows: Dataset, levels: tuple[str, ...]) -> int:
    return len(levels or rows.targets[0].categories or np.unique(rows.truth[:, 0]))


def _settled_head(graph: Graph, rows: Dataset, levels: int) -> str:
    """One output for two numbers may yet be a value, which `fit_checks` looks into."""
    outputs = graph.network.sizes[-1]
    if graph.decides:
        return "class"
    if len(rows.targets) > 1 or len(graph.outputs) > 1:
        return "value"
    if levels == max(outputs, 2):
        return "class"
    require(
        outputs == 1,
        f"the model gives {outputs} numbers, and {rows.targets[0].name!r} has {levels} distinct "
        "values. Say what they are: --head class for a score for each class, --head corn for "
        "CORN's conditional logits, or --head value with a --target for each",
    )
    return "value"


def _values(graph: Graph, samples: Split, rows: Dataset, levels: tuple[str, ...]) -> Meaning:
    """Outputs go to the targets in turn, or by name where each is named after one."""
    network, names = graph.network, [target.name for target in rows.targets]
    require(
        network.sizes[-1] == len(names),
        f"the model gives {network.sizes[-1]} values in {listed(graph.outputs)}, for {len(names)} "
        "--target. Name a column for each",
    )
    words = [each.name for each in rows.targets if each.categories]
    require(not words, f"values are numbers, and {listed(words)} holds words")
    if sorted(graph.outputs) == sorted(names):
        order = [list(graph.outputs).index(name) for name in names]
        network = Affine(np.eye(len(names))[:, order], np.zeros(len(names))).after(network)
    head = ValueHead(values=tuple(Scale(name=name, scale=1) for name in names))
    return Meaning(network, Values(head), samples)


def _logits(graph: Graph, rows: Dataset, name: str) -> Network:
    require(len(rows.targets) == 1, f"a {name} head has one --target")
    require(
        graph.decides or len(graph.outputs) == 1,
        f"a {name} head cannot carry all of the outputs {listed(graph.outputs)}. "
        "Give --head value, with a --target for each, or export a model for each",
    )
    return graph.first_output.network(logits=True)


def _corn(graph: Graph, samples: Split, rows: Dataset, levels: tuple[str, ...]) -> Meaning:
    network, target, truth = _logits(graph, rows, "corn"), rows.targets[0], rows.truth[:, 0]
    outputs, count = network.sizes[-1], _count_levels(rows, levels)
    require(
        count == outputs + 1,
        f"{outputs} CORN outputs mean {outputs + 1} levels, and {target.name!r} "
        f"has {count}. List them with --levels",
    )
    require(levels or not target.categories, "list the words in their order with --levels")
    places = np.array(levels or np.unique(truth), float) if not target.categories else None
    quantity = places is not None and exact_quantity(target.name, places)
    quantity = quantity or quantity_for(
        target.model_copy(update={"levels": levels or count}), truth
    )
    return Meaning(network, _Corn(thermometric_head([quantity], 17)), samples)


def _classes(graph: Graph, samples: Split, rows: Dataset, levels: tuple[str, ...]) -> Meaning:
    network, target = _logits(graph, rows, "class"), rows.targets[0]
    distinct, count = np.unique(rows.truth), max(network.sizes[-1], 2)
    stated, found = levels or graph.labels, _names(target, distinct)
    if not target.categories and np.isin(distinct, range(count)).all():
        found = tuple(map(str, range(count)))
    if network.sizes[-1] == 1:
        require(
            stated or len(found) != 2 or found in (("0", "1"), ("-1", "1")),
            f"the model gives one logit, and the file does not say which of {listed(found)} it "
            f"means. List that one last: --levels {as_option(found)} or "
            f"--levels {as_option(found[::-1])}",
        )
        network = Affine(np.array([[0.0, 1.0]]), np.zeros(2)).after(network)
    labels = stated or found
    require(
        len(labels) == len(set(map(label_key, labels))) == count,
        f"the model has {count} classes, and the labels are {listed(labels)}. "
        "List one for each, in the model's order, with --levels",
    )
    samples = Split(*(_relabelled(part, labels) for part in samples))
    return Meaning(network, Classes(ClassHead(labels=labels)), samples)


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
    truth = np.array([float(positions[label_key(name)]) for name in found])[places, None]
    targets = (Column(name=target.name, categories=labels),)
    return rows.model_copy(update={"targets": targets, "truth": truth})


def as_option(names: Iterable[str]) -> str:
    """A list as it would be typed in a shell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return shlex.quote(line.getvalue())


def _names(target: Column, distinct: Floats) -> tuple[str, ...]:
    if target.categories:
        return tuple(target.categories[int(each)] for each in distinct)
    return labels_for(distinct)
